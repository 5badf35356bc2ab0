"""Comity in `datasets.map`. The detector pickles by reference, so `num_proc` works too."""

import pandas as pd
from datasets import Dataset

from comity import Detector

detector = Detector()


def add_scores(batch):
    return detector.score(batch["text"]).select("flagged", "abusive").to_dict(as_series=False)


comments = Dataset.from_pandas(pd.read_csv("examples/comments.csv"))
scored = comments.map(add_scores, batched=True, batch_size=10_000)
flagged = scored.filter(lambda row: row["flagged"])
print(flagged.to_pandas())
