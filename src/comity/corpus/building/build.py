"""From a raw export to a corpus that is fit to annotate and to share."""

import html
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from comity.arrays import Flags
from comity.corpus import languages
from comity.corpus.building.duplicates import LEAST_SIMILARITY, Forms, forms_of, near_duplicates
from comity.corpus.building.export import REPOST, TEXT, RawExport
from comity.corpus.building.recipe import Recipe
from comity.corpus.building.sampling import Sampler, matcher_of
from comity.corpus.scripts import read_scripts, script_named
from comity.errors import InputError
from comity.tables import Output, write_table
from comity.text import masking
from comity.text.normalise import normalise
from comity.text.personal import Pseudonyms
from comity.types import MAX_TEXT_BYTES, OpenReport
from comity.wording import setting

_REPOST = r"(?i)^\W{0,3}RT:? ?@\w"
_TOO_LONG = "over 1 MB"
_DELETED = ["", "[deleted]", "[removed]"]
_ENTITY = r"&(?:amp|lt|gt|quot|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});"
_PLACEHOLDERS = {
    "handles": masking.HANDLE,
    "e-mail addresses": masking.EMAIL,
    "phone numbers": masking.PHONE,
    "links": masking.PATH,
    "names": masking.NAME,
}


@dataclass(frozen=True)
class Built:
    """`removed` counts the rows that each step took, in order, and `masked` what the rest hid."""

    read: int
    removed: dict[str, int]
    kept: int
    chosen: dict[str, int]
    masked: dict[str, int]
    notes: list[str]


def build(
    paths: Sequence[Path],
    output: Path,
    recipe: Recipe,
    report: OpenReport = lambda done, total: None,
) -> Built:
    inputs = [*paths, *filter(None, [recipe.names, recipe.lexicon, recipe.key_file])]
    if not LEAST_SIMILARITY <= recipe.similarity <= 1:
        raise InputError(f"give {setting('similarity')} {LEAST_SIMILARITY} to 1")
    export, cleaner, sampler = RawExport(paths, recipe), _Cleaner(recipe), Sampler(recipe)
    pseudonyms = Pseudonyms(recipe.key_file)
    Output(output, inputs)

    parts, forms, read = [], [], 0
    for batch in export:
        if "timeline" in recipe.sizes and not export.author:
            raise InputError(
                f"{setting('sample', ['timeline'])} needs the authors: "
                f"name them with {setting('author_column')}"
            )
        read += batch.height
        part, form = cleaner.posts(batch, export.language)
        parts.append(part)
        forms.append(form)
        report(export.fraction_read, 1.2)
    posts = pl.concat(parts, how="diagonal")
    removed = cleaner.removed
    if not removed[_TOO_LONG]:
        del removed[_TOO_LONG]

    exact = ~posts[TEXT].is_first_distinct().to_numpy()
    near = near_duplicates(forms, exact, recipe.similarity)
    removed.update({"exact duplicates": int(exact.sum()), "near duplicates": int(near.sum())})
    del parts, forms
    posts = posts.filter(~(exact | near))

    authors = posts.get_column(export.author) if export.author else posts[TEXT].clear(posts.height)
    allowed = _within_cap(authors, recipe)
    if export.author and recipe.per_author:
        removed[f"over {recipe.per_author:,} by one author"] = int((~allowed).sum())
    chosen = sampler.draw(posts[TEXT], authors, allowed)
    if recipe.sizes:
        removed["not sampled"] = int(allowed.sum()) - chosen.height
    posts = posts[chosen.drop_in_place("row")]

    others = [name for name in export.plain if name in posts.columns]
    posts = posts.with_columns(
        cleaner.masked(posts.get_column(name), spare_numbers=True) for name in others
    )
    corpus = export.pseudonymised(posts, pseudonyms).with_columns(chosen)
    write_table(corpus, output, inputs=inputs)

    notes = export.notes + sampler.notes
    if not export.author:
        notes.append(f"found no authors to cap; {setting('author_column')} names them")
    if not pseudonyms.lasting:
        notes.append(
            f"the pseudonyms hold for this run alone; {setting('key_file')} keeps them for the next"
        )
    masked = {
        kind: int(posts[TEXT].str.count_matches(mark, literal=True).sum())
        for kind, mark in _PLACEHOLDERS.items()
    }
    methods = dict(chosen["chosen_by"].value_counts().sort("chosen_by").iter_rows())
    return Built(read, dict(removed), corpus.height, methods, masked, notes)


