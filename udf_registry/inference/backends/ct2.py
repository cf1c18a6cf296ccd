"""CTranslate2, on CPUs."""

import json
import os
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from udf_registry import machine
from udf_registry.inference.backends import Logits, Padded, pool_tokens
from udf_registry.inference.backends.heads import Head
from udf_registry.inference.cores import CORES
from udf_registry.inference.manifest import Manifest
from udf_registry.inference.spec import Decoding, ModelSpec


def _choose_kernels() -> None:
    """Left alone, CTranslate2 stops at AVX2, and on Intel takes MKL, whose int8 is slower than oneDNN's."""
    if machine.has_instructions("avx512_vnni"):
        os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")
        os.environ.setdefault("CT2_USE_MKL", "0")


class CTranslate2Backend:
    def __init__(self, folder: Path, spec: ModelSpec, manifest: Manifest) -> None:
        _choose_kernels()
        import ctranslate2  # It reads its variables as it loads.

        self.device, self.precision = "cpu", str(spec.precision)
        self._kind, self._manifest = spec.kind, manifest
        engine = ctranslate2.Translator if spec.kind == "seq2seq" else ctranslate2.Encoder
        # One thread a batch and several batches at once scales better than several threads in one batch.
        self._engine = engine(str(folder / "weights"), inter_threads=CORES.total, intra_threads=1)
        if spec.kind == "seq2seq":
            self._tokens = json.loads((folder / "weights" / "shared_vocabulary.json").read_text(encoding="utf-8"))
            self._ids = {token: index for index, token in enumerate(self._tokens)}
        else:
            self._head = Head(folder)
            threadpool_limits(1, "blas")  # Its own threads would spin on the cores that the lanes need.

    def ready(self) -> None:
        """The cores are shared out by `lanes`."""

    def lanes(self) -> int:
        return CORES.share()

    def logits(self, batch: list[list[int]]) -> list[Logits]:
        padded, lengths, types = Padded.of(batch), list(map(len, batch)), None
        if self._manifest.segments:
            rows = padded.segments(self._manifest.between[0]).tolist()
            types = [row[:length] for row, length in zip(rows, lengths, strict=True)]
        # [batch, longest, hidden]
        states = np.asarray(self._engine.forward_batch(batch, token_type_ids=types).last_hidden_state)
        if self._kind == "vector":
            return list(pool_tokens(states, padded.mask, self._manifest.pooling).astype(np.float32))
        return (self._head.per_sequence if self._kind == "sequence" else self._head.per_token)(states, lengths)

    def generate(self, batch: list[list[int]], decoding: Decoding) -> list[list[int]]:
        first = decoding.first_token
        results = self._engine.translate_batch(
            [[self._tokens[index] for index in ids] for ids in batch],
            target_prefix=None if first is None else [[self._tokens[first]]] * len(batch),
            beam_size=decoding.num_beams,
            length_penalty=decoding.length_penalty,
            repetition_penalty=decoding.repetition_penalty,
            no_repeat_ngram_size=decoding.no_repeat_ngram_size,
            min_decoding_length=decoding.min_new_tokens,
            max_decoding_length=decoding.max_new_tokens,
            disable_unk=decoding.banned_token is not None,
            max_input_length=0,
        )
        return [[self._ids[token] for token in result.hypotheses[0]] for result in results]
