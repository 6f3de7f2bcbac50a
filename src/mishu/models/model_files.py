"""Finding a local model's files: in a folder, in the cache, or on the hub."""

import json
import os
import platform
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
from pydantic import TypeAdapter

from mishu.models.calibration import known_embedder

_QUANTISED = "qint8_arm64" if platform.machine().lower() in ("arm64", "aarch64") else "quint8_avx2"
_ONNX_NAMES = (f"onnx/model_{_QUANTISED}.onnx", "onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_PATIENCE = 10
_MOST_TOKENS = 2048  # some models read far more, at a cost that grows with the square

Fetch = Callable[[str], Path | None]


@dataclass(frozen=True)
class ModelFiles:
    onnx: Path
    tokenizer: Path
    max_tokens: int
    first_token: bool


def obtain(model: str, workspace: Path) -> ModelFiles:
    """What a download gave is noted in the cache, so a later start asks the network nothing."""
    folder = workspace / Path(model).expanduser()
    cache = _cache(str(folder.resolve()) if folder.is_dir() else model)
    with filelock.FileLock(cache / "lock"):
        if folder.is_dir():
            return _gather(lambda name: folder / name if (folder / name).is_file() else None, cache, model)
        if not (files := _noted(cache)):
            files = _gather(_hub(model), cache, model)
            (cache / "files.part").write_bytes(TypeAdapter(ModelFiles).dump_json(files))
            (cache / "files.part").replace(cache / "files.json")
        return files


def is_at_hand(model: str) -> bool:
    silence_libraries()
    return bool(_noted(_cache(model)))


def _cache(model: str) -> Path:
    from huggingface_hub import cached_assets_path

    return cached_assets_path("mishu", model, "encoder-1")


def _noted(cache: Path) -> ModelFiles | None:
    if not (note := cache / "files.json").exists():
        return None
    files = TypeAdapter(ModelFiles).validate_json(note.read_bytes())
    return files if files.onnx.exists() and files.tokenizer.exists() else None


def tokenizer_file(name: str, workspace: Path) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    for path in (workspace / name, workspace / name / "tokenizer.json"):
        if path.is_file():
            return path
    cached = try_to_load_from_cache(name, "tokenizer.json")
    return Path(cached if isinstance(cached, str) else hf_hub_download(name, "tokenizer.json", etag_timeout=_PATIENCE))


def _hub(model: str) -> Fetch:
    from huggingface_hub import HfApi, hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        """Shown in a log too, where a silent wait would look like a hang."""

        def __init__(self, *args: Any, **options: Any) -> None:
            pace = 0.1 if sys.stderr.isatty() else 5
            super().__init__(*args, **{**options, "disable": False, "mininterval": pace})  # type: ignore[no-untyped-call]

    names = {file.rfilename for file in HfApi().model_info(model, timeout=_PATIENCE).siblings or ()}
    print(f"Fetching the model {model}. This happens once.", file=sys.stderr)
    return lambda name: (
        Path(hf_hub_download(model, name, etag_timeout=_PATIENCE, tqdm_class=Bar)) if name in names else None
    )


def _gather(fetch: Fetch, cache: Path, model: str) -> ModelFiles:
    def need(name: str) -> Path:
        if path := fetch(name):
            return path
        raise FileNotFoundError(f"it has no {name}")

    def options(name: str) -> dict[str, Any]:
        path = fetch(name)
        return dict(json.loads(path.read_bytes())) if path else {}

    tokenizer = need("tokenizer.json")
    max_tokens = min(options("sentence_bert_config.json").get("max_seq_length") or 512, _MOST_TOKENS)
    first_token = bool(options("1_Pooling/config.json").get("pooling_mode_cls_token"))
    # The usual int8 export of ModernBERT loses much of its accuracy, and the known one was measured as converted here.
    converts = known_embedder(model) and options("config.json").get("model_type") == "modernbert"
    for name in () if converts and fetch("model.safetensors") else _ONNX_NAMES:
        if onnx := fetch(name):
            fetch(f"{name}_data")  # a large model keeps its weights beside its graph
            break
    else:
        weights, onnx = need("model.safetensors"), cache / "model.onnx"
        if not onnx.exists() or onnx.stat().st_mtime < weights.stat().st_mtime:
            from mishu.models.onnx_export import export

            print("Converting the model to ONNX ...", file=sys.stderr)
            export(options("config.json"), weights, onnx, first_token, max_tokens)
    return ModelFiles(onnx, tokenizer, max_tokens, first_token)


def silence_libraries() -> None:
    """They read these when imported, so call this first."""
    for name in ("ORT_DISABLE_TELEMETRY", "PYDANTIC_AI_NO_VERSION_CHECK", "HF_HUB_DISABLE_TELEMETRY"):
        os.environ.setdefault(name, "1")
