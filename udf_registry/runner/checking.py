"""Running data tests. Those of one node go to Spark as one query."""

import logging
import time
from collections.abc import Sequence

from pyspark.sql import functions as sf

from udf_registry.runner.blame import blame
from udf_registry.runner.compiling import Compiler
from udf_registry.runner.execution import Executor
from udf_registry.runner.nodes import Check
from udf_registry.runner.results import Result
from udf_registry.spark.columns import as_json

log = logging.getLogger(__name__)
_ROWS_SHOWN, _LONGEST_ROW = 3, 200


def run_checks(executor: Executor, compiler: Compiler, checks: Sequence[Check]) -> dict[Check, Result]:
    start = time.perf_counter()
    results = {check: Result(check.unique_id, "pass") for check in checks}
    queries: list[str] = []
    try:
        queries += (compiler.sql(check) for check in checks)
        union = "\nunion all\n".join(_verdict(*each) for each in zip(range(len(checks)), checks, queries, strict=True))
        with executor.run(union, results[checks[0]].inference) as frame:
            verdicts = sorted(frame.collect())
        for check, sql, (_, failures, warns, fails) in zip(checks, queries, verdicts, strict=True):
            result = results[check]
            result.failures = failures or 0
            if warns or (fails and check.config.severity == "error"):
                result.status = "fail" if fails and check.config.severity == "error" else "warn"
                result.message = f"{result.failures:,} offending {'row' if failures == 1 else 'rows'}"
                result.message += "".join(f"\n  {row}" for row in _sample(executor, sql, result))
    except Exception as error:
        if len(checks) > 1:  # Each alone, to find the one at fault.
            return {check: run_checks(executor, compiler, [check])[check] for check in checks}
        log.debug("%s failed", checks[0].name, exc_info=True)
        sql = _verdict(0, checks[0], queries[0]) if queries else ""
        results[checks[0]].status, results[checks[0]].message = "error", blame(compiler.project, checks[0], error, sql)
    for result in results.values():
        result.execution_time = round((time.perf_counter() - start) / len(checks), 3)
    return results


def _verdict(number: int, check: Check, sql: str) -> str:
    config = check.config
    rows = f"(select * from (\n{sql}\n) limit {config.limit})" if config.limit else f"(\n{sql}\n)"
    counted = f"select {config.fail_calc} as failures from {rows}"
    return f"select {number}, bigint(failures), failures {config.warn_if}, failures {config.error_if} from ({counted})"


def _sample(executor: Executor, sql: str, result: Result) -> list[str]:
    with executor.run(sql, result.inference, most_rows=_ROWS_SHOWN) as frame:
        lines = frame.select(as_json(sf.struct("*"))).collect()
    return [line[:_LONGEST_ROW] + "…" * (len(line) > _LONGEST_ROW) for (line,) in lines]
