"""Perspective's attributes, and which label of which model answers each."""

import re
from dataclasses import replace

import numpy as np

from comity.detect.detector import Detector
from comity.models.loading import load_model
from comity.models.manifest import Manifest
from comity.models.model import Model
from comity.types import DEFAULT_EFFORT, UNKNOWN_LANGUAGE, Effort
from comity.web.worker.scoring import warm

# Beside its own name, the labels that answer an attribute: ours, and those of Jigsaw's data sets.
PRODUCTION = {
    "TOXICITY": ("abusive", "toxic"),
    "SEVERE_TOXICITY": ("severe", "severe_toxic"),
    "IDENTITY_ATTACK": ("hate", "identity_hate"),
    "INSULT": (),
    "PROFANITY": ("obscene",),
    "THREAT": (),
}
_IF_LABELLED = {"SEXUALLY_EXPLICIT": ("sexual", "sexual_explicit")}
_SAME_AS = {"TOXICITY_FAST": "TOXICITY", "OBSCENE": "PROFANITY"}
_OTHERS = """
    SEXUALLY_EXPLICIT FLIRTATION ATTACK_ON_AUTHOR ATTACK_ON_COMMENTER ATTACK_ON_PUBLISHER INCOHERENT
    INFLAMMATORY LIKELY_TO_REJECT OFF_TOPIC SPAM UNSUBSTANTIAL AFFINITY COMPASSION CURIOSITY NUANCE
    PERSONAL_STORY REASONING RESPECT CONSTRUCTIVE ALIENATION FEARMONGERING GENERALIZATION
    MORAL_OUTRAGE SCAPEGOATING
""".split()
_VARIANT = re.compile(r"(_EXPERIMENTAL)?(@\d+)?\Z")
_STAND_IN = "open"  # Its terms allow any use.


class AttributeScorer:
    """`detector` scores `label` in every language, since a comment's sentences may differ in that.

    `manifest` is the model's own, which says where the label has a meaning.
    """

    def __init__(self, detector: Detector, label: str, manifest: Manifest) -> None:
        self.detector, self.label, self._manifest = detector, label, manifest
        knots = manifest.perspective_label_scales.get(label, manifest.perspective_scale)
        self._ours, self._theirs = np.array(knots or [[0, 0], [1, 1]], float).T.copy()

    def scaled(self, scores: list[float]) -> list[float]:
        scaled: list[float] = np.interp(scores, self._ours, self._theirs).tolist()
        return scaled

    def answers(self, detected: str, requested: list[str]) -> bool:
        """Clients call any text English, so their word counts only where none is detected."""
        if self.label in self._manifest.always + self._manifest.measured.get(detected, []):
            return True
        return detected == UNKNOWN_LANGUAGE and any(map(self.measured_in, requested))

    def measured_in(self, tag: str) -> bool:
        """A model that tells no languages apart has no ground to refuse one."""
        manifest = self._manifest
        forms = {tag.lower(), tag.lower().replace("_", "-").split("-")[0]}
        return manifest.languages == [UNKNOWN_LANGUAGE] or any(
            own.lower() in forms and self.label in labels
            for own, labels in manifest.measured.items()
        )


class Attributes:
    """A production attribute that the model lacks is answered by a bundled model."""

    def __init__(self, model: Model, effort: Effort = DEFAULT_EFFORT) -> None:
        self.own = _for_every_language(model, effort)
        self.sources = _sources(self.own, model.manifest)
        if missing := PRODUCTION.keys() - self.sources.keys():
            other = load_model(_STAND_IN)
            bundled = _sources(warm(_for_every_language(other, effort)), other.manifest)
            self.sources |= {name: bundled[name] for name in PRODUCTION if name in missing}

    def find(self, name: str) -> AttributeScorer | None:
        return self.sources.get(name) or self.sources.get(_plain(name))


def is_perspectives(name: str) -> bool:
    return _plain(name) in PRODUCTION or _plain(name) in _OTHERS


def _plain(name: str) -> str:
    plain = _VARIANT.sub("", name[:100])
    return _SAME_AS.get(plain, plain)


def _for_every_language(model: Model, effort: Effort) -> Detector:
    """A label that was measured in no language stays unscored: it may never have been trained."""
    manifest = model.manifest
    always = sorted(set(manifest.always).union(*manifest.measured.values()))
    return Detector(model.with_manifest(replace(manifest, always=always)), effort=effort)


def _sources(detector: Detector, manifest: Manifest) -> dict[str, AttributeScorer]:
    """Each label is also an attribute, under its name in capitals."""
    scored = detector.model.manifest.always
    labels = {re.sub(r"[\s-]+", "_", label.upper()): label for label in scored}
    for name, others in (PRODUCTION | _IF_LABELLED).items():
        if found := [labels[each.upper()] for each in (name, *others) if each.upper() in labels]:
            labels[name] = found[0]
    if manifest.main_label:
        labels.setdefault("TOXICITY", manifest.main_label)
    return {name: AttributeScorer(detector, label, manifest) for name, label in labels.items()}
