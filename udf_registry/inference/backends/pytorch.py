"""transformers on torch: for GPUs, and for the architectures that CTranslate2 lacks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
import transformers

from udf_registry.inference.backends import Logits
from udf_registry.inference.cores import CORES
from udf_registry.inference.spec import Decoding, Kind, ModelSpec

_CLASSES = {
    "seq2seq": ("AutoModelForSeq2SeqLM", "text generation"),
    "tokens": ("AutoModelForTokenClassification", "token classification"),
    "sequence": ("AutoModelForSequenceClassification", "text classification"),
}


def load_weights(source: Path, kind: Kind, dtype: torch.dtype = torch.float32) -> Any:
    class_name, purpose = _CLASSES[kind]
    model, report = getattr(transformers, class_name).from_pretrained(source, dtype=dtype, output_loading_info=True)
    # transformers makes up the weights that a checkpoint lacks, and one kind of head can fit another's shape.
    other_head = "ForSequenceClassification" if kind == "tokens" else "ForTokenClassification"
    if report["missing_keys"] or any(name.endswith(other_head) for name in model.config.architectures or []):
        raise ValueError(f"it was not trained for {purpose}")
    return model.eval()


class TorchBackend:
    def __init__(self, source: Path, spec: ModelSpec) -> None:
        self._spec = spec
        dtype = torch.bfloat16 if spec.precision == "bf16" else torch.float32
        self._model = load_weights(source, spec.kind, dtype).to(spec.device)
        if spec.kind == "seq2seq":  # `Decoding` alone says how to search; the checkpoint keeps its special tokens.
            stated = self._model.generation_config
            keys = ("bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id", "bad_words_ids")
            self._model.generation_config = transformers.GenerationConfig(**{key: getattr(stated, key) for key in keys})

    def lanes(self) -> int:
        return 1

    def logits(self, batch: list[list[int]]) -> list[Logits]:
        with self._running():
            logits = self._model(**self._pad(batch)).logits.float().cpu().numpy()
        if self._spec.kind == "tokens":
            return [row[: len(ids)] for row, ids in zip(logits, batch, strict=True)]
        return list(logits)

    def generate(self, batch: list[list[int]], decoding: Decoding) -> list[list[int]]:
        options = asdict(decoding)
        options["forced_bos_token_id"] = options.pop("first_token")
        banned = options.pop("banned_token")
        options["suppress_tokens"] = None if banned is None else [banned]
        with self._running():
            rows = self._model.generate(**self._pad(batch), **options, early_stopping=True)[:, 1:].tolist()
        end = self._model.generation_config.eos_token_id
        return [row[: row.index(end)] if end in row else row for row in rows]

    def _pad(self, batch: list[list[int]]) -> dict[str, torch.Tensor]:
        longest, pad = max(map(len, batch)), self._model.config.pad_token_id or 0
        ids = torch.tensor([row + [pad] * (longest - len(row)) for row in batch])
        mask = torch.arange(longest) < torch.tensor([len(row) for row in batch])[:, None]
        return {"input_ids": ids.to(self._spec.device), "attention_mask": mask.long().to(self._spec.device)}

    @contextmanager
    def _running(self) -> Iterator[None]:
        torch.set_num_threads(CORES.share())
        try:
            with torch.inference_mode():
                yield
        except torch.OutOfMemoryError as error:
            raise MemoryError(str(error)) from None
