"""transformers on torch: for GPUs, and for the architectures that CTranslate2 lacks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
import transformers

from udf_registry.inference.backends import Logits, Padded, pool_tokens
from udf_registry.inference.cores import CORES
from udf_registry.inference.gpus import GPU, has_bf16
from udf_registry.inference.manifest import Manifest
from udf_registry.inference.spec import Decoding, Kind, ModelSpec

_CLASSES = {
    "seq2seq": ("AutoModelForSeq2SeqLM", "text generation"),
    "tokens": ("AutoModelForTokenClassification", "token classification"),
    "sequence": ("AutoModelForSequenceClassification", "text classification"),
    "spans": ("AutoModelForQuestionAnswering", "question answering"),
    "vector": ("AutoModel", "embedding"),
}
_SHARE = 0.25  # Of a GPU's free memory, for one task's batch. Several tasks share the GPU.
_MOST_TOKENS = 65536  # A larger batch adds padding, and no speed.


def load_weights(source: Path, kind: Kind, dtype: torch.dtype = torch.float32) -> Any:
    class_name, purpose = _CLASSES[kind]
    model, report = getattr(transformers, class_name).from_pretrained(source, dtype=dtype, output_loading_info=True)
    # transformers makes up the weights that a checkpoint lacks, and one kind of head can fit another's shape.
    other_head = "ForSequenceClassification" if kind == "tokens" else "ForTokenClassification"
    misfit = kind != "vector" and any(name.endswith(other_head) for name in model.config.architectures or [])
    if misfit or any(kind != "vector" or not key.startswith("pooler.") for key in report["missing_keys"]):
        raise ValueError(f"it was not trained for {purpose}")
    return model.eval()


def token_budget(free_bytes: int, config: Any, weight_bytes: int) -> int:
    """A generous guess at what a token costs. Where it is still too low, the batcher backs off."""
    values = 24 * config.hidden_size  # One layer's activations.
    if config.is_encoder_decoder:  # Each of four beams keeps keys and values of the input and the output.
        values += 4 * 6 * config.hidden_size * config.num_hidden_layers + config.vocab_size
    return max(512, min(_MOST_TOKENS, int(free_bytes * _SHARE) // (values * weight_bytes)))


class TorchBackend:
    def __init__(self, source: Path, spec: ModelSpec, manifest: Manifest) -> None:
        self._spec, self._manifest = spec, manifest
        halved = spec.precision == "bf16" and GPU.device(spec.device) != "cpu" and has_bf16()
        self.device, self.precision = "cpu", "bf16" if halved else "full"
        self._model = load_weights(source, spec.kind, torch.bfloat16 if halved else torch.float32)
        if spec.kind == "seq2seq":  # `Decoding` alone says how to search; the checkpoint keeps its special tokens.
            stated = self._model.generation_config
            keys = ("bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id", "bad_words_ids")
            self._model.generation_config = transformers.GenerationConfig(**{key: getattr(stated, key) for key in keys})

    def ready(self) -> int | None:
        """A worker's next task may be given another GPU."""
        if (device := GPU.device(self._spec.device)) != self.device:
            self._model.to(device)
            self.device = device
            torch.cuda.empty_cache()
        if device == "cpu":
            return None
        return token_budget(torch.cuda.mem_get_info(device)[0], self._model.config, self._model.dtype.itemsize)

    def lanes(self) -> int:
        return 1

    def logits(self, batch: list[list[int]]) -> list[Logits]:
        kind = self._spec.kind
        with self._running():
            inputs = self._tensors(batch)
            output = self._model(**inputs)
            if kind == "vector":
                found = pool_tokens(output.last_hidden_state.float(), inputs["attention_mask"], self._manifest.pooling)
            else:
                found = torch.stack([output.start_logits, output.end_logits], -1) if kind == "spans" else output.logits
            logits = found.float().cpu().numpy()
        if kind in ("tokens", "spans"):
            return [row[: len(ids)] for row, ids in zip(logits, batch, strict=True)]
        return list(logits)

    def generate(self, batch: list[list[int]], decoding: Decoding) -> list[list[int]]:
        options = asdict(decoding)
        options["forced_bos_token_id"] = options.pop("first_token")
        banned = options.pop("banned_token")
        options["suppress_tokens"] = None if banned is None else [banned]
        with self._running():
            rows = self._model.generate(**self._tensors(batch), **options, early_stopping=True)[:, 1:].tolist()
        end = self._model.generation_config.eos_token_id
        return [row[: row.index(end)] if end in row else row for row in rows]

    def _tensors(self, batch: list[list[int]]) -> dict[str, torch.Tensor]:
        padded = Padded.of(batch, self._model.config.pad_token_id or 0)
        arrays = {"input_ids": padded.ids, "attention_mask": padded.mask}
        if self._manifest.segments:
            arrays["token_type_ids"] = padded.segments(self._manifest.between[0])
        return {name: torch.from_numpy(array).to(self.device).long() for name, array in arrays.items()}

    @contextmanager
    def _running(self) -> Iterator[None]:
        torch.set_num_threads(CORES.share())
        try:
            with torch.inference_mode():
                yield
        except torch.OutOfMemoryError as error:
            raise MemoryError(str(error)) from None
