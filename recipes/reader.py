"""Train the second reader: a multilingual encoder, on texts that name a group or sound violent.

It learns first from what the `open` model may use. The `general` reader goes on from there.
"""

import json
import random
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import numpy as np
import polars as pl
import torch
from rich.progress import track
from tokenizers import Tokenizer, normalizers, pre_tokenizers
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers import AutoModel, AutoTokenizer
from wordfreq import top_n_list

from comity.models.features import WINDOW
from comity.models.folder import READER, TOKENIZER
from comity.models.reader import sentence
from comity.text.normalise import normalise
from comity.train.neural.export import export_encoder
from comity.types import LABELS
from recipes.corpora import allowed
from recipes.noise import disguised
from recipes.sentences import written_rows

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
VOCABULARY = 40_000
SHIPPED_VOCABULARY = {"general": VOCABULARY, "open": 30_000}
FROZEN_LAYERS = 3
# The first pass has a head after each of these layers, with this share of the loss. The ninth
# layer reads as well as the twelfth, and the sixth far worse, so later passes stop at DEPTH.
EXITS, DEPTH = {6: 0.3, 9: 0.3, 12: 1.0}, 9
BATCH, RATE, MOST_TOKENS = 32, 1e-4, 72
LABEL_WEIGHTS = torch.tensor([1, 0.2, 0.3, 1, 0.4, 0.1, 0.2, 0.1])

# Rows that name a group, from each corpus; a corpus that is not listed gives OTHER_ROWS.
ROWS = {
    "measuring-hate-speech": 2500,
    "hatexplain": 1200,
    "edos": 1200,
    "stormfront": 1000,
    "jigsaw-toxic": 1200,
    "goemotions": 1500,
    "tweeteval-emoji": 800,
    "cad": 1200,
    "comma": 1500,
    "macd": 1500,
}
OTHER_ROWS = 200
WHOLE = ("dynahate", "hatemoji-build", "stop-sr")
PASSES = ("open", "general", "general")  # Each draws new rows from those that its model may use.
SENTENCES = {"en": 8, "hi": 7, "sr": 6}  # From each pattern; other languages give OTHER_SENTENCES.
OTHER_SENTENCES = 4


class Reader(torch.nn.Module):
    def __init__(self, pieces: list[int], **config: str) -> None:
        super().__init__()
        encoder = AutoModel.from_pretrained(ENCODER, hidden_dropout_prob=0.05, **config)
        self.embeddings, self.layers = encoder.embeddings, encoder.encoder.layer
        kept = self.embeddings.word_embeddings.weight[pieces]
        self.embeddings.word_embeddings = torch.nn.Embedding.from_pretrained(kept)
        self.embeddings.requires_grad_(False)
        self.layers[:FROZEN_LAYERS].requires_grad_(False)
        self.heads = torch.nn.ModuleDict(
            {str(depth): torch.nn.Linear(kept.shape[1], len(LABELS)) for depth in EXITS}
        )

    def forward(
        self, ids: torch.Tensor, real: torch.Tensor, exits: Collection[int]
    ) -> dict[int, torch.Tensor]:
        states, logits = self.embeddings(ids), {}
        for depth, layer in enumerate(self.layers[: max(exits)], 1):
            states = layer(states, real[:, None, None, :])
            if depth in exits:
                mean = (states * real[..., None]).sum(1) / real.sum(1, keepdim=True)
                logits[depth] = self.heads[str(depth)](mean)
        return logits


def train_readers(rows: pl.DataFrame, work: Path) -> None:
    """Leave a checkpoint for each pass in `work`."""
    tokenizer, pieces = trim_tokenizer(rows, VOCABULARY)
    torch.manual_seed(0)
    reader = Reader(pieces)
    for seed, model in enumerate(PASSES):
        chosen = choose_rows(allowed(rows, model), seed)
        train(reader, tokenizer, chosen, seed, work / f"reader-pass-{seed}.pt")


def read_forms(texts: list[str]) -> list[str]:
    words = normalise(texts)
    return [sentence(words.of_text(text)[:WINDOW]) for text in range(len(texts))]


def trim_tokenizer(rows: pl.DataFrame, size: int) -> tuple[Tokenizer, list[int]]:
    """The tokenizer with only the pieces that normalised text needs, and their old ids."""
    tokenizer = AutoTokenizer.from_pretrained(ENCODER).backend_tokenizer
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.no_padding()
    tokenizer.enable_truncation(2 * MOST_TOKENS)
    uses: Counter[int] = Counter()
    rows = pl.concat([rows.filter(split="train"), written_rows(rows, 4, 0)], how="diagonal_relaxed")
    for (language,), part in rows.group_by("language", maintain_order=True):
        texts = part["text"].shuffle(0).head(25_000 if language == "en" else 5000).to_list()
        texts += top_n_list("en", 30_000) * 3 if language == "en" else []
        for encoding in tokenizer.encode_batch(read_forms(texts)):
            uses.update(encoding.ids * (3 if language in ("en", "hi", "sr") else 1))
    config = json.loads(tokenizer.to_str())
    old = config["model"]["vocab"]
    ranked = sorted(uses, key=lambda piece: (len(old[piece][0]) > 1, -uses[piece], piece))
    letters = {letter for piece in uses for letter in old[piece][0]}
    alphabet = [piece for piece, (text, _) in enumerate(old) if text in letters]
    pieces = sorted(list(dict.fromkeys([0, 1, 2, 3, *alphabet, *ranked]))[:size])
    config["model"]["vocab"], config["added_tokens"] = [old[piece] for piece in pieces], []
    return Tokenizer.from_str(json.dumps(config)), pieces