class _Cleaner:
    """The steps that need to see only one post."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._scripts = list(map(script_named, recipe.script))
        self._names = matcher_of(recipe.names, recipe)
        self.removed: Counter[str] = Counter()
        if recipe.language and not recipe.language_column:
            languages.check_known(recipe.language)

    def posts(self, batch: pl.DataFrame, language_column: str | None) -> tuple[pl.DataFrame, Forms]:
        recipe, text = self._recipe, pl.col(TEXT)
        batch = self._without("reposts", batch, pl.col(REPOST) | text.str.contains(_REPOST))
        batch = batch.drop(REPOST).with_columns(_unescaped(batch[TEXT]).str.strip_chars())
        batch = self._without("empty", batch, text.is_in(_DELETED))
        if recipe.links == "drop":
            batch = self._without("with links", batch, text.str.contains(masking.LINK))
        batch = self._without(_TOO_LONG, batch, text.str.len_bytes() > MAX_TEXT_BYTES)
        batch = batch.with_columns(self.masked(batch[TEXT]))

        forms = forms_of(normalise(batch[TEXT].to_list()))
        unwanted = {"only mentions, links or punctuation": pl.Series(forms.lengths == 0)}
        scripts = None
        if self._scripts or recipe.max_mixing < 1:
            scripts = read_scripts(batch[TEXT], self._scripts)
        if recipe.language:
            tags = batch.get_column(language_column, default=None) if language_column else None
            tags = languages.identify(batch[TEXT]) if tags is None else tags
            unwanted["in another language"] = ~languages.is_among(tags, recipe.language)
        if scripts is not None and self._scripts:
            unwanted["in another script"] = ~scripts["script"].is_in(self._scripts)
        if scripts is not None and recipe.max_mixing < 1:
            unwanted["too code-mixed"] = scripts["mixing"] > recipe.max_mixing
        kept = np.ones(batch.height, bool)
        for step, rows in unwanted.items():
            taken = kept & rows.fill_null(True).to_numpy()
            self.removed[step] += int(taken.sum())
            kept &= ~taken
        letters = forms.letters[np.repeat(kept, forms.lengths)]
        return batch.filter(kept), Forms(letters, forms.lengths[kept])

    def masked(self, texts: pl.Series, spare_numbers: bool = False) -> pl.Series:
        masked = masking.mask(texts, self._recipe.region, links=self._recipe.links != "keep")
        if spare_numbers:  # Seconds since 1970 are no phone number.
            masked = texts.zip_with(texts.str.contains(r"^1\d{9}(\d{3})*(\.\d+)?$"), masked)
        if not self._names:
            return masked
        cells = masked.to_list()
        found = self._names.find([cell or "" for cell in cells])
        spans = zip(found.texts.tolist(), found.starts.tolist(), found.ends.tolist(), strict=True)
        joined: list[list[int]] = []
        for row, start, end in sorted(spans):
            if joined and joined[-1][0] == row and not cells[row][joined[-1][2] : start].strip():
                joined[-1][2] = max(end, joined[-1][2])
            else:
                joined.append([row, start, end])
        for row, start, end in reversed(joined):
            cells[row] = cells[row][:start] + masking.NAME + cells[row][end:]
        return pl.Series(texts.name, cells, pl.String)

    def _without(self, step: str, batch: pl.DataFrame, rows: pl.Expr | pl.Series) -> pl.DataFrame:
        kept = batch.filter(~rows)
        self.removed[step] += batch.height - kept.height
        return kept


def _unescaped(texts: pl.Series) -> pl.Series:
    """Exports spell `&` as `&amp;` and emoji as `&#128514;`, and can hide an `@` so too."""
    rows = texts.str.contains(_ENTITY).arg_true()
    plain = [re.sub(_ENTITY, lambda found: html.unescape(found[0]), each) for each in texts[rows]]
    return texts.clone().scatter(rows, plain) if plain else texts


def _within_cap(authors: pl.Series, recipe: Recipe) -> Flags:
    """A random few of each author's posts. Posts by nobody known all stay."""
    draws = np.random.default_rng([recipe.seed, 1]).random(len(authors))
    frame = pl.DataFrame({"author": authors, "draw": draws})
    among_first = pl.col("draw").rank("ordinal").over("author") <= (recipe.per_author or len(draws))
    return frame.select(among_first | pl.col("author").is_null()).to_series().to_numpy()
