"""Converting a transformers model for CTranslate2, which keeps an encoder but drops its task's head."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from ctranslate2.converters import TransformersConverter

from udf_registry.inference.spec import Kind, ModelSpec

_SEQ2SEQ = {"t5", "mt5", "bart", "marian", "m2m_100"}
_ROBERTA = ("classifier.dense", "tanh", "classifier.out_proj")
_SEQUENCE_HEADS = {  # A dense layer on the first token, its activation, and the output layer.
    "bert": ("bert.pooler.dense", "tanh", "classifier"),
    "distilbert": ("pre_classifier", "relu", "classifier"),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
}


def supports(model: Any, kind: Kind) -> bool:
    return model.config.model_type in (_SEQ2SEQ if kind == "seq2seq" else _SEQUENCE_HEADS)


def convert(model: Any, tokenizer: Any, spec: ModelSpec, folder: Path) -> None:
    if spec.kind != "seq2seq":
        _export_head(model, spec.kind, folder)
        model = model.base_model
        if getattr(model, "pooler", True) is None:  # The converter insists on one; its output is never read.
            model.pooler = torch.nn.ModuleDict({"dense": torch.nn.Linear(model.config.hidden_size, 8)})
    if model.config.model_type == "bart":
        model.config.normalize_before = False  # The converter reads it, and newer configs lack it.

    class Converter(TransformersConverter):  # type: ignore[misc]
        def load_model(self, *_: Any, **__: Any) -> Any:
            return model

        def load_tokenizer(self, *_: Any, **__: Any) -> Any:
            return tokenizer

    quantization = "int8" if spec.precision == "int8" else "float32"
    Converter(model.name_or_path).convert(str(folder / "weights"), quantization=quantization)


def _export_head(model: Any, kind: Kind, folder: Path) -> None:
    dense, activation, out = _SEQUENCE_HEADS[model.config.model_type]
    layers = {"out": "classifier"} if kind == "tokens" else {"dense": dense, "out": out}
    arrays = {
        f"{layer}.{part}": model.get_parameter(f"{path}.{part}").detach().numpy()
        for layer, path in layers.items()
        for part in ("weight", "bias")
    }
    np.savez(folder / "head.npz", tanh=activation == "tanh", **arrays)
