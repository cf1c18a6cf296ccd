"""Reading long text in windows, and pooling the windows' results by their length."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from udf_registry.inference.windows import windows


class Pieces(NamedTuple):
    ids: list[list[int]]
    starts: list[int]  # Where each text's pieces begin.

    @classmethod
    def of(cls, texts: Sequence[list[int]], room: int) -> "Pieces":
        ids: list[list[int]] = []
        starts = []
        for text in texts:
            starts.append(len(ids))
            ids += [text] if len(text) <= room else [text[each.start : each.end] for each in windows(len(text), room)]
        return cls(ids, starts)

    def pool(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """From [pieces, width] to [texts, width]."""
        weights = np.fromiter(map(len, self.ids), np.float32).clip(1)[:, None]
        pooled = np.add.reduceat(values * weights, self.starts) / np.add.reduceat(weights, self.starts)
        return np.asarray(pooled, np.float32)
