"""Named entities: whole words cut from the source, each labelled by its first token."""

from collections.abc import Iterator
from itertools import islice
from statistics import fmean
from typing import Any, NamedTuple, cast

import numpy as np
import regex
import tokenizers
from scipy.special import softmax

from udf_registry.inference.backends import Logits
from udf_registry.inference.model import load
from udf_registry.inference.rows import Row
from udf_registry.inference.segmenting import WORD_CHARACTER, strip
from udf_registry.inference.spec import TaskSpec
from udf_registry.inference.tokenizer import FastTokenizer
from udf_registry.inference.windows import windows

_WINDOW = 256  # Tokens. At its full 512, the default model misses names that follow a long stretch without any.
_INSIDE_A_WORD = regex.compile(rf"(?V1)(?<={WORD_CHARACTER}){WORD_CHARACTER}|\p{{M}}")
_NAME = regex.compile(r"[\p{L}\p{N}]")
_NEVER_AT_AN_EDGE = regex.compile(r"[,;:\"“”/\-–—\p{So}]+")


class _Word(NamedTuple):
    start: int
    end: int
    tag: str  # B, I, E, S and so on; empty for a model whose labels have none.
    group: str
    score: float


def ner(spec: TaskSpec, rows: list[Row]) -> list[list[dict[str, Any]]]:
    model = load(spec.model)
    manifest = model.manifest
    texts = [row[0] for row in rows]
    encodings = cast(FastTokenizer, model.tokenizer).encode_with_offsets(texts)
    ids = [encoding.ids for encoding in encodings]
    room = min(manifest.room, _WINDOW)
    covers = [windows(len(row), room, margin=room // 8) for row in ids]
    logits = iter(
        model.logits([model.wrap(row[w.start : w.end]) for row, cover in zip(ids, covers, strict=True) for w in cover])
    )
    results = []
    for text, encoding, cover in zip(texts, encodings, covers, strict=True):
        owned = [
            read[len(manifest.before) :][w.own_start - w.start : w.own_end - w.start]
            for w, read in zip(cover, islice(logits, len(cover)), strict=True)
        ]
        words = _labelled_words(text, encoding, softmax(np.concatenate(owned), axis=-1), manifest.labels)
        results.append([entity for run in _runs(words) if (entity := _entity(text, run))])
    return results


def _labelled_words(text: str, encoding: tokenizers.Encoding, scores: Logits, labels: list[str]) -> Iterator[_Word]:
    """Every word, with its first token's label."""
    word = None
    best = zip(scores.argmax(axis=1).tolist(), scores.max(axis=1).tolist(), strict=True)
    for offsets, (label, score) in zip(encoding.offsets, best, strict=True):
        if (span := strip(text, *offsets)) is None:
            continue
        start, end = span
        if word and (start < word.end or (start == word.end and _INSIDE_A_WORD.match(text, start))):
            word = word._replace(end=max(end, word.end))
            continue
        if word:
            yield word
        name = labels[label]
        tag, group = (name[0], name[2:]) if name[1:2] == "-" else ("", name)
        word = _Word(start, end, tag, group, score)
    if word:
        yield word


def _runs(words: Iterator[_Word]) -> Iterator[list[_Word]]:
    run: list[_Word] = []
    for word in words:
        if run and (word.group != run[-1].group or word.tag in ("B", "S", "U") or run[-1].tag in ("E", "L", "S", "U")):
            yield run
            run = []
        if word.group != "O":
            run.append(word)
    if run:
        yield run


def _entity(text: str, run: list[_Word]) -> dict[str, Any] | None:
    solid = [index for index, word in enumerate(run) if not _NEVER_AT_AN_EDGE.fullmatch(text, word.start, word.end)]
    run = run[solid[0] : solid[-1] + 1] if solid else []
    if not run or not _NAME.search(text, run[0].start, run[-1].end):
        return None
    start, end, score = run[0].start, run[-1].end, fmean(word.score for word in run)
    return {"word": text[start:end], "entity_group": run[0].group, "score": score, "start": start, "end": end}
