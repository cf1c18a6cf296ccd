"""The default checkpoints, and the device and precision that `auto` stands for."""

import shutil

from udf_registry.errors import ProjectError
from udf_registry.inference.spec import Checkpoint, Kind, ModelSpec, Precision

T5 = Checkpoint("google-t5/t5-base", "a9723ea7f1b39c1eae772870f3b547bf6ef7e6c1")
M2M100 = Checkpoint("facebook/m2m100_418M", "55c2e61bbf05dfb8d7abccdc3fae6fc8512fd636")
BART = Checkpoint("facebook/bart-large-cnn", "37f520fa929c961707657b28798b30c003dd100b")
NER = Checkpoint("dslim/bert-base-NER", "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc")
SENTIMENT = Checkpoint(
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english", "714eb0fa89d2f80546fda750413ed43d93601a13"
)
PINNED = {checkpoint.name: checkpoint for checkpoint in (T5, M2M100, BART, NER, SENTIMENT)}

# Quantizing can ruin a checkpoint, so only those whose quality benchmarks/ measures run in int8.
_MEASURED_IN_INT8 = {checkpoint.version for checkpoint in (T5, BART, NER, SENTIMENT)}


def choose_model(
    checkpoint: Checkpoint, kind: Kind, precision: str = "auto", device: str = "auto", batch_tokens: int | None = None
) -> ModelSpec:
    device = _choose_device(device)
    chosen: Precision = "full"
    if precision == "auto" and device == "cpu" and checkpoint.version in _MEASURED_IN_INT8:
        chosen = "int8"
    elif precision == "auto" and device != "cpu" and _has_bf16():
        chosen = "bf16"  # Never fp16, in which T5 overflows.
    return ModelSpec(checkpoint, kind, chosen, device, force_torch=device != "cpu", batch_tokens=batch_tokens)


def _choose_device(device: str) -> str:
    if device == "cpu":
        return device
    if _has_gpu():
        return "cuda" if device == "auto" else device
    if device != "auto":
        raise ProjectError(f"device is '{device}', but torch finds no GPU on this machine.")
    return "cpu"


def _has_gpu() -> bool:
    if not shutil.which("nvidia-smi"):  # Spares machines without a GPU the seconds that importing torch takes.
        return False
    import torch

    return bool(torch.cuda.is_available())


def _has_bf16() -> bool:
    import torch

    return bool(torch.cuda.is_bf16_supported(including_emulation=False))
