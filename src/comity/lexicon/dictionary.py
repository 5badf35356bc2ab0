"""The words of a language and their inflections, from simplemma's dictionaries."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from itertools import chain
from os.path import commonprefix

from comity.lexicon.spelling import in_latin, keys_of, lower

_NAMES = {"sr": "hbs", "hr": "hbs", "bs": "hbs", "sh": "hbs", "cnr": "hbs", "no": "nb", "fil": "tl"}
_SHORTEST_INFLECTED, _SHORTEST_GUESSED = 3, 5
_FEWEST_MODELS = 8  # The words of one ending that it takes to guess how another inflects.
_MOST_MODELS = 200

Rule = tuple[int, str]  # Cut so many letters off a lemma, and add these.


class Dictionary:
    """Everything is in lower case, and Serbian is in Latin letters."""

    def __init__(self, name: str) -> None:
        from simplemma.strategies.dictionaries import DefaultDictionaryFactory

        self.spell = in_latin if name == "hbs" else lower
        words = DefaultDictionaryFactory(cache_max_size=0).get_dictionary(name)
        self._lemmas: dict[str, str] = {}
        for form in words:
            if name != "hbs" or form < "Ѐ":
                plain = form.lower()
                if plain == form or plain not in self._lemmas:
                    self._lemmas[plain] = words[form].lower()
        if name == "en":  # A form has one lemma, which for "asses" is not "ass".
            plurals = (form for form in self._lemmas if form.endswith(("sses", "shes", "xes")))
            self._lemmas |= {form: form[:-2] for form in plurals if form[:-2] in self._lemmas}
        self._rules = cache(self._rules_of)

    def lemma(self, word: str) -> str | None:
        return self._lemmas.get(self.spell(word))

    def has_forms(self, word: str) -> bool:
        """Whether it is a lemma, though it may be a form of another too."""
        return self.spell(word) in self._forms

    def lemmas_of_key(self, key: str) -> set[str]:
        """The lemmas that a normalised word may belong to, whatever its diacritics."""
        forms = key, *self._marked.get(key, ())
        return {self._lemmas[form] for form in forms if form in self._lemmas}

    def has_key(self, key: str) -> bool:
        return key in self._lemmas or key in self._marked

    def among(self, keys: set[str]) -> set[str]:
        return (self._lemmas.keys() & keys) | (self._marked.keys() & keys)

    def all_keys(self) -> Iterator[str]:
        return chain(self._lemmas, self._marked)

    def respell(self, word: str) -> str:
        """The word, with the diacritics put back where it is unknown and only one way fits."""
        word = self.spell(word)
        if word in self._lemmas or not word.isascii():
            return word
        spellings = self._marked.get(word, ())
        return spellings[0] if len(spellings) == 1 else word

    def inflections(self, lemma: str) -> list[str]:
        """A lemma's forms. Slang that the dictionary lacks inflects like words that end alike."""
        if len(lemma) < _SHORTEST_INFLECTED:
            return []
        if lemma in self._forms or lemma in self._lemmas:
            return self._forms.get(lemma, [])
        return [form for form in self.guess(lemma) if form not in self._lemmas]

    def guess(self, lemma: str) -> list[str]:
        if len(lemma) >= _SHORTEST_INFLECTED and lemma.isalpha():
            for ending in (lemma[-4:], lemma[-3:], lemma[-2:]):
                if len(self._by_ending.get(ending, ())) >= _FEWEST_MODELS:
                    rules = self._rules(ending)
                    forms = (lemma[: len(lemma) - cut] + added for cut, added in rules)
                    return [form for form in forms if len(form) >= _SHORTEST_GUESSED]
        return []

    def _rules_of(self, ending: str) -> list[Rule]:
        """The changes that at least half of the lemmas with this ending undergo."""
        models = self._by_ending[ending]
        models = models[:: len(models) // _MOST_MODELS + 1]
        votes: Counter[Rule] = Counter()
        for lemma in models:
            for form in self._forms[lemma]:
                kept = len(commonprefix([lemma, form]))  # noqa: RUF071 (letters, not folders)
                votes[len(lemma) - kept, form[kept:]] += 1
        return [
            (cut, added)
            for (cut, added), count in votes.items()
            if 2 * count >= len(models) and cut <= len(ending) and added
        ]

    @cached_property
    def _forms(self) -> dict[str, list[str]]:
        forms = defaultdict(list)
        for form, lemma in self._lemmas.items():
            if form != lemma:
                forms[lemma].append(form)
        return dict(forms)

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        lemmas = defaultdict(list)
        for lemma in self._forms:
            for size in range(2, min(5, len(lemma))):
                lemmas[lemma[-size:]].append(lemma)
        return dict(lemmas)

    @cached_property
    def _marked(self) -> dict[str, list[str]]:
        """The spellings of each key that is not its own spelling."""
        forms = [form for form in self._lemmas if not form.isascii()]
        spellings = defaultdict(list)
        for form, key in zip(forms, keys_of(forms), strict=True):
            if key != form:
                spellings[key].append(form)
        return dict(spellings)


def dictionary_of(language: str) -> Dictionary | None:
    """None for a language that has no dictionary, and for romanised Hindi and its like."""
    first, *rest = language.lower().split("-")
    if not first or (first in ("hi", "ml", "ar", "fa", "ru", "el") and "latn" in rest):
        return None
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    name = _NAMES.get(first, first)
    return _load(name) if name in SUPPORTED_LANGUAGES else None


def inflected_forms(lemma: str, language: str) -> list[str]:
    """The forms of a single word that belong to no other lemma."""
    dictionary = dictionary_of(language)
    return dictionary.inflections(dictionary.respell(lemma)) if dictionary else []


_load = lru_cache(8)(Dictionary)
