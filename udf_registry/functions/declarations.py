"""Every task, declared once. Registration, the twins and the planner derive from this."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from udf_registry.config import FILE, Config
from udf_registry.config.sections import FunctionConfig
from udf_registry.errors import ProjectError, nearest
from udf_registry.inference import defaults
from udf_registry.inference.spec import Checkpoint, Kind


class Parameter(NamedTuple):
    name: str
    type: Literal["string", "int", "language", "labels", "text or vector"]
    default: str | int | None = None
    required: bool = False  # One that is neither required nor has a default may be left out of the call.


@dataclass(frozen=True)
class Task:
    name: str
    doc: str
    parameters: tuple[Parameter, ...]
    returns: str
    kind: Kind | None  # None where it has no model.
    checkpoint: Checkpoint | None
    on_blank: Callable[[str], Any]
    same_as: str = ""  # Another task, whose code and cached results it shares.
    over: str = ""  # It is an expression over that function, and has no code.
    text: int = 0  # The parameter that is the text. The task's code and the cache get it first.
    library: str = ""  # For a task with no model, the package whose version decides its results.
    revision: int = 1  # Raise it when a change to the code changes results: cached ones are then made again.
    options: tuple[str, ...] = ()  # The keys of runner.yml that only some tasks have.
    fallback: Checkpoint | None = None
    through_mlflow: bool = False
    full_needs_torch: bool = False

    @property
    def code(self) -> str:
        """Its code is the function of this name in the module of this name in inference/tasks/."""
        return self.same_as or self.name

    @property
    def arguments(self) -> tuple[Parameter, ...]:
        return (self.parameters[self.text], *(each for i, each in enumerate(self.parameters) if i != self.text))


def _empty_list(_: str) -> list[Any]:
    return []


def no_result(_: str) -> None:
    return None


TRY = "try_"
MLFLOW_URI = re.compile(r"[a-z][\w+\-]+:/")
TEXT = Parameter("text", "string", required=True)
_LABEL = "struct<label string, score float>"
SIMILARITY = Task(
    name="similarity",
    doc="The cosine of two texts or vectors. Text is embedded, and cached, by embed.",
    parameters=(Parameter("a", "text or vector", required=True), Parameter("b", "text or vector", required=True)),
    returns="float",
    kind=None,
    checkpoint=None,
    on_blank=no_result,
    over="embed",
)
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
        returns=_LABEL,
        kind="sequence",
        checkpoint=defaults.SENTIMENT,
        on_blank=no_result,
        through_mlflow=True,
    ),
    Task(
        name="sentiment",
        doc="Labels text as POSITIVE or NEGATIVE.",
        parameters=(TEXT,),
        returns=_LABEL,
        kind="sequence",
        checkpoint=defaults.SENTIMENT,
        on_blank=no_result,
        same_as="classify",
    ),
    Task(
        name="zero_shot",
        doc="Chooses the best of an array of labels, with no training.",
        parameters=(TEXT, Parameter("labels", "labels", required=True)),
        returns=_LABEL,
        kind="sequence",
        checkpoint=defaults.NLI,
        on_blank=no_result,
    ),
    Task(
        name="answer",
        doc="Finds the words of the context that best answer the question.",
        parameters=(Parameter("question", "string", required=True), Parameter("context", "string", required=True)),
        returns="struct<answer string, score float, start int, end int>",
        kind="spans",
        checkpoint=defaults.SQUAD,
        on_blank=no_result,
        text=1,
    ),
    Task(
        name="embed",
        doc="A vector of unit length for the text's meaning.",
        parameters=(TEXT,),
        returns="array<float>",
        kind="vector",
        checkpoint=defaults.MINILM,
        on_blank=no_result,
    ),
    SIMILARITY,
    Task(
        name="chunks",
        doc="Cuts text into runs of whole sentences, for search inside long documents.",
        parameters=(TEXT, Parameter("max_words", "int", 120)),
        returns="array<struct<text string, start int, end int>>",
        kind=None,
        checkpoint=None,
        on_blank=_empty_list,
        library="sentencex",
    ),
    Task(
        name="detect_language",
        doc="The ISO 639-1 code of the text's language, or NULL when unsure.",
        parameters=(TEXT,),
        returns="string",
        kind=None,
        checkpoint=None,
        on_blank=no_result,
        library="lingua-language-detector",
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
        task = given.task or ("classify" if name not in TASKS and is_mlflow(given.model, config.root) else name)
        if task not in TASKS:
            cause = f"no task '{task}'." if given.task else "a function of your own needs a `task`."
            raise ProjectError(f"functions.{name}: {cause} {nearest(task, TASKS)}", FILE)
        if is_try(name):
            raise ProjectError(f"functions.{name}: names that begin with {TRY} are kept for the twins.", FILE)
        if name == "translate" and task != name:
            raise ProjectError(f"functions.{name}: this function keeps its task. Choose another name.", FILE)
        if TASKS[task].over and name in config.functions:
            raise ProjectError(f"functions.{name}: {task} has no settings. It follows {TASKS[task].over}.", FILE)
        declared[name] = Declaration(name, TASKS[task], given)
    return declared


def is_mlflow(model: str | None, root: Path) -> bool:
    return bool(model and (MLFLOW_URI.match(model) or (root / Path(model).expanduser() / "MLmodel").is_file()))


def is_try(name: str) -> bool:
    return name.startswith(TRY)


def strict_name(name: str) -> str:
    return name.removeprefix(TRY)


def usage(name: str, parameters: tuple[Parameter, ...]) -> str:
    """As `translate(text[, to][, source => ...])`."""
    optional = (
        f"[, {each.name}{' => ...' if each.default is None else ''}]" for each in parameters if not each.required
    )
    return f"{name}({', '.join(each.name for each in parameters if each.required)}{''.join(optional)})"
