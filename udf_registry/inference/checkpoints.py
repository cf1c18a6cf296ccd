"""Giving a hub model or a folder an immutable version, and downloading the files that it needs."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from udf_registry import machine
from udf_registry.errors import ProjectError, brief
from udf_registry.inference.sentence_config import POOLING_FILE
from udf_registry.inference.spec import Checkpoint

_SMALL_FILES = (".json", ".txt", ".model", ".spm", ".codes")
_WEIGHTS = [name + index for name in ("model.safetensors", "pytorch_model.bin") for index in ("", ".index.json")]
SHIPPED: set[Path] = set()  # Where a machine that cannot see a checkpoint's folder finds a copy, named by its version.


def from_folder(folder: Path, name: str) -> Checkpoint:
    if not (folder / "config.json").is_file():
        raise ProjectError(f"model '{name}' is not a Hugging Face folder: it has no config.json.")
    return Checkpoint(name, hash_files(folder, own_files(folder)), str(folder))


def own_files(folder: Path) -> list[Path]:
    """Those that make up the checkpoint: no training checkpoints, no .git."""
    found = (*folder.iterdir(), folder / POOLING_FILE)
    return [path for path in found if path.suffix in (*_SMALL_FILES, ".safetensors", ".bin") and path.is_file()]


def hash_files(folder: Path, paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, paths)):
        with path.open("rb") as file:
            digest.update(bytes(path.relative_to(folder)) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]


def from_hub(name: str, revision: str | None) -> Checkpoint:
    return Checkpoint(name, _ask_hub(name, revision)[0])


def fetch(checkpoint: Checkpoint) -> Path:
    """The checkpoint's folder. From the hub come the configuration, the tokenizer and one copy of the weights."""
    if checkpoint.folder:
        places = (Path(checkpoint.folder), *(root / checkpoint.version for root in SHIPPED))
        return next(filter(Path.is_dir, places), Path(checkpoint.folder))
    if (folder := _downloaded(checkpoint)) is not None:
        return folder
    from huggingface_hub import snapshot_download

    files = [name for name in reach(checkpoint) if "/" not in name or name == POOLING_FILE]
    wanted = [name for name in files if name.endswith(".safetensors")]
    wanted = wanted or [name for name in files if name.startswith("pytorch_model")]
    wanted += [name for name in files if name.endswith(_SMALL_FILES)]
    try:
        found = snapshot_download(
            checkpoint.name, revision=checkpoint.version, allow_patterns=wanted, cache_dir=machine.hub_folder()
        )
    except Exception as error:
        raise ProjectError(f"model '{checkpoint.name}' could not be downloaded: {brief(error)}") from error
    _mark(checkpoint).parent.mkdir(parents=True, exist_ok=True)
    _mark(checkpoint).touch()
    return Path(found)


def reach(checkpoint: Checkpoint) -> list[str]:
    """Its files, as the hub lists them."""
    return _ask_hub(checkpoint.name, checkpoint.version)[1]


def is_on_disk(checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.folder or _downloaded(checkpoint))


def _downloaded(checkpoint: Checkpoint) -> Path | None:
    machine.turn_telemetry_off()
    from huggingface_hub import try_to_load_from_cache

    for weights in _WEIGHTS:
        cached = try_to_load_from_cache(checkpoint.name, weights, machine.hub_folder(), checkpoint.version)
        if isinstance(cached, str) and _mark(checkpoint).exists():
            return Path(cached).parent
    return None


def _mark(checkpoint: Checkpoint) -> Path:
    """Exists once a download has finished, which the hub's own cache cannot tell without the network."""
    return machine.model_folder() / f"{checkpoint.version}.downloaded"


def _ask_hub(name: str, revision: str | None) -> tuple[str, list[str]]:
    """The commit and its files."""
    machine.turn_telemetry_off()
    from huggingface_hub import HfApi

    try:
        info = HfApi().model_info(name, revision=revision)
    except Exception as error:
        cause = f"model '{name}' is not a folder, and the Hugging Face hub did not give it: {brief(error)}"
        raise ProjectError(cause) from error
    return str(info.sha), [file.rfilename for file in info.siblings or []]
