"""Logged with each classifier, beside its Hugging Face folder. It must work where udf_registry is not installed."""

from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

import pandas as pd


class Classifier:
    def __init__(self, folder: str, config: dict[str, Any]) -> None:
        self._classify: Any
        if find_spec("udf_registry"):
            from udf_registry.inference.tasks.classify import classifier

            self._classify = classifier(folder, **config)
        else:
            from transformers import pipeline

            self._classify = partial(_in_windows, pipeline("text-classification", folder, top_k=None))

    def predict(self, model_input: pd.DataFrame, params: None = None) -> pd.DataFrame:
        results = self._classify(model_input.iloc[:, 0].tolist())
        return pd.DataFrame(results, columns=["label", "score"]).astype({"score": "float32"})


def _in_windows(pipeline: Any, texts: list[str]) -> list[tuple[str, float]]:
    """Scores pooled by length over windows, as the engine does, so that long text is not cut."""
    limit = min(pipeline.tokenizer.model_max_length, pipeline.model.config.max_position_embeddings)
    results = []
    for text in texts:
        offsets = pipeline.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
        cuts = [0, *(start for start, _ in offsets[limit - 8 :: limit - 8]), len(text)]
        pieces = [text[start:end] for start, end in pairwise(cuts)]
        scores = pd.DataFrame([{each["label"]: each["score"] for each in row} for row in pipeline(pieces)])
        weights = pd.Series([max(1, len(piece)) for piece in pieces])
        pooled = scores.mul(weights, axis=0).sum() / weights.sum()
        results.append((str(pooled.idxmax()), float(pooled.max())))
    return results


def _load_pyfunc(folder: str, model_config: dict[str, Any]) -> Classifier:
    return Classifier(folder, model_config)
