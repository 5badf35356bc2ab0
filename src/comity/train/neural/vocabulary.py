"""The characters or words that a small network knows. They come from the data, in any script."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from comity.models.kinds.neural import UNKNOWN, as_read

Unit = Literal["character", "word"]
RESERVED = {"[no token]": 0, "[unknown token]": UNKNOWN}
_TYPED_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\w&&\P{Han}]+(?:'\w+)?|\S"
_NORMALISED_WORD = r"[^\s.,?!]+|\S"
_TEXTS_TO_DROP_RARE = 1000


def tokenizer_of(tokens: Iterable[str], unit: Unit, normalised: bool) -> Tokenizer:
    ids = RESERVED | {token: index for index, token in enumerate(tokens, len(RESERVED))}
    unknown = list(RESERVED)[UNKNOWN]
    if unit == "character":
        tokenizer = Tokenizer(models.BPE(ids, [], unk_token=unknown))  # With nothing to merge.
    else:
        tokenizer = Tokenizer(models.WordLevel(ids, unknown))
        word = Regex(_NORMALISED_WORD if normalised else _TYPED_WORD)
        tokenizer.pre_tokenizer = pre_tokenizers.Split(word, "removed", invert=True)
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.NFC(), normalizers.Lowercase(), normalizers.Replace(Regex(r"\s+"), " ")]
    )
    return tokenizer


def split(texts: Sequence[str], unit: Unit, normalised: bool) -> Iterator[Sequence[str]]:
    """Each text's tokens."""
    tokenizer = tokenizer_of([], unit, normalised)
    for text in map(tokenizer.normalizer.normalize_str, as_read(texts, normalised)):
        if unit == "character":
            yield text
        else:
            yield [word for word, _ in tokenizer.pre_tokenizer.pre_tokenize_str(text)]


def count_tokens(texts: Sequence[str], unit: Unit, normalised: bool) -> Counter[str]:
    return Counter(token for tokens in split(texts, unit, normalised) for token in tokens)


def commonest(counts: Counter[str], most: int, texts: int) -> list[str]:
    """Tokens seen once are left to train the unknown token, unless the texts are few."""
    fewest = 2 if texts >= _TEXTS_TO_DROP_RARE else 1
    return [token for token, count in counts.most_common(most) if count >= fewest]
