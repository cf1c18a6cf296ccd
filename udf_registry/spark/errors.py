"""The cause, in a line or two, of an error that came through the JVM."""

import re

from py4j.protocol import Py4JJavaError
from pyspark.errors import PythonException

from udf_registry.errors import RunnerError, brief

_PYTHON_CAUSE = re.compile(r"^(?:udf_registry\.errors\.\w+: (.*)|([\w.]+(?:Error|Exception): .*))$", re.MULTILINE)


def explain(error: BaseException, sql: str = "") -> str:
    """Given the statement, it quotes the line at which Spark points."""
    if isinstance(error, RunnerError):
        return str(error)
    if isinstance(error, PythonException | Py4JJavaError) and "Traceback (most recent call last)" in str(error):
        causes = _PYTHON_CAUSE.findall(str(error).split("\nJVM stacktrace")[0])
        if ours := [own for own, _ in causes if own] or [other for _, other in causes]:
            return str(ours[-1])
    if isinstance(error, Py4JJavaError):
        cause = error.java_exception
        while cause.getCause() is not None:
            cause = cause.getCause()
        return brief(Exception(cause.getMessage() or cause.toString()))
    text = str(error).strip()
    message = re.split(r" SQLSTATE: \w+|\n", text)[0].removeprefix("[USER_RAISED_EXCEPTION] ")[:600]
    place = re.search(r"line (\d+),? pos(?:ition)? \d+", text)
    lines = sql.split("\n")
    if place and sql and int(place[1]) <= len(lines):
        return f"{message}\n  line {place[1]}: {lines[int(place[1]) - 1].strip()[:200]}"
    return message or type(error).__name__
