"""The runner with no NLP: beside dbt-spark, and on a large project."""

import shutil
import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measuring import command, settle_in, timed
from tests.dbt.oracle import PROJECT, dbt, session
from tests.helpers import RUNNER, write


def beside_dbt(data: Path, scale: float) -> None:
    """The tests' project, from nothing and then with a second day's rows."""
    contenders = {
        "runner": command,
        "dbt-spark, out of the box": lambda root, *words: dbt(root, session(root, tuned=False, threads=1), *words),
        "dbt-spark, our settings": lambda root, *words: dbt(root, session(root, tuned=True, threads=4), *words),
    }
    settle_in()
    print(f"\n{'':28}{'first build, s':>16}{'second, s':>11}")
    for name, run in contenders.items():
        with tempfile.TemporaryDirectory() as folder:
            root = shutil.copytree(PROJECT, Path(folder, "shop"))
            first, second = (timed(partial(run, root, "build", "--vars", f"{{day: {day}}}"))[1] for day in (1, 2))
        print(f"{name:28}{first:16.1f}{second:11.1f}", flush=True)


def compiling(data: Path, scale: float) -> None:
    count = int(1000 * scale)
    model = """{{{{ config(materialized='table', tags=['t{n}']) }}}}
with parent as (select * from {parent})
select id, {{{{ tidy('body') }}}} as body, {{{{ var('floor', 1) }}}} as floor
    {{% for size in [1, 2, 3] %}}, length(body) > {{{{ size }}}} as over_{{{{ size }}}}{{% endfor %}} {call}
from parent"""
    files = {"macros/tidy.sql": "{% macro tidy(column) %}trim({{ column }}){% endmacro %}"}
    for n in range(count):
        parent, call = f"{{{{ ref('m{n // 2}') }}}}" if n else "raw.texts", "" if n % 10 else ", ner(body) as names"
        files[f"sql/part{n % 20}/m{n}.sql"] = model.format(n=n, parent=parent, call=call)
    described = (f"  - {{name: m{n}, columns: [{{name: id, data_tests: [unique]}}]}}\n" for n in range(count))
    files["sql/properties.yml"] = "models:\n" + "".join(described)
    with tempfile.TemporaryDirectory() as folder:
        root = write(Path(folder), files)
        seconds = statistics.median(command(root, "compile") for _ in range(3))
    helps = [timed(lambda: subprocess.run([RUNNER, "--help"], check=True, capture_output=True))[1] for _ in range(9)]
    print(f"\ncompile of {count:,} models with a test each: {seconds:.2f} s. --help: {statistics.median(helps):.2f} s.")
