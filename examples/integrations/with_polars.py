"""Comity as a Polars expression. It works in lazy and streaming queries."""

import polars as pl

from comity import Detector

detector = Detector()
scores = pl.col("text").map_batches(
    lambda texts: detector.score(texts).to_struct(),
    return_dtype=pl.Struct(detector.score([]).schema),
    is_elementwise=True,
)

comments = pl.scan_csv("examples/comments.csv").with_columns(scores.struct.unnest())
flagged = comments.filter("flagged").select("id", "text", "abusive").collect()
print(flagged)
