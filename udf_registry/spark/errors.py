"""The cause, in a line or two, of an error that came through the JVM."""

import re

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from udf_registry.errors import RunnerError, brief

_PYTHON_CAUSE = re.compile(r"^(?:udf_registry\.errors\.\w+: (.*)|([\w.]+(?:Error|Exception): .*))$", re.MULTILINE)
_LACKING = re.compile(r"^\s*ModuleNotFoundError: No module named '(\w+)|Cannot run program \"(.*?python[^\"]*)", re.M)
_LACKING_ADVICE = (
    "a Spark executor lacks {}. Install udf-registry's dependencies on each, "
    "and name that Python as spark.pyspark.python if its path is not the driver's."
)


def explain(error: BaseException) -> str:
    if isinstance(error, RunnerError):
        return str(error)
    text = str(error).strip()
    if isinstance(error, PySparkException | Py4JJavaError):
        if "udf_registry.errors." not in text and (lacking := _LACKING.search(text)):
            return _LACKING_ADVICE.format(lacking[1] or lacking[2])
        causes = _PYTHON_CAUSE.findall(text.split("\nJVM stacktrace")[0]) if "Traceback (most recent" in text else []
        if ours := [own for own, _ in causes if own] or [other for _, other in causes]:
            return str(ours[-1])
    cause = error.java_exception if isinstance(error, Py4JJavaError) else None
    if text.startswith("org.apache."):  # Spark has only passed on another's error.
        cause = getattr(error, "_origin", None)
    if cause is not None:
        while cause.getCause() is not None:
            cause = cause.getCause()
        return brief(Exception(cause.getMessage() or cause.toString()))
    return (
        re.split(r" SQLSTATE: \w+|\n", text)[0].removeprefix("[USER_RAISED_EXCEPTION] ")[:600] or type(error).__name__
    )


def line_of(error: BaseException) -> int | None:
    """The line of the statement at which Spark points."""
    if isinstance(error, RunnerError) or "== SQL of VIEW" in str(error):
        return None
    place = re.search(r"line (\d+),? pos(?:ition)? \d+", str(error))
    return int(place[1]) if place else None
