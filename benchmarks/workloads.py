"""The rows that each function is timed on, and the measure of its quality."""

import csv
import json
import random
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from udf_registry.inference.rows import Row

Record = dict[str, Any]
MOODS = ["negative", "positive"]


@dataclass(frozen=True)
class Workload:
    file: str
    field: str
    rows: int  # Timed for every contender but the plain UDF, which is slow and gets the first `plain_rows` of them.
    plain_rows: int
    tuning_rows: int  # Other rows, on which the expert picks a batch size.
    batch_sizes: tuple[int, ...]
    measure: str
    quality: Callable[[list[Any], list[Record]], float]
    keep: Callable[[Record], bool] = lambda record: True
    call: str = "{}(text)"
    second: Callable[[Record], Any] = lambda record: None  # The argument after the text, if the task has one.

    def row(self, record: Record) -> Row:
        return (record[self.field], self.second(record)) if self.second(record) else (record[self.field],)

    def sample(self, data: Path, scale: float) -> tuple[list[Record], list[Record]]:
        """The rows to time and the rows to tune on. All are distinct, so that each one reaches the model."""
        records = list({self.row(record): record for record in read(data / self.file) if self.keep(record)}.values())
        random.Random(0).shuffle(records)
        return records[self.tuning_rows :][: max(2, int(self.rows * scale))], records[: self.tuning_rows]


def read(path: Path) -> list[Record]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file)) if path.suffix == ".csv" else [json.loads(line) for line in file]


def short_texts(data: Path, count: int) -> list[str]:
    """Distinct sentences, questions and messages. Beyond the data's 9,000, each gets a number."""
    files = {
        "ntrex_en_fr.jsonl": "en",
        "xquad_en.jsonl": "question",
        "sms_spam.jsonl": "text",
        "uner_pud.jsonl": "text",
    }
    texts = list(dict.fromkeys(record[field] for file, field in files.items() for record in read(data / file)))
    random.Random(0).shuffle(texts)
    return [texts[index % len(texts)] + f" {index // len(texts) or ''}".rstrip() for index in range(count)]


def same(ours: Any, theirs: Any) -> bool:
    """Scores aside, which differ by rounding."""
    if isinstance(ours, np.ndarray):
        return bool(ours @ theirs > 0.9999)
    if isinstance(ours, list):
        return len(ours) == len(theirs) and all(map(same, ours, theirs))
    return (
        all(ours[key] == theirs[key] for key in ours.keys() - {"score", "word"})
        if isinstance(ours, dict)
        else ours == theirs
    )


def chrf(outputs: list[str], records: list[Record]) -> float:
    from sacrebleu import corpus_chrf

    return corpus_chrf(outputs, [[record["fr"] for record in records]]).score


def _rouge(outputs: list[str], records: list[Record]) -> float:
    from rouge_score.rouge_scorer import RougeScorer

    scorer = RougeScorer(["rougeL"], use_stemmer=True)
    return 100 * fmean(
        scorer.score(reference, output)["rougeL"].fmeasure
        for output, record in zip(outputs, records, strict=True)
        for reference in record["summaries"]
    )


def _entity_f1(outputs: list[list[Record]], records: list[Record]) -> float:
    found = {(row, e["entity_group"], e["start"], e["end"]) for row, each in enumerate(outputs) for e in each}
    found = {entity for entity in found if entity[1] != "MISC"}  # The data has no such class.
    true = {(row, e["label"], e["start"], e["end"]) for row, record in enumerate(records) for e in record["entities"]}
    return 200 * len(found & true) / (len(found) + len(true))


def _accuracy(outputs: list[Record], records: list[Record]) -> float:
    pairs = zip(outputs, records, strict=True)
    return 100 * fmean((output["label"].upper() == "POSITIVE") == bool(record["label"]) for output, record in pairs)


def _answer_f1(outputs: list[Record], records: list[Record]) -> float:
    """SQuAD's measure: the overlap of words, less articles and punctuation."""

    def words(text: str) -> Counter[str]:
        return Counter(word for word in re.sub(r"[^\w\s]", "", text.lower()).split() if word not in ("a", "an", "the"))

    pairs = [
        (words(output["answer"]), words(record["answer"])) for output, record in zip(outputs, records, strict=True)
    ]
    return 100 * fmean(2 * (found & true).total() / max(1, found.total() + true.total()) for found, true in pairs)


def _neighbours(outputs: list[list[float]], records: list[Record]) -> float:
    """How often the nearest other text has the same intent."""
    vectors = np.array(outputs)
    nearest = (vectors @ vectors.T - 2 * np.eye(len(vectors))).argmax(axis=1)
    return 100 * fmean(
        record["category"] == records[other]["category"] for record, other in zip(records, nearest, strict=True)
    )


def _fits_bart(record: Record) -> bool:
    """Long enough to reach the model, and short enough that the peers read all of it too."""
    from benchmarks.peers import fits_bart

    return len(record["text"].split()) > 80 and fits_bart(record["text"])


_MOODS = Workload("sentiment.jsonl", "text", 2500, 400, 400, (8, 16, 32, 64), "accuracy", _accuracy)
WORKLOADS = {
    "translate": Workload("ntrex_en_fr.jsonl", "en", 200, 16, 64, (4, 8, 16, 32), "chrF", chrf, second=lambda _: "fr"),
    "summarize": Workload(
        "gum_summaries.jsonl", "text", 24, 2, 8, (1, 2, 4), "ROUGE-L", _rouge, _fits_bart, second=lambda _: 80
    ),
    "ner": Workload("uner_pud.jsonl", "text", 850, 150, 128, (4, 8, 16, 32), "entity F1", _entity_f1),
    "classify": _MOODS,
    "sentiment": _MOODS,
    "zero_shot": replace(
        _MOODS, rows=500, plain_rows=20, tuning_rows=48, batch_sizes=(6, 12, 24),
        call="{}(text, from_json(second, 'array<string>'))", second=lambda _: json.dumps(MOODS),
    ),
    "answer": Workload(
        "xquad_en.jsonl", "context", 400, 60, 48, (1, 2, 4, 8), "F1", _answer_f1,
        call="{}(second, text)", second=lambda record: record["question"],
    ),
    "embed": Workload("banking77_test.csv", "text", 2600, 400, 400, (16, 32, 64, 128), "neighbours", _neighbours),
}  # fmt: skip
