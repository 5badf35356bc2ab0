"""Train an encoder, on a GPU if there is one. This needs only Torch and the tokenised lessons."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Subset

from comity.types import Report
from recipes.encoder.batches import Batch, Batches, Lessons, drawn
from recipes.encoder.losses import Distillation, Supervision, by_row, inner
from recipes.encoder.network import Encoder, load_encoder

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_WARM_UP, _NEW_RATE, _OFFSET_RATE = 0.04, 1.2e-3, 5e-3
_READ_LINES = 256
_SAVE_EVERY = 900  # Seconds.


@dataclass(frozen=True)
class Stage:
    """`start` names a pretrained encoder or an earlier stage, and `teacher` an earlier stage."""

    lessons: tuple[str, ...]
    start: str
    teacher: str | None
    tokens: int
    lines: int  # In a batch.
    rate: float
    vector_rate: float


def train(name: str, stage: Stage, work: Path, report: Report) -> None:
    """Leave `encoder-NAME.pt` in `work`. A run that was stopped goes on from its last draft."""
    lessons, encoder = lessons_of(stage, work), _ready(work / f"encoder-{stage.start}.pt")
    loss = Supervision()
    if stage.teacher:  # Mutations take the place of dropout.
        loss = Distillation(encoder.eval(), _ready(work / f"encoder-{stage.teacher}.pt"))
    optimiser = _optimiser(encoder, loss.to(DEVICE), stage)
    order = drawn(lessons, stage.tokens, seed=0)
    batches = Batches(lessons, order, stage.lines, joined=True, mutated=bool(stage.teacher))
    parts, draft, done = (encoder, loss, optimiser), work / f"draft-{name}.pt", 0
    if draft.exists():
        done, *states = torch.load(draft, DEVICE)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    saved = time.monotonic()
    for step, batch in enumerate(_loaded(batches, done), done + 1):
        progress = step / (len(batches) + 1)
        pace = min(progress / _WARM_UP, 1) * (1 - progress)
        for group in optimiser.param_groups:
            group["lr"] = group["rate"] * pace
        (loss(encoder, batch, pace) / len(batch.rows)).backward()
        torch.nn.utils.clip_grad_norm_(encoder.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        if time.monotonic() > saved + _SAVE_EVERY:
            torch.save([step, *(part.state_dict() for part in parts)], work / "saving.pt")
            (work / "saving.pt").replace(draft)
            saved = time.monotonic()
        report(step, len(batches))
    encoder.save(work / f"encoder-{name}.pt")
    draft.unlink(missing_ok=True)


@torch.no_grad()
def read(checkpoint: Path, lessons: Lessons, rows: np.ndarray) -> np.ndarray:
    """Each lesson's logits, which are NaN unless it is among the `rows` and fitted its batch."""
    encoder = _ready(checkpoint).eval().requires_grad_(False)
    logits = torch.full(lessons.targets.shape, torch.nan, device=DEVICE)
    order = np.random.default_rng(0).permutation(rows)
    for batch in _loaded(Batches(lessons, order, _READ_LINES), 0):
        tokens = inner(encoder.head(encoder(batch.ids, batch.places)[-1]), batch)
        logits[batch.rows] = by_row(tokens, batch)
    return logits.cpu().numpy()


def lessons_of(stage: Stage, work: Path) -> Lessons:
    return Lessons.read([work / f"lessons-{part}.npz" for part in stage.lessons])


def _ready(checkpoint: Path) -> Encoder:
    encoder = load_encoder(checkpoint).to(DEVICE)
    if DEVICE.type == "cuda":
        for layer in (*encoder.layers, *encoder.gate.layers):
            layer.compile(dynamic=False)
    return encoder


def _optimiser(encoder: Encoder, loss: Supervision, stage: Stage) -> torch.optim.Optimizer:
    body = [encoder.positions, *encoder.normed.parameters(), *encoder.layers.parameters()]
    new = nn.ModuleList([encoder.head, encoder.exit_head, encoder.gate, loss]).parameters()
    groups = [
        {
            "params": [own for own in body if own.dim() > 1],
            "rate": stage.rate,
            "weight_decay": 0.02,
        },
        {"params": [own for own in body if own.dim() == 1], "rate": stage.rate},
        {"params": [encoder.vectors], "rate": stage.vector_rate},
        {
            "params": [own for own in new if own.requires_grad],
            "rate": min(_NEW_RATE, 8 * stage.rate),
        },
        {"params": [encoder.offsets], "rate": _OFFSET_RATE},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), eps=1e-7, weight_decay=0, fused=True)


def _loaded(batches: Batches, first: int) -> Iterator[Batch]:
    on_gpu = DEVICE.type == "cuda"
    rest, workers = (
        Subset(batches, range(first, len(batches))),
        min(os.cpu_count() or 1, 12) * on_gpu,
    )
    for arrays in DataLoader(rest, batch_size=None, num_workers=workers, collate_fn=tuple):
        parts = (own.pin_memory() if on_gpu else own for own in map(torch.from_numpy, arrays))
        yield Batch(*(own.to(DEVICE, non_blocking=True) for own in parts))
