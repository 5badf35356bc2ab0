"""`comity lexicon`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from comity.cli.options import (
    CleanOption,
    EffortOption,
    EncodingOption,
    LabelColumnOption,
    ModelOption,
    PositiveOption,
    TextColumnOption,
    output_option,
)
from comity.cli.progress import notify, progress_bar
from comity.errors import needs_extra
from comity.types import DEFAULT_EFFORT
from comity.wording import renamed

command = Typer(help="Induce, convert and match lexicons.")

Lexicon = Annotated[
    Path, Argument(help="A lexicon in CSV, XML or Turtle, a HurtLex file or a word list.")
]
LexiconOutput = Annotated[Path, output_option("The lexicon to write: .csv, .xml, .ttl or .xlsx.")]
Language = Annotated[
    str | None, Option(help="A code such as sr, for entries that have no language of their own.")
]


@command.command()
def induce(
    data: Annotated[Path, Argument(help="A table of texts with labels or annotated spans.")],
    output: LexiconOutput,
    text_column: TextColumnOption = None,
    label_column: LabelColumnOption = None,
    positive: PositiveOption = None,
    clean: CleanOption = None,
    span_column: Annotated[
        str | None, Option(help="The column of lists of spans, if its name is unusual.")
    ] = None,
    spans: Annotated[bool, Option(help="Use the spans, where the table has any.")] = True,
    encoding: EncodingOption = None,
    language: Annotated[
        str | None, Option(help="A code such as sr. Default: the commonest in the table.")
    ] = None,
    reference: Annotated[
        Path | None,
        Option(help="Ordinary texts, to count entries in and to rule out common words."),
    ] = None,
    min_count: Annotated[
        int | None,
        Option(min=1, help="The fewest posts behind an entry. The default grows with DATA."),
    ] = None,
    limit: Annotated[int | None, Option(min=1, help="Keep only so many of the best.")] = None,
    examples: Annotated[int, Option(min=0, max=200, help="Examples for each sense.")] = 3,
    model: ModelOption = "general",
) -> None:
    """Propose entries from annotated spans, or from keyness where there are only labels."""
    with needs_extra("research", "Inducing a lexicon"):
        from comity.corpus.induction import induce_from_table
    from comity.lexicon.files import check_output, write_lexicon

    check_output(output, data, reference)
    entries = induce_from_table(
        data,
        text_column=text_column,
        label_column=label_column or (),
        positive=positive or (),
        clean=clean,
        span_column=span_column,
        spans=spans,
        encoding=encoding,
        language=language,
        reference=reference,
        notify=notify,
        min_count=min_count,
        limit=limit,
        examples=examples,
        model=model,
    )
    write_lexicon(entries, output)
    print(f"Wrote {output}. Review it before use: some of its words will be harmless.")


@command.command()
def convert(
    lexicon: Lexicon,
    output: LexiconOutput,
    language: Language = None,
    encoding: EncodingOption = None,
    inflect: Annotated[bool, Option(help="Add every inflected form to the entries.")] = False,
) -> None:
    """Write a lexicon in another format."""
    from comity.lexicon.dictionary import inflected_forms
    from comity.lexicon.files import check_output, read_lexicon, write_lexicon

    check_output(output, lexicon)
    entries = read_lexicon(lexicon, language, encoding, notify)
    if inflect:
        entries = [
            replace(each, forms=(*each.forms, *inflected_forms(each.lemma, each.language)))
            for each in entries
        ]
    write_lexicon(entries, output)
    print(f"Entries written to {output}: {len(entries):,}")


@command.command()
def match(
    lexicon: Lexicon,
    data: Annotated[Path, Argument(help="A table of texts, or plain lines; - is standard input.")],
    output: Annotated[
        Path | None, output_option("The table to write. Default: CSV on standard output.")
    ] = None,
    text_column: TextColumnOption = None,
    encoding: EncodingOption = None,
    lexicon_encoding: Annotated[
        str | None, Option(help="The encoding of a lexicon that is not UTF-8.")
    ] = None,
    language: Language = None,
    distance: Annotated[int, Option(min=0, max=2, help="The edits allowed in a word.")] = 0,
    inflect: Annotated[bool, Option(help="Find inflected forms that are not listed.")] = True,
    min_severity: Annotated[float | None, Option(help="Leave out milder entries.")] = None,
    category: Annotated[
        list[str] | None, Option(help="Keep only the entries of a category. Repeatable.")
    ] = None,
    proposed: Annotated[bool, Option(help="Also use entries that are not yet accepted.")] = True,
    every_row: Annotated[
        bool, Option("--every-row", help="Write each row once, with its count of matches.")
    ] = False,
    senses: Annotated[
        bool, Option("--senses", help="Have the model say whether each use is abusive or innocent.")
    ] = False,
    model: ModelOption = "general",
    effort: EffortOption = DEFAULT_EFFORT,
) -> None:
    """Find a lexicon's entries in a table: a row for each match, with its offsets."""
    from comity.detect.detector import with_verdict
    from comity.detect.language import commonest_language
    from comity.lexicon.files import read_lexicon
    from comity.lexicon.matcher import Matcher
    from comity.lexicon.matching.scanning import match_table
    from comity.lexicon.selection import select
    from comity.tables import Output, TableReader, TableWriter

    writer = TableWriter(Output(output, [lexicon, data]))
    reader = TableReader(
        data, text_column=text_column, encoding=encoding, as_text=writer.takes_text
    )
    with renamed(encoding="lexicon_encoding"):
        entries = read_lexicon(lexicon, language, lexicon_encoding, notify)
    entries = select(entries, min_severity, category, proposed)
    detector = with_verdict(model, effort) if senses else None

    def matcher_for(texts: list[str]) -> Matcher:
        guess = ""
        if (inflect or distance) and not all(entry.language for entry in entries):
            guess = commonest_language(texts)
            notify(f"took the language to be {guess or 'unknown'}; --language names another")
        matcher = Matcher(entries, guess, distance, inflect)
        if skipped := matcher.skipped:
            notify(f"terms that are links, handles or signs cannot match: {skipped[:5]}")
        return matcher

    with writer, progress_bar("Matching") as report:
        tally = match_table(reader, writer, matcher_for, every_row, report, detector)
    notify(*(f"{data}: {note}" for note in reader.notes), tally)
