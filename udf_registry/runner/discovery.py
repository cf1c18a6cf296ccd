"""Finding and reading a project's files."""

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import PurePosixPath

from udf_registry.config import Config
from udf_registry.config.rendering import render_values
from udf_registry.errors import ProjectError, nearest
from udf_registry.files import read_text, read_yaml, validate
from udf_registry.runner.properties import Properties

_DOCS = re.compile(r"{%-?\s*docs\s+(\w+)\s*-?%}(.*?){%-?\s*enddocs\s*-?%}", re.DOTALL)
_RAW = re.compile(r"{%-?\s*(end)?raw\s*-?%}")


class Files:
    def __init__(self, config: Config) -> None:
        self._config, layout = config, config.layout
        self._all = (*layout.models, *layout.seeds, *layout.tests, *layout.macros, *layout.docs)
        self._listed = {folder: self._list(folder) for folder in dict.fromkeys(self._all)}
        self.macros = self._find([*layout.macros, *(f"{folder}/generic" for folder in layout.tests)], ".sql")
        self.tests = {path: fqn for path, fqn in self._find(layout.tests, ".sql").items() if path not in self.macros}
        self.seeds = self._find(layout.seeds, ".csv")
        others = self.macros | self.tests
        self.models = {path: fqn for path, fqn in self._find(layout.models, ".sql").items() if path not in others}
        self.yaml = self._find(self._all, ".yml", ".yaml")
        for path in self._find(layout.models, ".py"):
            if "def model(" in self.read(path):
                raise ProjectError("dbt's Python models are not supported.", path)

    def read(self, path: str) -> str:
        return read_text(self._config.root / path, path)

    @cached_property
    def properties(self) -> dict[str, Properties]:
        names = self._config.jinja | {"doc": self.doc}
        found = {}
        for path in self.yaml:
            given = read_yaml(self._config.root / path, path)
            rendered = render_values(given, path, names, late=frozenset(("tests", "data_tests")))
            found[path] = validate(Properties, rendered, path)
        return found

    def doc(self, *names: str) -> str:
        if names[-1] not in self._docs:
            raise ProjectError(f"doc('{names[-1]}') names no docs block. {nearest(names[-1], self._docs)}")
        return self._docs[names[-1]]

    @cached_property
    def _docs(self) -> dict[str, str]:
        texts = (self.read(path).replace("\r\n", "\n") for path in self._find(self._all, ".md"))
        return {name: _RAW.sub("", body).strip() for text in texts for name, body in _DOCS.findall(text)}

    def _list(self, folder: str) -> list[str]:
        root = self._config.root
        paths = (path.as_posix()[len(root.as_posix()) :].lstrip("/") for path in (root / folder).rglob("*.*"))
        return sorted(path for path in paths if not re.search(r"(^|/)(\.[^./]|~\$)", path))

    def _find(self, folders: Iterable[str], *suffixes: str) -> dict[str, tuple[str, ...]]:
        """Each file's path, with its fully qualified name."""
        every = dict.fromkeys(path for paths in self._listed.values() for path in paths)
        found: dict[str, tuple[str, ...]] = {}
        for folder in folders:
            for path in every:
                if path.startswith(f"{folder}/") and path.lower().endswith(suffixes):
                    inner = PurePosixPath(path[len(folder) + 1 :])
                    found.setdefault(path, (self._config.layout.name, *inner.parts[:-1], inner.stem))
        return found
