"""The rows that each function is timed on, and the measure of its quality."""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

Record = dict[str, Any]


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

    def sample(self, data: Path, scale: float) -> tuple[list[Record], list[Record]]:
        """The rows to time and the rows to tune on. All are distinct, so that each one reaches the model."""
        records = list({record[self.field]: record for record in read(data / self.file) if self.keep(record)}.values())
        random.Random(0).shuffle(records)
        return records[self.tuning_rows :][: max(2, int(self.rows * scale))], records[: self.tuning_rows]


def read(path: Path) -> list[Record]:
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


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
    return 100 * fmean((output["label"] == "POSITIVE") == bool(record["label"]) for output, record in pairs)


def _fits_bart(record: Record) -> bool:
    """Long enough to reach the model, and short enough that the peers read all of it too."""
    from benchmarks.peers import bart_tokenizer

    return len(record["text"].split()) > 80 and len(bart_tokenizer().encode(record["text"]).ids) <= 1024


WORKLOADS = {
    "translate": Workload("ntrex_en_fr.jsonl", "en", 200, 16, 64, (4, 8, 16, 32), "chrF", chrf),
    "summarize": Workload("gum_summaries.jsonl", "text", 24, 2, 8, (1, 2, 4), "ROUGE-L", _rouge, _fits_bart),
    "ner": Workload("uner_pud.jsonl", "text", 850, 150, 128, (8, 16, 32, 64), "entity F1", _entity_f1),
    "classify": Workload("sentiment.jsonl", "text", 2500, 400, 400, (16, 32, 64, 128), "accuracy", _accuracy),
}
