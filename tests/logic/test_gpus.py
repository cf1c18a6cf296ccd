"""The choices that are made for GPUs, with torch's answers made up. Only the last test needs a real one."""

import numpy as np
import pytest
import torch
import transformers

from udf_registry.inference import defaults, gpus
from udf_registry.inference.backends.pytorch import token_budget
from udf_registry.inference.checkpoints import from_folder
from udf_registry.inference.meter import Usage
from udf_registry.inference.model import load
from udf_registry.inference.spec import ModelSpec
from udf_registry.spark.cluster import Executor
from udf_registry.spark.placement import Placement, on_cluster


@pytest.mark.parametrize(("has_bf16", "expected"), [(True, "bf16"), (False, "full")])
def test_a_gpu_without_bf16_gets_full_precision(monkeypatch, has_bf16, expected):
    monkeypatch.setattr(gpus, "count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: has_bf16)
    chosen = defaults.choose_model(defaults.T5, "seq2seq")
    assert (chosen.device, chosen.precision, chosen.force_torch) == ("cuda", expected, True)


def test_on_a_cluster_the_executors_decide_and_not_the_driver(monkeypatch):
    monkeypatch.setattr(gpus, "count", lambda: 1)
    assert [defaults.choose_model(defaults.T5, "seq2seq", cluster_gpus=has).precision for has in (False, True)] == ["int8", "bf16"]  # fmt: skip


def test_a_task_takes_sparks_gpu_or_else_the_next_in_turn(monkeypatch):
    monkeypatch.setattr(gpus, "count", lambda: 2)
    assert [gpus.Assignment(turn=turn).device() for turn in range(3)] == ["cuda:0", "cuda:1", "cuda:0"]
    assert (gpus.Assignment(given=1).device(), gpus.Assignment(given=1).device("cpu")) == ("cuda:1", "cpu")


@pytest.mark.parametrize(
    ("executors", "tasks_per_gpu", "expected"),
    [
        ([Executor(16, 2)] * 3, 2, Placement(24, 4, 0.5)),
        ([Executor(4, 2)], 8, Placement(8, 1, 0.5)),  # With shares of an eighth, all four cores would go to one GPU.
        ([Executor(12, 0), Executor(24, 0)], 2, Placement(6, 6)),
        ([Executor(4, 1)], 0, Placement(1, 4)),
    ],
)
def test_every_gpu_and_core_gets_a_task(executors, tasks_per_gpu, expected):
    assert on_cluster(executors, True, tasks_per_gpu) == expected


def test_the_budget_follows_the_free_memory():
    budgets = [token_budget(free * 2**30, transformers.BartConfig(), 2) for free in (0, 8, 16, 4000)]
    assert (budgets[0], budgets[2] // budgets[1], budgets[3]) == (512, 2, 65536)


def test_utilization_is_the_mean_of_the_samples(monkeypatch):
    monkeypatch.setattr(torch.cuda, "utilization", lambda device, readings=[90, 50]: readings.pop())
    monkeypatch.setattr(torch.cuda, "max_memory_reserved", lambda device: 3e9)
    usage = Usage(devices=["cuda:0"])
    gpus.sample(usage)
    gpus.sample(usage)
    assert (usage.as_json(1)["gpu_utilization"], usage.as_json(1)["gpu_peak_memory_mb"]) == (0.7, 3000)


@pytest.mark.usefixtures("tiny_cache")
@pytest.mark.parametrize("kind", ["tokens", "sequence", "spans", "vector"])
def test_a_gpu_agrees_with_the_cpu(checkpoint, kind):
    if not gpus.count():
        pytest.skip("it needs a GPU")
    found = from_folder(checkpoint("bert", kind), "tiny")
    on_cpu, on_gpu = (load(ModelSpec(found, kind, device=device, force_torch=True)) for device in ("cpu", "cuda"))
    inputs = [on_cpu.wrap(ids) for ids in on_cpu.tokenizer.encode(["nice lamp", "the lid was cracked"])]
    for expected, logits in zip(on_cpu.logits(inputs), on_gpu.logits(inputs), strict=True):
        np.testing.assert_allclose(logits, expected, atol=1e-2)
