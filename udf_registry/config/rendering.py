"""Jinja in YAML files, and `env_var`."""

import os
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from jinja2 import StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from udf_registry import redaction
from udf_registry.errors import ProjectError, brief, nearest
from udf_registry.names import literal

REQUIRED: Any = object()
# These keys' values are rendered later, when what they may name is known.
_LATE = {"vars", "pre_hook", "post_hook", "pre-hook", "post-hook", "meta"}


def env_var(name: str, default: Any = REQUIRED, secrets: bool = False) -> Any:
    if name == redaction.PASSWORD or (name.startswith(redaction.PREFIX) and not secrets):
        raise ProjectError(f"{name} is a secret. Secret variables are allowed only under `spark` in runner.yml.")
    if (value := os.environ.get(name, default)) is REQUIRED:
        raise ProjectError(f"env_var('{name}') is not set.")
    return value


def variable(variables: Mapping[str, Any], name: str, default: Any = REQUIRED) -> Any:
    if (value := variables.get(name, default)) is REQUIRED:
        raise ProjectError(f"var('{name}') is not set, in runner.yml or by --vars. {nearest(name, variables)}")
    return value


def prepared(environment: SandboxedEnvironment) -> SandboxedEnvironment:
    environment.undefined = StrictUndefined
    environment.filters["literal"] = literal
    # A value's type comes from its key, so dbt's filters for types have nothing to do.
    environment.filters |= dict.fromkeys(("as_bool", "as_number", "as_text", "as_native"), lambda value: value)
    environment.globals["env_var"] = lambda name, default=REQUIRED: env_var(name, default)
    return environment


def is_template(value: Any) -> bool:
    return isinstance(value, str) and ("{{" in value or "{%" in value)


@cache
def _template(text: str) -> Callable[..., str]:
    return _ENVIRONMENT.from_string(text).render


_ENVIRONMENT = prepared(SandboxedEnvironment())


def render_values(tree: Any, label: object, names: Mapping[str, Any], late: frozenset[str] = frozenset()) -> Any:
    """The parsed YAML with each of its strings rendered, but for those under the `late` keys."""
    if isinstance(tree, dict):
        return {
            key: value if (bare := str(key).removeprefix("+")) in _LATE or bare in late
            else render_values(value, label, names, late)
            for key, value in tree.items()
        }  # fmt: skip
    if isinstance(tree, list):
        return [render_values(value, label, names, late) for value in tree]
    try:
        return _template(tree)(names) if is_template(tree) else tree
    except Exception as error:
        raise ProjectError(f"{tree.strip()[:80]}: {brief(error)}", label) from error
