"""Small immutable descriptions of what to run. The driver ships these; workers load the weights."""

from dataclasses import dataclass
from typing import Any, Literal

# What comes out: text, a label for each token, a label for the text, an answer's place, or a vector.
Kind = Literal["seq2seq", "tokens", "sequence", "spans", "vector"]
Precision = Literal["int8", "full", "bf16"]


@dataclass(frozen=True)
class Checkpoint:
    name: str
    version: str  # The hub's commit, or a hash of the folder's content.
    folder: str | None = None  # None for a checkpoint on the hub.


@dataclass(frozen=True)
class ModelSpec:
    checkpoint: Checkpoint
    kind: Kind
    precision: Precision = "full"
    device: str = "cpu"
    force_torch: bool = False
    batch_tokens: int | None = None


@dataclass(frozen=True)
class TaskSpec:
    model: ModelSpec
    generation: tuple[tuple[str, Any], ...] = ()  # The user's changes to the checkpoint's decoding.
    pairs: tuple[tuple[tuple[str, str], ModelSpec], ...] = ()  # translate: a model for a (source, to) pair.
    fallback: ModelSpec | None = None  # translate: the model for pairs that no other has.
    exact: bool = False  # Decode just as transformers does, its faults included.


@dataclass(frozen=True)
class Decoding:
    """Beam search settings. The search ends once `num_beams` hypotheses have finished."""

    max_new_tokens: int
    min_new_tokens: int = 0
    num_beams: int = 1
    length_penalty: float = 1.0
    repetition_penalty: float = 1.0
    no_repeat_ngram_size: int = 0
    first_token: int | None = None
    banned_token: int | None = None  # The unknown token.
