"""Go on with an encoder's masked-language-model training, on unlabelled comments."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import AutoModelForMaskedLM

from comity.errors import InputError
from comity.models.folder import CARD, check_target, drafting
from comity.models.huggingface import quiet
from comity.train.dataset import read_texts
from comity.train.neural.loop import batches, device, optimise, padded, repeatable
from comity.train.neural.pretrained import EncoderSettings, PartialEmbedding, Pretrained
from comity.train.progress import stage
from comity.train.settings import build_settings, check_seed
from comity.types import FilePath, Report
from comity.wording import setting

_FEWEST_TEXTS, _MOST_HELD = 20, 500
_HEAD_FIRST = 0.15  # The share of the steps that train a new head alone, to spare the encoder.


@dataclass(frozen=True)
class Settings(EncoderSettings):
    epochs: int = 1
    batch: int = 32
    window: int = 128
    masked: float = 0.15

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.masked < 1:
            raise InputError(f"masked is {self.masked}: give a share between 0 and 1")


@dataclass(frozen=True)
class Adapted:
    """`before` and `after` are perplexities on the held-out texts, among the texts' own tokens."""

    path: Path
    texts: int
    before: float
    after: float


def adapt(
    texts: FilePath,
    start: FilePath,
    output: FilePath,
    *,
    text_column: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
    settings: Mapping[str, object] = {},
    notify: Callable[[str], None] = lambda note: None,
    report: Report = lambda done, total: None,
) -> Adapted:
    """Write a Hugging Face folder at `output`. The options are those of `comity adapt`."""
    chosen, target = build_settings(Settings, "adapt", settings), Path(output)
    check_seed(seed)
    if target.is_dir() and any(target.iterdir()):
        raise InputError(f"{target} is not empty: choose a new or empty folder")
    check_target(target)
    if len(comments := read_texts(texts, text_column, encoding, notify)) < _FEWEST_TEXTS:
        raise InputError(f"{texts} has too few distinct texts: give {_FEWEST_TEXTS} at least")
    with repeatable(seed):
        source = Pretrained(str(start), AutoModelForMaskedLM, chosen)
        if source.tokenizer.mask_token_id is None:
            raise InputError(f"{start} has no mask token: choose an encoder like BERT or XLM-R")
        if source.missing:
            notify(f"{start} has no head for masked words, so a new one is trained first")
        shuffled = [comments[row] for row in np.random.default_rng(seed).permutation(len(comments))]
        before, after = _learn(source, shuffled, replace(chosen, rate=source.rate), report)
    adapted = Adapted(target, len(comments), before, after)
    _write(source, adapted, {"texts": Path(texts).name, "seed": seed, **asdict(chosen)})
    return adapted


class MaskedLanguageModel(nn.Module):
    """Guesses hidden tokens from among those of the texts, and not the whole vocabulary."""

    def __init__(
        self, source: Pretrained, tokens: PartialEmbedding, decoder: nn.Linear, tied: bool
    ) -> None:
        super().__init__()
        self.source, self.model, self.tokens = source, source.model, tokens
        self.weight = tokens.weight if tied else nn.Parameter(decoder.weight.data[tokens.ids])
        bias = torch.zeros(decoder.out_features) if decoder.bias is None else decoder.bias.data
        self.bias = nn.Parameter(bias[tokens.ids], decoder.bias is not None)

    def forward(
        self, windows: Sequence[list[int]], share: float, rng: np.random.Generator
    ) -> Tensor:
        """BERT's recipe: of the chosen tokens, 80% are masked and 10% replaced."""
        ids, real = padded(windows, self.source.padding)
        windowing, draws = self.source.windowing, np.ones(ids.shape)
        for row, own in zip(draws, windows, strict=True):
            inner = row[len(windowing.opening) : len(own) - len(windowing.closing)]
            inner[:] = rng.random(len(inner)) / share
        draws.flat[draws.argmin()] *= draws.min() < 1  # So that one at least is chosen.
        drawn = torch.from_numpy(draws).float().to(ids.device)
        others = torch.from_numpy(rng.choice(self.tokens.ids, ids.shape)).to(ids.device)
        shown = ids.where(drawn >= 0.9, others)
        shown = shown.masked_fill(drawn < 0.8, self.source.tokenizer.mask_token_id)
        states = self.model(input_ids=shown, attention_mask=real.long()).logits[drawn < 1]
        return cross_entropy(states @ self.weight.T + self.bias, self.tokens.rows[ids[drawn < 1]])


