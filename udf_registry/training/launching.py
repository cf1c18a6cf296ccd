"""Running a training job apart from this process, with its progress."""

import json
import logging
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import redirect_stdout, suppress
from io import StringIO
from threading import Thread
from typing import Any

from udf_registry.errors import RunnerError
from udf_registry.inference import gpus
from udf_registry.training.job import Job

log = logging.getLogger(__name__)


def run_job(job: Job, processes: int, advance: Callable[[float], None]) -> dict[str, Any]:
    """`advance` is told each further fraction of the work. Returns the job's report."""
    output: Future[str] = Future()

    def work() -> None:
        try:
            output.set_result(_alone(job) if processes == 1 else _distributed(job, processes))
        except Exception as error:
            output.set_result(str(error))

    Thread(target=work, daemon=True).start()
    told = 0.0
    while not output.done():
        with suppress(TimeoutError):
            output.result(timeout=0.5)
        if job.progress.exists() and (done := float(job.progress.read_text())) > told:
            advance(done - told)
            told = done
    log.debug("%s", output.result())
    if not job.report.exists():
        cause = job.error.read_text() if job.error.exists() else "its process ended early, as when memory runs out"
        raise RunnerError(f"the training failed: {cause}")
    return dict(json.loads(job.report.read_bytes()))


def _alone(job: Job) -> str:
    command = [sys.executable, "-m", "udf_registry.training.fit"]
    done = subprocess.run(
        command, input=pickle.dumps(job), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
    )
    return done.stdout.decode(errors="replace")


def _distributed(job: Job, processes: int) -> str:
    from pyspark.ml.torch.distributor import TorchDistributor

    logging.getLogger("TorchDistributor").disabled = True
    # Its own choice of GPUs wants them declared to Spark. Without it, each process takes the GPU of its rank.
    if 0 < gpus.count() < processes:
        job.error.write_text(f"num_processes is {processes}, and this machine has {gpus.count()} GPU.")
        return ""
    with redirect_stdout(StringIO()) as printed:
        TorchDistributor(processes, local_mode=True, use_gpu=False).run(_in_process, job)
    return printed.getvalue()


def _in_process(job: Job) -> None:
    from udf_registry.training.fit import fit

    fit(job)
