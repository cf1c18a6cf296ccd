"""The languages that `translate` knows, by code and by English name."""

from collections.abc import Iterable
from functools import cache

import babel.core

# Those of facebook/m2m100_418M.
_CODES = """af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha he hi hr ht
hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns oc or pa pl ps pt ro ru sd
si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh zu""".split()
_OTHER_NAMES = {"bengali": "bn", "farsi": "fa", "filipino": "tl", "mandarin": "zh", "northern sotho": "ns"}
_OTHER_CODES = {"nob": "no", "nb": "no", "nn": "no", "tgl": "tl", "nso": "ns"}


@cache
def english_names() -> dict[str, str]:
    return dict(babel.Locale("en").languages)


def spellings(more_codes: Iterable[str] = ()) -> dict[str, str]:
    """Each accepted way to write a language, in lower case, with its code."""
    codes = [*_CODES, *more_codes]
    names = {english_names().get(code, code).lower(): code for code in codes}
    return names | _OTHER_NAMES | {code: code for code in codes}


def shortest_code(code: str) -> str:
    """'de' for 'deu'."""
    if code in _CODES:
        return code
    return _OTHER_CODES.get(code) or str(babel.core.get_global("language_aliases").get(code, code)).split("_")[0]
