"""The default checkpoints, and the device and precision that `auto` stands for."""

from udf_registry.errors import ProjectError
from udf_registry.inference import gpus
from udf_registry.inference.spec import Checkpoint, Kind, ModelSpec, Precision

T5 = Checkpoint("google-t5/t5-base", "a9723ea7f1b39c1eae772870f3b547bf6ef7e6c1")
M2M100 = Checkpoint("facebook/m2m100_418M", "55c2e61bbf05dfb8d7abccdc3fae6fc8512fd636")
BART = Checkpoint("facebook/bart-large-cnn", "37f520fa929c961707657b28798b30c003dd100b")
NER = Checkpoint("dslim/bert-base-NER", "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc")
SENTIMENT = Checkpoint(
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english", "714eb0fa89d2f80546fda750413ed43d93601a13"
)
NLI = Checkpoint("FacebookAI/roberta-large-mnli", "2a8f12d27941090092df78e4ba6f0928eb5eac98")
SQUAD = Checkpoint("distilbert/distilbert-base-cased-distilled-squad", "564e9b582944a57a3e586bbb98fd6f0a4118db7f")
MINILM = Checkpoint("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41")
DISTILBERT = Checkpoint("distilbert/distilbert-base-uncased", "12040accade4e8a0f71eabdb258fecc2e7e948be")
PINNED = {each.name: each for each in (T5, M2M100, BART, NER, SENTIMENT, NLI, SQUAD, MINILM, DISTILBERT)}

# Quantizing can ruin a checkpoint, so only those whose quality benchmarks/ measures run in int8.
_MEASURED_IN_INT8 = {checkpoint.version for checkpoint in (T5, BART, NER, SENTIMENT, NLI, SQUAD, MINILM)}
MEASURED = "measured"  # As `auto`, for a checkpoint that has measured its own quality in int8.


def choose_model(
    checkpoint: Checkpoint,
    kind: Kind,
    precision: str = "auto",
    device: str = "auto",
    batch_tokens: int | None = None,
    cluster_gpus: bool | None = None,
) -> ModelSpec:
    """`cluster_gpus` says whether the executors have GPUs, and is None where the model runs on this machine."""
    here = cluster_gpus is None
    if device == "auto":
        device = "cuda" if (gpus.count() if here else cluster_gpus) else "cpu"
    elif device != "cpu" and here and not gpus.count():
        raise ProjectError(f"device is '{device}', but torch finds no GPU on this machine.")
    chosen: Precision = "full"
    if device == "cpu" and (precision == MEASURED or (precision == "auto" and checkpoint.version in _MEASURED_IN_INT8)):
        chosen = "int8"
    elif device != "cpu" and precision != "full" and (not here or gpus.has_bf16()):
        chosen = "bf16"  # Never fp16, in which T5 overflows.
    return ModelSpec(checkpoint, kind, chosen, device, force_torch=device != "cpu", batch_tokens=batch_tokens)
