"""Toy comments in three scripts, which every kind of model should learn."""

import random

import polars as pl

WORDS = {
    "en": ("the match was long today and we all went home", "idiot moron", "kill stab"),
    "hi": ("आज मौसम अच्छा है और हम सब घर गए थे", "कमीने बेवकूफ", "मारूंगा काटूंगा"),
    "sr": ("данас је леп дан и сви смо ишли кући заједно", "будало кретену", "убићу заклаћу"),
}
CLASSES = ("none", "insult", "threat")


def rows(count, seed=0):
    rng, made = random.Random(seed), []
    for row in range(count):
        language, kind = list(WORDS)[row // 3 % 3], row % 3
        words = rng.sample(WORDS[language][0].split(), 5)
        if kind:
            words.insert(rng.randrange(5), rng.choice(WORDS[language][kind].split()))
        made.append((" ".join(words), language, CLASSES[kind]))
    return pl.DataFrame(made, ["text", "lang", "kind"], orient="row").with_columns(
        label=pl.col("kind") != "none",
        insult=pl.col("kind") == "insult",
        threat=pl.col("kind") == "threat",
    )


def save(frame, path):
    frame.write_csv(path)
    return path
