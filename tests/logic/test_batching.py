import os
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from udf_registry.inference.batching import Batcher
from udf_registry.inference.cores import Cores
from udf_registry.inference.rows import CHARACTERS_AT_ONCE, map_rows

INPUTS = st.lists(st.lists(st.integers(), min_size=1, max_size=30), max_size=40)


def padded(batch):
    return len(batch) * max(map(len, batch))


@given(INPUTS, st.integers(1, 200), st.integers(1, 4))
def test_each_input_runs_once_within_the_budget_and_comes_back_in_order(inputs, budget, lanes):
    batches = []

    def run(batch):
        batches.append(batch)
        return [tuple(ids) for ids in batch]

    assert Batcher(budget).run(inputs, run, lambda: lanes) == [tuple(ids) for ids in inputs]
    assert sorted(ids for batch in batches for ids in batch) == sorted(inputs)
    assert all(len(batch) == 1 or padded(batch) <= budget for batch in batches)


@given(INPUTS, st.integers(30, 100))
def test_running_out_of_memory_shrinks_the_budget_and_goes_on(inputs, memory):
    def run(batch):
        if padded(batch) > memory:
            raise MemoryError
        return [sum(ids) for ids in batch]

    assert Batcher(10_000).run(inputs, run) == [sum(ids) for ids in inputs]


def test_one_input_that_does_not_fit_fails():
    def run(batch):
        raise MemoryError

    with pytest.raises(MemoryError):
        Batcher(100).run([[1], [2]], run)


def test_a_small_job_is_split_over_the_lanes():
    together = threading.Barrier(3, timeout=20)
    assert Batcher(10_000).run([[1], [2], [3]], lambda batch: [together.wait() >= 0], lambda: 3) == [True] * 3


def test_busy_processes_share_the_cores(tmp_path):
    cores = Cores(8, tmp_path / "board")
    with cores.in_use():
        assert cores.share() == 8
        (cores.board / str(os.getppid())).touch()
        (cores.board / "4194305").touch()  # Above any process id: one that was killed.
        assert cores.share() == 4


@given(
    st.lists(st.tuples(st.sampled_from([None, "", " \t", "\u200b", "nan", "a", "b"]), st.sampled_from([None, 1, 2])))
)
def test_only_distinct_rows_with_text_are_inferred(rows):
    seen = []

    def infer(work):
        seen.extend(work)
        return [text * times for text, times in work]

    expected = [None if None in row else row[0] * row[1] if row[0] in ("nan", "a", "b") else "blank" for row in rows]
    assert map_rows(rows, infer, lambda text: "blank") == expected
    assert sorted(seen) == sorted({row for row in rows if row[0] in ("nan", "a", "b") and row[1]})


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from([1, 90_000, 250_000, 500_000])), max_size=12))
def test_much_text_is_inferred_in_portions_and_each_row_once(shapes):
    rows, portions = [(letter * size,) for letter, size in shapes], []

    def infer(work):
        portions.append(work)
        return [(text[0], len(text)) for (text,) in work]

    assert map_rows(rows, infer, str) == shapes
    assert sum(map(len, portions)) == len(set(shapes))
    assert all(len(each) == 1 or sum(len(text) for (text,) in each) <= CHARACTERS_AT_ONCE for each in portions)
