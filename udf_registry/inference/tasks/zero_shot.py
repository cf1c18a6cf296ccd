"""The label that a text most entails, by a model of natural language inference."""

import json
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import softmax

from udf_registry.errors import ProjectError, RowError
from udf_registry.inference.model import Model, load
from udf_registry.inference.pooling import Pieces
from udf_registry.inference.rows import Row, is_blank
from udf_registry.inference.spec import TaskSpec

_HYPOTHESIS = "This example is {}."


def zero_shot(spec: TaskSpec, rows: list[Row]) -> list[dict[str, Any] | RowError]:
    """Each row has its labels as JSON."""
    model = load(spec.model)
    entails = next((i for i, name in enumerate(model.manifest.labels) if name.lower().startswith("entail")), None)
    if entails is None:
        raise ProjectError(f"model '{model.name}' has no label for entailment. Name a model trained for NLI.")
    hypotheses = {labels: _hypotheses(model, labels) for labels in {row[1] for row in rows}}
    choices = [hypotheses[labels] for _, labels in rows]
    texts = model.tokenizer.encode([text for text, _ in rows])
    work = {
        index: (choice, Pieces.of([ids], model.manifest.pair_room - max(map(len, choice.values()))))
        for index, (ids, choice) in enumerate(zip(texts, choices, strict=True))
        if not isinstance(choice, RowError)
    }
    pairs = [
        model.pair(ids, each) for choice, pieces in work.values() for ids in pieces.ids for each in choice.values()
    ]
    logits = iter(model.logits(pairs))
    results: list[Any] = list(choices)
    for index, (choice, pieces) in work.items():
        read = np.stack(list(islice(logits, len(pieces.ids) * len(choice)))).reshape(len(pieces.ids), len(choice), -1)
        if len(choice) > 1:
            scores = softmax(read[:, :, entails], axis=1)
        else:  # A lone label stands against its contradiction.
            scores = softmax(read[:, 0, [entails, -1 if entails == 0 else 0]], axis=1)[:, :1]
        (pooled,) = pieces.pool(scores)
        results[index] = {"label": list(choice)[pooled.argmax()], "score": float(pooled.max())}
    return results


def _hypotheses(model: Model, given: str) -> dict[str, list[int]] | RowError:
    labels = json.loads(given)
    if not labels or any(label is None or is_blank(label) for label in labels):
        return RowError("labels must hold at least one label, and none that is NULL or blank.")
    encoded = model.tokenizer.encode([_HYPOTHESIS.format(label) for label in labels])
    if max(map(len, encoded)) > model.manifest.pair_room // 2:
        return RowError("a label is too long for the model.")
    return dict(zip(labels, encoded, strict=True))
