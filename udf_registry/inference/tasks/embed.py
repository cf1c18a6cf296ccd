"""A vector of unit length for a text. Long text is read in windows, whose vectors are pooled by length."""

import numpy as np

from udf_registry.inference.backends import Logits
from udf_registry.inference.model import load
from udf_registry.inference.pooling import Pieces
from udf_registry.inference.rows import Row
from udf_registry.inference.spec import TaskSpec


def embed(spec: TaskSpec, rows: list[Row]) -> list[Logits]:
    model = load(spec.model)
    texts = [row[0].strip().lower() if model.manifest.lower_case else row[0].strip() for row in rows]
    pieces = Pieces.of(model.tokenizer.encode(texts), model.manifest.room)
    vectors = pieces.pool(np.stack(model.logits([model.wrap(ids) for ids in pieces.ids])))
    return list(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12))
