"""A loaded model, and this process's cache of them."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import cachetools

from udf_registry import machine
from udf_registry.inference import heap, meter
from udf_registry.inference.backends import Backend, Logits
from udf_registry.inference.batching import Batcher
from udf_registry.inference.checkpoints import fetch
from udf_registry.inference.cores import CORES
from udf_registry.inference.manifest import Manifest
from udf_registry.inference.meter import Usage
from udf_registry.inference.prepare import prepare
from udf_registry.inference.spec import Decoding, ModelSpec
from udf_registry.inference.tokenizer import load_tokenizer

log = logging.getLogger(__name__)
R = TypeVar("R")


class Model:
    @heap.reused()  # The engine's threads take their arena as they start.
    def __init__(self, spec: ModelSpec) -> None:
        folder = prepare(spec)
        log.debug("Process %d loads %s", os.getpid(), spec.checkpoint.name)
        self.name = spec.checkpoint.name
        self.manifest = Manifest.load(folder)
        self.tokenizer = load_tokenizer(folder)
        self._backend: Backend
        if self.manifest.backend == "ctranslate2":
            from udf_registry.inference.backends.ct2 import CTranslate2Backend

            self._backend = CTranslate2Backend(folder, spec, self.manifest)
        else:
            from udf_registry.inference.backends.pytorch import TorchBackend

            self._backend = TorchBackend(fetch(spec.checkpoint), spec, self.manifest)
        self._batcher = Batcher(spec.batch_tokens or self._backend.ready() or _budget(spec, self.manifest))

    def wrap(self, ids: list[int]) -> list[int]:
        """A text's tokens with the model's special tokens around them."""
        return self.manifest.before + ids + self.manifest.after

    def pair(self, first: list[int], second: list[int]) -> list[int]:
        return self.wrap(first + self.manifest.between + second)

    def logits(self, inputs: Sequence[list[int]]) -> list[Logits]:
        return self._run(inputs, self._backend.logits)

    def generate(self, requests: Sequence[tuple[list[int], Decoding]]) -> list[list[int]]:
        groups: dict[Decoding, list[int]] = defaultdict(list)
        for index, (_, decoding) in enumerate(requests):
            groups[decoding].append(index)
        outputs: dict[int, list[int]] = {}
        for decoding, indexes in groups.items():
            generate = partial(self._backend.generate, decoding=decoding)
            outputs.update(zip(indexes, self._run([requests[i][0] for i in indexes], generate), strict=True))
        return [outputs[index] for index in range(len(requests))]

    def _run(self, inputs: Sequence[list[int]], run_batch: Callable[[list[list[int]]], Sequence[R]]) -> list[R]:
        self._backend.ready()
        meter.current().usage.include(Usage(devices=[self._backend.device], precisions=[self._backend.precision]))
        with CORES.in_use(), heap.reused():
            return self._batcher.run(inputs, run_batch, self._backend.lanes)


def _budget(spec: ModelSpec, manifest: Manifest) -> int:
    """Tokens in a batch on a CPU. An encoder is fastest while its activations fit the cache;
    a decoder reads all its weights at each step, and so needs several inputs even where they are long."""
    if spec.kind != "seq2seq":
        return 512
    # Each core's batch then holds up to 1.5 GB of beams, so it shrinks where memory is short for the cores.
    return (2048 if manifest.max_length <= 512 else 4096) * machine.workers() // machine.cores()


_ROOM = max(machine.memory() // 2 // machine.workers(), machine.WORKER_BYTES)


@cachetools.cached(cachetools.LRUCache(_ROOM, getsizeof=lambda model: min(model.manifest.size, _ROOM)))
def load(spec: ModelSpec) -> Model:
    return Model(spec)
