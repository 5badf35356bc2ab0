"""How many of the attacks that `analyse` counts are confirmed by annotators.

Usage: python -m benchmarks.attacks CORPORA [--model MODEL] [--record | --choose-cut]

The corpus is the Reddit misogyny corpus (Guest and others, 2021), on which nothing is trained or
tuned. `--choose-cut` reads only the validation rows of other corpora.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import polars as pl

from comity import Detector
from comity.analytics.attacks import attacks
from comity.analytics.common.rates import FEWEST_POSTS
from comity.analytics.links import links
from comity.analytics.posts import PostOptions, prepare
from comity.analytics.preparing.error_rates import RECORD, ErrorRate
from comity.analytics.roles import AGGRESSIVE, roles
from recipes.corpora import TABLE, read_corpus

PREVALENCE = 0.02  # The share of replies that the cut assumes to be attacks.
MOST_ATTACKS, MOST_OTHERS, LONGEST = 60, 500, 600  # Rows from each corpus, and their characters.


def measure(corpora: Path, detector: Detector, unconfirmed: Path | None) -> ErrorRate:
    """Only posts that address someone, and those of authors who can get a role, are scored."""
    reddit = pl.read_parquet(corpora / "net-reddit-misogyny/posts.parquet")
    reddit = reddit.with_columns(
        marked=pl.col("labels").list.join(" ").str.contains("personal_att")
    )
    unscored = prepare(reddit, PostOptions(label_columns=["marked"])).frame
    assert unscored.height == reddit.height
    replies = links(unscored).filter(pl.col("kind") != "repost")["index"].unique()
    active = pl.col("author").is_not_null() & (pl.len().over("author") >= FEWEST_POSTS)
    needed = pl.row_index().is_in(replies.implode()) | active
    blanked = reddit.with_columns(text=pl.when(needed).then("text"))
    posts = prepare(blanked, PostOptions(detector=detector))
    said = links(posts.frame)
    counted = reddit[said.filter("attack")["index"].unique().sort()]
    if unconfirmed:
        counted.filter(~pl.col("marked")).select("post_id", "text").write_csv(unconfirmed)
    users = roles(posts.frame, attacks(said, posts.fpr), posts.fpr)
    named = users.filter(pl.col("role").is_in(AGGRESSIVE))["author"]
    rightly = named.is_in(reddit.filter("marked")["author"].implode()).sum()
    print(f"Named as bully or aggressor: {len(named)}, of whom {rightly} have a marked attack")
    marked, confirmed = int(reddit["marked"][replies].sum()), int(counted["marked"].sum())
    return ErrorRate(detector.effort, len(replies), marked, counted.height, confirmed)


def choose_cut(corpora: Path, detector: Detector) -> None:
    """Prints each cut's F1 at `PREVALENCE`. Take the strictest within 0.02 of the best."""
    rows = pl.concat(
        read_corpus(corpora / name, rules) for name, rules in TABLE.items() if "personal" in rules
    )
    rows = rows.filter(pl.col("text").str.len_chars() < LONGEST, split="val").drop_nulls("personal")
    rows = rows.with_columns(marked=pl.col("personal") >= 0.5).sample(
        fraction=1, shuffle=True, seed=0
    )
    most = pl.when("marked").then(MOST_ATTACKS).otherwise(MOST_OTHERS)
    rows = rows.filter(pl.row_index().over("corpus", "marked") < most)
    judged = prepare(rows.select("text"), PostOptions(detector=detector)).frame
    known = judged["by_personal"]
    scores, marked = (own.filter(known).to_numpy() for own in (judged["hostility"], rows["marked"]))
    print(f"{marked.sum():,} attacks and {(~marked).sum():,} other rows\n")
    print("| Cut | Found | False alarms | Right | F1 |\n|---|---|---|---|---|")
    for cut in np.arange(0.3, 0.96, 0.05):
        found, false = (scores[marked] >= cut).mean(), (scores[~marked] >= cut).mean()
        right = PREVALENCE * found / max(PREVALENCE * found + (1 - PREVALENCE) * false, 1e-9)
        f1 = 2 * right * found / max(right + found, 1e-9)
        print(f"| {cut:.2f} | {found:.0%} | {false:.2%} | {right:.0%} | {f1:.3f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--model", default="general")
    parser.add_argument("--record", action="store_true", help="Keep it for reports to state.")
    parser.add_argument("--unconfirmed", type=Path, help="A CSV file for the rest, to read.")
    parser.add_argument("--choose-cut", action="store_true")
    given = parser.parse_args()
    detector = Detector(given.model)
    if given.choose_cut:
        return choose_cut(given.corpora, detector)
    rate = measure(given.corpora, detector, given.unconfirmed)
    print(f"Replies: {rate.replies:,}")
    for name, among in (
        ("Counted, and confirmed", rate.counted),
        ("Marked, and found", rate.marked),
    ):
        print(f"{name}: {rate.confirmed} of {among} ({rate.confirmed / max(among, 1):.0%})")
    if given.record:
        own = {"fingerprint": detector.model.folder.fingerprint, **rate._asdict()}
        records = json.loads(RECORD.read_bytes()) | {detector.model.manifest.name: own}
        RECORD.write_text(json.dumps(records, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
