"""What goes into a batch: inputs of like length, up to a budget of tokens."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import TypeVar

from udf_registry.inference import meter

R = TypeVar("R")


class Batcher:
    """Runs inputs in batches whose padded size stays within `budget`, which halves whenever memory runs out."""

    def __init__(self, budget: int) -> None:
        self.budget = budget

    def run(
        self,
        inputs: Sequence[list[int]],
        run_batch: Callable[[list[list[int]]], Sequence[R]],
        lanes: Callable[[], int] = lambda: 1,
    ) -> list[R]:
        """The results in the order of `inputs`. `lanes` says how many batches may run at once just now."""
        lengths, watcher = list(map(len, inputs)), meter.current()
        # The longest are taken first, so that the last batches, which leave cores idle, are the quickest.
        waiting = sorted(range(len(inputs)), key=lengths.__getitem__)
        running: dict[Future[Sequence[R]], list[int]] = {}
        results: dict[int, R] = {}
        total, finished = max(1, sum(lengths)), 0
        with ThreadPoolExecutor(max_workers=1024) as pool:  # It starts no more threads than are busy at once.
            while waiting or running:
                while waiting and (free := lanes() - len(running)) > 0:
                    size = min(max(1, self.budget // max(1, lengths[waiting[-1]])), -(-len(waiting) // free))
                    batch = waiting[-size:]
                    del waiting[-size:]
                    running[pool.submit(run_batch, [inputs[index] for index in batch])] = batch
                watcher.progress(finished / total)  # It may wait for the driver, so the lanes get their work first.
                # The timeout lets this process take up a core that another has freed.
                for future in wait(running, timeout=0.25, return_when=FIRST_COMPLETED).done:
                    batch = running.pop(future)
                    if isinstance(future.exception(), MemoryError) and len(batch) > 1:
                        self.budget = min(self.budget, len(batch) * lengths[batch[-1]] // 2)
                        waiting = sorted(waiting + batch, key=lengths.__getitem__)
                    else:
                        results.update(zip(batch, future.result(), strict=True))
                        tokens = sum(lengths[index] for index in batch)
                        watcher.usage.tokens += tokens
                        watcher.usage.padding += len(batch) * lengths[batch[-1]] - tokens
                        finished += tokens
        return [results[index] for index in range(len(inputs))]
