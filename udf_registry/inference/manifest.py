"""What a worker needs to know of a checkpoint, so that it need not import transformers."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

FILE = "manifest.json"


@dataclass(frozen=True)
class Manifest:
    backend: Literal["ctranslate2", "torch"]
    model_type: str
    size: int  # Bytes of weights in memory.
    max_length: int  # Tokens of one input, special ones included.
    before: list[int]  # The special tokens around an input.
    after: list[int]
    between: list[int]  # And between the two texts of a pair.
    segments: bool  # The model is told which of the two each token belongs to.
    pooling: str  # Of a vector: "mean" or "cls".
    lower_case: bool
    unknown: int | None
    labels: list[str]
    independent_labels: bool  # Scores are sigmoids, not a softmax.
    decoding: dict[str, dict[str, Any]]  # The checkpoint's own `Decoding` fields, by task.
    summary_prompt: str
    pairs: list[str]  # Translation pairs that the checkpoint states, as "en-fr".
    languages: dict[str, int]  # The token of each language, for multilingual models.

    @property
    def room(self) -> int:
        """How many tokens of text fit in one input."""
        return self.max_length - len(self.before) - len(self.after)

    @property
    def pair_room(self) -> int:
        return self.room - len(self.between)

    def save(self, folder: Path) -> None:
        (folder / FILE).write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        return cls(**json.loads((folder / FILE).read_text(encoding="utf-8")))
