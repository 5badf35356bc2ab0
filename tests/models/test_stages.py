import random

import numpy as np
import pytest

from comity import Detector
from comity.models.manifest import NEVER
from comity.models.onnx import Session
from comity.text.normalise import normalise

WORDS = "the match was long and you are an idiot . ! @someone tum kahan ho 你 好 मौसम 😀".split()


@pytest.fixture(scope="module")
def read():
    model = Detector().model

    def read(texts, ceilings, states=False):
        found = model.fast.predict(texts, normalise(texts), long_text=1000)
        wanted = found.windows.sizes > 0
        ceilings = np.tile(np.float32(ceilings), (wanted.sum(), 1))
        return model.encoder().read(texts, found, wanted, ceilings, states)

    return read


def texts(count):
    rng = random.Random(0)
    return ["so " + " ".join(rng.choices(WORDS, k=rng.randint(0, 12))) for _ in range(count)]


@pytest.mark.parametrize(
    ("ceilings", "stages"), [([NEVER, NEVER], 1), ([-NEVER, NEVER], 2), ([-NEVER, -NEVER], 3)]
)
def test_a_passage_goes_no_further_than_the_stage_that_clears_it(
    read, monkeypatch, ceilings, stages
):
    sessions, run = set(), Session.run
    monkeypatch.setattr(Session, "run", lambda own, batch: sessions.add(own) or run(own, batch))
    calm, rude = read(["what a lovely day", "you are a stupid idiot"], ceilings).logits[:, 0]
    assert len(sessions) == stages
    assert calm < -1 < 1 < rude


def test_a_text_is_read_alike_alone_and_among_others_of_any_length(read, monkeypatch):
    monkeypatch.setattr("comity.models.stages._GROUP_TOKENS", 50)
    together = read(texts(40) * 2, [-2, -1], states=True)
    alone = [read([text], [-2, -1], states=True) for text in texts(40)] * 2
    for name in ("logits", "evidence", "states"):
        expected = np.concatenate([getattr(own, name) for own in alone])
        assert getattr(together, name) == pytest.approx(expected, abs=1e-5)


def test_asking_for_states_changes_no_logit(read):
    plain, with_states = (read(texts(40), [-2, -1], states) for states in (False, True))
    assert np.array_equal(plain.logits, with_states.logits)
    assert np.array_equal(plain.evidence, with_states.evidence)
    assert np.linalg.norm(with_states.states, axis=1) == pytest.approx(1)
