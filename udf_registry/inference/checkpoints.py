"""Giving a hub model or a folder an immutable version, and downloading the files that it needs."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from udf_registry import machine
from udf_registry.errors import ProjectError, brief
from udf_registry.inference.spec import Checkpoint

_SMALL_FILES = (".json", ".txt", ".model", ".spm", ".codes")
_WEIGHTS = [name + index for name in ("model.safetensors", "pytorch_model.bin") for index in ("", ".index.json")]


def from_folder(folder: Path, name: str) -> Checkpoint:
    if not (folder / "config.json").is_file():
        raise ProjectError(f"model '{name}' is not a Hugging Face folder: it has no config.json.")
    files = (path for path in folder.iterdir() if path.suffix in (*_SMALL_FILES, ".safetensors", ".bin"))
    return Checkpoint(name, hash_files(folder, files), str(folder))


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
        return Path(checkpoint.folder)
    machine.turn_telemetry_off()
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    for weights in _WEIGHTS:
        cached = try_to_load_from_cache(checkpoint.name, weights, revision=checkpoint.version)
        if isinstance(cached, str) and _mark(checkpoint).exists():
            return Path(cached).parent
    files = [name for name in _ask_hub(checkpoint.name, checkpoint.version)[1] if "/" not in name]
    wanted = [name for name in files if name.endswith(".safetensors")]
    wanted = wanted or [name for name in files if name.startswith("pytorch_model")]
    wanted += [name for name in files if name.endswith(_SMALL_FILES)]
    try:
        folder = snapshot_download(checkpoint.name, revision=checkpoint.version, allow_patterns=wanted)
    except Exception as error:
        raise ProjectError(f"model '{checkpoint.name}' could not be downloaded: {brief(error)}") from error
    _mark(checkpoint).parent.mkdir(parents=True, exist_ok=True)
    _mark(checkpoint).touch()
    return Path(folder)


def _mark(checkpoint: Checkpoint) -> Path:
    """Exists once a download has finished, which the hub's own cache cannot tell without the network."""
    return machine.cache_folder() / "models" / f"{checkpoint.version}.downloaded"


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
