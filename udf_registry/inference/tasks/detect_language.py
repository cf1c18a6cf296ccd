"""A text's language, by Lingua."""

from collections import defaultdict
from functools import cache

from lingua import LanguageDetector, LanguageDetectorBuilder

from udf_registry.inference.languages import shortest_code
from udf_registry.inference.rows import Row

_LEAD = 0.06  # In confidence, of the likeliest language over the next.


@cache
def _detector() -> LanguageDetector:
    return LanguageDetectorBuilder.from_all_spoken_languages().build()


def detect_language(spec: None, rows: list[Row]) -> list[str | None]:
    return [_language(row[0]) for row in rows]


def _language(text: str) -> str | None:
    chances: dict[str, float] = defaultdict(float)  # By code, which the two kinds of Norwegian share.
    for each in _detector().compute_language_confidence_values(text)[:3]:
        chances[shortest_code(each.language.iso_code_639_1.name.lower())] += each.value
    best, second, *_ = sorted(chances, key=chances.__getitem__, reverse=True)
    return best if chances[best] - chances[second] >= _LEAD else None
