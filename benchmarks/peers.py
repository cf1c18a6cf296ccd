"""The UDFs that people write with transformers, on our checkpoints and with our decoding."""

import json
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import pandas as pd
import tokenizers

from udf_registry.functions.declarations import TASKS
from udf_registry.inference.checkpoints import fetch
from udf_registry.inference.rows import Row

Predict = Callable[[list[Row]], list[Any]]


def _texts(rows: list[Row]) -> list[str]:
    return [row[0] for row in rows]


@cache
def _bart_tokenizer() -> tokenizers.Tokenizer:
    return tokenizers.Tokenizer.from_file(str(fetch(TASKS["summarize"].checkpoint) / "tokenizer.json"))


def fits_bart(text: str) -> bool:
    return len(_bart_tokenizer().encode(text)) <= 1024


@cache
def _load(function: str, device: str, precision: str) -> Predict:
    """One batch of texts to results. Cached, so that a worker loads its model once."""
    import torch
    import transformers

    torch.set_num_threads(1)  # There is a task for each core.
    folder = str(fetch(TASKS[function].checkpoint))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    dtype = getattr(torch, precision)
    if function == "ner":
        pipeline = transformers.pipeline(
            "token-classification", folder, aggregation_strategy="first", device=device, dtype=dtype
        )
        return lambda rows: [
            [e | {"score": float(e["score"])} for e in row] for row in pipeline(_texts(rows), batch_size=len(rows))
        ]
    if function == "embed":
        from sentence_transformers import SentenceTransformer

        encoder = SentenceTransformer(TASKS[function].checkpoint.name, device=device).to(dtype)
        return lambda rows: list(encoder.encode(_texts(rows), batch_size=len(rows)))

    def run(model: Any, *texts: list[str], **options: Any) -> tuple[Any, Any]:
        inputs = tokenizer(*texts, padding=True, return_tensors="pt", **{"truncation": True} | options)
        with torch.inference_mode():
            return inputs, model(**inputs)

    if function == "answer":
        reader = transformers.AutoModelForQuestionAnswering.from_pretrained(folder, dtype=dtype)

        def answer(rows: list[Row]) -> Iterator[Any]:
            inputs, output = run(reader, [row[1] for row in rows], _texts(rows), truncation="only_second")
            for index, (context, _) in enumerate(rows):
                outside = torch.tensor([part != 1 for part in inputs.sequence_ids(index)])
                starts, ends = (
                    each[index].float().masked_fill(outside, -1e4).softmax(0)
                    for each in (output.start_logits, output.end_logits)
                )
                scores = torch.outer(starts, ends).triu().tril(29)
                words = (inputs.token_to_word(index, token) for token in divmod(int(scores.argmax()), len(ends)))
                (start, _), (_, end) = (inputs.word_to_chars(index, word, sequence_index=1) for word in words)
                yield {"answer": context[start:end], "score": float(scores.max()), "start": start, "end": end}

        return lambda rows: list(answer(rows))

    if TASKS[function].kind == "sequence":
        classifier = transformers.AutoModelForSequenceClassification.from_pretrained(folder, dtype=dtype)

        def classify(rows: list[Row]) -> list[Any]:
            if function == "zero_shot":
                names = json.loads(rows[0][1])
                pairs = [(text, f"This example is {name}.") for text in _texts(rows) for name in names]
                logits = run(classifier, *map(list, zip(*pairs, strict=True)))[1].logits[:, -1].reshape(len(rows), -1)
            else:
                names, logits = classifier.config.id2label, run(classifier, _texts(rows))[1].logits
            scores, labels = logits.float().softmax(-1).max(-1)
            return [{"label": names[i], "score": s} for i, s in zip(labels.tolist(), scores.tolist(), strict=True)]

        return classify

    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=dtype).to(device)
    prompt = "translate English to French: " if function == "translate" else ""
    options = {"num_beams": 4, "early_stopping": True, "max_new_tokens": 300} if function == "translate" else {}

    @torch.inference_mode()
    def generate(rows: list[Row]) -> list[Any]:
        inputs = tokenizer([prompt + text for text in _texts(rows)], padding=True, return_tensors="pt").to(device)
        return [
            text.strip()
            for text in tokenizer.batch_decode(model.generate(**inputs, **options), skip_special_tokens=True)
        ]

    return generate


def make_udf(function: str, batch_size: int, precision: str) -> Any:
    """At batch size 1 it is the usual recipe, except that even this one keeps its model."""
    from pyspark.sql.functions import pandas_udf

    def predict(batches: Iterator[tuple[pd.Series, pd.Series]]) -> Iterator[pd.Series]:
        for columns in batches:
            results = sorted_batches(function, list(zip(*columns, strict=True)), batch_size, precision)
            yield (
                pd.DataFrame(results)
                if TASKS[function].returns.startswith("struct")
                else pd.Series(results, dtype=object)
            )

    return pandas_udf(predict, TASKS[function].returns)


def sorted_batches(function: str, rows: list[Row], batch_size: int, precision: str, device: str = "cpu") -> list[Any]:
    lengths = [len(ids) for ids in _tokenizer(function)(_texts(rows))["input_ids"]]
    order = sorted(range(len(rows)), key=lengths.__getitem__)
    predict, results = _load(function, device, precision), {}
    for start in range(0, len(order), batch_size):
        batch = order[start : start + batch_size]
        results.update(zip(batch, predict([rows[index] for index in batch]), strict=True))
    return [results[index] for index in range(len(rows))]


@cache
def _tokenizer(function: str) -> Any:
    import transformers

    return transformers.AutoTokenizer.from_pretrained(fetch(TASKS[function].checkpoint))
