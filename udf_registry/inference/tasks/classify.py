"""One label for a text. Long text is read in windows, whose scores are pooled by length."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from udf_registry.inference.defaults import choose_model
from udf_registry.inference.model import load
from udf_registry.inference.pooling import Pieces
from udf_registry.inference.rows import Row
from udf_registry.inference.spec import Checkpoint, TaskSpec


def classify(spec: TaskSpec, rows: list[Row]) -> list[dict[str, Any]]:
    model = load(spec.model)
    manifest = model.manifest
    pieces = Pieces.of(model.tokenizer.encode([row[0] for row in rows]), manifest.room)
    logits = np.stack(model.logits([model.wrap(ids) for ids in pieces.ids]))
    pooled = pieces.pool(expit(logits) if manifest.independent_labels else softmax(logits, axis=-1))
    best = zip(pooled.argmax(axis=1).tolist(), pooled.max(axis=1).tolist(), strict=True)
    return [{"label": manifest.labels[label], "score": score} for label, score in best]


def classifier(
    folder: str, name: str, version: str, precision: str, device: str, batch_tokens: int
) -> Callable[[list[str]], list[dict[str, Any]]]:
    """The entry for models logged to MLflow. Stored models call it, so its signature stays as it is."""
    spec = TaskSpec(
        choose_model(Checkpoint(name, version, folder), "sequence", precision, device, batch_tokens or None)
    )
    load(spec.model)
    return lambda texts: classify(spec, [(text,) for text in texts]) if texts else []
