"""Training through `runner build`, and scoring the result through SQL."""

import json
import tempfile
from pathlib import Path

from benchmarks.measuring import command
from tests.helpers import query, write

_MINILM = "sentence-transformers/all-MiniLM-L6-v2"
CASES = {  # The files to train and to test on, the label's column, and the config.
    "spam": ("sms_spam.jsonl", None, "label", {"base_model": _MINILM, "epochs": 2}),
    "banking77": (
        "banking77_train.csv",
        "banking77_test.csv",
        "category",
        {"base_model": _MINILM, "epochs": 4, "training_args": {"learning_rate": 5e-4}},
    ),
}
_HELD_OUT = (
    r"""conv(left(sha2(lower(trim(regexp_replace(text, '(?U)\\s+', ' '))), 256), 12), 16, 10) / pow(2, 48) < 0.2"""
)


def train(title: str, data: Path, scale: float) -> None:
    file, test_file, label, config = CASES[title]
    files = {"train": file, "test": test_file or file}
    tables = [{"name": name, "location": str((data / each).resolve())} for name, each in files.items()]
    model = f"{{{{ config({config | {'materialized': 'classifier'}}) }}}}"
    model += f"select text, {label} as label from {{{{ source('data', 'train') }}}}"
    with tempfile.TemporaryDirectory() as folder:
        root = write(
            Path(folder),
            {"sql/s.yml": json.dumps({"sources": [{"name": "data", "tables": tables}]}), "sql/r.sql": model},
        )
        seconds = command(root, "build")
        note = json.loads((root / "warehouse/analytics.db/r.classifier").read_text())
        score = "select count(*) as n, avg(int(r(text).label = {})) as accuracy from {}"
        parts = [score.format("label", f"r where {_HELD_OUT}"), score.format(label, "{{ source('data', 'test') }}")]
        held, *tested = query(root, " union all ".join(parts[: 1 + bool(test_file)]))
    print(f"\n{title}: {note['trained_rows']:,} rows, {note['seconds']:.0f} s to train, a build of {seconds:.0f} s.")
    print(f"Held out: {note['epochs'][-1]['accuracy']:.2%} of {note['held_out_rows']:,} by the trainer, ", end="")
    print(f"{held['accuracy']:.2%} of {held['n']:,} through SQL, in {'int8' if note['int8_holds'] else 'float32'}.")
    for each in tested:
        print(f"The test file, through SQL: {each['accuracy']:.2%} of {each['n']:,}.", flush=True)
