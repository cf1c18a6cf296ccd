"""Reading users' text files, and writing ours so that a reader never sees half of one."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, TypeVar

import pydantic
import yaml

from udf_registry.errors import ProjectError, nearest

S = TypeVar("S", bound="Section")


class Section(pydantic.BaseModel):
    """A YAML mapping with known keys."""

    model_config = pydantic.ConfigDict(frozen=True, coerce_numbers_to_str=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if given is None:
            return {}
        if not isinstance(given, dict):
            raise ValueError("expected keys and values")
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key not in known:
                raise ValueError(f"unknown or unsupported key '{key}'. {nearest(str(key), known)}")
        return {key: value for key, value in given.items() if value is not None}


def validate(section: type[S], given: Any, label: object) -> S:
    try:
        return section.model_validate(given)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(part) for part in first["loc"])
        cause = first["msg"].removeprefix("Value error, ")
        raise ProjectError(f"{place}: {cause}" if place else cause, label) from None


def read_text(path: Path, label: object) -> str:
    """The file's text, less a BOM, with its line ends as they are."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ProjectError(f"line {line} is not UTF-8. Save the file as UTF-8.", label) from None
    except OSError as error:
        raise ProjectError(str(error.strerror), label) from None
    if "\0" in text:
        raise ProjectError("it holds NUL characters, as UTF-16 does. Save the file as UTF-8.", label)
    return text


def parse_yaml(text: str, label: object) -> Any:
    try:
        return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ProjectError(f"{line}not valid YAML: {error.problem}", label) from None
    except yaml.YAMLError as error:
        raise ProjectError(f"not valid YAML: {error}", label) from None


def write_atomically(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        draft = Path(folder, path.name)
        draft.write_text(text, encoding="utf-8", newline="")
        os.replace(draft, path)


def remove_atomically(folder: Path) -> None:
    """The folder is hidden first, so that a kill never leaves half of it under its own name."""
    hidden = folder.with_name(f".{folder.name}.dropped")
    shutil.rmtree(hidden, ignore_errors=True)
    if folder.exists():
        shutil.rmtree(folder.rename(hidden))
