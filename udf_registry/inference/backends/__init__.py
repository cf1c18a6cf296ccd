"""Token ids in, logits or token ids out. A backend raises MemoryError where a smaller batch may succeed."""

from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from udf_registry.inference.spec import Decoding

# By the model's kind: [labels], [tokens, labels], [tokens, start and end], or the text's vector.
Logits = NDArray[np.float32]


class Backend(Protocol):
    device: str  # As of the last `ready`.
    precision: str

    def ready(self) -> int | None:
        """Called before each run. It returns the tokens that a batch has room for, where the device decides that."""

    def lanes(self) -> int:
        """How many batches to run at once."""

    def logits(self, batch: list[list[int]]) -> list[Logits]: ...

    def generate(self, batch: list[list[int]], decoding: Decoding) -> list[list[int]]:
        """Each output without the decoder's start and end tokens."""


class Padded(NamedTuple):
    ids: NDArray[np.int64]  # [batch, longest]
    mask: NDArray[np.bool_]

    @classmethod
    def of(cls, batch: list[list[int]], pad: int = 0) -> "Padded":
        lengths = np.fromiter(map(len, batch), np.int64, len(batch))
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(mask.shape, pad)
        ids[mask] = np.fromiter(chain.from_iterable(batch), np.int64, lengths.sum())
        return cls(ids, mask)

    def segments(self, separator: int) -> NDArray[np.int64]:
        """BERT's token types: 1 after the first separator."""
        found = self.ids == separator
        return np.asarray((found.cumsum(axis=1) > found) & self.mask, np.int64)


def pool_tokens(states: Any, mask: Any, mode: str) -> Any:
    """From [batch, longest, hidden] to [batch, hidden], in numpy or in torch."""
    return states[:, 0] if mode == "cls" else (states * mask[:, :, None]).sum(1) / mask.sum(1)[:, None]
