"""The warehouse on any file system that Spark can reach, with Spark's own settings and credentials."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from udf_registry.places import Place


def open_place(spark: SparkSession, path: str) -> Place:
    return HadoopPlace(path, spark) if "://" in path else Place(path.removeprefix("file:"))


@dataclass(frozen=True)
class HadoopPlace(Place):
    spark: Any = field(compare=False, repr=False)

    def names(self) -> list[str]:
        found = self._if_there("listStatus") or []
        return sorted(each.getPath().getName() for each in found if not each.getPath().equals(self._path))

    def sizes(self) -> list[tuple[str, int]]:
        found, files = [], self._if_there("listFiles", True)
        while files is not None and files.hasNext():
            file = files.next()
            found.append((file.getPath().getName(), file.getLen()))
        return found

    def read(self) -> str | None:
        if (stream := self._if_there("open")) is None:
            return None
        try:
            return bytes(self.spark._jvm.org.apache.commons.io.IOUtils.toByteArray(stream)).decode()
        finally:
            stream.close()

    def write(self, text: str) -> None:
        """An object store shows the file whole once it is closed."""
        stream = self._system.create(self._path, True)
        stream.write(text.encode())
        stream.close()

    def remove(self) -> None:
        """Without its log, what is left of a table is no table."""
        for place in (self / "_delta_log", self):
            with suppress(Py4JJavaError):
                self._system.delete(place._path, True)
        if self._system.exists(self._path):
            raise OSError(f"{self.path} could not be removed")

    def copy_to(self, folder: Path) -> None:
        self._system.copyToLocalFile(False, self._path, self.spark._jvm.org.apache.hadoop.fs.Path(str(folder)), True)

    @property
    def _path(self) -> Any:
        return getattr(self.spark._jvm, "org.apache.hadoop.fs.Path")(self.path)

    @property
    def _system(self) -> Any:
        return self._path.getFileSystem(self.spark._jsc.hadoopConfiguration())

    def _if_there(self, method: str, *arguments: Any) -> Any:
        try:
            return getattr(self._system, method)(self._path, *arguments)
        except Py4JJavaError as error:
            if error.java_exception.getClass().getName() == "java.io.FileNotFoundException":
                return None
            raise
