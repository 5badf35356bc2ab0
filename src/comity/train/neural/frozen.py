"""Export pretrained encoders of sentences and of pictures as they are, for `embedding`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from comity.images.encoder import IMAGE_ENCODER, Pictures
from comity.models.folder import Files
from comity.models.huggingface import LOCAL, open_weights, quiet
from comity.models.kinds.embedding import PICTURES
from comity.train.fitting import TrainingRun
from comity.train.neural.export import exported
from comity.train.neural.loop import repeatable
from comity.train.neural.pretrained import EncoderSettings, Pretrained, explained, folder_of

if TYPE_CHECKING:
    from comity.train.kinds.embedding import Settings

_USUAL_SIDE, _WINDOW = 224, 128  # Most sentence encoders learnt from no more tokens.


class _Sentence(nn.Module):
    def __init__(self, encoder: nn.Module, first: bool) -> None:
        super().__init__()
        self.encoder, self.first = encoder, first

    def forward(self, ids: Tensor) -> Tensor:
        states = self.encoder(input_ids=ids, attention_mask=torch.ones_like(ids)).last_hidden_state
        vector: Tensor = states[:, 0] if self.first else states.mean(1)
        return vector


class _Picture(nn.Module):
    """It takes a square picture's bytes, row by row, where a text's encoder takes token ids."""

    def __init__(self, encoder: nn.Module, side: int, recipe: dict[str, Any]) -> None:
        super().__init__()
        self.encoder, self.side = encoder, side
        self.mean = torch.tensor(recipe.get("image_mean", 0.5))
        self.deviation = torch.tensor(recipe.get("image_std", 0.5))

    def forward(self, ids: Tensor) -> Tensor:
        pixels = (ids.reshape(1, self.side, self.side, 3) / 255 - self.mean) / self.deviation
        found = self.encoder(pixel_values=pixels.permute(0, 3, 1, 2))
        pooled = found.get("pooler_output")
        vector: Tensor = found.last_hidden_state[:, 0] if pooled is None else pooled.flatten(1)
        return vector


def sentence_encoder(job: TrainingRun, settings: "Settings") -> dict[str, bytes]:
    with repeatable(job.seed):
        source = Pretrained(
            job.start, AutoModel, EncoderSettings(window=_WINDOW, layers=settings.layers)
        )
    job.sections["Encoder"] = f"It holds `{source.name}`, unchanged, whose licence applies."
    network = _Sentence(source.model, settings.pooling == "first")
    return source.export(network, job.training.texts, settings.int8)


def picture_encoder(
    job: TrainingRun, name: str, settings: "Settings"
) -> tuple[dict[str, bytes], list[str]]:
    """The files, and each training row's text with the words in its picture."""
    with explained(name, "give image_encoder a Hugging Face image encoder"), quiet():
        folder = folder_of(name)
        recipe = json.loads((folder / "preprocessor_config.json").read_bytes())
        model, missing = open_weights(
            AutoModel, folder, AutoConfig.from_pretrained(folder, **LOCAL)
        )
        model = getattr(model, "vision_model", model)  # CLIP and its like have two halves.
        if any(key.startswith("pooler.") for key in missing):
            model.pooler = None
        size = recipe.get("crop_size") or recipe.get("size") or _USUAL_SIDE
        side = size if isinstance(size, int) else min(filter(None, size.values()))
        content = exported(_Picture(model, side, recipe), False, length=3 * side**2)
    fields: dict[str, Any] = {"column": settings.image_column, "side": side}
    fields |= {"ocr": settings.ocr, "languages": settings.ocr_language}
    files = {IMAGE_ENCODER: content, PICTURES: json.dumps(fields).encode()}
    shown = Path(name).resolve().name if Path(name).is_dir() else name
    job.sections["Pictures"] = (
        f"It reads the pictures in the column `{settings.image_column}` with `{shown}`, "
        "which it holds unchanged, and whose licence applies."
    )
    return files, Pictures(Files(job.manifest, files), **fields)(job.training.inputs)[0]
