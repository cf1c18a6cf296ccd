"""Reading a checkpoint with transformers, and writing out all that a worker needs to run it."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

import transformers

from udf_registry.inference.backends import ct2_export
from udf_registry.inference.backends.pytorch import load_weights
from udf_registry.inference.languages import shortest_code
from udf_registry.inference.manifest import Manifest
from udf_registry.inference.sentence_config import SentenceConfig, read_sentence_config
from udf_registry.inference.spec import ModelSpec

_DECODING_KEYS = ("num_beams", "length_penalty", "repetition_penalty", "no_repeat_ngram_size")
_LANGUAGE_TOKEN = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}|>>[a-z]{2,3}<<")  # NLLB's and Marian's.


def export(spec: ModelSpec, source: Path, folder: Path) -> None:
    model = load_weights(source, spec.kind)
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    _export_tokenizer(tokenizer, spec, folder)
    converted = not spec.force_torch and ct2_export.supports(model, spec.kind)
    config = model.config
    by_task = getattr(config, "task_specific_params", None) or {}
    pairs = {
        "-".join(match.groups()): params
        for name, params in by_task.items()
        if (match := re.fullmatch(r"translation_(\w+)_to_(\w+)", name))
    }
    if config.model_type == "marian" and tokenizer.source_lang and tokenizer.target_lang:
        pairs[f"{shortest_code(tokenizer.source_lang)}-{shortest_code(tokenizer.target_lang)}"] = {}
    task_params = {"translate": next(iter(pairs.values()), {}), "summarize": by_task.get("summarization", {})}
    before, after = special_tokens(tokenizer)
    between, segments = ([], False) if spec.kind == "seq2seq" else _pair_tokens(tokenizer, len(before), len(after))
    sentence = read_sentence_config(source) if spec.kind == "vector" else SentenceConfig("mean", None, False)
    longest = max_length(model, tokenizer)
    Manifest(
        backend="ctranslate2" if converted else "torch",
        model_type=config.model_type,
        size=model.num_parameters() * {"int8": 1, "bf16": 2, "full": 4}[spec.precision],
        max_length=min(longest, sentence.max_length or longest),
        before=before,
        after=after,
        between=between,
        segments=segments and getattr(config, "type_vocab_size", 0) > 1,
        pooling=sentence.pooling,
        lower_case=sentence.lower_case,
        unknown=tokenizer.unk_token_id,
        labels=[str(label) for _, label in sorted(config.id2label.items())],
        independent_labels=config.num_labels == 1 or config.problem_type == "multi_label_classification",
        decoding={task: _decoding(model, params) for task, params in task_params.items() if spec.kind == "seq2seq"},
        summary_prompt=task_params["summarize"].get("prefix", ""),
        pairs=list(pairs),
        languages=_language_tokens(tokenizer),
    ).save(folder)
    if converted:
        ct2_export.convert(model, tokenizer, spec, folder)


def _export_tokenizer(tokenizer: Any, spec: ModelSpec, folder: Path) -> None:
    if tokenizer.is_fast:
        tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
        return
    files = getattr(tokenizer, "spm_files", None) or [getattr(tokenizer, "spm_file", None)] * 2
    if spec.kind != "seq2seq" or not files[0] or getattr(tokenizer, "separate_vocabs", False):
        raise ValueError(f"its tokenizer, {type(tokenizer).__name__}, is not supported")
    shutil.copyfile(files[0], folder / "source.spm")
    shutil.copyfile(files[1], folder / "target.spm")
    special = set(tokenizer.all_special_tokens)
    pieces = {piece: index for piece, index in tokenizer.encoder.items() if piece not in special}
    (folder / "pieces.json").write_text(json.dumps({"ids": pieces, "unknown": tokenizer.unk_token_id}))


def special_tokens(tokenizer: Any) -> tuple[list[int], list[int]]:
    encoded = tokenizer("a", return_special_tokens_mask=True)
    ids, mask = encoded["input_ids"], encoded["special_tokens_mask"]
    return ids[: mask.index(0)], ids[len(mask) - mask[::-1].index(0) :]


def _pair_tokens(tokenizer: Any, before: int, after: int) -> tuple[list[int], bool]:
    pair = tokenizer.backend_tokenizer.encode("a", "a")
    inner = range(before, len(pair.ids) - after)
    between = [pair.ids[index] for index in inner if pair.special_tokens_mask[index]]
    return between, bool(between) and any(pair.type_ids)


def max_length(model: Any, tokenizer: Any) -> int:
    config = model.config
    positions = getattr(config, "max_position_embeddings", None) or getattr(config, "n_positions", None) or 512
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    if getattr(table, "padding_idx", None) is not None:  # RoBERTa's positions start after the padding token's.
        positions -= table.padding_idx + 1  # type: ignore[union-attr]
    return int(min(positions, tokenizer.model_max_length))


def _decoding(model: Any, task_params: dict[str, Any]) -> dict[str, Any]:
    stated = {key: value for key, value in model.generation_config.to_dict().items() if value is not None}
    stated |= task_params
    return {
        **{key: stated[key] for key in _DECODING_KEYS if key in stated},
        "min_new_tokens": stated.get("min_new_tokens", max(0, stated.get("min_length", 0) - 1)),
        "first_token": stated.get("forced_bos_token_id"),
    }


def _language_tokens(tokenizer: Any) -> dict[str, int]:
    tokens = getattr(tokenizer, "lang_code_to_id", None) or {
        token: index for token, index in tokenizer.get_vocab().items() if _LANGUAGE_TOKEN.fullmatch(token)
    }
    # Where a language has several scripts, the last one wins: Latin, or else the first by name (Simplified Chinese).
    ranked = sorted(tokens, key=lambda token: (not token.endswith("Latn"), token), reverse=True)
    return {shortest_code(token.strip("<>").split("_")[0]): tokens[token] for token in ranked}
