"""The span of a context that best answers a question, over all of the context's windows."""

from itertools import islice
from typing import Any, cast

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import logsumexp

from udf_registry.errors import RowError
from udf_registry.inference.backends import Logits
from udf_registry.inference.model import load
from udf_registry.inference.rows import Row, is_blank
from udf_registry.inference.segmenting import strip
from udf_registry.inference.spec import TaskSpec
from udf_registry.inference.tokenizer import FastTokenizer
from udf_registry.inference.windows import Window, owned, windows

_WINDOW, _LONGEST_ANSWER = 384, 30  # Tokens, as such models are trained and scored on SQuAD.


def answer(spec: TaskSpec, rows: list[Row]) -> list[dict[str, Any] | RowError | None]:
    """Each row has the context first."""
    model = load(spec.model)
    manifest = model.manifest
    most = manifest.pair_room - max(0, manifest.max_length - _WINDOW)
    contexts = list(dict.fromkeys(context for context, _ in rows))
    encodings = dict(zip(contexts, cast(FastTokenizer, model.tokenizer).encode_with_offsets(contexts), strict=True))
    questions = model.tokenizer.encode([question.strip() for _, question in rows])
    results: list[Any] = [None] * len(rows)
    covers: dict[int, list[Window]] = {}
    pairs = []
    for index, ((context, question), asked) in enumerate(zip(rows, questions, strict=True)):
        if len(asked) > most // 2:
            results[index] = RowError("the question is too long for the model. The order is answer(question, context).")
        elif not is_blank(question) and (ids := encodings[context].ids):
            room = most - len(asked)
            covers[index] = windows(len(ids), room, margin=room // 6)
            pairs += [model.pair(asked, ids[window.start : window.end]) for window in covers[index]]
    logits = iter(model.logits(pairs))
    for index, cover in covers.items():
        skipped = len(manifest.before) + len(questions[index]) + len(manifest.between)
        read = np.concatenate(owned(cover, islice(logits, len(cover)), skipped))
        results[index] = _best_span(rows[index][0], encodings[rows[index][0]], read)
    return results


def _best_span(context: str, encoding: Any, logits: Logits) -> dict[str, Any] | None:
    """`logits` has a start and an end for each of the context's tokens."""
    starts, ends = (logits - logsumexp(logits, axis=0)).T
    following = sliding_window_view(np.pad(ends, (0, _LONGEST_ANSWER - 1), constant_values=-np.inf), _LONGEST_ANSWER)
    scores = starts[:, None] + following
    first, more = map(int, np.unravel_index(scores.argmax(), scores.shape))
    start, end = (encoding.word_to_chars(encoding.token_to_word(token)) for token in (first, first + more))
    if (span := strip(context, start[0], end[1])) is None:
        return None
    return {
        "answer": context[span[0] : span[1]],
        "score": float(np.exp(scores.max())),
        "start": span[0],
        "end": span[1],
    }
