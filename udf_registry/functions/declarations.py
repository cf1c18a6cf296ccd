"""Every task, declared once. Registration, the twins and the planner derive from this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from udf_registry.config import FILE, Config, FunctionConfig
from udf_registry.errors import ProjectError, nearest
from udf_registry.inference import defaults
from udf_registry.inference.spec import Checkpoint, Kind


class Parameter(NamedTuple):
    name: str
    type: Literal["string", "int", "language"]
    default: str | int | None = None  # The first is required. A later one with no default is left out of the call.


@dataclass(frozen=True)
class Task:
    name: str  # Its code is the function of this name in the module of this name in inference/tasks/.
    doc: str
    parameters: tuple[Parameter, ...]
    returns: str
    kind: Kind
    checkpoint: Checkpoint
    on_blank: Callable[[str], Any]
    revision: int = 1  # Raise it when a change to the code changes results: cached ones are then made again.
    options: tuple[str, ...] = ()  # The keys of runner.yml that only some tasks have.
    fallback: Checkpoint | None = None
    through_mlflow: bool = False
    full_needs_torch: bool = False


def _empty_list(_: str) -> list[Any]:
    return []


def no_result(_: str) -> None:
    return None


TRY = "try_"
TEXT = Parameter("text", "string")
_TASKS = [
    Task(
        name="translate",
        doc="Translates text, sentence by sentence.",
        parameters=(TEXT, Parameter("to", "language", "fr"), Parameter("source", "language")),
        returns="string",
        kind="seq2seq",
        checkpoint=defaults.T5,
        on_blank=str,
        options=("generation", "pairs"),
        fallback=defaults.M2M100,
    ),
    Task(
        name="summarize",
        doc="Summarizes text of any length in at most max_words words.",
        parameters=(TEXT, Parameter("max_words", "int", 80)),
        returns="string",
        kind="seq2seq",
        checkpoint=defaults.BART,
        on_blank=str,
        options=("generation",),
        # CTranslate2 renormalizes scores after it bans a repeated phrase, and so takes other beams than transformers.
        full_needs_torch=True,
    ),
    Task(
        name="ner",
        doc="Finds the names of people, organisations, places and more.",
        parameters=(TEXT,),
        returns="array<struct<word string, entity_group string, score float, start int, end int>>",
        kind="tokens",
        checkpoint=defaults.NER,
        on_blank=_empty_list,
    ),
    Task(
        name="classify",
        doc="Labels text with an MLflow model; by default, as POSITIVE or NEGATIVE.",
        parameters=(TEXT,),
        returns="struct<label string, score float>",
        kind="sequence",
        checkpoint=defaults.SENTIMENT,
        on_blank=no_result,
        through_mlflow=True,
    ),
]
TASKS = {task.name: task for task in _TASKS}


@dataclass(frozen=True)
class Declaration:
    """One SQL function of a project: a task, and what runner.yml says of it."""

    name: str
    task: Task
    config: FunctionConfig


def declarations(config: Config) -> dict[str, Declaration]:
    declared = {}
    for name in dict.fromkeys([*TASKS, *config.functions]):
        given = config.functions.get(name, FunctionConfig())
        task = given.task or name
        if task not in TASKS:
            cause = f"no task '{task}'." if given.task else "a function of your own needs a `task`."
            raise ProjectError(f"functions.{name}: {cause} {nearest(task, TASKS)}", FILE)
        if is_try(name):
            raise ProjectError(f"functions.{name}: names that begin with {TRY} are kept for the twins.", FILE)
        if name in TASKS and task != name:
            raise ProjectError(f"functions.{name}: a built-in function keeps its task. Choose another name.", FILE)
        declared[name] = Declaration(name, TASKS[task], given)
    return declared


def is_try(name: str) -> bool:
    return name.startswith(TRY)


def strict_name(name: str) -> str:
    return name.removeprefix(TRY)


def usage(name: str, parameters: tuple[Parameter, ...]) -> str:
    """As `translate(text[, to][, source => ...])`."""
    rest = (f"[, {each.name}{' => ...' if each.default is None else ''}]" for each in parameters[1:])
    return f"{name}({parameters[0].name}{''.join(rest)})"
