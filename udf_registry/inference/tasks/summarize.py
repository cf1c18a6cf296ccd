"""Summaries of whole sentences, within a number of words. Long text is covered in chunks."""

from itertools import islice, zip_longest

import regex

from udf_registry.errors import RowError
from udf_registry.inference.model import Model, load
from udf_registry.inference.rows import Row
from udf_registry.inference.segmenting import sentences
from udf_registry.inference.spec import Decoding, TaskSpec
from udf_registry.inference.windows import pack, windows

# Tokens to generate for each word asked for. At 80 words they give bart-large-cnn's own limits of 55 and 141.
_FEWEST_TOKENS, _MOST_TOKENS = 0.69, 1.77
_FEWEST_WORDS = 30  # With less room, a model cannot finish even one sentence.
_ENDED = regex.compile(r"""[.!?…。！？]["'”’)\]»]*$""")


def summarize(spec: TaskSpec, rows: list[Row]) -> list[str | RowError]:
    long = [(text, limit) for text, limit in rows if 0 < limit < _words(text)]
    done: dict[Row, str] = dict(zip(long, _summarize(spec, long), strict=True))
    return [
        done.get((text, limit), str(text)) if limit > 0 else RowError(f"max_words must be at least 1, not {limit}.")
        for text, limit in rows
    ]


def _summarize(spec: TaskSpec, rows: list[tuple[str, int]]) -> list[str]:
    if not rows:
        return []
    model = load(spec.model)
    prompt = model.tokenizer.encode([model.manifest.summary_prompt.strip()])[0]
    chunked = [_chunks(model, text, model.manifest.room - len(prompt)) for text, _ in rows]
    requests = [
        (model.wrap(prompt + chunk), _decoding(spec, model, limit // len(chunks), len(chunks) > 1))
        for (_, limit), chunks in zip(rows, chunked, strict=True)
        for chunk in chunks
    ]
    outputs = map(model.tokenizer.decode, model.generate(requests))
    results: list[str] = []
    again: dict[int, tuple[str, int]] = {}
    for index, ((text, limit), chunks) in enumerate(zip(rows, chunked, strict=True)):
        drafts = [_whole_sentences(output) for output in islice(outputs, len(chunks))]
        joined = " ".join(sentence for draft in drafts for sentence in draft)
        # Where not even a sentence from each chunk fits, the chunks' summaries are summarized in turn.
        if len(drafts) > 1 and sum(_words(draft[0]) for draft in drafts if draft) > limit and len(joined) < len(text):
            again[index] = (joined, limit)
        results.append(_fit(drafts, limit))
    for index, summary in zip(again, _summarize(spec, list(again.values())), strict=True):
        results[index] = summary
    return results


def _chunks(model: Model, text: str, room: int) -> list[list[int]]:
    """All of the text's tokens, cut between sentences wherever a sentence fits."""
    ids = model.tokenizer.encode([text])[0]
    if len(ids) <= room:
        return [ids]
    ends = [end for _, end in sentences(text)]
    encoded = model.tokenizer.encode([text[start:end] for start, end in zip([0, *ends], ends, strict=False)])
    pieces = [ids[window.start : window.end] for ids in encoded for window in windows(len(ids), room)]
    return [[token for index in run for token in pieces[index]] for run in pack([len(ids) for ids in pieces], room)]


def _decoding(spec: TaskSpec, model: Model, words: int, is_chunk: bool) -> Decoding:
    words = max(words, _FEWEST_WORDS)
    settings = model.manifest.decoding["summarize"] | dict(spec.generation)
    most = min(int(words * _MOST_TOKENS), model.manifest.max_length // (2 if is_chunk else 1) - 1)
    settings["min_new_tokens"] = min(settings["min_new_tokens"], int(words * _FEWEST_TOKENS), most // 2)
    return Decoding(max_new_tokens=most, **settings)


def _whole_sentences(draft: str) -> list[str]:
    """The draft's sentences, less a last one that was cut off, unless it is the only one."""
    found = [draft[start:end] for start, end in sentences(draft)]
    return found[:-1] if len(found) > 1 and not _ENDED.search(found[-1]) else found


def _fit(drafts: list[list[str]], limit: int) -> str:
    """Sentences from the start of each draft in turn, while they fit, in the order of the text."""
    chosen: list[list[str]] = [[] for _ in drafts]
    left = limit
    for rank, candidates in enumerate(zip_longest(*drafts)):
        for taken, sentence in zip(chosen, candidates, strict=True):
            if sentence and len(taken) == rank and _words(sentence) <= left:
                taken.append(sentence)
                left -= _words(sentence)
    if left < limit:
        return " ".join(sentence for taken in chosen for sentence in taken)
    every = [sentence for draft in drafts for sentence in draft]
    if short := [sentence for sentence in every if _words(sentence) <= limit]:
        return short[0]
    return " ".join(every[0].split()[:limit]) + "…" if every else ""


def _words(text: str) -> int:
    return len(text.split())


def trim(draft: str, limit: int) -> str:
    """A model's raw output as `summarize` returns it."""
    return _fit([_whole_sentences(draft)], limit)
