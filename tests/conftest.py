"""Three tiers: logic/ needs no JVM, spark/ runs tiny models in Spark, and real/ runs the default models."""

import logging
from functools import cache

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _plain_logging():
    """A command that ran within this process has taken the log for itself."""
    log = logging.getLogger("udf_registry")
    log.handlers, log.propagate = [], True


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """The folder of a tiny model of a family and kind."""

    @cache
    def build(family, kind="seq2seq", seed=0):
        from tests import tiny

        folder = tmp_path_factory.mktemp(f"{family}-{kind}")
        return tiny.seq2seq(folder, family, seed) if kind == "seq2seq" else tiny.encoder(folder, family, kind, seed)

    return build


@pytest.fixture(scope="session")
def scratch_cache(tmp_path_factory):
    """A cache folder for the tiny models' conversions, which shares only the machine's JARs."""
    from udf_registry import machine

    folder, jars = tmp_path_factory.mktemp("cache"), machine.cache_folder() / "jars"
    jars.mkdir(parents=True, exist_ok=True)
    (folder / "jars").symlink_to(jars)
    return folder


@pytest.fixture(scope="module")
def tiny_cache(scratch_cache):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UDF_REGISTRY_CACHE", str(scratch_cache))
        yield scratch_cache
