"""Lookups that infer nothing: they count what a build would need, and note which results it would read."""

from collections import defaultdict
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

from udf_registry.functions.declarations import strict_name
from udf_registry.functions.function import Function
from udf_registry.functions.library import Library
from udf_registry.functions.models import UNTRAINED
from udf_registry.functions.tally import tally
from udf_registry.functions.udfs import infer_frame
from udf_registry.planner import rates
from udf_registry.planner.cache import Cache
from udf_registry.planner.survey import sizes, stack, survey

_MARK = "inference still to come"
_SAMPLE_SECONDS, _LARGEST_SAMPLE = 2, 512


@dataclass(frozen=True)
class Need:
    function: Function
    inputs: int
    missing: int  # Neither cached, nor to be inferred by an earlier model of the same build.
    characters: int
    waiting: bool  # Some of the inputs depend on inference still to come, and are not counted.
    sample: DataFrame


class Forecaster:
    fills = False

    def __init__(self, library: Library, cache: Cache) -> None:
        self._library, self._cache = library, cache
        self._asked: dict[str, list[DataFrame]] = defaultdict(list)  # Since the last `take`, by function.
        self.keys: dict[str, list[DataFrame]] = defaultdict(list)  # Of all that was taken, by fingerprint.
        self.unknown: set[str] = set()  # The fingerprints for which those are not all the keys.

    def pin(self, frame: DataFrame) -> DataFrame:
        return frame

    def results(self, name: str, inputs: DataFrame) -> DataFrame:
        function = self._library.registered[strict_name(name)]
        self._asked[function.name].append(inputs)
        stored = self._cache.read(inputs.sparkSession, function).dropDuplicates(["key"])
        if survey(sizes(inputs), stored).missing == 0:
            return stored
        # The mark stays in an optimized plan just if that plan reads these results.
        marked = inputs.select("key").distinct().join(stored, "key", "left")
        return marked.select("key", sf.when(sf.hex("key") != _MARK, sf.col("result")))

    def unknown_rows(self, frame: DataFrame) -> DataFrame:
        """A stand-in for a model that cannot be planned: its columns, no rows, and the mark."""
        marked = frame.sparkSession.range(1).where(sf.hex("id") == _MARK)
        return marked.select([sf.lit(None).cast(column.dataType).alias(column.name) for column in frame.schema])

    def take(self) -> list[Need]:
        """What the plans since the last call need, by function."""
        needs = []
        for name, asked in sorted(self._asked.items()):
            function = self._library.registered[name]
            fingerprint = function.model.fingerprint
            at_hand = self._cache.read(asked[0].sparkSession, function).select("key")
            if self._cache.keeps(function):
                at_hand = stack([at_hand, *self.keys[fingerprint]])
            found = survey(stack([sizes(each) for each in asked]), at_hand)
            waiting = any(map(_is_marked, asked))
            needs.append(Need(function, found.inputs, found.missing, found.characters, waiting, asked[0]))
            self.keys[fingerprint] += [each.select("key") for each in asked]
            if waiting:
                self.unknown.add(fingerprint)
        self._asked.clear()
        return needs

    def seconds(self, need: Need) -> float:
        """From the rate last seen on this machine, or else from a sample, whose results are thrown away."""
        if not need.missing or need.function.model.version == UNTRAINED:
            return 0
        return need.characters / (rates.recall(need.function.model) or self._sampled_rate(need))

    def _sampled_rate(self, need: Need) -> float:
        spark = need.sample.sparkSession
        pool = need.sample.dropDuplicates(["key"]).orderBy("key").limit(_LARGEST_SAMPLE).localCheckpoint()
        infer_frame(need.function, pool.limit(1)).collect()  # It loads the model.
        rows = 4 * spark.sparkContext.defaultParallelism
        while True:
            sample = pool.limit(rows)
            with tally(spark) as counted:
                infer_frame(need.function, sample).collect()
            seconds = sum(count.seconds for count in counted.counts.values())
            if seconds >= _SAMPLE_SECONDS or rows >= min(need.inputs, _LARGEST_SAMPLE):
                characters = sample.select(sf.sum(sf.length("argument0"))).collect()[0][0] or 1
                rates.remember(need.function.model, characters, seconds)
                return float(characters / max(seconds, 1e-3))
            rows *= 4


def _is_marked(inputs: DataFrame) -> bool:
    plan = inputs.select("key")._jdf.queryExecution().optimizedPlan()
    return _MARK in plan.treeString(True, False, 2**31 - 1, False, False)
