PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
DBT := .venv/dbt/bin/dbt

.PHONY: build test lint docs install constraints

build: $(READY)
	@$(BIN)/runner build

test: $(READY) $(DBT)
	$(BIN)/pytest --numprocesses 2 --dist loadfile --durations 15

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(READY)
	$(BIN)/python docs/generate.py

install: $(READY)

# The tests' oracle. Its pins clash with ours, so it has an environment of its own.
$(DBT): | $(READY)
	PATH="$$PATH:$(BIN)" uv venv --quiet --clear --python $(BIN)/python .venv/dbt
	PATH="$$PATH:$(BIN)" uv pip install --quiet --compile-bytecode --python .venv/dbt/bin/python 'dbt-core==1.10.*' \
		'dbt-spark[PyHive]==1.11.*' $$(grep '^pyspark==' constraints.txt)

# Pins what pyproject.toml names. With UPGRADE=--upgrade, it moves every pin to the newest that is allowed.
constraints:
	PATH="$$PATH:$(BIN)" uv pip compile --quiet --universal --python-version 3.11 $(UPGRADE) --no-header --no-annotate \
		--extra dev pyproject.toml -o constraints.txt

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=...")'
	test -x $(BIN)/python || if command -v uv >/dev/null; then uv venv --python $(PYTHON) .venv; else $(PYTHON) -m venv .venv; fi
	command -v uv >/dev/null || test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet uv
	PATH="$$PATH:$(BIN)" uv pip install --compile-bytecode --python $(BIN)/python --constraints constraints.txt --editable '.[dev]'
	@touch $@
