"""Why each text was flagged, or what spared it."""

from collections import defaultdict

from comity.arrays import Flags
from comity.detect.grounds import Grounds
from comity.detect.policy import Policy
from comity.models.manifest import Manifest
from comity.types import Reason, make_reason


class Thresholds:
    """A policy's thresholds for one model, and the reasons that they give."""

    def __init__(self, policy: Policy, manifest: Manifest) -> None:
        self.cuts, self._manifest = policy.cuts(manifest), manifest
        self._given = [policy.thresholds_in(tag, manifest) for tag in manifest.languages]
        self._stand_ins = [policy.stood_in_for(tag, manifest) for tag in manifest.languages]

    def reasons(self, grounds: Grounds, flagged: Flags) -> defaultdict[int, list[Reason]]:
        """By row, the labels that flagged a text, or the one that would have without the policy."""
        manifest, labels = self._manifest, self._manifest.labels
        telling = grounds.reached(self.cuts)
        if manifest.main_label:
            main = labels.index(manifest.main_label)
            telling[:, main] |= ~flagged & (grounds.scores[:, main] >= manifest.threshold)
        found, (rows, places) = defaultdict(list), telling.nonzero()
        columns = rows, places, grounds.languages[rows], grounds.scores[rows, places]
        for row, place, language, score in zip(*(each.tolist() for each in columns), strict=True):
            found[row].append(self._reason(labels[place], language, score))
        return found

    def _reason(self, label: str, language: int, score: float) -> Reason:
        given, missing = self._given[language], self._stand_ins[language]
        if label in given:
            return make_reason("threshold", label, score, given[label])
        if missing:
            return make_reason("stand-in", missing, score, given[missing])
        return make_reason("off", label, score, None)
