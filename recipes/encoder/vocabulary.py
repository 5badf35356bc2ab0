"""Cut the pretrained tokenizer's 250,000 pieces down to those that our languages need."""

import json
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache

import polars as pl
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, normalizers, pre_tokenizers

from comity.models.passages import joined, spell
from comity.text.normalise import normalise
from recipes.encoder.network import PRETRAINED

SIZE = 64_000
UNKNOWN = 3  # The pieces up to this one mark the start, padding, the end and the unknown.
_CHARACTERS = 500_000  # Of each language, for counting.
_EMOJI_SCORE = -14.0
_LAST_ALPHABET = "\u1380"  # Every letter up to Ethiopic is kept, whether it was met or not.


def spelt_rows(rows: pl.DataFrame) -> list[list[str]]:
    texts = rows["text"].to_list()
    words = normalise(texts)
    return [spell(texts[row], words, row, tag or "") for row, tag in enumerate(rows["language"])]


@cache
def pretrained_pieces() -> dict[str, float]:
    """In the order of their vectors, with their scores."""
    return dict(_config()["model"]["vocab"])


def _config() -> dict:
    tokenizer = Tokenizer.from_file(hf_hub_download(PRETRAINED["small"].name, "tokenizer.json"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.NFC(), pre_tokenizers.Metaspace()
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return json.loads(tokenizer.to_str()) | {"added_tokens": []}


def tokenizer_of(pieces: Sequence[str]) -> Tokenizer:
    config, scores = _config(), pretrained_pieces()
    config["model"]["vocab"] = [(piece, scores.get(piece, _EMOJI_SCORE)) for piece in pieces]
    return Tokenizer.from_str(json.dumps(config))


def choose_pieces(rows: pl.DataFrame, weights: dict[str, float]) -> list[str]:
    """The commonest, with each language counted by its weight. Common emoji get new pieces."""
    known = list(pretrained_pieces())
    tokenizer, uses, letters = tokenizer_of(known), Counter(), Counter()
    rows = rows.sample(fraction=1, shuffle=True, seed=0)
    for (language,), own in rows.group_by("language", maintain_order=True):
        weight = weights.get(language, 0.1)
        own = own.filter(pl.col("text").str.len_chars().cum_sum() < _CHARACTERS * max(weight, 0.3))
        texts = ["".join(joined(spelt)) for spelt in spelt_rows(own)]
        letters.update("".join(texts))
        counts = Counter(piece for each in tokenizer.encode_batch(texts) for piece in each.ids)
        for piece, count in counts.items():
            uses[known[piece]] += count * weight / max(counts.total(), 50_000)
    alphabet = [
        letter
        for letter, count in letters.items()
        if letter in pretrained_pieces() or (count >= 5 and unicodedata.category(letter) == "So")
    ]
    alphabet += [piece for piece in known if len(piece) == 1 and piece < _LAST_ALPHABET]
    ranked = [*known[: UNKNOWN + 1], "▁", *sorted(alphabet), *dict(uses.most_common())]
    return list(dict.fromkeys(ranked))[:SIZE]
