"""The inference cache: under `warehouse/cache/`, a Delta table of `key` and `result` for each fingerprint."""

import fcntl
import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sf

from udf_registry.files import remove_atomically, write_atomically
from udf_registry.functions.function import Function
from udf_registry.functions.models import Resolved
from udf_registry.spark import delta

log = logging.getLogger(__name__)

_ABOUT = "_about.json"
_SMALL_BYTES, _MOST_SMALL_FILES = 16 * 2**20, 64


@dataclass(frozen=True)
class Shelf:
    """The results of one fingerprint. A key may be there twice."""

    folder: Path

    def read(self, spark: SparkSession) -> DataFrame | None:
        return delta.read(spark, self.folder)

    def append(self, results: DataFrame, of: Resolved) -> None:
        with FileLock(self.folder / "_lock"):  # Two first writes at once would conflict, as would two compactions.
            if not (self.folder / _ABOUT).exists():
                write_atomically(
                    self.folder / _ABOUT, json.dumps({"function": of.name, "model": of.model, "version": of.version})
                )
            # Statistics would copy results into Delta's log, where pruning cannot reach them.
            delta.write(results, self.folder, "append", **{"delta.dataSkippingNumIndexedCols": "0"})
            if sum(path.stat().st_size < _SMALL_BYTES for path in self.folder.rglob("*.parquet")) > _MOST_SMALL_FILES:
                self._compact(results.sparkSession)

    def _compact(self, spark: SparkSession) -> None:
        """Replaced files stay for Delta's seven days, since another command may be reading them."""
        in_use = {name.rpartition("/")[2] for name in spark.read.format("delta").load(str(self.folder)).inputFiles()}
        small = [
            path
            for path in self.folder.rglob("*.parquet")
            if path.name in in_use and path.stat().st_size < _SMALL_BYTES
        ]
        if len(small) > _MOST_SMALL_FILES:
            delta.compact(spark, self.folder, _SMALL_BYTES)

    def replace(self, results: DataFrame) -> None:
        """Keeps only these results, and deletes the others' files."""
        delta.write(results, self.folder, "overwrite")
        self.vacuum(results.sparkSession)

    def vacuum(self, spark: SparkSession) -> None:
        delta.vacuum_now(spark, self.folder)

    def delete(self) -> None:
        remove_atomically(self.folder)

    @property
    def about(self) -> dict[str, str]:
        return dict(json.loads((self.folder / _ABOUT).read_text(encoding="utf-8")))

    @property
    def size(self) -> int:
        return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())


class Cache:
    def __init__(self, warehouse: Path, enabled: bool = True) -> None:
        self._folder, self._enabled = warehouse / "cache", enabled

    def keeps(self, function: Function) -> bool:
        return self._enabled and function.model.cached

    def read(self, spark: SparkSession, function: Function) -> DataFrame:
        stored = self.shelf(function.model.fingerprint).read(spark) if self.keeps(function) else None
        if stored is None:
            return (
                spark.range(0)
                .select(sf.lit(None).cast("binary").alias("key"), sf.lit(None).cast(function.returns).alias("result"))
                .limit(0)
            )
        return stored

    def shelf(self, fingerprint: str) -> Shelf:
        return Shelf(self._folder / fingerprint)

    def shelves(self) -> list[Shelf]:
        return [Shelf(path.parent) for path in sorted(self._folder.glob(f"[!.]*/{_ABOUT}"))]

    @contextmanager
    def held(self, alone: bool = False) -> Iterator[None]:
        """Any number of statements use the cache together. Removing results takes it `alone`."""
        self._folder.mkdir(parents=True, exist_ok=True)
        mode = fcntl.LOCK_EX if alone else fcntl.LOCK_SH
        with (self._folder / ".lock").open("a") as file:
            try:
                fcntl.flock(file, mode | fcntl.LOCK_NB)
            except BlockingIOError:
                log.info("Waiting for another command to finish with the cache")
                fcntl.flock(file, mode)
            if alone:
                for left_behind in self._folder.glob(".*/"):  # By a removal that was killed.
                    shutil.rmtree(left_behind)
            yield
