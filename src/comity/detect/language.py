"""The language of a table's texts, for tools that need one and were given none."""

from collections import Counter
from collections.abc import Sequence

from comity.detect.detector import Detector
from comity.types import UNKNOWN_LANGUAGE

_SAMPLE, _CHARACTERS = 300, 300


def commonest_language(texts: Sequence[str]) -> str:
    """The language that the bundled model finds in most of a sample, or "" if none leads so."""
    sample = [text[:_CHARACTERS] for text in texts[:: len(texts) // _SAMPLE + 1] if text.strip()]
    tags = Detector(effort="fast").score(sample)["language"] if sample else ()
    counts = Counter(tag for tag in tags if tag != UNKNOWN_LANGUAGE)
    return next((tag for tag, count in counts.items() if 2 * count > len(sample)), "")
