"""Join the encoder to a calibrated network: what it reads at each effort, and with what weights."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from comity.arrays import Floats, sigmoid
from comity.evaluate.calibration import fit_logistic
from comity.models.cascade import Router, need
from comity.models.encoders import Encoder
from comity.models.features import LONG_TEXT
from comity.models.kinds.compact import CLOSE_UP_MARGIN, Compact
from comity.models.manifest import NEVER, Routing
from comity.models.windowed import WindowPrediction, worst_windows
from comity.text.normalise import normalise
from comity.types import LABELS
from recipes.calibrate import everyday_excess, known_rows, reference_mix
from recipes.rows import PARALLEL

EVEN = [0.4, 0.6, 0.0, 0.0, 0.0, 0.0]
THOROUGH = Routing(
    {},
    [EVEN] * len(LABELS),
    long_text=5,
    sentence_margin=0.3,
    length_allowance=0.9,
    short_allowance=0.45,
)
FAST_BUDGET, _BUDGET_ROWS = 0.0002, 20_000
ORDINARY = ("macd", "dravidiancodemix", "jigsaw-toxic")  # Not collected for naming a group.
FLAGGED_LOST = 0.004  # The share of flagged English rows that the network may rule out unread.
# Logits. Higher ones rank the clean rows worse, and the gate knows other languages less well.
EXITS, ENGLISH_EXITS = [-4.0, -3.0], [-2.3, -1.8]
RANKING_MARGIN = 1.3  # In logits. Rows this far under those are read too, for their ranking.
# How firmly a language's own weights are held to the common ones: for `abusive`, and the others.
_RIDGES = ([150, 150, 12, 1e6, 1e6, 1e6], [1e6, 1e6, 25, 1e6, 1e6, 1e6])


class Readings(NamedTuple):
    """What both models make of every window of some rows. The encoder's logits, at its end and at
    each early exit, are for those with words."""

    rows: pl.DataFrame
    found: WindowPrediction
    encoded: Floats
    early: Floats

    def logits(self, router: Router) -> Floats:
        wanted, logits = router.choose(self.found), self.found.window_logits.copy()
        encoded, blend = self.encoded[wanted], router.blend(self.found, wanted)
        for at in reversed(range(blend.ceilings.shape[1])):
            early = self.early[at, wanted]
            encoded = np.where(early[:, :1] < blend.ceilings[:, [at]], early, encoded)
        logits[wanted] = blend.of(encoded)
        return logits - router.allowance(self.found)


def read_all(rows: pl.DataFrame, network: Compact, encoder: Encoder, long_text: int) -> Readings:
    texts = rows["text"].to_list()
    found = network.predict(texts, normalise(texts), long_text=long_text)
    owners = np.repeat(np.arange(len(texts)), np.diff(found.windows.firsts))
    stages = np.zeros((len(EXITS) + 1, *found.window_logits.shape), np.float32)

    def read(part: int) -> None:
        wanted = (found.windows.sizes > 0) & (owners % 2 == part)
        for stage, logits in enumerate(stages):
            ceilings = np.full((wanted.sum(), len(EXITS)), NEVER, np.float32)
            ceilings[:, :stage] = -NEVER
            logits[wanted] = encoder.read(texts, found, wanted, ceilings).logits

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(read, range(2)))
    heard = pl.Series("heard", network.manifest.languages).gather(found.languages)
    return Readings(rows.with_columns(heard), found, stages[-1], stages[:-1])


def thorough_routing(readings: Readings, network: Compact) -> Routing:
    """Outside English the network cannot rule anything out, since it lacks too many words."""
    manifest, found = network.manifest, readings.found
    routing = replace(THOROUGH, floors={key: [-NEVER, -NEVER] for key in manifest.languages})
    for _ in range(2):  # Each round fits on the windows that the last one found worst.
        routing = _fitted(readings, Router(routing, manifest), list(manifest.measured))
    logits = readings.logits(Router(routing, manifest))[:, 0]
    for tag, excess in everyday_excess(readings.rows, worst_windows(logits, found.windows)).items():
        if tag in routing.blends:
            routing.blends[tag][0][2] = round(routing.blends[tag][0][2] - excess, 4)
    flagged = (worst_windows(logits, found.windows) > 0) & (
        readings.rows["heard"] == "en"
    ).to_numpy()
    worst = _worst(logits, found)[flagged]
    router_floor = float(np.quantile(found.router[worst], 0.7))
    unrouted = np.where(found.router[worst] > router_floor, NEVER, found.window_logits[worst, 0])
    floor = float(np.quantile(unrouted, FLAGGED_LOST)) - RANKING_MARGIN
    floors = [round(router_floor, 3), round(floor, 3)]
    exits = dict.fromkeys(manifest.languages, EXITS) | {"en": ENGLISH_EXITS}
    return replace(routing, floors=routing.floors | {"en": floors}, exits=exits)


def fast_routing(network: Compact, thorough: Routing, rows: pl.DataFrame) -> Routing:
    """In each language the encoder has a budget: the router's likeliest few of its ordinary rows.

    A language with too few of those to set a budget is not read. What the encoder does read is
    blended as it would be at the other effort.
    """
    rows = rows.filter(pl.col("everyday") | pl.col("corpus").is_in(ORDINARY), split="train")
    rows = rows.filter(~pl.col("corpus").is_in(list(PARALLEL)))  # Far tamer than comments are.
    rows = rows.sample(fraction=1, shuffle=True, seed=0)
    texts = rows.filter(pl.row_index().over("corpus", "language") < _BUDGET_ROWS)["text"].to_list()
    found, floors = network.predict(texts, normalise(texts)), {}
    needs = worst_windows(need(found), found.windows)
    for tag in network.manifest.measured:
        own = needs[found.languages == network.manifest.languages.index(tag)]
        if len(own) * FAST_BUDGET >= 1:
            floors[tag] = [round(float(np.quantile(own, 1 - FAST_BUDGET)), 3), NEVER]
    return replace(thorough, floors=floors, long_text=LONG_TEXT, fewest_words=5)


def _worst(logits: Floats, found: WindowPrediction) -> np.ndarray:
    """Each text's worst window."""
    firsts = found.windows.firsts
    owners = np.repeat(np.arange(len(firsts) - 1), np.diff(firsts))
    return np.lexsort((-logits, owners))[firsts[:-1]]


