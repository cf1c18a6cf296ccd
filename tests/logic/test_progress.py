from udf_registry.cli import progress


def test_plain_lines_give_done_total_rate_and_time_left(monkeypatch, capsys):
    clock = iter([0, 5, 20])
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(clock, 20))
    with progress.progress("ner", 12_000) as advance:
        advance(100)
        advance(900)
    lines = [line.strip() for line in capsys.readouterr().err.splitlines()]
    assert lines == ["ner: 0 of 12,000", "ner: 1,000 of 12,000, 60.0 rows/s, 3 min left"]
