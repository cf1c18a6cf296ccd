"""Converting a transformers model for CTranslate2, which keeps an encoder but drops its task's head."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from udf_registry.inference.spec import Kind, ModelSpec

_SEQ2SEQ = {"t5", "mt5", "bart", "marian", "m2m_100"}
_LAYER_PARTS = ("query", "key", "value", "attention", "attention_norm", "up", "down", "norm")
_BERT_LAYER = """attention.self.query attention.self.key attention.self.value attention.output.dense
attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm""".split()
_DISTILBERT_LAYER = """attention.q_lin attention.k_lin attention.v_lin attention.out_lin
sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm""".split()


class _Family(NamedTuple):
    layers: str  # Paths in transformers' modules: the list of layers, and the `_LAYER_PARTS` in each.
    parts: list[str]
    dense: str  # A classifier's head: a dense layer on the first token, tanh or else ReLU, and the output layer.
    tanh: bool
    out: str


_ROBERTA = _Family("encoder.layer", _BERT_LAYER, "classifier.dense", True, "classifier.out_proj")
_ENCODERS = {
    "bert": _Family("encoder.layer", _BERT_LAYER, "bert.pooler.dense", True, "classifier"),
    "distilbert": _Family("transformer.layer", _DISTILBERT_LAYER, "pre_classifier", False, "classifier"),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
}


def supports(model: Any, kind: Kind) -> bool:
    config = model.config
    if kind == "seq2seq":
        return config.model_type in _SEQ2SEQ
    activation = getattr(config, "hidden_act", None) or getattr(config, "activation", None)
    return config.model_type in _ENCODERS and activation == "gelu" and config.num_hidden_layers > 1


def convert(model: Any, tokenizer: Any, spec: ModelSpec, folder: Path) -> None:
    from ctranslate2.converters import TransformersConverter  # A machine that runs only torch may lack it.

    if spec.kind != "seq2seq":
        _take_head(model, spec.kind, folder)
        if model.config.model_type != "xlm-roberta":  # For that family alone, the converter wants the whole model.
            model = model.base_model
        elif spec.kind == "vector":
            model = _XlmRoberta(model)
        if (
            model.config.model_type == "bert" and model.pooler is None
        ):  # The converter insists on one. Nothing reads it.
            model.pooler = torch.nn.ModuleDict({"dense": torch.nn.Linear(model.config.hidden_size, 8)})
    if hasattr(tokenizer, "lang_token_to_id"):  # M2M100's vocabulary leaves out its language tokens.
        vocabulary = tokenizer.get_vocab() | tokenizer.lang_token_to_id
        tokenizer.get_vocab = lambda: vocabulary
    if model.config.model_type == "bart":
        model.config.normalize_before = False  # The converter reads it, and newer configs lack it.

    class Converter(TransformersConverter):  # type: ignore[misc]
        def load_model(self, *_: Any, **__: Any) -> Any:
            return model

        def load_tokenizer(self, *_: Any, **__: Any) -> Any:
            return tokenizer

    quantization = "int8" if spec.precision == "int8" else "float32"
    Converter(model.name_or_path).convert(str(folder / "weights"), quantization=quantization)


class _XlmRoberta(torch.nn.Module):  # type: ignore[misc]
    """A bare encoder in the shape of a whole model."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.roberta, self.config, self.name_or_path = encoder, encoder.config, encoder.name_or_path


def _take_head(model: Any, kind: Kind, folder: Path) -> None:
    """Writes what heads.py runs. For a classifier that includes the last layer, which leaves the model."""
    config, family = model.config, _ENCODERS[model.config.model_type]
    out = {"tokens": "classifier", "spans": "qa_outputs", "sequence": family.out}.get(kind)
    modules = {"out": model.get_submodule(out)} if out else {}
    if kind == "sequence":
        last = model.base_model.get_submodule(family.layers).pop(-1)
        config.num_hidden_layers -= 1
        modules["dense"] = model.get_submodule(family.dense)
        modules |= {part: last.get_submodule(path) for part, path in zip(_LAYER_PARTS, family.parts, strict=True)}
    arrays = {
        f"{part}.{name}": weights.detach().numpy()
        for part, module in modules.items()
        for name, weights in module.named_parameters()
    }
    epsilon = getattr(config, "layer_norm_eps", 1e-12)
    np.savez(folder / "head.npz", tanh=family.tanh, heads=config.num_attention_heads, epsilon=epsilon, **arrays)
