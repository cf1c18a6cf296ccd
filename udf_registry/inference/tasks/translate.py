"""Translation, sentence by sentence. What lies between sentences, or cannot be spelled, is kept as it is."""

from collections import defaultdict
from collections.abc import Sequence

from udf_registry.errors import RowError
from udf_registry.inference.rows import Row
from udf_registry.inference.segmenting import Span, middle, sentences, strip
from udf_registry.inference.spec import TaskSpec
from udf_registry.inference.tasks.routing import Route, find_route, language_pair
from udf_registry.inference.tasks.shielding import Shielded, between, has_letters, unspellable

_LONGEST_SENTENCE = 128  # Tokens. Models are trained on sentences, and skip parts of anything much longer.
_LONGEST_PART = 48  # For the parts of a longer one, which seldom has the grammar that keeps a model on track.


def translate(spec: TaskSpec, rows: list[Row]) -> list[str | RowError]:
    results: list[str | RowError] = [row[0] for row in rows]
    by_pair: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, (_, to, *source) in enumerate(rows):
        try:
            by_pair[language_pair(spec, to, source[0] if source else None)].append(index)
        except RowError as error:
            results[index] = error
    for (source_code, to_code), indexes in by_pair.items():
        if source_code == to_code:
            continue
        texts = [rows[index][0] for index in indexes]
        done: Sequence[str | RowError]
        try:
            route = find_route(spec, source_code, to_code)
            done = _translate_parts(route, [(text, sentences(text, source_code)) for text in texts], _LONGEST_SENTENCE)
        except RowError as error:
            done = [error] * len(texts)
        for position, index in enumerate(indexes):
            results[index] = done[position]
    return results


def _translate_parts(route: Route, texts: list[tuple[str, list[Span]]], longest: int) -> list[str]:
    """Each text with its spans translated in place."""
    parts = list(dict.fromkeys(text[start:end] for text, spans in texts for start, end in spans))
    done = _translate_each(route, parts, longest) if parts else {}
    results = []
    for text, spans in texts:
        kept = [text[start:end] for start, end in between(len(text), spans)]
        translated = [done[text[start:end]] for start, end in spans]
        results.append("".join(old + new for old, new in zip(kept, [*translated, ""], strict=True)))
    return results


def _translate_each(route: Route, parts: list[str], longest: int) -> dict[str, str]:
    """Whatever is too long, or comes back incomplete, is cut smaller and tried again."""
    model = route.model
    longest = min(longest, (model.manifest.max_length - len(route.before) - len(route.after)) // 2)
    done: dict[str, str] = {}
    shields: dict[str, list[Span]] = {}
    for part in parts:
        spans = unspellable(part, model.tokenizer)
        if any(has_letters(part[start:end]) for start, end in between(len(part), spans)):
            shields[part] = spans
        else:
            done[part] = part
    shielded = {part: Shielded.of(part, spans) for part, spans in shields.items()}
    ids = dict(zip(shielded, model.tokenizer.encode([each.text for each in shielded.values()]), strict=True))
    sent = [part for part in shielded if len(ids[part]) <= longest]
    outputs = model.generate([(route.before + ids[part] + route.after, route.decoding) for part in sent])
    for part, output in zip(sent, outputs, strict=True):
        translation = model.tokenizer.decode(output)
        ran_on = len(output) >= route.decoding.max_new_tokens
        fell_short = not translation or (len(ids[part]) >= 12 and len(output) < len(ids[part]) / 2)
        if not ran_on and not fell_short and (restored := shielded[part].restore(translation)) is not None:
            done[part] = restored
    again = [
        (part, _smaller(part, spans, len(ids[part]) > longest)) for part, spans in shields.items() if part not in done
    ]
    return done | dict(zip((part for part, _ in again), _translate_parts(route, again, _LONGEST_PART), strict=True))


def _smaller(part: str, shields: list[Span], too_long: bool) -> list[Span]:
    """The spans to translate in the part's place: around its shields, or its halves. None for a lone word."""
    cut = middle(part)
    if shields and (not too_long or any(start < (cut or 0) < end for start, end in shields)):
        spans = between(len(part), shields)
    elif cut is None or (len(part) <= 40 and len(part.split()) == 1) or (part.isascii() and part.isalnum()):
        spans = []
    else:
        spans = [(0, cut), (cut, len(part))]
    return [span for start, end in spans if (span := strip(part, start, end))]
