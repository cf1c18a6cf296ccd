"""A source with a `location`, as a view of its files."""

import codecs
import glob
from itertools import islice
from pathlib import Path

from pyspark.sql import SparkSession

from udf_registry.catalog.store import View
from udf_registry.errors import ProjectError
from udf_registry.files import decode
from udf_registry.names import identifier, literal
from udf_registry.runner.csv_rows import read_rows
from udf_registry.runner.nodes import Source

_FORMATS = {".parquet": "parquet", ".csv": "csv", ".tsv": "csv", ".txt": "text", ".md": "text"}
_FORMATS |= dict.fromkeys((".json", ".jsonl", ".ndjson"), "json")
# By default Spark cuts a quoted value at a line break, and gives NULLs for a row that it cannot read.
_OPTIONS = {
    "csv": {"header": "true", "multiLine": "true", "escape": '"', "mode": "FAILFAST", "enforceSchema": "false"},
    "json": {"mode": "FAILFAST"},
    "text": {"recursiveFileLookup": "true"},
}
_HEAD_BYTES, _FILES_SEEN = 2**18, 1000
_TEXT = r"""regexp_replace(path, {folder}, '') as path,
  if(is_valid_utf8(string(content)) and not contains(content, x'00'), regexp_replace(string(content), '^\uFEFF', ''),
    raise_error(path || ' is not UTF-8 text.')) as text,
  modificationTime as modified_at"""


def source_view(spark: SparkSession, root: Path, source: Source) -> View:
    table, location = source.properties, str(source.properties.location).rstrip("/")
    files: list[Path] = []
    if "://" not in location:
        location = str(root / Path(location).expanduser())
        files = _some_files(location)
    form = table.format or _format(location, files)
    options = _OPTIONS.get(form, {}) | _seen_in_file(form, files, table.options) | table.options
    settings = ", ".join(f"{literal(key)} = {literal(value)}" for key, value in options.items())
    reader = f"{'binaryFile' if form == 'text' else form}.{identifier(location)}" + (settings and f" with ({settings})")
    columns = "*"
    if form == "text":
        folder = f"concat('^.*?', '\\\\Q', {literal(location.partition('://')[2] or location)}, '/\\\\E')"
        columns = _TEXT.format(folder=folder)
    elif form == "csv":
        columns = _csv_columns(spark.sql(f"select * from {reader}").columns, source)
    sql = f"select {columns}\nfrom {reader}"
    return View(sql, source.relation.schema, source.comment, source.column_comments, str(root))


def _some_files(location: str) -> list[Path]:
    matches = [Path(location)] if Path(location).exists() else sorted(map(Path, glob.glob(location)))
    if not matches:
        raise ProjectError(f"{location} does not exist.")
    inside = (path for match in matches for path in (match.rglob("*") if match.is_dir() else [match]))
    return sorted(islice((path for path in inside if path.is_file() and path.name[0] not in "._"), _FILES_SEEN))


def _format(location: str, files: list[Path]) -> str:
    if Path(location, "_delta_log").is_dir():
        return "delta"
    suffixes = {Path(path.name.lower().removesuffix(".gz")).suffix for path in files or [Path(location)]}
    forms = {_FORMATS.get(suffix) for suffix in suffixes}
    if len(forms) > 1 or (form := forms.pop()) is None:
        raise ProjectError(
            "its files' names do not tell one format. Set `format` to delta, parquet, csv, json or text."
        )
    return form


def _seen_in_file(form: str, files: list[Path], given: dict[str, str]) -> dict[str, str]:
    """The start of the first file is read as a seed is, for its delimiter and for what Spark would misread."""
    if form not in ("csv", "json") or not files or files[0].suffix == ".gz" or given.keys() & {"encoding", "header"}:
        return {}
    with files[0].open("rb") as file:
        head = file.read(_HEAD_BYTES)
    whole = len(head) < _HEAD_BYTES
    if form == "json":  # One document, and not one a line.
        first = head.removeprefix(codecs.BOM_UTF8).lstrip().partition(b"\n")[0].rstrip()
        return {"multiLine": "true"} if first.startswith(b"[") or first == b"{" else {}
    text = decode(head if whole else head[: head.rfind(b"\n") + 1], files[0].name)
    if text.startswith("sep="):
        raise ProjectError("remove its first line, which names the delimiter.", files[0].name)
    return {"sep": read_rows(text, given.get("sep") or given.get("delimiter"), files[0].name, whole).delimiter}


def _csv_columns(names: list[str], source: Source) -> str:
    """Text, which loses nothing, unless a column states its `data_type`."""
    types = {column.name.lower(): column.data_type for column in source.properties.columns}
    if not any(types.values()):
        return "*"
    return ", ".join(
        f"cast({identifier(name)} as {kind}) as {identifier(name)}"
        if (kind := types.get(name.lower()))
        else identifier(name)
        for name in names
    )
