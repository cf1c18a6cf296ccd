"""How many tasks infer at once, and what each is given."""

from typing import NamedTuple

from pyspark.resource import ResourceProfile, ResourceProfileBuilder, TaskResourceRequests
from pyspark.sql import SparkSession

from udf_registry import machine
from udf_registry.inference import gpus
from udf_registry.spark import cluster

_CORES_A_WORKER = 8  # Beyond this, threads wait for the Python code around the model.
_WAVES = 2  # Of tasks on GPUs, so that one which ends early finds more to do.


class Placement(NamedTuple):
    partitions: int
    cores: int = 1  # Of each task, on a cluster.
    gpu_share: float = 0

    def profile(self) -> ResourceProfile | None:
        """For the stage that infers, and for no other."""
        if self.cores == 1 and not self.gpu_share:
            return None
        requests = TaskResourceRequests().cpus(self.cores)
        return (
            ResourceProfileBuilder()
            .require(requests.resource("gpu", self.gpu_share) if self.gpu_share else requests)
            .build
        )


def place(spark: SparkSession, threaded: bool, tasks_per_gpu: int = 0) -> Placement:
    """A `threaded` worker uses several cores, with one copy of the model and fuller batches."""
    slots = spark.sparkContext.defaultParallelism
    if not cluster.is_one_machine(spark):
        return on_cluster(cluster.executors(spark), threaded, tasks_per_gpu) or Placement(slots)
    if tasks_per_gpu and gpus.count():
        return Placement(min(slots, gpus.count() * tasks_per_gpu))
    return Placement(min(-(-slots // _CORES_A_WORKER) if threaded else slots, machine.workers()))


def on_cluster(executors: list[cluster.Executor], threaded: bool, tasks_per_gpu: int) -> Placement | None:
    if not executors:
        return None
    if tasks_per_gpu and all(each.gpus for each in executors):
        # Spark fills one GPU before the next. So there must be a core for each share, or the last GPU stays idle.
        cores = max(1, min(each.cores // each.gpus for each in executors))
        tasks = min(tasks_per_gpu, cores)
        return Placement(_WAVES * tasks * sum(each.gpus for each in executors), cores // tasks, 1 / tasks)
    fewest = min(each.cores for each in executors)
    cores = fewest // -(-fewest // _CORES_A_WORKER) if threaded else 1
    return Placement(sum(each.cores // cores for each in executors), cores)


def executor_cores(spark: SparkSession) -> int | None:
    """None where an executor has the whole machine."""
    if cluster.is_one_machine(spark):
        return spark.sparkContext.defaultParallelism
    return int(spark.conf.get("spark.executor.cores", None) or spark.conf.get(cluster.CORES, None) or 0) or None
