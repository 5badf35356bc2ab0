"""Comity's speed beside its peers', the encoder's alone, and the cost of one check and one process.

Usage: python -m benchmarks.speed CORPORA
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import typer
from tokenizers import Tokenizer

from benchmarks.contenders import WORD_COUNTER, Contender, bundled, rates, toxic_bert
from benchmarks.measuring import comity, measured, race, timed
from benchmarks.tables import Row, Trial, record
from benchmarks.texts import KINDS, NEEDS_ENCODER, evenly_by_length, shuffled
from comity import Detector
from comity.models.folder import TOKENIZER
from comity.models.passages import spell, tokenise
from comity.text.normalise import normalise


def beside(rate: float, peer: float) -> Row:
    return round(rate), round(peer), f"{rate / peer:,.2f}"


def fast(kinds: dict[str, pl.Series], trial: bool) -> Iterator[Row]:
    own, detector = bundled("general", "fast"), Detector(effort="fast")
    for kind, texts in kinds.items():
        yield f"`score`, {kind}", *beside(*rates([own, WORD_COUNTER], texts, 3, trial))
    spans = own._replace(score=lambda texts: [each.spans for each in detector.check_many(texts)])
    yield "`check_many`, tweets", *beside(*rates([spans, WORD_COUNTER], kinds["tweets"], 3, trial))


def thorough(kinds: dict[str, pl.Series], peer: Contender, trial: bool) -> Iterator[Row]:
    own = bundled("general", "thorough")
    for kind, texts in kinds.items():
        yield f"`score`, {kind}", *beside(*rates([own, peer], texts, 12, trial))


def encoder(tweets: list[str], trial: bool) -> Iterator[Row]:
    """Every window is wanted, as if the router sent all of them."""
    model = Detector().model
    found = model.fast.predict(tweets, normalise(tweets), long_text=model.router.routing.long_text)
    tokenizer, tags = Tokenizer.from_buffer(model.folder.read(TOKENIZER)), model.manifest.languages
    spelt = [
        spell(text, found.words, row, tags[found.languages[row]]) for row, text in enumerate(tweets)
    ]
    tokens = sum(len(tokenise(tokenizer, own).ids) for own in spelt)
    wanted = found.windows.sizes > 0
    exits = model.router.blend(found, wanted).ceilings
    ways = {"Through every layer": np.full_like(exits, -np.inf), "With early exits": exits}
    for name, ceilings in ways.items():
        read = partial(model.encoder().read, tweets, found, wanted, ceilings)
        (seconds,) = race(read, seconds=0 if trial else 5, clock=time.process_time)
        yield name, round(len(tweets) / seconds), round(tokens / seconds)


def one_at_a_time(tweets: list[str]) -> Iterator[Row]:
    checks: dict[str, Callable[[str], object]] = {
        "`check`, `thorough`": Detector(effort="thorough").check,
        "`check`, `fast`": Detector(effort="fast").check,
        WORD_COUNTER.name: lambda text: WORD_COUNTER.score([text]),
    }
    for name, check in checks.items():
        check(NEEDS_ENCODER)
        times = [1000 * timed(partial(check, text)) for text in tweets]
        yield name, *(f"{each:.2f}" for each in np.percentile(times, [50, 99]))


def processes(tweets: pl.Series, trial: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        commands = {
            "`check`, of a text that needs no encoder": comity("check", "hello", "--effort=fast"),
            "`check`, with the encoder": comity("check", NEEDS_ENCODER),
        }
        for effort, count in (("thorough", 2000), ("fast", 40_000)):
            some = tweets.head(50 if trial else count).to_frame()
            some.write_csv(source := Path(scratch, f"{effort}.csv"))
            name = f"`scan`, `{effort}`, {len(some):,} tweets from CSV to CSV"
            commands[name] = comity("scan", source, "-o", "out.csv", "--effort", effort)
        for name, command in commands.items():
            runs = sorted(measured(command, cwd=scratch) for _ in range(1 if trial else 3))
            median = runs[len(runs) // 2]
            yield name, f"{median.seconds:.2f}", round(median.megabytes)


def main(corpora: Path, trial: Trial = False) -> None:
    kinds = {kind: shuffled(corpora, kind) for kind in KINDS}
    few = evenly_by_length(kinds["tweets"], 20 if trial else 1000)
    head = ("Texts a second at `fast`", "Comity", WORD_COUNTER.name, "Ratio")
    record("fast", head, fast(kinds, trial), trial)
    head = ("The encoder alone, on one core", "Tweets a second", "Tokens a second")
    record("encoder", head, encoder(few, trial), trial)
    head = ("Milliseconds for one tweet", "Median", "99th percentile")
    record("one check", head, one_at_a_time(few), trial)
    head = ("Whole process", "Seconds", "Peak MB")
    record("processes", head, processes(kinds["tweets"], trial), trial)
    peer = toxic_bert()
    head = ("Texts a second at `thorough`", "Comity", peer.name, "Ratio")
    record("thorough", head, thorough(kinds, peer, trial), trial)


if __name__ == "__main__":
    typer.run(main)
