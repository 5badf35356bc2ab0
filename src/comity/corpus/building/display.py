"""What a build did, as Markdown, which reads well in a terminal."""

from comity.corpus.building.build import Built
from comity.report.markdown import table


def display(built: Built) -> str:
    left, rows = built.read, [("read", "", built.read)]
    for step, count in built.removed.items():
        left -= count
        rows.append((step, f"{count:,}", left))
    lines = [table(("Step", "Removed", "Left"), rows), ""]
    for title, counts in (("Chosen", built.chosen), ("Masked", built.masked)):
        if said := ", ".join(f"{name} {count:,}" for name, count in counts.items() if count):
            lines.append(f"{title}: {said}")
    return "\n".join(lines).rstrip()
