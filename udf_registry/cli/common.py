"""What all commands share: the project, the log, and the one place where an error is shown."""

import functools
import gc
import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from udf_registry import redaction
from udf_registry.cli.options import complete_target
from udf_registry.errors import ProjectError, RunnerError, brief

log = logging.getLogger("udf_registry")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LOG_BYTES = 20 * 2**20


def printable(text: str) -> str:
    """Users' text with nothing left in it that a terminal would obey."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str, **style: Any) -> None:
    # While a bar shows, sys.stderr is a stream that prints above it.
    click.secho(printable(redaction.scrub(text)), file=sys.stderr, **style)


def project_command(command: Callable[..., None]) -> Callable[..., None]:
    @click.option("--project-dir", default=".", metavar="DIR", help="The project's folder.  [default: this one]")
    @click.option("--target", "-t", metavar="NAME", help="A target in runner.yml.", shell_complete=complete_target)
    @click.option("--vars", "variables", metavar="YAML", help="Values for var(), as '{min_score: 0.9}'.")
    @click.option("--debug", is_flag=True, help="Show stack traces.")
    @functools.wraps(command)
    def run(project_dir: str, target: str | None, variables: str | None, debug: bool, **options: Any) -> None:
        from udf_registry.config import load_config
        from udf_registry.files import parse_yaml

        gc.set_threshold(100_000)  # Imports and templates make many objects, and nearly all of them last.
        with handled(debug):
            given = parse_yaml(variables or "{}", "--vars")
            if not isinstance(given, dict):
                raise ProjectError("expected keys and values, as '{min_score: 0.9}'.", "--vars")
            config = load_config(project_dir, target, given)
            _log_to(config.log)
            command(config, **options)

    return run


@contextmanager
def handled(debug: bool) -> Iterator[None]:
    log.setLevel(logging.DEBUG)
    log.propagate = False
    log.handlers = [_Screen(logging.DEBUG if debug else logging.INFO)]
    try:
        yield
    except KeyboardInterrupt:
        say("Stopped.")
        sys.exit(130)
    except (click.ClickException, click.Abort, BrokenPipeError):
        raise
    except Exception as error:
        log.debug("The command failed", exc_info=True)
        known = isinstance(error, RunnerError)
        say(f"Error: {error if known else f'{type(error).__name__}: {brief(error)} (--debug shows more)'}", fg="red")
        sys.exit(getattr(error, "exit_code", 1))


class _Scrubbed(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redaction.scrub(super().format(record))


class _Screen(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record), fg="yellow" if record.levelno >= logging.WARNING else None)


def _log_to(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and path.stat().st_size > _LOG_BYTES:
        path.replace(path.with_suffix(".log.1"))
    file = logging.FileHandler(path, encoding="utf-8", errors="backslashreplace")
    file.setFormatter(_Scrubbed("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    log.addHandler(file)
    # Other libraries' notices go to the log alone.
    logging.captureWarnings(True)
    logging.getLogger().handlers = [file]
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):  # pyspark prints each error through these.
        logging.getLogger(name).disabled = True
