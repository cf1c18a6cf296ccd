"""Reading users' text files, and writing ours so that a reader never sees half of one."""

import os
import re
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
    try:
        return decode(path.read_bytes(), label)
    except OSError as error:
        raise ProjectError(str(error.strerror), label) from None


def decode(content: bytes, label: object) -> str:
    """The text, less a BOM, with its line ends as they are."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ProjectError(f"line {line} is not UTF-8. Save the file as UTF-8.", label) from None
    if "\0" in text:
        raise ProjectError("it holds NUL characters, as UTF-16 does. Save the file as UTF-8.", label)
    return text


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        """PyYAML would keep only the last of two equal keys."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    cause = f"the key '{key.value}' is there twice"
                    raise yaml.MarkedYAMLError(problem=cause, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def parse_yaml(text: str, label: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        at = text[error.problem_mark.index :][:1] if error.problem_mark else ""
        cause = "indent with spaces, not tabs" if at == "\t" else error.problem
        if odd := re.search(r"(^ *|:|-)\xa0", text, re.MULTILINE):
            cause = f"{cause}; line {text.count(chr(10), 0, odd.end()) + 1} has a no-break space"
        raise ProjectError(f"{line}not valid YAML: {cause}", label) from None
    except yaml.YAMLError as error:
        raise ProjectError(f"not valid YAML: {error}", label) from None


def read_yaml(path: Path, label: object) -> Any:
    return parse_yaml(read_text(path, label), label)


def write_atomically(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(content if isinstance(content, bytes) else content.encode())
        os.replace(draft, path)
