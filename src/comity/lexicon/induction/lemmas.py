"""Group a corpus's words under lemmas."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from comity.lexicon.dictionary import Dictionary
from comity.lexicon.spelling import keys_of, lower

_SHORTEST_STEM, _LONGEST_ENDING = 4, 4
_FEWEST_STEMS, _MOST_ENDINGS = 8, 20
_LEAST_SUPPORT = 0.1


def lemmas_of(counts: Mapping[str, int], dictionary: Dictionary | None) -> dict[str, str]:
    """The lemma of each spelling, given how often each is written.

    A word that no dictionary knows joins the others that normalise as it does, and then a word of
    the corpus that it seems to inflect.
    """
    lemmas: dict[str, str] = {}
    unknown: dict[str, list[str]] = defaultdict(list)
    for written, key in zip(counts, keys_of(list(counts)), strict=True):
        key = key.removesuffix("'s").removesuffix("*") or key
        if lemma := dictionary and _known(written, key, dictionary):
            lemmas[written] = lemma
        else:
            unknown[key].append(written)
    if dictionary:
        lemmas |= _own_lemmas(lemmas, counts, dictionary)
    spell = dictionary.spell if dictionary else lower
    names = {
        key: _plainest(
            key, {spell(each): counts[each] for each in sorted(own, key=counts.__getitem__)}
        )
        for key, own in unknown.items()
    }
    parents = _by_analogy(names, dictionary) if dictionary else _by_endings(names)
    for key, spellings in unknown.items():
        lemmas |= dict.fromkeys(spellings, names[parents.get(key, key)])
    return lemmas


def _known(written: str, key: str, dictionary: Dictionary) -> str | None:
    if lemma := dictionary.lemma(written):
        return lemma
    if not written.isascii() and dictionary.spell(written) == key:
        return None  # Cyrillic leaves out no diacritics.
    lemmas = dictionary.lemmas_of_key(key)
    return lemmas.pop() if len(lemmas) == 1 else None


def _own_lemmas(
    lemmas: Mapping[str, str], counts: Mapping[str, int], dictionary: Dictionary
) -> dict[str, str]:
    """The dictionary gives a word one lemma, so the noun साला is a form of the rare verb सालना.

    A word that is a lemma itself stays so, if the corpus uses its own forms more than the other
    lemma's, or hardly uses the other's.
    """
    spelt = {written: dictionary.spell(written) for written in lemmas}
    doubtful = {w for w, lemma in lemmas.items() if spelt[w] != lemma and dictionary.has_forms(w)}
    support, uses = Counter[str](), Counter[str]()
    for written, lemma in lemmas.items():
        if written in doubtful:
            uses[spelt[written]] += counts[written]
        else:
            support[lemma] += counts[written]
    return {
        written: spelt[written]
        for written in doubtful
        if support[lemmas[written]]
        < max(support[spelt[written]], _LEAST_SUPPORT * uses[spelt[written]])
    }


def _plainest(key: str, counts: Mapping[str, int]) -> str:
    """A spelling without disguise, with diacritics if any has them; or else the key."""
    plain = [each for each in counts if each == key or _is_plain(each, key)]
    return max(plain, key=lambda each: (each != key, counts[each]), default=key)


def _is_plain(spelling: str, key: str) -> bool:
    letters = not any(character.isdigit() or character in " .-_@$!|'’" for character in spelling)
    return letters and not spelling.isascii() and abs(len(spelling) - len(key)) <= 2


def _by_analogy(names: Mapping[str, str], dictionary: Dictionary) -> dict[str, str]:
    """Shorter words go first, and a word that is taken as a form is no lemma."""
    keys = sorted(names, key=lambda key: (len(key), key))
    guesses = [dictionary.guess(names[key]) for key in keys]
    forms = iter(keys_of([form for own in guesses for form in own]))
    parents: dict[str, str] = {}
    for key, own in zip(keys, guesses, strict=True):
        seen = [form for _ in own if (form := next(forms)) in names]
        if key not in parents:
            parents |= {form: key for form in (key, *seen) if form not in parents}
    return parents


def _by_endings(names: Mapping[str, str]) -> dict[str, str]:
    """Without a dictionary, the endings are those that most often turn one word into another."""
    splits = [
        (key, key[:-size], key[-size:])
        for key in sorted(names, key=len)
        for size in range(1, min(_LONGEST_ENDING, len(key) - _SHORTEST_STEM) + 1)
        if key[:-size] in names
    ]
    usual = Counter(ending for _, _, ending in splits).most_common(_MOST_ENDINGS)
    endings = {ending for ending, count in usual if count >= _FEWEST_STEMS}
    parents: dict[str, str] = {}
    for key, stem, ending in splits:
        if ending in endings and stem not in parents:
            parents[key] = stem
    return parents
