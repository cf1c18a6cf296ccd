"""Named entities: whole words cut from the source, each labelled by its first token.

Scores are taken for all tokens at once, and only the tokens that belong to a name are looked at one by one.
"""

from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any, NamedTuple, cast

import numpy as np
import regex
import tokenizers

from udf_registry.inference.model import load
from udf_registry.inference.rows import Row
from udf_registry.inference.segmenting import WORD_CHARACTER, Span, strip
from udf_registry.inference.spec import TaskSpec
from udf_registry.inference.tokenizer import FastTokenizer
from udf_registry.inference.windows import owned, windows

_WINDOW = 256  # Tokens. At its full 512, the default model misses names that follow a long stretch without any.
_INSIDE_A_WORD = regex.compile(rf"(?V1)(?<={WORD_CHARACTER}){WORD_CHARACTER}|\p{{M}}")
_NAME = regex.compile(r"[\p{L}\p{N}]")
_NEVER_AT_AN_EDGE = regex.compile(r"[,;:\"“”/\-–—\p{So}]+")
_FIRST, _LAST = ("B", "S", "U"), ("E", "L", "S", "U")  # The tags that begin a name, and that end one.


class _Word(NamedTuple):
    start: int
    end: int
    tag: str  # B, I, E, S and so on; empty for a model whose labels have none.
    group: str
    score: float


_Hit = tuple[int, tuple[str, str], float]  # A token's place in its text, its tag and group, and its score.


def ner(spec: TaskSpec, rows: list[Row]) -> list[list[dict[str, Any]]]:
    model = load(spec.model)
    manifest = model.manifest
    encodings = cast(FastTokenizer, model.tokenizer).encode_with_offsets([row[0] for row in rows])
    ids = [encoding.ids for encoding in encodings]
    room = min(manifest.room, _WINDOW)
    covers = [windows(len(row), room, margin=room // 8) for row in ids]
    inputs = [model.wrap(row[w.start : w.end]) for row, cover in zip(ids, covers, strict=True) for w in cover]
    read, skipped = iter(model.logits(inputs)), len(manifest.before)
    logits = np.concatenate([part for cover in covers for part in owned(cover, islice(read, len(cover)), skipped)])

    labels = [(name[0], name[2:]) if name[1:2] == "-" else ("", name) for name in manifest.labels]
    best = logits.argmax(axis=1)
    tokens = np.flatnonzero(np.array([group != "O" for _, group in labels])[best])
    scores = 1 / np.exp(logits[tokens] - logits[tokens].max(axis=1, keepdims=True)).sum(axis=1)
    starts = np.array([0, *accumulate(map(len, ids))])
    owners = np.searchsorted(starts, tokens, side="right") - 1
    hits: dict[int, list[_Hit]] = {}
    columns = (owners, tokens - starts[owners], best[tokens], scores)
    for row, place, label, score in zip(*(column.tolist() for column in columns), strict=True):
        hits.setdefault(row, []).append((place, labels[label], score))
    results: list[list[dict[str, Any]]] = [[] for _ in rows]
    for row, found in hits.items():
        text = rows[row][0]
        results[row] = [entity for run in _runs(text, encodings[row], found) if (entity := _entity(text, run))]
    return results


def _runs(text: str, encoding: tokenizers.Encoding, hits: list[_Hit]) -> Iterator[list[_Word]]:
    """Neighbouring words that make up one name."""
    offsets = encoding.offsets
    run: list[_Word] = []
    following = 0  # The first token after the last word.
    for place, (tag, group), score in hits:
        if place < following or (span := _stripped(text, offsets[place])) is None:
            continue
        gap = _last_end(text, offsets, following, place) if place > following else None
        if gap is not None and _continues(text, gap, span[0]):  # Its word began with a token of no name.
            continue
        start, end = span
        following = place + 1
        while following < len(offsets):
            part = _stripped(text, offsets[following])
            if part is not None and not _continues(text, end, part[0]):
                break
            end, following = max(end, part[1] if part else 0), following + 1
        if run and not (gap is None and group == run[-1].group and tag not in _FIRST and run[-1].tag not in _LAST):
            yield run
            run = []
        run.append(_Word(start, end, tag, group, score))
    if run:
        yield run


def _stripped(text: str, span: Span) -> Span | None:
    return span if text[span[0] : span[1]].isalnum() else strip(text, *span)


def _last_end(text: str, offsets: list[Span], first: int, stop: int) -> int | None:
    """Where the last of these tokens ends that is more than white space."""
    spans = (_stripped(text, offsets[index]) for index in range(stop - 1, first - 1, -1))
    return next((span[1] for span in spans if span), None)


def _continues(text: str, word_end: int, start: int) -> bool:
    return start < word_end or (start == word_end and _INSIDE_A_WORD.match(text, start) is not None)


def _entity(text: str, run: list[_Word]) -> dict[str, Any] | None:
    while run and _NEVER_AT_AN_EDGE.fullmatch(text, run[-1].start, run[-1].end):
        run = run[:-1]
    while run and _NEVER_AT_AN_EDGE.fullmatch(text, run[0].start, run[0].end):
        run = run[1:]
    if not run or not _NAME.search(text, run[0].start, run[-1].end):
        return None
    start, end, score = run[0].start, run[-1].end, sum(word.score for word in run) / len(run)
    return {"word": text[start:end], "entity_group": run[0].group, "score": score, "start": start, "end": end}
