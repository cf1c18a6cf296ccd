"""The lookups of one statement: what the cache lacks is inferred and stored before the join that needs it."""

import logging
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

from pyspark.sql import DataFrame

from udf_registry.functions.counts import Progress
from udf_registry.functions.declarations import is_try, strict_name
from udf_registry.functions.function import Function
from udf_registry.functions.library import Library
from udf_registry.functions.tally import Tally
from udf_registry.functions.udfs import row_failure
from udf_registry.planner.cache import Cache
from udf_registry.planner.pins import Pins
from udf_registry.planner.slices import slices
from udf_registry.planner.survey import Survey, are_few, for_joining, narrowed, sizes, stack, survey
from udf_registry.spark.placement import place

log = logging.getLogger(__name__)


# Inference and training take the whole machine, so the threads of one command take turns at them.
INFERRING = threading.Lock()
_FILLED = Counter[str]()  # By fingerprint. It goes up as a fill begins, and as it ends.


def no_progress(function: str, total: int) -> AbstractContextManager[Callable[[float], None]]:
    return nullcontext(lambda rows: None)


@dataclass(frozen=True)
class Options:
    slice_seconds: float
    partitions: int | None
    progress: Progress


@dataclass
class _Use:
    """One function within the statement."""

    asked: list[DataFrame] = field(default_factory=list)
    distinct: int = 0  # Of the last lookup.
    tried: int = 0
    unstored: list[DataFrame] = field(default_factory=list)  # Results, where the cache is off.
    failures: list[DataFrame] = field(default_factory=list)


class Filler:
    fills = True

    def __init__(self, library: Library, cache: Cache, tally: Tally, options: Options, pins: Pins) -> None:
        self._library, self._cache, self._tally, self._options = library, cache, tally, options
        self._uses: dict[str, _Use] = {}
        self._pins = pins

    def pin(self, frame: DataFrame) -> DataFrame:
        return self._pins.pin(frame)

    def results(self, name: str, inputs: DataFrame) -> DataFrame:
        function = self._library.registered[strict_name(name)]
        use = self._uses.setdefault(function.name, _Use())
        few, filled = are_few(inputs), _FILLED[function.model.fingerprint]
        at_hand = self._looked_up(function, inputs, few)
        need = survey(sizes(inputs), at_hand)
        use.asked.append(inputs)
        use.distinct = need.inputs
        fresh: list[DataFrame] = []
        if not need.complete:
            with INFERRING:
                if filled != _FILLED[function.model.fingerprint]:  # Another thread may have done some of these.
                    at_hand = self._looked_up(function, inputs, few)
                    need = survey(sizes(inputs), at_hand)
                if not need.complete:
                    _FILLED[function.model.fingerprint] += 1
                    missing = inputs.dropDuplicates(["key"]).join(at_hand, "key", "anti")
                    fresh = self._fill(function, missing, need, keep=few)
                    _FILLED[function.model.fingerprint] += 1
            # A few results are still pinned, which is quicker than opening the cache's new version.
            at_hand = stack([at_hand, *fresh]) if few else self._at_hand(function, inputs)
        if use.failures and not is_try(name):
            for row in inputs.join(stack(use.failures), "key").select("error", "argument0").take(1):
                raise row_failure(function, row.error, row.argument0)
        results = at_hand if (need.complete or few) and not need.doubled else at_hand.dropDuplicates(["key"])
        return for_joining(results, need, few)

    def cached(self) -> dict[str, int]:
        """For each function, the distinct inputs that it needed and did not have to infer."""
        counts = {}
        for name, use in self._uses.items():
            several = len(use.asked) > 1
            needed = (
                stack([sizes(each) for each in use.asked]).where("size > 0").distinct().count()
                if several
                else use.distinct
            )
            counts[name] = needed - use.tried
        return counts

    def _looked_up(self, function: Function, inputs: DataFrame, few: bool) -> DataFrame:
        """For a few inputs the cache is scanned once, though the survey, the fill and the join all read it."""
        found = narrowed(self._at_hand(function, inputs), inputs, few)
        return self._pins.pin(found) if few and self._cache.has_any(function) else found

    def _at_hand(self, function: Function, inputs: DataFrame) -> DataFrame:
        """Every result so far. A failure is there as NULL, so that this statement does not try it again."""
        use = self._uses[function.name]
        failed = [each.select("key", "result") for each in use.failures]
        return stack([self._cache.read(inputs.sparkSession, function), *use.unstored, *failed])

    def _fill(self, function: Function, missing: DataFrame, need: Survey, keep: bool) -> list[DataFrame]:
        """With `keep`, it returns the new results, with NULL for each that failed."""
        use, options = self._uses[function.name], self._options
        fresh = []
        use.tried += need.missing
        placement = place(missing.sparkSession, function.model.spec is not None, function.model.tasks_per_gpu)
        placement = placement._replace(partitions=options.partitions or placement.partitions)
        with options.progress(function.name, need.missing) as advance, self._tally.watched(advance):
            for done in slices(function, missing, need, placement, options.slice_seconds, self._pins):
                good, bad = done.where("error is null").select("key", "result"), done.where("error is not null")
                if not bad.isEmpty():
                    if not use.failures:
                        log.warning("%s could not do some rows. The others go on.", function.name)
                    use.failures.append(self._pins.pin(bad))
                if self._cache.keeps(function):
                    self._cache.shelf(function.model.fingerprint).append(good, function.model)
                else:
                    use.unstored.append(good)
                if keep:
                    fresh.append(done.select("key", "result"))
                elif self._cache.keeps(function):
                    self._pins.release(done)
        return fresh
