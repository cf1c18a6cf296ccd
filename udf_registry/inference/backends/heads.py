"""The task heads that CTranslate2's encoder lacks, in numpy.

A classifier reads only the first token of the last layer. So that layer is run here, for that token alone,
which saves a sixth of DistilBERT's work.
"""

from pathlib import Path

import numpy as np
from scipy.special import erf, softmax

from udf_registry.inference.backends import Logits


class Head:
    def __init__(self, folder: Path) -> None:
        self._arrays = dict(np.load(folder / "head.npz"))

    def per_token(self, states: Logits, lengths: list[int]) -> list[Logits]:
        return [row[:length] for row, length in zip(self._linear("out", states), lengths, strict=True)]

    def per_sequence(self, states: Logits, lengths: list[int]) -> list[Logits]:
        """`states` enter the last layer: [batch, longest, hidden]."""
        first = self._norm("attention_norm", states[:, 0] + self._linear("attention", self._attend(states, lengths)))
        wide = self._linear("up", first)
        first = self._norm("norm", first + self._linear("down", wide * (1 + erf(wide * 0.5**0.5)) / 2))
        pooled = self._linear("dense", first)
        return list(self._linear("out", np.tanh(pooled) if self._arrays["tanh"] else np.maximum(pooled, 0)))

    def _attend(self, states: Logits, lengths: list[int]) -> Logits:
        """With one query, the key and value weights move to its side, and no other token is projected."""
        batch, longest, hidden = states.shape
        heads = int(self._arrays["heads"])
        keys, values = (self._arrays[f"{name}.weight"].reshape(heads, -1, hidden) for name in ("key", "value"))
        query = self._linear("query", states[:, 0]).reshape(batch, heads, -1).swapaxes(0, 1)  # [heads, batch, width]
        scores = (query @ keys).swapaxes(0, 1) @ states.swapaxes(1, 2) * (hidden / heads) ** -0.5
        real = np.arange(longest) < np.array(lengths)[:, None, None]
        mixed = softmax(np.where(real, scores, -np.inf), axis=-1) @ states  # [batch, heads, hidden]
        attended = (mixed.swapaxes(0, 1) @ values.swapaxes(1, 2)).swapaxes(0, 1).reshape(batch, hidden)
        result: Logits = attended + self._arrays["value.bias"]
        return result

    def _linear(self, layer: str, states: Logits) -> Logits:
        result: Logits = states @ self._arrays[f"{layer}.weight"].T + self._arrays[f"{layer}.bias"]
        return result

    def _norm(self, layer: str, states: Logits) -> Logits:
        spread = np.sqrt(states.var(axis=-1, keepdims=True) + float(self._arrays["epsilon"]))
        normal = (states - states.mean(axis=-1, keepdims=True)) / spread
        result: Logits = normal * self._arrays[f"{layer}.weight"] + self._arrays[f"{layer}.bias"]
        return result
