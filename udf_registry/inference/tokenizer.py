"""Text to token ids and back, with no special tokens added and nothing truncated."""

import json
from collections.abc import Hashable
from pathlib import Path
from typing import Protocol

import tokenizers


class Tokenizer(Hashable, Protocol):
    def encode(self, texts: list[str]) -> list[list[int]]: ...

    def decode(self, ids: list[int]) -> str: ...


class FastTokenizer:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text is text.

    def encode(self, texts: list[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)]

    def encode_with_offsets(self, texts: list[str]) -> list[tokenizers.Encoding]:
        return list(self._tokenizer.encode_batch(texts, add_special_tokens=False))

    def decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=True)).strip()


class SentencePieceTokenizer:
    """For Marian and M2M100, which the tokenizers library does not cover."""

    def __init__(self, folder: Path) -> None:
        from sentencepiece import SentencePieceProcessor

        self._source = SentencePieceProcessor(model_proto=(folder / "source.spm").read_bytes())
        self._target = SentencePieceProcessor(model_proto=(folder / "target.spm").read_bytes())
        pieces = json.loads((folder / "pieces.json").read_text())
        self._ids: dict[str, int] = pieces["ids"]
        self._unknown: int = pieces["unknown"]
        self._pieces = {index: piece for piece, index in self._ids.items()}

    def encode(self, texts: list[str]) -> list[list[int]]:
        rows = (self._source.encode(text, out_type=str) for text in texts)
        return [[self._ids.get(piece, self._unknown) for piece in row] for row in rows]

    def decode(self, ids: list[int]) -> str:
        text = self._target.decode_pieces([self._pieces[index] for index in ids if index in self._pieces])
        return str(text).replace("▁", " ").strip()


def load_tokenizer(folder: Path) -> Tokenizer:
    return FastTokenizer(folder) if (folder / "tokenizer.json").exists() else SentencePieceTokenizer(folder)
