"""The progress of work that has stages."""

from comity.types import Report


def stage(report: Report, start: float, end: float, whole: float = 1) -> Report:
    """Report one stage's progress as the stretch from `start` to `end` of the `whole`."""
    return lambda done, total: report(start + (end - start) * done / (total or 1), whole)
