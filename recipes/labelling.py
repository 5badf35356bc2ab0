"""Hand real comments to a model for labelling, take its answers in, and compare them with people's.

python -m recipes.labelling sheets CORPORA FOLDER   # numbered sheets of comments, without labels
python -m recipes.labelling collect FOLDER          # from NAME.answers beside each NAME.txt
python -m recipes.labelling agreement CORPORA

A line of an answer holds a comment's line number and its codes.
"""

import re
from pathlib import Path

import polars as pl
import typer

from comity import Detector
from comity.corpus.agreement.coefficients import cohen
from recipes.corpora import LANGUAGES, OPEN, read_corpora
from recipes.patterns import names_group
from recipes.written import CODES, DATA, read_folder

BLIND_ROWS, SHEET = 150, 450
ROWS = {"en": 7000, "hi": 2200, "hi-Latn": 3000, "sr": 1500, "ar": 1500, "de": 1500, "pt": 1500}
OTHER_ROWS = 1150
LONGEST = 180
app = typer.Typer()


def _choose(rows: pl.DataFrame) -> pl.DataFrame:
    """Training rows, most often those on which an answer teaches most."""
    scores = Detector(effort="fast").score(rows["text"])["abusive"]
    unasked, truth = pl.col("abusive").is_null(), pl.col("abusive")
    interest = (
        pl.when(unasked).then(0.5 + 6 * scores)
        .otherwise(0.15 + 2 * truth + 2 * (truth - scores).abs())
        * pl.when(names_group(rows)).then(2).otherwise(1)
        * pl.when(pl.col("corpus").is_in(OPEN)).then(2).otherwise(1)
        / pl.len().over("corpus", "language").sqrt()
    )  # fmt: skip
    chance = pl.col("hash").str.to_integer(base=16) / 16**12
    ranked = rows.sort(chance.log() / interest, descending=True)
    most = pl.col("language").replace_strict(ROWS, default=OTHER_ROWS)
    return ranked.filter(pl.row_index().over("language") < most)


@app.command()
def sheets(corpora: Path, folder: Path) -> None:
    rows = read_corpora(corpora).filter(
        pl.col("language").is_in(LANGUAGES), pl.col("text").str.len_chars().is_between(6, LONGEST)
    )
    rows = rows.unique("key", keep="first", maintain_order=True)
    asked = rows.filter(pl.col("split").is_in(["val", "unseen"])).drop_nulls("abusive")
    asked = asked.filter((pl.col("abusive") < 0.5).any().over("corpus")).sort("hash")
    blind = asked.filter(pl.row_index().over("language") < BLIND_ROWS)
    folder.mkdir(parents=True, exist_ok=True)
    for name, own in (("blind", blind), ("train", _choose(rows.filter(split="train")))):
        for number, sheet in enumerate(own.sort("language", "hash").iter_slices(SHEET)):
            lines = sheet["text"].str.replace_all(r"https?://\S+|[\s\p{Cc}]+", " ")
            (folder / f"{name}-{number:03}.txt").write_text("\n".join(lines) + "\n", "utf-8")
            sheet["language", "hash"].write_parquet(folder / f"{name}-{number:03}.parquet")


@app.command()
def collect(folder: Path) -> None:
    answer, parts = re.compile(rf"(\d+) ([{''.join(CODES.values())}]+~?|[-?])(?!\S)"), []
    for path in sorted(folder.glob("*.answers")):
        codes = {int(line): codes for line, codes in answer.findall(path.read_text("utf-8"))}
        sheet = pl.read_parquet(path.with_suffix(".parquet"))
        lines = pl.row_index() + 1
        parts.append(sheet.with_columns(codes=lines.replace_strict(codes, default="?")))
    for (language,), own in pl.concat(parts).filter(pl.col("codes") != "?").group_by("language"):
        own.sort("hash").drop("language").write_csv(
            DATA / "labels" / f"{language}.tsv", separator="\t", include_header=False
        )


@app.command()
def agreement(corpora: Path) -> None:
    """On the validation rows. A label that is a half, on either side, counts as abusive."""
    model = read_folder("labels", "hash", "codes").select("hash", model=pl.col("abusive") >= 0.5)
    rows = read_corpora(corpora).filter(pl.col("split") != "train").drop_nulls("abusive")
    rows = rows.unique("hash").join(model, "hash").with_columns(people=pl.col("abusive") >= 0.5)
    print("| Language | Rows | Same verdict | Kappa | Abusive, by people | By the model |")
    print("|---" + "|---:" * 5 + "|")
    for (language,), own in rows.sort("language").group_by("language", maintain_order=True):
        people, ours = own["people"].to_numpy(), own["model"].to_numpy()
        shares = (f"{each.mean():.0%}" for each in (people == ours, people, ours))
        cells = [language, len(own), next(shares), f"{cohen(people, ours).value:.2f}", *shares]
        print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    app()
