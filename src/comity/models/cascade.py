"""A fast model that reads everything, and an encoder that reads what a router sends it."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from comity.arrays import Flags, Floats, Ints, sigmoid, spread
from comity.models.features import LONG_TEXT
from comity.models.folder import Files
from comity.models.kinds.compact import CLOSE_UP_MARGIN, Compact
from comity.models.manifest import NEVER, Manifest, Routing
from comity.models.stopping import checkpoint
from comity.models.windowed import WindowModel, WindowPrediction, worst_windows
from comity.text.normalise import Words
from comity.types import DEFAULT_EFFORT, Effort

if TYPE_CHECKING:
    from comity.models.encoders import Encoded, Encoder

# The router learnt from sentences, so it asks more of less than one, or of many.
_FRAGMENT_MARGIN, _WIDE_MARGIN = 3.5, 1.5
_EXIT_MARGIN = 2.0  # Where the router is sure that only the whole encoder can tell.
_SHORT_TEXT = 4
_MOST_LENGTHS = 4  # The allowance stops growing here, or padding could hide any attack.


class Blend(NamedTuple):
    """For each wanted window, how the encoder's logits become the cascade's."""

    scales: Floats
    shifts: Floats
    ceilings: Floats  # The encoder's first logit at which the blend meets each early exit.

    def of(self, encoded: Floats) -> Floats:
        return self.scales * encoded + self.shifts


class Router:
    """Chooses the windows that the encoder reads, and blends the two models' logits for them."""

    def __init__(self, routing: Routing, manifest: Manifest) -> None:
        self.routing = routing
        floors = [routing.floors.get(tag, [NEVER, NEVER]) for tag in manifest.languages]
        blends = [routing.blends.get(tag, routing.blend) for tag in manifest.languages]
        self._floors, self.blends = np.array(floors, np.float32), np.array(blends, np.float32)
        no_exits = [-NEVER] * max(map(len, routing.exits.values()), default=0)
        exits = [routing.exits.get(tag, no_exits) for tag in manifest.languages]
        self._exits = np.array(exits, np.float32)
        counts = np.arange(_MOST_LENGTHS * LONG_TEXT + 1).clip(1)
        by_length = routing.length_allowance * np.log(counts / LONG_TEXT).clip(0)
        by_length += routing.short_allowance * np.log(_SHORT_TEXT / counts).clip(0)
        self._allowances = by_length.astype(np.float32)

    def choose(self, fast: WindowPrediction) -> Flags:
        floors = self._floors.take(fast.window_languages, axis=0)
        wanted = (need(fast) > floors[:, 0]) | (fast.window_logits[:, 0] > floors[:, 1])
        return np.asarray(wanted & (fast.windows.sizes >= self.routing.fewest_words))

    def blend(self, fast: WindowPrediction, wanted: Flags) -> Blend:
        windows, languages = fast.windows, fast.window_languages[wanted]
        close_ups, chances = windows.close_ups[wanted, None], sigmoid(fast.router[wanted, None])
        blends = self.blends[languages]
        weights = blends[..., :3] + blends[..., 3:] * chances[..., None]
        network_weight, encoder_weight, bias = weights.transpose(2, 0, 1)
        margins = np.where(windows.fragments[wanted], CLOSE_UP_MARGIN, self.routing.sentence_margin)
        logits = fast.window_logits.compress(wanted, axis=0) + CLOSE_UP_MARGIN * close_ups
        shifts = network_weight * logits + bias - margins[:, None] * close_ups
        exits = self._exits[languages] - _EXIT_MARGIN * chances
        ceilings = (exits - shifts[:, :1]) / encoder_weight[:, :1].clip(0.01)
        return Blend(encoder_weight, shifts, ceilings.astype(np.float32))

    def allowance(self, fast: WindowPrediction) -> Floats:
        """Of many windows some look bad by chance, so those of a long text must be clearer.

        A fragment is spared, as its margin is wide already. A word or two must be clearer too,
        since in training most such texts are insults.
        """
        lengths = np.repeat(np.diff(fast.words.firsts), np.diff(fast.windows.firsts))
        steps = self._allowances.take(lengths, mode="clip")
        return np.asarray((steps * ~fast.windows.fragments)[:, None])


def need(fast: WindowPrediction) -> Floats:
    """For each window, the logit that is compared with a language's floor for the router."""
    margins = np.array([CLOSE_UP_MARGIN, _FRAGMENT_MARGIN, _WIDE_MARGIN], np.float32)
    windows = fast.windows
    marks = windows.close_ups, windows.fragments, windows.sizes > LONG_TEXT
    return np.asarray(fast.router - sum(map(np.multiply, margins, marks)))


class Cascade(WindowModel):
    def __init__(
        self,
        fast: Compact,
        encoder: "Callable[[], Encoder]",
        effort: Effort = DEFAULT_EFFORT,
        states: bool = False,
    ) -> None:
        super().__init__(fast.manifest)
        self.fast, self.encoder, self.effort, self.states = fast, encoder, effort, states
        self.router = Router(self.manifest.routings[effort], self.manifest)

    @classmethod
    def open(cls, fast: Compact, files: Files) -> "Cascade":
        """The encoder is loaded when it is first needed."""
        lock, loaded = threading.Lock(), list["Encoder"]()

        def encoder() -> "Encoder":
            from comity.models.encoders import open_encoder

            with lock:
                if not loaded:
                    loaded.append(open_encoder(files))
                return loaded[0]

        return cls(fast, encoder)

    def with_manifest(self, manifest: Manifest) -> WindowModel:
        fast = self.fast.with_manifest(manifest)
        return Cascade(fast, self.encoder, self.effort, self.states) if manifest.routings else fast

    def with_effort(self, effort: Effort) -> Self:
        return type(self)(self.fast, self.encoder, effort, self.states)

    def with_states(self) -> Self:
        return type(self)(self.fast, self.encoder, self.effort, states=True)

    def prepare(self) -> None:
        self.encoder()

    def predict(
        self,
        texts: Sequence[str],
        words: Words,
        explain: bool = False,
        languages: Ints | None = None,
    ) -> WindowPrediction:
        routing = self.router.routing
        found = self.fast.predict(texts, words, explain, languages, routing.long_text)
        logits, wanted, sentences = found.window_logits, self.router.choose(found), None
        states, asked = None, self.states and self.effort == "thorough"
        if wanted.any() or asked:
            checkpoint()
            blend = self.router.blend(found, wanted)
            encoded = self.encoder().read(texts, found, wanted, blend.ceilings, asked)
            logits[wanted] = blend.of(encoded.logits)
            sentences, states = encoded.sentences, encoded.states
            if explain:
                _join_evidence(found, wanted, encoded)
        if routing.length_allowance or routing.short_allowance:
            logits -= self.router.allowance(found)
        worst = worst_windows(logits, found.windows)
        return replace(found, logits=worst, encoded=wanted, sentences=sentences, states=states)


def _join_evidence(found: WindowPrediction, wanted: Flags, encoded: "Encoded") -> None:
    if encoded.evidence is not None:
        starts = found.windows.starts[wanted]
        owners, words = spread(starts, found.windows.sizes[wanted])
        places = np.flatnonzero(wanted)[owners], words - starts[owners]
        found.evidence[places] = (found.evidence[places] + encoded.evidence[words]) / 2
