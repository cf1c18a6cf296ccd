PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: build test lint install constraints

build: $(READY)
	@$(BIN)/runner build

test: $(READY)
	$(BIN)/pytest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(READY)

# Moves every pinned version to the newest that pyproject.toml allows.
constraints: $(READY)
	PATH="$$PATH:$(BIN)" uv pip compile --quiet --universal --python-version 3.11 --upgrade --no-header --no-annotate \
		--extra dev pyproject.toml -o constraints.txt

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=...")'
	test -x $(BIN)/python || if command -v uv >/dev/null; then uv venv --python $(PYTHON) .venv; else $(PYTHON) -m venv .venv; fi
	command -v uv >/dev/null || test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet uv
	PATH="$$PATH:$(BIN)" uv pip install --python $(BIN)/python --constraints constraints.txt --editable '.[dev]'
	@touch $@
