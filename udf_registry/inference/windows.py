"""Covering a run of tokens with windows that a model can read."""

from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import Any, NamedTuple


class Window(NamedTuple):
    start: int
    end: int
    own_start: int  # Every token is owned by exactly one window: the one in which it has the most context.
    own_end: int


def windows(length: int, room: int, margin: int = 0) -> list[Window]:
    """The fewest windows of at most `room` tokens, of even size, with `margin` tokens of context at each seam."""
    if length <= room:
        return [Window(0, length, 0, length)]
    count = -(-length // (room - 2 * margin))
    seams = [length * index // count for index in range(count + 1)]
    return [Window(max(0, start - margin), min(length, end + margin), start, end) for start, end in pairwise(seams)]


def owned(cover: list[Window], outputs: Iterable[Any], skipped: int) -> list[Any]:
    """Of each window's output, that for the tokens which it owns. `skipped` tokens stand before the text's."""
    pairs = zip(cover, outputs, strict=True)
    return [output[skipped + w.own_start - w.start : skipped + w.own_end - w.start] for w, output in pairs]


def pack(lengths: list[int], room: int) -> list[range]:
    """Runs of neighbouring items, as even in total length as whole items allow, none longer than `room`."""
    totals = [0, *accumulate(lengths)]
    runs: list[range] = []
    start = 0
    while start < len(lengths):
        left = totals[-1] - totals[start]
        goal = left / max(1, -(-left // room))
        end = start + 1
        while end < len(lengths) and totals[end] - totals[start] < goal and totals[end + 1] - totals[start] <= room:
            end += 1
        runs.append(range(start, end))
        start = end
    return runs