def choose_rows(rows: pl.DataFrame, seed: int) -> pl.DataFrame:
    written = written_rows(rows, max(SENTENCES.values()), seed).filter(split="train")
    corpus, short = pl.col("corpus"), pl.col("key").str.count_matches(" ") < 32
    rows = rows.filter(short, split="train").sample(fraction=1, shuffle=True, seed=seed)
    most = corpus.replace_strict(ROWS, default=OTHER_ROWS)
    named = rows.filter("group", ~corpus.is_in(WHOLE)).filter(pl.row_index().over(corpus) < most)
    share = pl.col("language").replace_strict(SENTENCES, default=OTHER_SENTENCES)
    share = share * pl.when("group").then(1).otherwise(0.7) / max(SENTENCES.values())
    written = written.filter(pl.lit(np.random.default_rng(seed).random(len(written))) < share)
    chosen = pl.concat([named, rows.filter(corpus.is_in(WHOLE)), written], how="diagonal_relaxed")
    chosen = chosen.sample(fraction=1, shuffle=True, seed=seed)
    noisy, padded = len(chosen) // 10, len(chosen) // 25
    calm = rows.filter(abusive=0, corpus="goemotions")["text"].to_list()
    return pl.concat(
        [
            disguised(chosen[:noisy], seed),
            _beside_calm_text(chosen[noisy : noisy + padded], calm, seed),
            chosen[noisy + padded :],
        ],
        how="diagonal",
    )


def _beside_calm_text(rows: pl.DataFrame, calm: list[str], seed: int) -> pl.DataFrame:
    rng = random.Random(seed)
    texts = [
        ". ".join(rng.sample([text, rng.choice(calm)], 2)) if language == "en" else text
        for text, language in rows.select("text", "language").iter_rows()
    ]
    return rows.with_columns(pl.Series("text", texts))


def padded(encodings: list[list[int]]) -> tuple[torch.Tensor, torch.Tensor]:
    ids = torch.nn.utils.rnn.pad_sequence(
        [torch.tensor(ids) for ids in encodings], batch_first=True, padding_value=1
    )
    return ids, ids != 1


def train(
    reader: Reader, tokenizer: Tokenizer, rows: pl.DataFrame, seed: int, checkpoint: Path
) -> None:
    """One pass over the rows, going on from the checkpoint if there is one."""
    encodings = [e.ids for e in tokenizer.encode_batch(read_forms(rows["text"].to_list()))]
    lengths = np.array([len(ids) for ids in encodings])
    targets = torch.from_numpy(rows.select(LABELS).to_numpy().copy())
    rng = np.random.default_rng(seed)
    order = np.argsort(lengths + rng.uniform(0, 2, len(lengths)))
    order = order[lengths[order] <= MOST_TOKENS]
    batches = np.array_split(order, len(order) // BATCH)
    batches = [batches[index] for index in rng.permutation(len(batches))]

    learning = [parameter for parameter in reader.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(learning, weight_decay=0.01, fused=True)
    done, exits = 0, {DEPTH: 1.0} if seed else EXITS
    if checkpoint.exists():
        done, weights, moments = torch.load(checkpoint)
        _restore(reader, weights)
        optimiser.load_state_dict(moments)
    reader.train()
    for step in track(range(done, len(batches)), f"Reader: {lengths[order].sum():,} tokens"):
        torch.manual_seed(seed * 100_000 + step)
        wanted = targets[batches[step]]
        known = ~wanted.isnan() * LABEL_WEIGHTS
        logits = reader(*padded([encodings[row] for row in batches[step]]), exits)
        loss = sum(
            share * binary_cross_entropy_with_logits(logits[depth], wanted.nan_to_num(), known)
            for depth, share in exits.items()
        )
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(learning, 1.0)
        optimiser.param_groups[0]["lr"] = RATE * min((step + 1) / 60, 1 - step / len(batches))
        optimiser.step()
        if (step + 1) % 100 == 0 or step + 1 == len(batches):
            draft = checkpoint.with_suffix(".draft")
            torch.save((step + 1, reader.state_dict(), optimiser.state_dict()), draft)
            draft.replace(checkpoint)


def _restore(reader: Reader, learnt: dict[str, torch.Tensor]) -> None:
    reader.load_state_dict(learnt | reader.embeddings.state_dict(prefix="embeddings."))


class _Exit(torch.nn.Module):
    def __init__(self, reader: Reader) -> None:
        super().__init__()
        self.embeddings, self.layers = reader.embeddings, reader.layers[:DEPTH]
        self.head = reader.heads[str(DEPTH)]

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        states = self.embeddings(ids)
        for layer in self.layers:
            states = layer(states)
        return self.head(states.mean(1))


def export_reader(model: str, rows: pl.DataFrame, work: Path) -> dict[str, bytes]:
    """The reader's files for a model folder.

    Token vectors stay as they were pretrained, so each model keeps those that its own rows need.
    """
    folder = work / f"reader-{model}"
    if not (folder / READER).exists():
        folder.mkdir(exist_ok=True)
        tokenizer, pieces = trim_tokenizer(rows, SHIPPED_VOCABULARY[model])
        tokenizer.save(str(folder / TOKENIZER), pretty=False)
        reader = Reader(pieces, attn_implementation="eager")
        last = max(index for index, name in enumerate(PASSES) if name == model)
        _restore(reader, torch.load(work / f"reader-pass-{last}.pt")[1])
        export_encoder(_Exit(reader), folder / READER)
    return {name: (folder / name).read_bytes() for name in (READER, TOKENIZER)}
