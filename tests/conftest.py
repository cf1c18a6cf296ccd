"""logic/ needs no JVM, spark/ runs tiny models in Spark, services/ starts servers, and real/ runs the default models."""

import logging
import os
from functools import cache

import pytest
from hypothesis import settings

from udf_registry.inference.checkpoints import from_folder
from udf_registry.inference.prepare import convert
from udf_registry.inference.spec import ModelSpec

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")
# These JVMs see few rows, and end sooner without the optimizing compiler.
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")


@pytest.fixture(autouse=True)
def _plain_logging():
    """A command that ran within this process has taken the log for itself."""
    log = logging.getLogger("udf_registry")
    log.handlers, log.propagate = [], True


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory, scratch_cache):
    """The folder of a tiny model of a family and kind, already converted."""

    @cache
    def build(family, kind="seq2seq", seed=0):
        from tests import tiny

        folder = tmp_path_factory.mktemp(f"{family}-{kind}")
        tiny.seq2seq(folder, family, seed) if kind == "seq2seq" else tiny.encoder(folder, family, kind, seed)
        with pytest.MonkeyPatch.context() as patch:  # Here it takes a moment, and in a new process ten seconds.
            patch.setenv("UDF_REGISTRY_CACHE", str(scratch_cache))
            convert(ModelSpec(from_folder(folder, family), kind.replace("nli", "sequence")), folder)
        return folder

    return build


@pytest.fixture(scope="session")
def scratch_cache(tmp_path_factory):
    """A cache folder for the tiny models' conversions, which shares only the machine's JARs and classes."""
    from udf_registry import machine

    folder = tmp_path_factory.mktemp("cache")
    for name in ("jars", "classes"):
        (machine.cache_folder() / name).mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(machine.cache_folder() / name)
    return folder


@pytest.fixture(scope="module")
def tiny_cache(scratch_cache):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UDF_REGISTRY_CACHE", str(scratch_cache))
        yield scratch_cache
