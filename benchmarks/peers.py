"""The UDFs that people write with transformers, on our checkpoints and with our decoding."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import pandas as pd
import tokenizers

from udf_registry.functions.declarations import TASKS
from udf_registry.inference.checkpoints import fetch

Predict = Callable[[list[str]], list[Any]]


@cache
def bart_tokenizer() -> tokenizers.Tokenizer:
    return tokenizers.Tokenizer.from_file(str(fetch(TASKS["summarize"].checkpoint) / "tokenizer.json"))


@cache
def _load(function: str) -> Predict:
    """One batch of texts to results. Cached, so that a worker loads its model once."""
    import torch
    import transformers

    torch.set_num_threads(1)  # There is a task for each core.
    folder = str(fetch(TASKS[function].checkpoint))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    if function == "ner":
        pipeline = transformers.pipeline("token-classification", folder, aggregation_strategy="first")
        return lambda texts: [
            [e | {"score": float(e["score"])} for e in row] for row in pipeline(texts, batch_size=len(texts))
        ]
    if function == "classify":
        classifier = transformers.AutoModelForSequenceClassification.from_pretrained(folder)

        @torch.inference_mode()
        def classify(texts: list[str]) -> list[Any]:
            logits = classifier(**tokenizer(texts, padding=True, truncation=True, return_tensors="pt")).logits
            scores, labels = logits.softmax(-1).max(-1)
            names = classifier.config.id2label
            return [{"label": names[i], "score": s} for i, s in zip(labels.tolist(), scores.tolist(), strict=True)]

        return classify

    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    prompt = "translate English to French: " if function == "translate" else ""
    options = {"num_beams": 4, "early_stopping": True, "max_new_tokens": 300} if function == "translate" else {}

    @torch.inference_mode()
    def generate(texts: list[str]) -> list[Any]:
        inputs = tokenizer([prompt + text for text in texts], padding=True, return_tensors="pt")
        return [
            text.strip()
            for text in tokenizer.batch_decode(model.generate(**inputs, **options), skip_special_tokens=True)
        ]

    return generate


def make_udf(function: str, batch_size: int) -> Any:
    """At batch size 1 it is the usual recipe, except that even this one keeps its model."""
    from pyspark.sql.functions import pandas_udf

    def predict(columns: Iterator[pd.Series]) -> Iterator[pd.Series]:
        for column in columns:
            results = _sorted_batches(function, column.tolist(), batch_size)
            yield pd.DataFrame(results) if function == "classify" else pd.Series(results, dtype=object)

    return pandas_udf(predict, TASKS[function].returns)


def _sorted_batches(function: str, texts: list[str], batch_size: int) -> list[Any]:
    lengths = [len(ids) for ids in _tokenizer(function)(texts)["input_ids"]]
    order = sorted(range(len(texts)), key=lengths.__getitem__)
    results = {}
    for start in range(0, len(order), batch_size):
        batch = order[start : start + batch_size]
        results.update(zip(batch, _load(function)([texts[index] for index in batch]), strict=True))
    return [results[index] for index in range(len(texts))]


@cache
def _tokenizer(function: str) -> Any:
    import transformers

    return transformers.AutoTokenizer.from_pretrained(fetch(TASKS[function].checkpoint))
