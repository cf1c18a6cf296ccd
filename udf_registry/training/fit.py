"""Fine-tuning with transformers' Trainer. It runs in a process of its own, or in several under TorchDistributor."""

import json
import os
import pickle
import sys
import threading
import time
from typing import Any

import numpy as np
import psutil
import pyarrow.parquet as pq
import torch
import transformers

from udf_registry import machine
from udf_registry.errors import brief
from udf_registry.files import write_atomically
from udf_registry.inference import gpus
from udf_registry.inference.backends import Padded
from udf_registry.inference.checkpoints import from_folder
from udf_registry.inference.export import max_length, special_tokens
from udf_registry.inference.pooling import Pieces
from udf_registry.training import scoring
from udf_registry.training.job import BATCH_SIZE, Job


def fit(job: Job) -> None:
    threading.Thread(target=_stop_with, args=[job.parent], daemon=True).start()
    try:
        _fit(job)
    except Exception as error:
        write_atomically(job.error, f"{type(error).__name__}: {brief(error)}")
        raise


def _stop_with(parent: int) -> None:
    while psutil.pid_exists(parent):
        time.sleep(1)
    os._exit(1)


def _fit(job: Job) -> None:
    torch.set_num_threads(max(1, machine.cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))))
    transformers.set_seed(job.training_args.get("seed", 0))
    tokenizer = transformers.AutoTokenizer.from_pretrained(job.base, split_special_tokens=True)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        job.base,
        num_labels=len(job.labels),
        id2label=dict(enumerate(job.labels)),
        label2id={label: index for index, label in enumerate(job.labels)},
        problem_type="single_label_classification",
        ignore_mismatched_sizes=True,
        dtype=torch.float32,
    )
    before, after = special_tokens(tokenizer)
    room = max_length(model, tokenizer) - len(before) - len(after)

    def read(held_out: bool) -> tuple[list[str], list[int], Pieces]:
        """Long text is cut into the windows that the engine will read."""
        rows = pq.read_table(job.data, filters=[("held_out", "=", held_out)])
        rows = rows.sort_by([("text", "ascending"), ("label", "ascending")])  # Spark's order differs from run to run.
        texts, labels = rows["text"].to_pylist(), [model.config.label2id[name] for name in rows["label"].to_pylist()]
        encoded = (
            tokenizer(texts[i : i + 4096], add_special_tokens=False, verbose=False) for i in range(0, len(texts), 4096)
        )
        return texts, labels, Pieces.of([ids for each in encoded for ids in each["input_ids"]], room)

    def tensors(pieces: list[list[int]]) -> dict[str, torch.Tensor]:
        padded = Padded.of([before + ids + after for ids in pieces], model.config.pad_token_id or 0)
        return {"input_ids": torch.from_numpy(padded.ids), "attention_mask": torch.from_numpy(padded.mask).long()}

    def collate(batch: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
        return tensors([each["input_ids"] for each in batch]) | {
            "labels": torch.tensor([each["label"] for each in batch])
        }

    def chances(pieces: list[list[int]]) -> Any:
        inputs = {name: tensor.to(model.device) for name, tensor in tensors(pieces).items()}
        with torch.no_grad():
            return model(**inputs).logits.float().softmax(-1).cpu().numpy()

    _, labels, pieces = read(held_out=False)
    owners = np.repeat(labels, np.diff([*pieces.starts, len(pieces.ids)])).tolist()
    dataset = [{"input_ids": ids, "label": label} for ids, label in zip(pieces.ids, owners, strict=True)]
    texts, truth, held = read(held_out=True)
    epochs: list[dict[str, float]] = []
    guesses: list[int] = []

    class Watcher(transformers.TrainerCallback):  # type: ignore[misc]
        def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            if state.is_world_process_zero:
                write_atomically(job.progress, str(state.global_step / state.max_steps))

        def on_epoch_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            if state.is_world_process_zero:
                model.eval()
                guesses[:] = scoring.predict(held, chances)
                epochs.append(scoring.scores(truth, guesses))

    arguments = transformers.TrainingArguments(**_arguments(job, model.config))
    trainer = transformers.Trainer(model, arguments, collate, dataset, callbacks=[Watcher()])
    trainer.train()
    if trainer.is_world_process_zero():
        model.save_pretrained(job.checkpoint)
        transformers.AutoTokenizer.from_pretrained(job.base).save_pretrained(job.checkpoint)
        checkpoint = from_folder(job.checkpoint, "trained")
        report = {"labels": job.labels, "epochs": epochs, "confusion": scoring.confusion(truth, guesses)}
        report |= {"int8_holds": scoring.holds_in_int8(checkpoint, job.labels, texts, truth, guesses)}
        used = {"learning_rate": arguments.learning_rate, "batch_size": arguments.per_device_train_batch_size}
        write_atomically(job.report, json.dumps(report | used | {"device": str(model.device)}))


def _arguments(job: Job, config: Any) -> dict[str, Any]:
    gpu = gpus.count() > 0
    small = config.hidden_size * config.num_hidden_layers <= 768 * 6
    ours = {
        "num_train_epochs": job.epochs,
        "per_device_train_batch_size": BATCH_SIZE,
        "learning_rate": 1e-4 if small else 3e-5,  # A deep model diverges at the higher rate.
        "warmup_steps": 0.1,
        "train_sampling_strategy": "group_by_length",
        "seed": 0,
        "use_cpu": not gpu,
        "bf16": gpu and gpus.has_bf16(),
        "ddp_backend": "gloo" if not gpu and "LOCAL_RANK" in os.environ else None,
        "dataloader_pin_memory": gpu,
        "save_strategy": "no",
        "report_to": "none",
        "disable_tqdm": True,
    }
    return ours | job.training_args | {"output_dir": str(job.folder / "trainer"), "remove_unused_columns": False}


if __name__ == "__main__":
    fit(pickle.load(sys.stdin.buffer))
