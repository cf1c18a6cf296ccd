"""Token ids in, logits or token ids out. A backend raises MemoryError where a smaller batch may succeed."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from udf_registry.inference.spec import Decoding

Logits = NDArray[np.float32]  # [labels] for a sequence, [tokens, labels] for its tokens.


class Backend(Protocol):
    def lanes(self) -> int:
        """How many batches to run at once."""

    def logits(self, batch: list[list[int]]) -> list[Logits]: ...

    def generate(self, batch: list[list[int]], decoding: Decoding) -> list[list[int]]:
        """Each output without the decoder's start and end tokens."""
