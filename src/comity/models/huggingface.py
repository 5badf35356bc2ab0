"""Open a Hugging Face model from a folder, running none of its code and contacting nothing."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import huggingface_hub.constants
import torch
import transformers

huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True  # In case it was imported before.

FILES = [
    *("config.json", "generation_config.json", "preprocessor_config.json"),
    *("model*.safetensors", "model.safetensors.index.json"),
    *("tokenizer*.json", "special_tokens_map.json", "added_tokens.json"),
    *("vocab.*", "target_vocab.json", "merges.txt", "*.model", "*.spm"),
]
_SHARD = re.compile(r"[\w.-]+\.safetensors")
LOCAL: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


def open_weights(head: Any, folder: Path, config: Any) -> tuple[Any, set[str]]:
    """`head` is one of the Auto classes. The set names the weights that were made up for it."""
    index = folder / "model.safetensors.index.json"
    shards = json.loads(index.read_bytes())["weight_map"].values() if index.exists() else ()
    if hasattr(config, "transformers_weights") or not all(map(_SHARD.fullmatch, shards)):
        raise ValueError("it names other weights than its safetensors files")
    if getattr(config, "quantization_config", None):  # Its kernels may be fetched as code.
        raise ValueError("its weights are quantised")
    model, found = head.from_pretrained(
        folder,
        config=config,
        use_safetensors=True,
        dtype=torch.float32,
        attn_implementation="eager",  # Others may be fetched as code, or not export.
        output_loading_info=True,
        **LOCAL,
    )
    if len(found["missing_keys"]) > len(model.state_dict()) / 2:
        raise ValueError("its weights do not fit its config.json")
    return model, set(found["missing_keys"])


@contextmanager
def quiet() -> Iterator[None]:
    logging: Any = transformers.utils.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity(logging.CRITICAL)
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
