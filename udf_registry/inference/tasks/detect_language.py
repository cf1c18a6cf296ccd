"""A text's language, by Lingua."""

from functools import cache

from lingua import LanguageDetector, LanguageDetectorBuilder

from udf_registry.inference.languages import shortest_code
from udf_registry.inference.rows import Row

_LEAD = 0.06  # In confidence, of the likeliest language over the next.


@cache
def _detector() -> LanguageDetector:
    return LanguageDetectorBuilder.from_all_spoken_languages().with_minimum_relative_distance(_LEAD).build()


def detect_language(spec: None, rows: list[Row]) -> list[str | None]:
    found = (_detector().detect_language_of(row[0]) for row in rows)
    return [None if language is None else shortest_code(language.iso_code_639_1.name.lower()) for language in found]
