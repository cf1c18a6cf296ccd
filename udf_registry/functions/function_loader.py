"""Logged by `log_model`. Where udf_registry is not installed, it uses the copy beside the weights."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd


class Function:
    def __init__(self, folder: str, config: dict[str, Any]) -> None:
        if not find_spec("udf_registry"):
            sys.path.append(str(Path(folder, "udf_registry.zip")))
        from udf_registry.inference.standalone import load

        self._predict, self._config = load(folder), config

    def predict(self, model_input: pd.DataFrame, params: None = None) -> pd.DataFrame:
        columns = [
            [_plain(value) for value in model_input[name]] if name in model_input else [default] * len(model_input)
            for name, default in self._config["arguments"]
            if name in model_input or default is not None
        ]
        results = [
            each.tolist() if hasattr(each, "tolist") else each
            for each in self._predict(list(zip(*columns, strict=True)))
        ]
        if fields := self._config["fields"]:
            return pd.DataFrame([result or {} for result in results], columns=fields)
        return pd.DataFrame({"result": pd.Series(results, dtype=object)})


def _plain(value: Any) -> Any:
    if pd.api.types.is_list_like(value):
        return json.dumps(list(value))
    return None if pd.isna(value) else value


def _load_pyfunc(folder: str, model_config: dict[str, Any]) -> Function:
    return Function(folder, model_config)
