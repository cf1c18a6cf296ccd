"""NLP functions for Spark SQL: `register(spark)` adds them to a session, `session()` starts a ready one."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from udf_registry.bootstrap import log_model, register, session

__all__ = ["log_model", "register", "session"]


def __getattr__(name: str) -> Any:
    # Spark's workers and `runner --help` import this package too, and must not pay for pyspark or MLflow.
    if name in __all__:
        from udf_registry import bootstrap

        return getattr(bootstrap, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
