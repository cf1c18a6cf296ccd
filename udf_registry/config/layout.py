"""Where a project keeps its files: in sql/ and macros/, or where its dbt_project.yml says."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from udf_registry.config.sections import Trees
from udf_registry.errors import ProjectError
from udf_registry.files import read_yaml

DBT_FILE = "dbt_project.yml"


@dataclass(frozen=True)
class Layout:
    name: str
    models: tuple[str, ...] = ("sql",)
    seeds: tuple[str, ...] = ("sql/seeds",)
    tests: tuple[str, ...] = ("sql/tests",)
    macros: tuple[str, ...] = ("macros",)
    docs: tuple[str, ...] = ()
    output: str = "target"

    @classmethod
    def plain(cls, root: Path) -> "Layout":
        return cls(re.sub(r"\W", "_", root.name))


class DbtProject(Trees):
    name: str
    vars: dict[str, Any] = {}
    model_paths: tuple[str, ...] = Field(default=("models",), alias="model-paths")
    seed_paths: tuple[str, ...] = Field(default=("seeds",), alias="seed-paths")
    test_paths: tuple[str, ...] = Field(default=("tests",), alias="test-paths")
    macro_paths: tuple[str, ...] = Field(default=("macros",), alias="macro-paths")
    docs_paths: tuple[str, ...] = Field(default=(), alias="docs-paths")
    snapshot_paths: tuple[str, ...] = Field(default=("snapshots",), alias="snapshot-paths")
    target_path: str = Field(default="target", alias="target-path")
    # None of these changes what dbt builds.
    version: Any = None
    profile: Any = None
    flags: Any = None
    config_version: Any = Field(default=None, alias="config-version")
    require_dbt_version: Any = Field(default=None, alias="require-dbt-version")
    analysis_paths: Any = Field(default=None, alias="analysis-paths")
    asset_paths: Any = Field(default=None, alias="asset-paths")
    clean_targets: Any = Field(default=None, alias="clean-targets")
    log_path: Any = Field(default=None, alias="log-path")
    packages_install_path: Any = Field(default=None, alias="packages-install-path")
    dbt_cloud: Any = Field(default=None, alias="dbt-cloud")

    def layout(self, root: Path) -> Layout:
        for folder in self.snapshot_paths:
            for path in (root / folder).rglob("*.*"):
                if path.suffix in (".sql", ".yml", ".yaml"):
                    raise ProjectError("dbt's snapshots are not supported.", path.relative_to(root))
        for name in ("packages.yml", "dependencies.yml"):
            stated = read_yaml(root / name, name) if (root / name).exists() else None
            for package in stated.get("packages") or [] if isinstance(stated, dict) else []:
                if "dbt_utils" not in str(package).replace("-", "_"):  # It has macros only; a missing one is named.
                    raise ProjectError(f"dbt's packages are not supported: {package}", name)
        folders = (self.model_paths, self.seed_paths, self.test_paths, self.macro_paths, self.docs_paths)
        models, seeds, tests, macros, docs = (tuple(Path(path).as_posix() for path in each) for each in folders)
        return Layout(self.name, models, seeds, tests, macros, docs, self.target_path)


def own_level(tree: dict[str, Any], project: str) -> dict[str, Any]:
    """In dbt_project.yml, folders and variables may stand under the project's name."""
    own = tree.get(project)
    return {key: value for key, value in tree.items() if key != project} | own if isinstance(own, dict) else tree
