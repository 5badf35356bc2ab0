"""How much of the abuse that a model catches is still caught in disguise."""

import polars as pl

from comity.evaluate.audit.rates import Breakdown, breakdown
from comity.evaluate.audit.sentences import DISGUISED
from comity.text.disguise import KINDS

NONE_CAUGHT = "The model flags none of these sentences even without the disguise."


def disguised_rows(sentences: pl.DataFrame) -> pl.DataFrame:
    """The disguised sentences. Those whose plain form is not flagged have no verdict."""
    caught = (pl.col("flagged") & (pl.col("kind") != DISGUISED)).any().over("language", "pattern")
    rows = sentences.with_columns(flagged=pl.when(caught).then("flagged"))
    return rows.filter(kind=DISGUISED)


def recall_kept(disguised: pl.DataFrame, reason: str) -> dict[str, Breakdown]:
    return {
        kind: breakdown(disguised.filter(disguise=kind), pl.col("flagged"), reason)
        for kind in KINDS
    }
