"""The keys of runner.yml."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, PositiveInt

from udf_registry.files import Section


def _plain_name(name: str) -> str:
    if not (name.isascii() and name.replace("_", "a").isalnum()):
        raise ValueError(f"'{name}' must consist of ASCII letters, digits and underscores")
    return name.lower()


Name = Annotated[str, AfterValidator(_plain_name)]
SparkOptions = dict[str, Annotated[str, BeforeValidator(lambda v: str(v).lower() if isinstance(v, bool) else v)]]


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
    tasks_per_gpu: PositiveInt = 2
    generation: Generation = Generation()
    pairs: dict[str, str] = {}
    cache: bool = True
    returns: str | None = None
    env_manager: Literal["local", "uv", "virtualenv", "conda"] = "local"


class Serve(Section):
    cert: str | None = None
    key: str | None = None


class Target(Section):
    schema_: Name = Field(default="analytics", alias="schema")
    warehouse: str | None = None
    model_cache: str | None = None
    threads: PositiveInt = 4
    vars: dict[str, Any] = {}
    spark: SparkOptions = {}
    serve: Serve = Serve()


class Trees(Section):
    """Configs by folder, as dbt_project.yml has them too."""

    models: dict[str, Any] = {}
    seeds: dict[str, Any] = {}
    sources: dict[str, Any] = {}
    data_tests: dict[str, Any] = {}
    tests: dict[str, Any] = {}


class File(Target, Trees):
    functions: dict[Name, FunctionConfig] = {}
    targets: dict[str, Target] = {}
    slice_seconds: PositiveFloat = 60
