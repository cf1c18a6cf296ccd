"""runner.yml, read and checked, with one target applied."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt

from udf_registry.errors import ProjectError, nearest
from udf_registry.files import Section, parse_yaml, read_text, validate

FILE = "runner.yml"


def _plain_name(name: str) -> str:
    if not (name.isascii() and name.replace("_", "a").isalnum()):
        raise ValueError(f"'{name}' must consist of ASCII letters, digits and underscores")
    return name.lower()


Name = Annotated[str, AfterValidator(_plain_name)]
SparkSettings = dict[str, bool | str]


class Generation(Section):
    """Decoding options, under transformers' names. What is left out comes from the checkpoint."""

    num_beams: PositiveInt | None = None
    length_penalty: float | None = None
    repetition_penalty: Annotated[float, Field(gt=0)] | None = None
    no_repeat_ngram_size: Annotated[int, Field(ge=0)] | None = None
    min_new_tokens: Annotated[int, Field(ge=0)] | None = None


class FunctionConfig(Section):
    task: str | None = None
    model: str | None = None
    revision: str | None = None
    precision: Literal["auto", "full"] = "auto"
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    batch_tokens: PositiveInt | None = None
    generation: Generation = Generation()
    pairs: dict[str, str] = {}
    cache: bool = True
    returns: str | None = None
    env_manager: Literal["local", "uv", "virtualenv", "conda"] = "local"


class _Target(Section):
    schema_: Name | None = Field(default=None, alias="schema")
    warehouse: str | None = None
    vars: dict[str, Any] = {}
    spark: SparkSettings = {}


class _File(_Target):
    models: dict[str, Any] = {}
    functions: dict[Name, FunctionConfig] = {}
    targets: dict[str, _Target] = {}
    slice_seconds: PositiveFloat = 60


@dataclass(frozen=True)
class Config:
    root: Path
    schema: str
    warehouse: Path
    vars: dict[str, Any]
    models: dict[str, Any]
    functions: dict[str, FunctionConfig]
    spark: dict[str, str]
    slice_seconds: float
    targets: tuple[str, ...]
    given_vars: dict[str, Any] = field(default_factory=dict)  # Those of `vars` that came from the command line.

    @property
    def output(self) -> Path:
        """The disposable folder for compiled SQL, results and the log."""
        return self.root / "target"

    @property
    def log(self) -> Path:
        return self.output / "runner.log"


def load_config(project_dir: str | Path = ".", target: str | None = None) -> Config:
    root = Path(project_dir).resolve()
    if not root.is_dir():
        raise ProjectError("no such project folder", project_dir)
    given = parse_yaml(read_text(root / FILE, FILE), FILE) if (root / FILE).exists() else None
    file = validate(_File, given, FILE)
    if target is not None and target not in file.targets:
        raise ProjectError(f"no target '{target}'. {nearest(target, file.targets)}", FILE)
    chosen = _Target() if target is None else file.targets[target]
    warehouse = chosen.warehouse or file.warehouse
    spark = {
        key: str(value).lower() if isinstance(value, bool) else value
        for key, value in (file.spark | chosen.spark).items()
    }
    if warehouse and "://" in warehouse:
        raise ProjectError(f"warehouse: '{warehouse}' is not supported; name a folder.", FILE)
    if not warehouse and not spark.get("spark.master", "local").startswith("local"):
        raise ProjectError("a remote spark.master needs a `warehouse` that its executors can reach.", FILE)
    return Config(
        root=root,
        schema=chosen.schema_ or file.schema_ or "analytics",
        warehouse=(root / Path(warehouse or "warehouse").expanduser()).resolve(),
        vars=file.vars | chosen.vars,
        models=file.models,
        functions=file.functions,
        spark=spark,
        slice_seconds=file.slice_seconds,
        targets=tuple(file.targets),
    )
