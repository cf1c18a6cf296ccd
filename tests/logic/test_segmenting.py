from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from udf_registry.inference.segmenting import middle, sentences
from udf_registry.inference.windows import pack, windows

PROSE = st.lists(
    st.sampled_from([*"\"'()\n\t.?!…。 ", "\r\n", ". ", "Dr. ", "it", " He", "3.50", "🧵", "𠮷", "\xa0"])
).map("".join)


@given(PROSE | st.text())
def test_sentences_leave_out_only_white_space(text):
    spans = sentences(text)
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    assert edges == sorted(edges)
    assert not "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)).strip()
    for start, end in spans:
        assert text[start:end] == text[start:end].strip() != ""
        assert not set(text[start:end]) & set("\r\n\t")


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Vale paid 3.50 euros.", "The lid was cracked.", "Send 2 more.", "Thanks!"],
        ['He said "It is late.', 'We must go."', '"Why?" she asked.'],
        ["It broke (again.", "Twice.)", "Paul's lid didn't."],
        ["🧵🧵 𠮷 went home.", "See http://a.b/c?d=1.", "Then write."],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(expected):
    text = " ".join(expected)
    assert [text[start:end] for start, end in sentences(text)] == expected


@given(PROSE | st.text())
def test_a_cut_leaves_two_smaller_parts(text):
    cut = middle(text)
    assert cut is None if len(text) < 2 else 0 < cut < len(text)


def test_a_cut_prefers_punctuation():
    text = "one two three four, five six seven eight nine ten"
    assert text[: middle(text)] == "one two three four, "


@given(st.integers(0, 3000), st.integers(8, 600))
def test_windows_own_each_token_once_and_give_it_context(length, room):
    margin = room // 8
    found = windows(length, room, margin)
    assert [token for w in found for token in range(w.own_start, w.own_end)] == list(range(length))
    for w in found:
        assert w.end - w.start <= room
        assert w.start <= max(0, w.own_start - margin)
        assert w.end >= min(length, w.own_end + margin)


@given(st.lists(st.integers(0, 50)), st.integers(50, 200))
def test_packing_keeps_order_and_room(lengths, room):
    runs = pack(lengths, room)
    assert [index for run in runs for index in run] == list(range(len(lengths)))
    totals = [sum(lengths[index] for index in run) for run in runs]
    assert all(total <= room for total in totals)
    assert len(runs) <= 2 * (sum(lengths) // room + 1) + 1


def test_packing_leaves_no_scrap_at_the_end():
    runs = pack([10] * 11, 100)
    assert all(abs(len(first) - len(second)) <= 1 for first, second in pairwise(runs))
    assert len(runs) == 2
