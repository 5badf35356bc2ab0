"""Time every command, Python entry point and route, on inputs that grow tenfold.

Usage: python -m benchmarks.interfaces CORPORA [commands] [python] [routes]
"""

import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import typer

from benchmarks.measuring import comity, measured, serving
from comity import Detector
from comity.evaluate.display import table

SIZES = (1_000, 10_000, 100_000)
TEXTS = ("waseem-hovy/all", "offenseval2020/train", "told-br/train", "formspring/all", "edos/train")
COMMANDS = {  # Each with the largest size that it is given.
    "check --effort fast < texts.txt": 100_000,
    "scan posts.csv --effort fast -o out.csv": 100_000,
    "evaluate posts.csv --effort fast": 100_000,
    "audit posts.csv --effort fast -o audit": 10_000,
    "features posts.csv -o out.csv": 100_000,
    "train posts.csv -o model --from general": 100_000,
    "train posts.csv -o model --kind linear": 100_000,
    "train posts.csv -o model --kind stream": 100_000,
    "train posts.csv -o model --kind compact": 10_000,
    "train posts.csv -o model --kind trees": 10_000,
    "train posts.csv -o model --kind word-cnn": 10_000,
    "experiment linear.toml": 100_000,
    "corpus build posts.csv -o out.csv": 100_000,
    "corpus split posts.csv -o parts": 100_000,
    "corpus agreement ratings.csv": 100_000,
    "corpus describe posts.csv -o sheet.html": 100_000,
    "lexicon induce posts.csv -o lexicon.csv": 100_000,
    "lexicon convert lexicon.csv -o lexicon.ttl": 100_000,
    "lexicon match lexicon.csv posts.csv -o out.csv": 100_000,
    "analyse posts.csv --effort fast --edges edges.csv -o analysis": 100_000,
    "simulate edges.csv -o simulation": 100_000,
    "review import posts.csv --effort fast": 100_000,
    "review export -o out.csv": 100_000,
    "keys create forum": 1_000,
}


def write_inputs(texts: pl.Series, folder: Path) -> None:
    """The labels are the model's own verdicts, and the authors, times and replies are random."""
    count, rng = len(texts), np.random.default_rng(0)
    labels, ids = Detector(effort="fast").score(texts)["flagged"].cast(pl.Int8), np.arange(count)

    def people() -> list[str]:
        return [f"user{int(count / 20 * draw**2)}" for draw in rng.random(count)]

    parents = np.where(rng.random(count) < 0.5, ids - rng.integers(1, 30, count), -1)
    posts = pl.DataFrame(
        {"post_id": ids, "text": texts, "label": labels, "author": people(), "parent_id": parents}
    ).with_columns(
        pl.when(pl.col("parent_id") >= 0).then("parent_id"), time=1_700_000_000 + 60 * ids
    )
    posts.write_csv(folder / "posts.csv")
    pl.DataFrame({"source": people(), "target": people()}).write_csv(folder / "edges.csv")
    slips = rng.random(count) < 0.1
    ratings = {"item": ids // 2, "annotator": ids % 2, "label": labels.to_numpy()[ids // 2] ^ slips}
    pl.DataFrame(ratings).write_csv(folder / "ratings.csv")
    (folder / "texts.txt").write_text("\n".join(" ".join(text.split()) for text in texts), "utf-8")
    (folder / "linear.toml").write_text('data = "posts.csv"\nkinds = "linear"\n')


def commands(texts: pl.Series, scratch: Path) -> None:
    cells = {command: [] for command in COMMANDS}
    for size in SIZES:
        (folder := scratch / str(size)).mkdir()
        write_inputs(texts[:size], folder)
        for command, largest in COMMANDS.items():
            with (folder / "texts.txt").open() as lines:
                words = shlex.split(command.removesuffix("< texts.txt"))
                run = size <= largest and measured(comity(*words), cwd=folder, stdin=lines)
            cells[command].append(f"{run.seconds:.1f} s, {run.megabytes:.0f} MB" if run else "")
            print(size, command, cells[command][-1], file=sys.stderr)
    head = ("Command", *(f"{size:,} rows" for size in SIZES))
    print(table(head, [(f"`{command}`", *own) for command, own in cells.items()]), end="\n\n")


def milliseconds(work: Callable[[], object], rounds: int) -> str:
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - started))
    return f"{np.median(times):,.1f}"