def _terms(readings: Readings) -> Floats:
    """What a `Routing`'s blend weighs, for each window and output."""
    found = readings.found
    own = found.window_logits + CLOSE_UP_MARGIN * found.windows.close_ups[:, None]
    terms = np.stack([own, readings.encoded, np.ones_like(own)], -1, dtype=np.float32)
    return np.concatenate([terms, terms * sigmoid(found.router[:, None, None])], -1)


def _fitted(readings: Readings, router: Router, languages: list[str]) -> Routing:
    found, logits = readings.found, readings.logits(router)
    terms, blend = _terms(readings), router.blend(found, np.ones(len(logits), bool))
    margins = blend.of(readings.encoded) - router.allowance(found)
    margins -= (terms * router.blends[found.window_languages]).sum(-1)
    mix = reference_mix(readings.rows.with_row_index("row").filter(np.diff(found.words.firsts) > 0))
    common, own = [], {tag: [] for tag in languages}
    for column, label in enumerate(LABELS):
        rows = known_rows(mix, label)
        worst = _worst(logits[:, column], found)[rows["row"]]
        features = np.c_[terms[worst, column], margins[worst, column]]
        truth, weights = rows[label].to_numpy(), rows["weight"].to_numpy()
        shared = fit_logistic(features, truth, weights, [1, 1, 0.1, 30, 30, 30, 1e9], [*EVEN, 1])
        common.append(shared[:-1].round(4).tolist())
        for tag in languages:
            heard, ridge = (rows["heard"] == tag).to_numpy(), [*_RIDGES[column > 0], 1e9]
            fitted = fit_logistic(features[heard], truth[heard], weights[heard], ridge, shared)
            own[tag].append(fitted[:-1].round(4).tolist())
    return replace(router.routing, blend=common, blends=own)
