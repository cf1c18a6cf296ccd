"""runner.yml and dbt_project.yml, read and checked, with one target applied."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from udf_registry.config.layout import DBT_FILE, DbtProject, Layout, own_level
from udf_registry.config.rendering import env_var, is_template, render_values, variable
from udf_registry.config.sections import File, FunctionConfig, Serve, Target, Trees
from udf_registry.errors import ProjectError, nearest
from udf_registry.files import read_yaml, validate

FILE = "runner.yml"
Tree = tuple[str, dict[str, Any]]  # The file, and its configs by folder.


@dataclass(frozen=True)
class Config:
    root: Path
    layout: Layout
    target: str
    targets: tuple[str, ...]
    schema: str
    storage: str  # The folder or URI of the tables and the cache.
    warehouse: Path  # The same where that is a folder. It holds MLflow's store and the locks.
    model_cache: Path | None
    threads: int
    slice_seconds: float
    spark: dict[str, str]
    serve: Serve
    functions: dict[str, FunctionConfig]
    vars: dict[str, Any]
    given_vars: dict[str, Any]  # Those of `vars` that came from the command line.
    trees: dict[str, list[Tree]]  # For models, seeds, sources and tests. A later one wins.

    @property
    def output(self) -> Path:
        """The disposable folder for compiled SQL, results and the log."""
        return self.root / self.layout.output

    @property
    def log(self) -> Path:
        return self.output / "runner.log"

    def notes_folder(self, schema: str) -> Path:
        """Where a schema's lock and its classifiers' notes are: on this machine, even if its tables are not."""
        return self.warehouse / f"{schema}.db"

    @property
    def master(self) -> str:
        return self.spark.get("spark.master", "local")

    @property
    def jinja(self) -> dict[str, Any]:
        """What YAML files may name."""
        target = {"name": self.target, "schema": self.schema, "type": "spark", "threads": self.threads}
        target |= {"database": None, "profile_name": self.layout.name}
        return {"target": target, "var": partial(variable, self.vars), "project_name": self.layout.name}


def is_local(master: str) -> bool:
    """Whether the driver is the only executor."""
    return master.split("[")[0] == "local"


def load_config(
    project_dir: str | Path = ".", target: str | None = None, variables: dict[str, Any] | None = None
) -> Config:
    root = Path(project_dir).resolve()
    if not root.is_dir():
        raise ProjectError("no such project folder", project_dir)
    given = read_yaml(root / FILE, FILE) if (root / FILE).exists() else None
    file = validate(File, _without_templates(given), FILE)
    if target is not None and target not in file.targets:
        raise ProjectError(f"no target '{target}'. {nearest(target, file.targets)}", FILE)
    given, variables = given or {}, variables or {}
    chosen = _target(given, (given["targets"][target] if target else None) or {}, variables)
    remote = "://" in (chosen.warehouse or "")
    warehouse = _folder(root, None if remote else chosen.warehouse) or root / "warehouse"
    config = Config(
        root=root,
        layout=Layout.plain(root),
        target=target or "default",
        targets=tuple(file.targets),
        schema=chosen.schema_,
        storage=str(chosen.warehouse).rstrip("/") if remote else str(warehouse),
        warehouse=warehouse,
        model_cache=_folder(root, chosen.model_cache),
        threads=chosen.threads,
        slice_seconds=file.slice_seconds,
        spark=chosen.spark,
        serve=chosen.serve,
        functions={},
        vars=chosen.vars | variables,
        given_vars=variables,
        trees={"models": [], "seeds": [], "sources": [], "tests": []},
    )
    if not chosen.warehouse and not config.master.startswith("local"):
        raise ProjectError("a remote spark.master needs a `warehouse` that its executors can reach.", FILE)
    if (root / DBT_FILE).exists():
        config = _with_dbt_project(config)
    rest = {key: value for key, value in given.items() if key not in (*_TARGET_KEYS, "targets")}
    file = validate(File, render_values(rest, FILE, config.jinja), FILE)
    return replace(
        config, functions=file.functions, slice_seconds=file.slice_seconds, trees=_added(config, file, FILE, "")
    )


_TARGET_KEYS = [field.alias or name for name, field in Target.model_fields.items()]


def _target(top: dict[str, Any], own: dict[str, Any], variables: dict[str, Any]) -> Target:
    """Only the chosen target is rendered, so the others' environment variables need not be set."""
    merged: dict[str, Any] = {key: top.get(key) if own.get(key) is None else own[key] for key in _TARGET_KEYS}
    merged |= {key: (top.get(key) or {}) | (own.get(key) or {}) for key in ("vars", "spark")}
    names = {"var": partial(variable, merged["vars"] | variables)}
    spark = render_values(merged.pop("spark"), FILE, names | {"env_var": partial(env_var, secrets=True)})
    return validate(Target, render_values(merged, FILE, names) | {"spark": spark}, FILE)


def _with_dbt_project(config: Config) -> Config:
    given = read_yaml(config.root / DBT_FILE, DBT_FILE)
    project = validate(DbtProject, _without_templates(given), DBT_FILE)
    config = replace(config, vars=own_level(given.get("vars") or {}, project.name) | config.vars)
    project = validate(DbtProject, render_values(given, DBT_FILE, config.jinja), DBT_FILE)
    return replace(config, layout=project.layout(config.root), trees=_added(config, project, DBT_FILE, project.name))


def _added(config: Config, trees: Trees, file: str, project: str) -> dict[str, list[Tree]]:
    stated = trees.model_dump() | {"tests": trees.tests | trees.data_tests}
    return {kind: [*earlier, (file, own_level(stated[kind], project))] for kind, earlier in config.trees.items()}


def _without_templates(tree: Any) -> Any:
    """For checking a file's keys before its values are known."""
    if not isinstance(tree, dict):
        return tree
    return {key: _without_templates(value) for key, value in tree.items() if not is_template(value)}


def _folder(root: Path, given: str | None) -> Path | None:
    return (root / Path(given).expanduser()).resolve() if given else None
