"""How well and how fast `analyse` and `simulate` work.

Usage: python -m benchmarks.analysis CORPORA [quality | speed]
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.community import plant
from benchmarks.measuring import comity, measured
from benchmarks.tables import show
from benchmarks.texts import read
from comity.analytics.attacks import attacks, targeted
from comity.analytics.common.words import YOU
from comity.analytics.diffusion.spread import Spread, by_degree_discount, influence
from comity.analytics.graph import Graph
from comity.analytics.intensity import intensity
from comity.analytics.links import links
from comity.analytics.posts import PostOptions, prepare
from comity.analytics.roles import AGGRESSIVE, roles

Rows = Iterator[tuple[str, str]]
MILLION = 1_000_000


def pools(corpora: Path, split: str = "test") -> dict[str, tuple[pl.Series, pl.Series]]:
    """Everyday texts, and texts that people labelled as abuse and that address someone."""

    def unaddressed(name: str) -> pl.DataFrame:
        return read(corpora, name).with_columns(pl.col("text").str.replace_all(r"@\w+", ""))

    addressed = pl.col("text").str.contains(YOU) & (pl.col("text").str.len_chars() < 200)
    jigsaw = unaddressed(f"jigsaw-toxic/{'test' if split == 'test' else 'train'}")
    insults = jigsaw.filter(addressed, pl.col("insult") == 1)["text"]
    chat = unaddressed("net-conda/posts").filter(split="valid" if split == "test" else "train")
    return {
        "tweets": (unaddressed(f"tweeteval-emoji/{split}")["text"], insults),
        "game chat": (
            chat.filter(toxic=0)["text"],
            chat.filter(addressed, label="explicit")["text"],
        ),
    }


def planted(corpora: Path, split: str = "test") -> Rows:
    for name, (everyday, abuse) in pools(corpora, split).items():
        community = plant(everyday, abuse, people=5_000, posts=100_000)
        posts = prepare(community.posts)
        said = links(posts.frame)
        pairs = attacks(said, posts.fpr)
        users, hurt = (roles(posts.frame, pairs, posts.fpr), targeted(said, pairs, posts.fpr))
        bullies, victims = (
            set(users.filter(role="bully")["author"]),
            set(hurt.filter("victim")["target"]),
        )
        accused = set(users.filter(pl.col("role").is_in(AGGRESSIVE))["author"])
        others = set(users.drop_nulls("role")["author"]) - community.bullies
        for what, found, among in (
            ("bullies found", bullies, community.bullies),
            ("victims found", victims, community.victims),
            ("others called bully", bullies, others),
            ("others called bully or aggressor", accused, others),
            ("others called victim", victims, set(users["author"]) - community.victims),
        ):
            share = len(found & among) / len(among)
            yield f"Planted, {name}: {what}", f"{share:.1%} of {len(among):,}"


def agreement(corpora: Path) -> Rows:
    chat = pl.read_parquet(corpora / "net-conda/posts.parquet").drop_nulls("toxic")
    ours, theirs = (
        intensity(prepare(chat, reading).frame)
        .group_by("author")
        .agg(pl.sum("posts", "flagged"), pl.mean("intensity"))
        .with_columns(rate=pl.col("flagged") / pl.col("posts"))
        .filter(pl.col("posts") >= 10)
        for reading in (PostOptions(), PostOptions(label_columns=["toxic"]))
    )
    explicit = prepare(chat, PostOptions(label_columns=["label"], positive=["explicit"])).frame
    plain = intensity(explicit).group_by("author").agg(explicit=pl.mean("intensity"))
    both = ours.join(theirs, on="author").join(plain, on="author")
    for name, one, other in (
        ("intensity", "intensity", "intensity_right"),
        ("intensity, explicit abuse only", "intensity", "explicit"),
        ("share flagged", "rate", "rate_right"),
    ):
        rho = both.select(pl.corr(one, other, method="spearman")).item()
        yield f"CONDA, Spearman with human labels: {name}", f"{rho:.2f} ({both.height} authors)"


def million(corpora: Path) -> Rows:
    everyday, abuse = pools(corpora)["tweets"]
    community = plant(everyday, abuse, people=50_000, posts=MILLION, edges=MILLION)
    # A word of its own makes every text distinct, so that all of them are scored.
    words = everyday.str.extract_all(r"\b[a-z]{4,}\b").explode().drop_nulls().unique().sort()
    extra = words.sample(community.posts.height, with_replacement=True, seed=0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        community.posts.with_columns(pl.col("text") + " " + extra).write_csv(folder / "posts.csv")
        community.edges.write_csv(folder / "edges.csv")
        command = comity("analyse", "posts.csv", "--edges", "edges.csv", "--effort=fast")
        run = measured(command, cwd=folder)
        size = (folder / "analysis/report.html").stat().st_size
    yield "A million posts and edges: time", f"{run.seconds:.0f} s ({run.cpu_seconds:.0f} s of CPU)"
    yield "A million posts and edges: peak memory", f"{run.megabytes / 1024:.1f} GB"
    yield "A million posts and edges: report", f"{size / 1e6:.2f} MB"


def cascades(corpora: Path) -> Rows:
    graph = Graph.of(pl.read_parquet(corpora / "net-twitter-aggression/edges.parquet"))
    flows, size = influence(graph, "attention"), len(graph.names)
    spread = Spread(flows, by_degree_discount(flows, round(0.08 * size)), np.ones(size))
    spread.run(1)
    started, cpu = time.perf_counter(), time.process_time()
    reached = spread.run(1000).reached.mean()
    took = f"{time.perf_counter() - started:.1f} s ({time.process_time() - cpu:.1f} s of CPU)"
    yield f"1,000 cascades on {flows.nnz:,} edges, each reaching {reached:,.0f} accounts", took


def main(corpora: Path, part: str = "speed") -> None:
    parts = {"quality": (planted, agreement), "speed": (cascades, million)}
    show(("Measure", "Result"), (row for measure in parts[part] for row in measure(corpora)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
