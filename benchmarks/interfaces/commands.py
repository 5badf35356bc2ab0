"""Each command, once at each size, as a whole process."""

import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.interfaces.inputs import LARGE, SMALL, write_inputs
from benchmarks.measuring import comity, measured
from benchmarks.tables import Row

HEAD = ("Command", f"On {SMALL} rows", "Rows of the large input", "On those")
MEDIUM, ENCODER = 2000, "sentence-transformers/all-MiniLM-L6-v2"
COMMANDS = {  # Each with the rows of its large input, or None if it reads no rows.
    "check --effort thorough < texts.txt": MEDIUM,
    "check --effort fast < texts.txt": LARGE,
    "check --effort thorough --names < names.txt": MEDIUM,
    "check --effort thorough --image chat.png --ocr-language en": None,
    "scan posts.csv --effort thorough -o out.csv": MEDIUM,
    "scan posts.csv --effort fast -o out.csv": LARGE,
    "evaluate posts.csv --effort fast -o errors": LARGE,
    "tune posts.csv --effort fast --false-alarms 0.05": LARGE,
    "audit --effort fast": None,
    "audit posts.csv --effort fast --language en": LARGE,
    "features posts.csv -o out.csv": LARGE,
    "train posts.csv -o model --from general": MEDIUM,
    "train posts.csv -o model --kind embedding --from general": MEDIUM,
    "train posts.csv -o model --kind linear": LARGE,
    "train posts.csv -o model --kind stream": LARGE,
    "train posts.csv -o model --kind trees": MEDIUM,
    "train posts.csv -o model --kind compact": MEDIUM,
    "adapt posts.csv -o adapted --from ENCODER --set layers=1 --set fewest_steps=1": MEDIUM,
    "experiment linear.toml": LARGE,
    "corpus build posts.csv --effort fast -o out.csv": LARGE,
    "corpus split posts.csv -o parts": LARGE,
    "corpus agreement ratings.csv": LARGE,
    "corpus describe posts.csv": LARGE,
    "lexicon induce posts.csv -o induced.csv": LARGE,
    "lexicon convert lexicon.csv -o lexicon.ttl": LARGE,
    "lexicon match lexicon.csv posts.csv -o out.csv": LARGE,
    "lexicon match lexicon.csv posts.csv --senses --effort thorough -o out.csv": MEDIUM,
    "analyse posts.csv --effort fast --edges edges.csv": LARGE,
    "simulate edges.csv": LARGE,
    "review import items.csv --effort fast": LARGE,
    "review export -o out.csv": LARGE,
    "review erase --author user0": LARGE,
    "review invite": None,
    "keys create forum": None,
    "keys list": None,
    "keys revoke forum": None,
}


def cost(command: str, folder: Path, again: bool = True) -> str:
    """One that fails is marked so, which spares the others' figures.

    One that had to compile a kernel, which a machine does only once, is run again.
    """
    words, _, lines = command.replace("ENCODER", ENCODER).partition(" < ")
    shutil.rmtree(folder / "audit", ignore_errors=True)  # An audit reuses the last one's scores.
    with (folder / (lines or "texts.txt")).open() as piped:
        try:
            run = measured(comity(*shlex.split(words)), cwd=folder, stdin=piped)
        except RuntimeError as error:
            print(f"{command} failed: {error}", file=sys.stderr)
            return "failed"
    if run.compiled and again:
        return cost(command, folder, again=False)
    return f"{run.seconds:.1f} s, {run.megabytes:,.0f} MB"


def measure(texts: pl.Series, scratch: Path, trial: bool) -> Iterator[Row]:
    sizes = [SMALL] if trial else [SMALL, MEDIUM, LARGE]
    folders = {size: write_inputs(texts[:size], scratch / str(size)) for size in sizes}
    for command, size in COMMANDS.items():
        small = cost(command, folders[SMALL])
        large = (size, cost(command, folders[size])) if size in folders else ("", "")
        yield f"`{command}`", small, *large
