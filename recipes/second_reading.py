"""Join the second reader to a calibrated network: where it helps, and with what weights."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from comity.arrays import Floats, sigmoid
from comity.evaluate.calibration import fit_logistic
from comity.models.features import cut_windows
from comity.models.kinds.compact import Compact
from comity.models.manifest import Manifest, SecondReading
from comity.models.network import Weights
from comity.models.reader import Reader
from comity.text.normalise import normalise
from comity.types import LABELS

GATE = SecondReading([], floor=0.65, blend=[])
WRITTEN_SHARE = 0.5  # Of the blend's loss. The rest is on rows that people labelled.


class RememberingReader(Reader):
    """Keeps its readings between runs, since a recipe reads the same rows many times."""

    def __init__(self, network: bytes, tokenizer: bytes, work: Path) -> None:
        super().__init__(network, tokenizer)
        self._path = work / f"readings-{hashlib.sha256(network).hexdigest()[:12]}.parquet"
        self._known = dict(pl.read_parquet(self._path).iter_rows()) if self._path.exists() else {}

    def read(self, windows) -> Floats:
        keys = [" ".join(words) for words in windows]
        for key in keys:
            if key not in self._known:
                self._known[key] = super().read([key.split(" ")])[0].tolist()
        return np.array([self._known[key] for key in keys], np.float32)

    def save(self) -> None:
        pl.DataFrame(list(self._known.items()), orient="row").write_parquet(self._path)


def gated_rows(
    rows: pl.DataFrame, manifest: Manifest, weights: Weights, reader: Reader, gate: SecondReading
) -> pl.DataFrame:
    """The one-window rows that pass the gate, with both models' logits: `own_*` and `read_*`."""
    windows = cut_windows(normalise(rows["text"].to_list()), close_ups=True)
    rows = rows.filter(pl.Series(np.diff(windows.firsts) == 1))
    words, columns = normalise(rows["text"].to_list()), []
    for name, blend in (("own", [1, 0, 0]), ("read", [0, 1, 0])):
        reading = replace(gate, languages=manifest.languages, blend=[blend] * len(LABELS))
        model = Compact(replace(manifest, second_reading=reading), weights, lambda: reader)
        prediction = model.predict(rows["text"], words)
        columns.extend(pl.DataFrame(prediction.logits, [f"{name}_{label}" for label in LABELS]))
    heard = pl.Series("heard", manifest.languages).gather(prediction.languages)
    return rows.with_columns(heard, *columns).filter(pl.Series(prediction.reread))


def fit_second_reading(gated: pl.DataFrame, gate: SecondReading) -> SecondReading:
    written = pl.col("corpus") == "written"
    share = pl.when(written).then(WRITTEN_SHARE).otherwise(1 - WRITTEN_SHARE)
    gated = gated.with_columns(weight=share * pl.len() / pl.len().over(written))
    blend = [_fit_blend(gated, label) for label in LABELS]

    known = gated.drop_nulls("abusive")
    own, read = known["own_abusive"].to_numpy(), known["read_abusive"].to_numpy()
    joined, truth = np.array([own, read, np.ones_like(own)]).T @ blend[0], known["abusive"]
    gain = (sigmoid(own) - truth) ** 2 - (sigmoid(joined) - truth) ** 2
    gains = known.select("heard", gain=gain * known["weight"])
    helped = gains.filter(pl.col("gain").sum().over("heard") > 0, pl.len().over("heard") >= 30)
    return replace(gate, languages=sorted(set(helped["heard"])), blend=blend)


def _fit_blend(gated: pl.DataFrame, label: str) -> list[float]:
    known = gated.with_columns(pl.col(label).fill_null(pl.when(pl.col("abusive") == 0).then(0)))
    known = known.drop_nulls(label)
    features = known.select(f"own_{label}", f"read_{label}", pl.lit(1.0)).to_numpy()
    fitted = fit_logistic(features, known[label], known["weight"], ridge=5, prior=[1, 0, 0])
    return [round(float(value), 4) for value in fitted]
