"""What a cluster needs beyond its address: this package on the executors, and a claim on its GPUs."""

import tarfile
from pathlib import Path
from typing import Any, NamedTuple

from py4j.protocol import Py4JJavaError
from pyspark import SparkFiles
from pyspark.sql import SparkSession

from udf_registry.config import is_local
from udf_registry.errors import ProjectError
from udf_registry.inference.checkpoints import own_files
from udf_registry.packaging import package_zip
from udf_registry.spark.internals import items
from udf_registry.spark.settings import GPUS, added

CORES = "spark.udf_registry.workerCores"


class Executor(NamedTuple):
    cores: int
    gpus: int


def settings_for(settings: dict[str, str], jvm: Any) -> dict[str, str]:
    package = package_zip()
    # Files land in the executor's working folder. The daemon starts before any file of `addPyFile` is on the path.
    settings = settings | added(settings, "spark.files", [package.as_uri()])
    settings |= added(settings, "spark.executorEnv.PYTHONPATH", [package.name])
    if settings["spark.master"].startswith("spark://") and "," not in settings["spark.master"]:
        workers = _standalone_workers(settings, jvm)
        ours = {"spark.sql.shuffle.partitions": str(2 * sum(worker.cores for worker in workers))}
        ours[CORES] = str(min(worker.cores for worker in workers))
        if gpus := min(worker.gpus for worker in workers):
            ours[GPUS] = str(gpus)
        settings = ours | settings
    return settings


def _standalone_workers(settings: dict[str, str], jvm: Any) -> list[Executor]:
    """Spark itself would wait for minutes, or for ever, where the master is away or has no workers."""
    master, spark = settings["spark.master"], jvm.org.apache.spark
    conf = spark.SparkConf()
    for key, value in settings.items():
        conf.set(key, value)
    defaults = (getattr(spark.SecurityManager, f"$lessinit$greater$default${index}")() for index in (2, 3))
    security = spark.SecurityManager(conf, *defaults)
    rpc = spark.rpc.RpcEnv.create("udf-registry", "localhost", 0, conf, security, True)
    try:
        question = getattr(getattr(spark.deploy, "DeployMessages$RequestMasterState$"), "MODULE$")
        anything = getattr(getattr(jvm.scala.reflect, "ClassTag$"), "MODULE$").Any()
        state = rpc.setupEndpointRef(spark.rpc.RpcAddress.fromSparkURL(master), "Master").askSync(question, anything)
    except Py4JJavaError as error:
        raise ProjectError(f"Spark's master does not answer at {master}.") from error
    finally:
        rpc.shutdown()
    workers = [Executor(each.cores(), _gpus(each.resourcesInfo())) for each in state.workers() if each.isAlive()]
    if not workers:
        raise ProjectError(f"Spark's master at {master} has no workers.")
    return workers


def is_one_machine(spark: SparkSession) -> bool:
    return is_local(str(spark.sparkContext.master))


def has_gpus(spark: SparkSession) -> bool | None:
    """Whether the executors have them. None where the driver is the only executor."""
    return None if is_one_machine(spark) else float(spark.conf.get(GPUS, None) or 0) > 0


def executors(spark: SparkSession) -> list[Executor]:
    """Those that are running now."""
    listed = items(spark.sparkContext._jsc.sc().statusStore().executorList(True))
    return [Executor(each.totalCores(), _gpus(each.resources())) for each in listed if each.id() != "driver"]


def _gpus(resources: Any) -> int:
    return len(resources.apply("gpu").addresses()) if resources.contains("gpu") else 0


def ship_folder(spark: SparkSession, folder: str, name: str) -> None:
    """Executors find a checkpoint's files in the folder `name` among Spark's files."""
    archive = Path(SparkFiles.getRootDirectory()).parent / f"{name}.tar"
    if not archive.exists():
        with tarfile.open(archive, "w", dereference=True) as file:
            for path in own_files(Path(folder)):
                file.add(path, path.relative_to(folder))
        spark.sparkContext.addArchive(f"{archive.as_uri()}#{name}")
