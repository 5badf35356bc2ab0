"""Comity on a pandas column. A missing text scores as an empty one."""

import pandas as pd

from comity import Detector

comments = pd.read_csv("examples/comments.csv")
scores = Detector().score(comments["text"]).to_dict(as_series=False)
comments = comments.assign(**scores)

flagged = comments[comments["flagged"]]
print(flagged[["id", "text", "abusive"]])
