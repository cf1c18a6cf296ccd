"""How well a classifier does on the held-out rows."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, f1_score

from udf_registry.inference.batching import Batcher
from udf_registry.inference.defaults import MEASURED, choose_model
from udf_registry.inference.pooling import Pieces
from udf_registry.inference.prepare import convert
from udf_registry.inference.spec import Checkpoint, TaskSpec
from udf_registry.inference.tasks.classify import classify

_INT8_ROWS, _INT8_TOLERANCE = 5000, 0.003


def predict(pieces: Pieces, chances: Callable[[list[list[int]]], Any]) -> list[int]:
    return list(pieces.pool(np.stack(Batcher(2048).run(pieces.ids, chances))).argmax(axis=1).tolist())


def scores(truth: list[int], guesses: list[int]) -> dict[str, float]:
    macro_f1 = f1_score(truth, guesses, average="macro", zero_division=0)
    return {"accuracy": float(accuracy_score(truth, guesses)), "macro_f1": float(macro_f1)}


def confusion(truth: list[int], guesses: list[int]) -> list[tuple[int, int, int]]:
    """The cells that are not zero: the true label, the guess and the count."""
    return sorted((*cell, count) for cell, count in Counter(zip(truth, guesses, strict=True)).items())


def holds_in_int8(
    checkpoint: Checkpoint, labels: list[str], texts: list[str], truth: list[int], guesses: list[int]
) -> bool:
    """Whether the engine, quantized, is as accurate as the trainer found the model to be."""
    spec = choose_model(checkpoint, "sequence", MEASURED, "cpu")
    convert(spec, Path(str(checkpoint.folder)))
    step = -(-len(texts) // _INT8_ROWS)
    ours = [labels.index(result["label"]) for result in classify(TaskSpec(spec), [(text,) for text in texts[::step]])]
    return bool(
        abs(accuracy_score(truth[::step], ours) - accuracy_score(truth[::step], guesses[::step])) <= _INT8_TOLERANCE
    )
