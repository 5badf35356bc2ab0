"""Add the named features to a user's table."""

import polars as pl

from comity.features.extract import Extractor, Options
from comity.tables import Output, TableReader, TableWriter
from comity.tables.cells import check_lengths
from comity.types import FilePath, Report
from comity.wording import counted

_DECIMALS = 4


def write_features(
    file: FilePath,
    output: FilePath | None,
    options: Options,
    *,
    text_column: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    report: Report = lambda done, total: None,
) -> list[str]:
    """Write every row and column of `file`, and then its features. Gives notes on what it did."""
    with TableWriter(Output(output, [file, *options.word_lists])) as writer:
        reader = TableReader(
            file, text_column=text_column, encoding=encoding, sheet=sheet, as_text=writer.takes_text
        )
        batches = [(batch, reader.texts(batch).fill_null("")) for batch in reader]
        texts = pl.concat(own for _, own in batches)
        check_lengths(texts, file)
        extractor, done = Extractor.learn(texts.to_list(), options), 0
        for batch, own in batches:
            features = extractor.frame(own.to_list())
            writer.add(batch, features.with_columns(pl.col(pl.Float64).round(_DECIMALS)))
            report(done := done + len(own), len(texts))
        names = writer.finish()
    notes = [f"{file}: {note}" for note in reader.notes]
    notes += [f"{name}: {words}" for name, words in extractor.topics.top_words().items()]
    if prefix := names[0].removesuffix(features.columns[0]):
        notes.append(f"The added columns begin with {prefix}, as one's name was taken")
    return [*notes, f"Added {len(names)} features to {counted(len(texts), 'row')}"]