def python(texts: pl.Series, scratch: Path) -> None:
    from comity.lexicon.files import read_lexicon
    from comity.lexicon.matcher import Matcher

    detector, matcher = Detector(effort="fast"), Matcher(read_lexicon("examples/lexicon.csv"))
    calls = {
        "`check`, one at a time": lambda some: [*map(detector.check, some)],
        "`censor`, one at a time": lambda some: [*map(detector.censor, some)],
        "`check_many`": lambda some: list(detector.check_many(some)),
        "`score`": detector.score,
        "`check`, the texts joined into one": lambda some: detector.check(" ".join(some)),
        "`Matcher.find`": matcher.find,
    }
    sizes = (10, 500, 5000)
    inputs = [texts[:size].to_list() for size in sizes]
    rows = [
        (name, *(milliseconds(lambda call=call, some=some: call(some), 3) for some in inputs))
        for name, call in calls.items()
    ]
    print(table(("Milliseconds", *(f"{size:,} texts" for size in sizes)), rows), end="\n\n")


def routes(texts: pl.Series, scratch: Path) -> None:
    create = comity("keys", "create", "forum", "--data", scratch / "data")
    key = subprocess.run(create, check=True, capture_output=True, text=True).stdout.strip()
    ids = iter(range(10**9))

    def comment(some: list[str], **more: object) -> dict[str, object]:
        return {"json": {"comment": {"text": " ".join(some)}, **more}}

    def batch(some: list[str]) -> dict[str, object]:
        bodies = (httpx.Request("POST", "/", **bodies_of[analyze]([text])).read() for text in some)
        part = b"--b\nContent-Type: application/http\nContent-ID: <x + %d>\n\n%b HTTP/1.1\n\n%b\n"
        parts = b"".join(part % (n, analyze.encode(), body) for n, body in enumerate(bodies))
        kind = {"Content-Type": 'multipart/mixed; boundary="b"'}
        return {"content": parts + b"--b--\n", "headers": kind}

    analyze, verdict = "POST /v1alpha1/comments:analyze", {"summaryScore": {"value": 1}}
    bodies_of = {
        "POST /v1/check": lambda some: {"json": {"texts": some}},
        "POST /v1/censor": lambda some: {"json": {"texts": some}},
        analyze: lambda some: comment(some, requestedAttributes={"TOXICITY": {}}),
        "POST /batch": batch,
        "POST /v1alpha1/comments:suggestscore": lambda some: comment(
            some, attributeScores={"TOXICITY": verdict}, clientToken=str(next(ids))
        ),
        "POST /v1/items": lambda some: {
            "json": {"items": [{"id": str(next(ids)), "text": text} for text in some]}
        },
    }
    plain = ("/v1/decisions", "/v1/model", "/healthz", "/metrics", "/$discovery/rest", "/docs")
    sizes, rows = (1, 100, 1000), []
    with serving(scratch / "data") as client:
        client.params = {"key": key}
        client.headers["Authorization"] = f"Bearer {key}"

        def timed(route: str, body: Callable[[], dict[str, object]]) -> str:
            return milliseconds(
                lambda: client.request(*route.split(), **body()).raise_for_status(), 5
            )

        for route, body in bodies_of.items():
            inputs = (texts[:size].to_list() for size in sizes)
            own = (timed(route, lambda body=body, some=some: body(some)) for some in inputs)
            rows.append((f"`{route}`", *own))
        rows += [(f"`GET {path}`", timed(f"GET {path}", dict), "", "") for path in plain]
    print(table(("Milliseconds", "1 text", "100 texts", "1,000 texts"), rows), end="\n\n")


def main(corpora: Path, parts: list[str] = typer.Argument(None)) -> None:  # noqa: B008
    texts = pl.concat(pl.read_parquet(corpora / f"{name}.parquet")["text"] for name in TEXTS)
    texts = texts.drop_nulls().sample(max(SIZES), shuffle=True, seed=0)
    for part in (commands, python, routes):
        if not parts or part.__name__ in parts:
            with tempfile.TemporaryDirectory() as scratch:
                part(texts, Path(scratch))


if __name__ == "__main__":
    typer.run(main)
