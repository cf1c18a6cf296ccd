"""Cutting text into sentences, and a sentence into halves. Cuts fall between words, and lose nothing."""

import regex
import sentencex

Span = tuple[int, int]

# Left out are the scripts without spaces, in which any character may begin a word. Needs regex's V1 flag.
WORD_CHARACTER = r"[\p{L}\p{N}\p{Mn}\p{Mc}--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]"

_LINE = regex.compile(r"[^\r\n\t\v\f\x85\u2028\u2029]+")
_QUOTES = regex.compile(r"""["“”„«»()\[\]]|(?<!\w)['‘’]|['‘’](?!\w)""")
_GOOD_CUTS = [regex.compile(cut) for cut in (r"[;:.!?]\s+|\s[-–—]\s|[；：。]", r",\s+|[，、]", r"\s+", r"\X")]


def sentences(text: str, language: str = "en") -> list[Span]:
    """Spans that hold all of the text but the white space between them. None crosses a line break or a tab."""
    spans = []
    for line in _LINE.finditer(text):
        cuts = [line.start() + cut for cut in _sentence_starts(line[0], language)]
        for start, end in zip([line.start(), *cuts], [*cuts, line.end()], strict=True):
            if (span := strip(text, start, end)) is not None:
                spans.append(span)
    return spans


def _sentence_starts(line: str, language: str) -> list[int]:
    # The library keeps a whole quotation in one piece, of which a translation model would drop sentences.
    masked = _QUOTES.sub(" ", line)
    starts: list[int] = []
    for found in sentencex.get_sentence_boundaries(language, masked)[1:]:
        first = gap = found["start_index"]
        while first < len(line) and masked[first].isspace():
            first += 1
        while gap > 0 and masked[gap - 1].isspace():
            gap -= 1
        between = line[gap:first]
        if first == len(line) or gap == 0 or (between.strip() and line[first].islower()):  # "Why?" he asked.
            continue
        cut = gap + next((offset for offset, char in enumerate(between) if char.isspace()), len(between))
        if not starts or cut > starts[-1]:
            starts.append(cut)
    return starts


def strip(text: str, start: int, end: int) -> Span | None:
    piece = text[start:end]
    kept = len(piece.strip())
    start += len(piece) - len(piece.lstrip())
    return (start, start + kept) if kept else None


def middle(text: str) -> int | None:
    """The most natural place to cut the text in two, within its middle half; None for a single character."""
    for pattern in _GOOD_CUTS:
        cuts = [cut.end() for cut in pattern.finditer(text) if len(text) / 4 <= cut.end() <= len(text) * 3 / 4]
        if cuts:
            return min(cuts, key=lambda cut: abs(cut - len(text) / 2))
    return len(text) // 2 or None
