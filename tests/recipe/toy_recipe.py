"""Run the recipe on toy corpora with tiny pretrained models: python -m tests.recipe.toy_recipe DIR

It shrinks the recipe's constants, and so has a process of its own.
"""

import random
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import polars as pl
from tokenizers import Tokenizer, models, processors

import recipes.__main__ as recipe
from recipes import background, corpora, patterns, perspective, rows, teacher, written
from recipes import transliteration as spelling
from recipes.encoder import export, losses, network, stages, vocabulary
from recipes.network import SETTINGS
from tests.tiny_encoder import tiny_encoder

CALM = "the match was long today and we all went home with some friends after dinner".split()
HINDI = {"आज": "aaj", "मौसम": "mausam", "अच्छा": "accha", "घर": "ghar", "सब": "sab"}
RUDE = {"jigsaw-toxic": "idiot", "toxic-spans": "idiot", "dynahate": "vermin", "olid": "zorblat"}
rng = random.Random(0)


def comments(count, rude=None):
    """Every third one opens with the rude word."""
    flags = [int(bool(rude) and row % 3 == 0) for row in range(count)]
    texts = [" ".join([rude] * flag + rng.sample(CALM, 6)) for flag in flags]
    spans = [[[0, len(rude)]] if flag else [] for flag in flags]
    return pl.DataFrame({"text": texts, "flag": flags, "spans": spans}).with_columns(
        lang=pl.lit("en")
    )


def write_corpora(folder):
    def write(name, frame):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        frame.write_parquet(folder / name)

    labels = dict.fromkeys(["abusive", "insult"], "flag")
    table = {name: corpora.TABLE[name] for name in [*RUDE, "goemotions"]}
    corpora.TABLE.clear()
    for name, rules in table.items():
        kept = {key: rules[key] for key in ("credit", "licence", "open", "spans") if key in rules}
        corpora.TABLE[name] = kept | (labels if name in RUDE else {"everyday": True})
        write(f"{name}/train.parquet", comments(600, RUDE.get(name)))
    hindi = [" ".join(rng.choices(list(HINDI), k=5)) for _ in range(60)]
    english = comments(60)["text"]
    write(
        "par-tatoeba/all.parquet", pl.DataFrame({"text": hindi, "lang": "hi", "english": english})
    )
    for name in ("roman-aksharantar", "roman-dakshina"):
        pairs = pl.DataFrame({"text": [*HINDI], "roman": [*HINDI.values()], "lang": "hi"})
        write(f"{name}/train.parquet", pairs)
    rated = comments(60, "idiot").with_columns(score=0.1 + 0.8 * pl.col("flag"))
    theirs = dict.fromkeys(perspective.COLUMNS.values(), "score")
    write("perspective-scores/all.parquet", rated.select("text", **theirs))
    write(
        "wiki-context/test.parquet",
        rated.select("text", perspective_score="score", rated_with_context=True),
    )


def write_data(folder):
    for name in ("written", "corrections", "blind", "labels"):
        (folder / name).mkdir(parents=True)
        for language in ("en", "hi", "hi-Latn"):
            lines = (written.DATA / name / f"{language}.tsv").read_text("utf-8").splitlines(True)
            (folder / name / f"{language}.tsv").write_text("".join(lines[:240]), "utf-8")
    (folder / "patterns").mkdir()
    for name in ("en.toml", "hi-Latn.toml"):
        shutil.copy(written.DATA / "patterns" / name, folder / "patterns")
    written.DATA = patterns.DATA = folder


def write_pretrained(folder):
    letters = sorted(set("".join([*CALM, *HINDI, *RUDE.values()])))
    words = [f"▁{word}" for word in [*CALM, *HINDI, *RUDE.values()]]
    pieces = list(dict.fromkeys(["<s>", "<pad>", "</s>", "<unk>", "▁", *letters, *words]))
    sizes = {"vocab_size": len(pieces), "max_position_embeddings": network.POSITIONS}
    tiny_encoder(
        folder / "encoder", CALM, "AutoModel", intermediate_size=128, num_hidden_layers=2, **sizes
    )
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], 3))
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer.save(str(folder / "encoder/tokenizer.json"))
    network.PRETRAINED |= dict.fromkeys(
        network.PRETRAINED, network.Pretrained("", 2, 32, 2, 1e-12, True)
    )
    export.EXIT_DEPTH = losses.EXIT_DEPTH = 1
    network.hf_hub_download = vocabulary.hf_hub_download = lambda _, name: (
        f"{folder}/encoder/{name}"
    )
    head = "AutoModelForSequenceClassification"
    teacher.TEACHER = tiny_encoder(folder / "teacher", CALM, head, num_labels=len(teacher.HEADS))


def main(home):
    write_corpora(home / "corpora")
    write_data(home / "data")
    write_pretrained(home)
    rows.PARALLEL, spelling.SCRIPTS = {"par-tatoeba": 60}, {"hi": spelling.SCRIPTS["hi"]}
    background.KNOWN, background.OTHERS, background._ROWS = ["hi"], [], 200
    perspective.EVERYDAY_ROWS = 40
    recipe.STAGES |= {
        name: replace(
            own, tokens=min(own.tokens // 100, 60_000), lines=4, rate=3e-3, vector_rate=1e-2
        )
        for name, own in stages.STAGES.items()
    }
    SETTINGS.update(
        dict.fromkeys(SETTINGS, replace(SETTINGS["open"], epochs=1, linear_rows=50_000))
    )
    recipe.main(home / "corpora", home / "work", home / "models")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
