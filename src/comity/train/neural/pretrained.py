"""Open a Hugging Face encoder, running none of its code, and export what is made of it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import torch
import transformers
from tokenizers import Tokenizer
from torch import Tensor, nn

from comity.arrays import sigmoid
from comity.errors import InputError
from comity.models.folder import BUNDLED, BUNDLED_NAMES, MANIFEST
from comity.models.huggingface import FILES, LOCAL, open_weights, quiet
from comity.models.kinds.neural import NETWORK, WindowTokenizer
from comity.models.onnx import Session
from comity.train.neural.export import exported
from comity.train.neural.loop import LoopSettings
from comity.wording import setting

_RATE_BY_WIDTH = 0.03  # 4e-5 for a base model: wider ones need smaller steps.
_MOST_DRIFT = 0.05  # Of a probability, between Torch and the export.


@dataclass(frozen=True)
class EncoderSettings(LoopSettings):
    """A `rate` of 0 is chosen by the encoder's width."""

    epochs: int = 3
    fewest_steps: int = 100
    batch: int = 16
    rate: float = 0
    window: int = 512
    normalise: bool = False
    layers: int | None = None
    frozen: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_positive("layers")


class Pretrained:
    """`head` is one of the Auto classes. `missing` names the weights that were made up for it."""

    def __init__(self, name: str | None, head: Any, settings: EncoderSettings) -> None:
        assert name is not None
        self.name = Path(name).resolve().name if Path(name).is_dir() else name
        with explained(name, f"give {setting('start')} a Hugging Face encoder"), quiet():
            folder = folder_of(name)
            config = transformers.AutoConfig.from_pretrained(folder, **LOCAL)
            _check(config, name, settings)
            if settings.layers:
                config.num_hidden_layers = settings.layers
                if getattr(config, "layer_types", None):
                    config.layer_types = config.layer_types[: settings.layers]
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **LOCAL)
            self.model, self.missing = open_weights(head, folder, config)
            self.windowing = self._windowing(settings)
        self.padding: int = self.tokenizer.pad_token_id or 0
        self.width: int = config.hidden_size
        self.rate = settings.rate or _RATE_BY_WIDTH / self.width
        self._freeze(settings.frozen)

    def _windowing(self, settings: EncoderSettings) -> WindowTokenizer:
        tokenizer = Tokenizer.from_str(self.tokenizer.backend_tokenizer.to_str())
        if tokenizer.get_vocab_size() <= len(self.tokenizer.all_special_ids):
            raise ValueError("it has no tokenizer")
        if tokenizer.get_vocab_size() > self.model.get_input_embeddings().num_embeddings:
            raise ValueError("its tokenizer does not fit its weights")
        tokenizer.no_padding()
        sample = tokenizer.encode("a")
        first, last = sample.special_tokens_mask.index(0), sample.special_tokens_mask[::-1].index(0)
        places = getattr(self.model.config, "max_position_embeddings", 0)
        size = min(settings.window, self.tokenizer.model_max_length)
        size = min(size, places - 2) if places > 0 else size  # RoBERTa keeps two places.
        opening, closing = sample.ids[:first], sample.ids[len(sample.ids) - last :]
        return WindowTokenizer(tokenizer, size, settings.normalise, opening, closing)

    def _freeze(self, layers: int) -> None:
        """The lowest layers, and all that comes before them."""
        if not layers:
            return
        encoder, depth = self.model.base_model, self.model.config.num_hidden_layers
        stacks = (each for each in encoder.modules() if isinstance(each, nn.ModuleList))
        if (stack := next((each for each in stacks if len(each) == depth), None)) is None:
            raise InputError(f"The layers of {self.name} share their weights: drop frozen")
        encoder.requires_grad_(False)
        stack[layers:].requires_grad_(True)

    @contextmanager
    def only_tokens(self, windows: Iterable[Sequence[int]]) -> Iterator["PartialEmbedding"]:
        """Train only the vectors of these tokens: the rest get no gradient, and cost the most."""
        whole = self.model.get_input_embeddings()
        some = PartialEmbedding(whole, {self.padding, *(token for ids in windows for token in ids)})
        self.model.set_input_embeddings(some)
        yield some
        whole.weight.data[some.ids] = some.weight.data.to(whole.weight.device)
        self.model.set_input_embeddings(whole)

    def export(self, network: nn.Module, texts: Sequence[str], int8: bool) -> dict[str, bytes]:
        """The model's files, checked against Torch on a few texts, since tracing can go wrong.

        A network that int8 would spoil keeps its floats.
        """
        some = texts[:: -(-len(texts) // 12)]
        windows = [own[0] for own in self.windowing([*some, " ".join(some)[:1000]])]
        with torch.no_grad():
            network.cpu().eval()
            wanted = np.concatenate([network(torch.tensor([ids])).numpy() for ids in windows])
        try:
            for rounded in dict.fromkeys([int8, False]):
                with quiet():
                    encoder = Session(content := exported(network, rounded))
                drift = abs(sigmoid(np.stack([encoder(ids) for ids in windows])) - sigmoid(wanted))
                if (drift.mean() if rounded else drift.max()) <= _MOST_DRIFT:
                    return {NETWORK: content, **self.windowing.files()}
            raise ValueError("its scores change")
        except Exception as error:
            raise InputError(
                f"{self.name} cannot run in ONNX ({_cause(error)}): "
                "choose another encoder, "
                f"or for one over 2 GB add {setting('settings', {'int8': True})}"
            ) from error


class PartialEmbedding(nn.Module):
    """Stands in for an embedding with only the rows `ids`. `rows` maps a token id to its row."""

    rows: Tensor

    def __init__(self, whole: nn.Embedding, ids: Iterable[int]) -> None:
        super().__init__()
        self.ids = sorted(ids)
        self.weight = nn.Parameter(whole.weight.data[self.ids], whole.weight.requires_grad)
        self.register_buffer("rows", torch.zeros(whole.num_embeddings, dtype=torch.long))
        self.rows[self.ids] = torch.arange(len(self.ids))

    def forward(self, ids: Tensor) -> Tensor:
        return nn.functional.embedding(self.rows[ids], self.weight)


def folder_of(name: str) -> Path:
    """The hub is asked only for what cannot be meant as a path."""
    path = BUNDLED / name if name in BUNDLED_NAMES else Path(name).expanduser()
    if not path.exists():
        if name.startswith((".", "/", "~")) or ("/" in name and path.parent.exists()):
            raise ValueError("there is no such folder")
        path = Path(huggingface_hub.snapshot_download(name, allow_patterns=FILES))
    if (path / MANIFEST).is_file():
        raise ValueError("it is a finished Comity model, which can only score")
    if not (path / "config.json").is_file():
        raise ValueError("it has no config.json")
    if not any(path.glob("*.safetensors")):
        raise ValueError("it has no safetensors file, and a pickle could run code")
    return path


def _check(config: Any, name: str, settings: EncoderSettings) -> None:
    if config.is_encoder_decoder or hasattr(config, "transformers_weights"):
        raise ValueError("it is not a plain encoder")
    depth = config.num_hidden_layers
    if max(settings.layers or 0, settings.frozen) > depth:
        raise InputError(f"{name} has {depth} layers: give layers and frozen {depth} at most")


@contextmanager
def explained(name: str, cure: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # The hub and each kind of file have errors of their own.
        raise InputError(
            f"Cannot use {name} ({_cause(error)}): {cure} "
            "with safetensors weights, by its folder or hub name"
        ) from error


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].partition(". ")[0][:200] or type(error).__name__
