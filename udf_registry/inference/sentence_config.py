"""What a sentence-transformers checkpoint says beside its weights: its pooling, and the length that it reads."""

import json
from pathlib import Path
from typing import Any, Literal, NamedTuple

POOLING_FILE = "1_Pooling/config.json"
_MODES: dict[str, Literal["mean", "cls"]] = {"mean": "mean", "mean_tokens": "mean", "cls": "cls", "cls_token": "cls"}


class SentenceConfig(NamedTuple):
    pooling: Literal["mean", "cls"]
    max_length: int | None
    lower_case: bool


def read_sentence_config(source: Path) -> SentenceConfig:
    """A plain encoder is pooled by the mean, as sentence-transformers does."""

    def read(name: str, default: Any) -> Any:
        return json.loads((source / name).read_text(encoding="utf-8")) if (source / name).exists() else default

    for module in read("modules.json", []):
        if (kind := module["type"].rpartition(".")[2]) not in ("Transformer", "Pooling", "Normalize"):
            raise ValueError(f"its {kind} module is not supported")
    stated = read(POOLING_FILE, {"pooling_mode": "mean"})
    flags = [key.removeprefix("pooling_mode_") for key, on in stated.items() if key.startswith("pooling_mode_") and on]
    mode = stated.get("pooling_mode") or "+".join(flags)
    if str(mode) not in _MODES:
        raise ValueError(f"its pooling, {mode}, is not supported")
    settings = read("sentence_bert_config.json", {})
    return SentenceConfig(_MODES[mode], settings.get("max_seq_length"), bool(settings.get("do_lower_case")))
