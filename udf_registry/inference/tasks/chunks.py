"""Runs of whole sentences, of even length. It needs no model."""

from typing import Any

from udf_registry.errors import RowError
from udf_registry.inference.rows import Row
from udf_registry.inference.segmenting import sentences
from udf_registry.inference.windows import pack


def chunks(spec: None, rows: list[Row]) -> list[list[dict[str, Any]] | RowError]:
    return [
        _chunks(text, limit) if limit > 0 else RowError(f"max_words must be at least 1, not {limit}.")
        for text, limit in rows
    ]


def _chunks(text: str, limit: int) -> list[dict[str, Any]]:
    spans = sentences(text)
    runs = pack([len(text[start:end].split()) for start, end in spans], limit)
    edges = ((spans[run[0]][0], spans[run[-1]][1]) for run in runs)
    return [{"text": text[start:end], "start": start, "end": end} for start, end in edges]
