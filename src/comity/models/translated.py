"""A model that translates each text before it reads it."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from comity.arrays import Flags, Floats, Ints
from comity.errors import needs_extra
from comity.models.folder import Files
from comity.models.languages import identify
from comity.models.manifest import Manifest
from comity.models.model import Model, Prediction
from comity.models.occlusion import TextPrediction, weigh_evenly
from comity.text import shown
from comity.text.captions import caption_of
from comity.text.normalise import Words, normalise

if TYPE_CHECKING:
    from comity.models.translator import Translator

TRANSLATION, TRANSLATOR_FILE = "translation.json", "translator-{}.{}"


class Translated(Model):
    def __init__(self, model: Model, translators: Sequence["Translator"]) -> None:
        super().__init__(model.manifest)
        self.model, self.translators, self.columns = model, translators, model.columns

    @classmethod
    def open(cls, model: Model, files: Files) -> "Translated":
        with needs_extra("train", "A model that translates"):
            from comity.models.translator import Translator
        translators = []
        for number, languages in enumerate(json.loads(files.read(TRANSLATION)), 1):
            contents = files.under(TRANSLATOR_FILE.format(number, ""))
            try:
                translators.append(Translator(contents, *languages))
            except Exception as error:  # Each kind of file has errors of its own.
                raise files.damaged(TRANSLATOR_FILE.format(number, "*")) from error
        return cls(model, translators)

    def saved(self) -> dict[str, bytes]:
        """The files that it adds to those of the model beneath."""
        languages = [(each.source, each.target) for each in self.translators]
        return {TRANSLATION: json.dumps(languages).encode()} | {
            TRANSLATOR_FILE.format(number, name): content
            for number, each in enumerate(self.translators, 1)
            for name, content in each.contents.items()
        }

    def with_manifest(self, manifest: Manifest) -> "Translated":
        return Translated(self.model.with_manifest(manifest), self.translators)

    def predict(
        self,
        texts: Sequence[str],
        words: Words,
        explain: bool = False,
        languages: Ints | None = None,
    ) -> TextPrediction:
        if languages is None and self.manifest.borrows_languages:
            languages = identify(words, self.manifest.languages)
        read = translate(texts, self.translators)
        found = self.model.predict(read, normalise(read), False, languages)
        return TextPrediction(found.logits, found.languages, texts, words)

    def weigh_words(self, prediction: Prediction, flagged: Flags) -> Floats:
        return weigh_evenly(self, prediction, flagged)


def translate(texts: Sequence[str], translators: Sequence["Translator"]) -> list[str]:
    """What a reader sees of each text, through each translator in turn."""
    read = [*map(caption_of, shown.strings(texts, shown.bare(texts)))]
    for translator in translators:
        read = translator(read)
    return [
        shown.with_attributes_of(text, own) if own else text
        for text, own in zip(texts, read, strict=True)
    ]
