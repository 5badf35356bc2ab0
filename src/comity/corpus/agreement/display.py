"""An agreement as Markdown, which reads well in a terminal."""

from collections.abc import Iterator

from comity.corpus.agreement.coefficients import Figure
from comity.corpus.agreement.measure import MEASURES, Agreement
from comity.report.markdown import table

_SHOWN = 15


def display(result: Agreement) -> str:
    return "\n\n".join(_sections(result))


def _sections(result: Agreement) -> Iterator[str]:
    yield (
        f"Items: {result.items:,}, of which {result.items_compared:,} have two ratings or more. "
        f"Annotators: {result.annotators:,}. Ratings: {result.ratings:,}."
    )
    overall = dict(result.overall)
    if len(result.pairs) < 2:
        del overall["mean_pairwise_kappa"]
    yield table(
        ("Measure", "Value", "95% interval"),
        [(MEASURES[name], figure.value, _interval(figure)) for name, figure in overall.items()],
    )
    if reasons := [
        f"{MEASURES[n]} is undefined: {f.reason}." for n, f in overall.items() if f.reason
    ]:
        yield "\n".join(reasons)
    names = [name for name in MEASURES if name != "cohen_kappa"]
    yield table(
        ("Category", "Ratings", "Raw", "Cohen", "Fleiss", "Alpha"),
        [
            (category, result.counts[category], *(figures[name].value for name in names))
            for category, figures in result.categories.items()
        ],
    )
    if len(result.pairs) > 1:
        pairs = [
            (", ".join(p.annotators), p.items, p.raw_agreement, p.kappa.value, _interval(p.kappa))
            for p in result.pairs[:_SHOWN]
        ]
        yield table(("Pair", "Items", "Raw", "Cohen", "95% interval"), pairs)
    if result.disputed:
        yield table(
            ("Most disputed", "Labels"),
            [
                (
                    " ".join(dict.fromkeys([dispute.item, dispute.text or ""]))[:60].strip(),
                    ", ".join(f"{who}: {label}" for who, label in dispute.labels.items())[:80],
                )
                for dispute in result.disputed
            ],
        )


def _interval(figure: Figure) -> str:
    return "-" if figure.interval is None else "{:.3f} to {:.3f}".format(*figure.interval)
