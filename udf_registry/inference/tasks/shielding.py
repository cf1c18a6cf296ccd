"""Keeping from a translation model what it cannot spell: such text is swapped for a placeholder that it copies."""

import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import count

import regex

from udf_registry.inference.segmenting import WORD_CHARACTER, Span
from udf_registry.inference.tokenizer import Tokenizer

_PIECE = regex.compile(
    r"""(?V1)(?P<address>(?i:https?://|ftp://|www\.)\S*[^\s.,;:!?)\]"'”’»]|\w[\w.+\-]{0,63}@[\w\-]+(?:\.[\w\-]+)+)"""
    rf"|(?!\p{{M}}){WORD_CHARACTER}+|(?!\s)\X"
)
_LETTER = regex.compile(r"\p{L}")
_PLACEHOLDER = regex.compile(r"X\d+")


def unspellable(text: str, tokenizer: Tokenizer) -> list[Span]:
    """Addresses, and the words and signs that the tokenizer would lose. Neighbours are joined into one span."""
    spans: list[Span] = []
    for piece in _PIECE.finditer(text):
        if piece["address"] or not _survives(piece[0], tokenizer):
            joined = spans and not text[spans[-1][1] : piece.start()].strip()
            spans.append((spans.pop()[0] if joined else piece.start(), piece.end()))
    return spans


def _survives(piece: str, tokenizer: Tokenizer) -> bool:
    return (piece.isascii() and piece.isalnum()) or _round_trips(piece, tokenizer)


@lru_cache(maxsize=2**14)
def _round_trips(piece: str, tokenizer: Tokenizer) -> bool:
    # An ellipsis may come back as three dots, but m² must not become m2.
    same = unicodedata.normalize("NFKC" if unicodedata.category(piece[0]).startswith("P") else "NFC", piece)
    return tokenizer.decode(tokenizer.encode([piece])[0]) == same


def has_letters(text: str) -> bool:
    return _LETTER.search(text) is not None


def between(length: int, spans: list[Span]) -> list[Span]:
    """The stretches before, between and after the spans."""
    return list(zip([0, *(end for _, end in spans)], [*(start for start, _ in spans), length], strict=True))


@dataclass(frozen=True)
class Shielded:
    text: str
    originals: dict[str, str]

    @classmethod
    def of(cls, text: str, spans: list[Span]) -> "Shielded":
        taken = set(_PLACEHOLDER.findall(text))
        names = (name for number in count(1) if (name := f"X{number}") not in taken)
        originals = {next(names): text[start:end] for start, end in spans}
        plain = [text[start:end] for start, end in between(len(text), spans)]
        return cls("".join(part + name for part, name in zip(plain, [*originals, ""], strict=True)), originals)

    def restore(self, translation: str) -> str | None:
        """None where the model dropped or repeated a placeholder."""
        found = [name for name in _PLACEHOLDER.findall(translation) if name in self.originals]
        if sorted(found) != sorted(self.originals):
            return None
        return _PLACEHOLDER.sub(lambda match: self.originals.get(match[0], match[0]), translation)