def _learn(
    source: Pretrained, texts: list[str], settings: Settings, report: Report
) -> tuple[float, float]:
    model, cut = source.model, list(source.windowing(texts))
    count = min(len(texts) // 10, _MOST_HELD)
    least = len(source.windowing.opening) + len(source.windowing.closing)
    held, training = (
        [ids for own in part for ids in own if len(ids) > least]
        for part in (cut[:count], cut[count:])
    )
    if not held or not training:
        raise InputError(
            f"{source.name} finds no tokens in the texts: check {setting('text_column')}"
        )
    decoder = model.get_output_embeddings()
    place = next(name for name, module in model.named_modules() if module is decoder)
    tied = decoder.weight is model.get_input_embeddings().weight
    model.set_submodule(place, nn.Identity())
    rng = np.random.default_rng(int(torch.randint(1 << 31, ())))
    with source.only_tokens([*held, *training, [source.tokenizer.mask_token_id]]) as tokens:
        network = MaskedLanguageModel(source, tokens, decoder, tied).to(device())

        def loss(rows: list[int]) -> Tensor:
            return network.forward([training[row] for row in rows], settings.masked, rng)

        @torch.no_grad()
        def held_loss() -> float:
            same, groups = np.random.default_rng(0), batches([*map(len, held)], settings.batch, 0)
            parts = ([held[row] for row in rows] for rows in groups)
            return float(
                np.mean([network.forward(own, settings.masked, same).item() for own in parts])
            )

        if source.missing:
            _start_head(network, training, loss, settings, stage(report, 0, _HEAD_FIRST))
            report = stage(report, _HEAD_FIRST, 1)
        network.eval()
        before = held_loss()
        optimise(network, [*map(len, training)], loss, settings, report, held_loss)
        after = held_loss()
    decoder.weight.data[tokens.ids] = network.weight.data.cpu()
    if decoder.bias is not None:
        decoder.bias.data = decoder.bias.data.cpu()
        decoder.bias.data[tokens.ids] = network.bias.data.cpu()
    model.set_submodule(place, decoder)
    return math.exp(before), math.exp(after)


def _start_head(
    network: MaskedLanguageModel,
    windows: list[list[int]],
    loss: Callable[[list[int]], Tensor],
    settings: Settings,
    report: Report,
) -> None:
    """Guess by frequency, then learn with the encoder held still."""
    counts = np.bincount(np.concatenate(windows), minlength=len(network.tokens.rows)) + 1
    if network.bias.requires_grad:
        network.bias.data.copy_(torch.from_numpy(np.log(counts[network.tokens.ids])))
    encoder = [each for each in network.model.base_model.parameters() if each.requires_grad]
    network.model.base_model.requires_grad_(False)
    some = [*map(len, windows[: math.ceil(_HEAD_FIRST * len(windows))])]
    brief = replace(settings, epochs=1, fewest_steps=settings.fewest_steps // 2, rate=2e-3)
    optimise(network, some, loss, brief, report)
    for parameter in encoder:
        parameter.requires_grad_(True)


def _write(source: Pretrained, adapted: Adapted, settings: Mapping[str, object]) -> None:
    path = adapted.path.resolve()
    with drafting(path) as draft, quiet():
        source.model.save_pretrained(draft)
        source.tokenizer.save_pretrained(draft)
        card = (
            f"# {path.name}\n\n`{source.name}`, whose licence applies, after more training on "
            f"{adapted.texts:,} texts, which it may have partly memorised. Perplexity on held-out "
            f"ones went from {adapted.before:,.1f} to {adapted.after:,.1f}.\n\n"
        )
        card += "".join(f"- {name}: {value}\n" for name, value in settings.items())
        (draft / CARD).write_text(card, encoding="utf-8")
