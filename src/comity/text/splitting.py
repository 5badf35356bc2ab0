"""Find the words of texts that have no markup, and spell each as a model reads it.

`_expand` reads each character, `_split` finds the words, and `_spell` undoes look-alikes, leetspeak
and stretching in each one. Stored models depend on that.
"""

import numpy as np
from numpy.typing import NDArray

from comity.arrays import Codes, Ints, Places
from comity.kernels import inline, kernel
from comity.text import letters
from comity.text.letters import (
    DIGIT,
    FIRST,
    FOREIGN,
    KIND,
    LATIN,
    LETTER,
    MARK,
    SECOND,
    SIGN,
    SPACE,
    STOP,
    SYLLABLE,
    SYMBOL,
    TWIN,
)
from comity.text.markup.resolve import Packed
from comity.text.words import Words

_LONGEST_WORD = 48
_LONGEST_ADDRESS = 80
_SOURCE = 4  # `_expand` adds this column to a reading: the offset of its character.
_PADDING = 8  # Spaces after each text, so that a short look ahead needs no bounds check.
_AT, _SLASH, _STAR, _HASH, _DOT, _BANG, _APOSTROPHE, _DOLLAR, _S = map(ord, "@/*#.!'$s")


def _among(characters: str) -> Ints:
    return np.array([chr(code) in characters for code in range(128)], np.int32)


_IN_ADDRESS, _IN_HANDLE, _SPACERS = _among("._-+@"), _among("_"), _among(" ._-*/,+~|")
_DOUBLES = _among("eoslgt")  # A stretched run of these ends as two letters, of others as one.
_WEAK_TWINS = _among("bhkmt")  # Too unlike the Latin letters to make a whole word of.
_IN_PATH, _AFTER_LINK, _AFTER_SSH = _among("/_=#-"), _among('.,?!"'), _among("o0*hl")
_WWW, _SLASHES, _DOTS, _SSH, _HAT, _HEAD = (
    np.array([*map(ord, text)], np.int32) for text in ("www.", "://", "..", "ssh", "hat", "head")
)
_SCHEMES, _DOMAINS = (
    np.array([int.from_bytes(name.encode()) for name in names.split()], np.int64)
    for names in (
        "http https ftp",
        "com org net edu gov info io co ly be tv gl eu uk in bd pk rs hr de fr es br ru tr cn jp",
    )
)


def split(packed: Packed) -> tuple[Words, bool]:
    """Every word, with no regard to markup, and whether any may be a placeholder."""
    total, longest = _measure(*packed, letters.PLACES)
    if total < 0:
        letters.learn(np.unique(packed.codes[letters.PLACES[packed.codes] == 0]).tolist())
        total, longest = _measure(*packed, letters.PLACES)
    words = Words(
        np.empty(2 * total, np.uint32),
        np.empty(total + 1, np.int32),
        np.empty(total, np.int32),
        np.empty(total, np.int32),
        np.empty(len(packed.starts) + 1, np.int32),
    )
    given = *packed, letters.PLACES, letters.READINGS, longest, *words
    count, hid = _normalise(*given)
    return words.trimmed(count), hid


@kernel
def _measure(codes: Codes, starts: Places, ends: Places, places: Ints) -> tuple[int, int]:
    """Count the readings of all texts and of the longest, or give -1 at a character not learnt."""
    total = longest = 0
    for text in range(len(starts)):
        size = 0
        for code in codes[starts[text] : ends[text]]:
            place = places[code]
            if place == 0:
                return -1, -1
            size += place & 31
        total += size
        longest = max(longest, size)
    return total, longest


@kernel
def _normalise(
    source: Codes,
    text_starts: Places,
    text_ends: Places,
    places: Ints,
    readings: Ints,
    longest: int,
    codes: Codes,
    bounds: Ints,
    starts: Ints,
    ends: Ints,
    firsts: Ints,
) -> tuple[int, bool]:
    read = np.empty((longest + _PADDING, 5), np.int32)
    picked, cuts = np.empty(longest + 2, np.uint32), np.empty(longest + 2, np.int32)
    count, hid = 0, False
    bounds[0] = firsts[0] = 0
    for text in range(len(text_starts)):
        size, foreign = _expand(source[text_starts[text] : text_ends[text]], places, readings, read)
        found = _split(read, size, picked, cuts)
        latin_text = foreign and _is_latin(read, picked[: cuts[found]])
        for word in range(found):
            first, last = cuts[word], cuts[word + 1]
            at = bounds[count]
            if _copy_plain(read, picked, first, last, codes, at):
                bounds[count + 1] = at + last - first
            else:
                bounds[count + 1] = _spell(read, picked, first, last, latin_text, codes, at)
                hid |= codes[at] in (_AT, _SLASH)
            final = picked[last - 1]
            starts[count] = read[picked[first], _SOURCE]
            ends[count] = max(read[final + 1, _SOURCE], read[final, _SOURCE] + 1)
            count += 1
        firsts[text + 1] = count
    return count, hid


@inline
def _expand(text: Codes, places: Ints, readings: Ints, read: Ints) -> tuple[int, bool]:
    """Gives the number of readings, and whether any is of an alphabet with look-alikes."""
    size, foreign = 0, False
    for offset in range(len(text)):
        place = places[text[offset]]
        row, rows = place >> 5, place & 31
        while rows:
            for column in range(4):
                read[np.uint64(size), column] = readings[np.uint64(row), column]
            read[np.uint64(size), _SOURCE] = offset
            foreign |= readings[np.uint64(row), KIND] == FOREIGN
            size, row, rows = size + 1, row + 1, rows - 1
    for index in range(size, size + _PADDING):
        read[index, KIND], read[index, FIRST], read[index, TWIN] = SPACE, 32, 0
        read[index, _SOURCE] = len(text)
    return size, foreign


@inline
def _is_latin(read: Ints, picked: Codes) -> bool:
    """Whether a text is in Latin script, look-alikes and all."""
    lead = 0
    for row in picked:
        kind, twin = read[row, KIND], read[row, TWIN]
        lead += 2 * (kind == LATIN) - (kind == FOREIGN) * (1 if twin else 4)
    return lead > 0


@inline
def _split(read: Ints, size: int, picked: Codes, cuts: Ints) -> int:
    """Word `w` is made of the readings `picked[cuts[w]:cuts[w + 1]]`. Gives the number of words."""
    found = taken = at = 0
    cuts[0] = 0
    while at < size:
        kind, code, end = read[at, KIND], read[at, FIRST], at + 1
        if kind == SPACE:
            at = end
            continue
        hidden = 0
        if code == _AT and _mention_end(read, at) > at:
            end, hidden = _mention_end(read, at), _AT
        elif kind <= DIGIT or (kind == SIGN and read[at, TWIN] and _opens_word(read, at)):
            end = _word_end(read, at)
            address = _address_end(read, at) if read[end, KIND] != SPACE else at
            spaced = _pick_spaced(read, at, picked, taken) if end == _letter_end(read, at) else 0
            if address > at:
                end, hidden = address, _SLASH
            elif spaced:
                found, taken = found + 1, taken + spaced
                cuts[found], at = taken, picked[taken - 1] + 1
                continue
        elif kind == SIGN:
            at += 1
            continue
        elif kind == SYLLABLE:
            end = _letter_end(read, at)
        else:
            while read[end, FIRST] == code:
                end += 1
        if hidden:
            read[at:end, KIND], read[at:end, FIRST] = SYMBOL, hidden
        while at < end:
            picked[np.uint64(taken)] = at
            taken, at = taken + 1, at + 1
        found += 1
        cuts[found] = taken
    return found


@inline
def _is(read: Ints, at: int, among: Ints) -> bool:
    return bool(read[at, FIRST] < 128 and among[read[at, FIRST]])


@inline
def _is_plain(read: Ints, at: int) -> bool:
    return bool(read[at, KIND] == LATIN or read[at, KIND] == DIGIT)


@inline
def _holds(read: Ints, at: int, text: Ints) -> bool:
    same = 0
    while same < len(text) and read[at + same, FIRST] == text[same]:
        same += 1
    return same == len(text)


@inline
def _letter_end(read: Ints, at: int) -> int:
    end = at + 1
    while read[end, KIND] == MARK and end - at < _LONGEST_WORD:
        end += 1
    return end


@inline
def _opens_word(read: Ints, at: int) -> bool:
    """Whether a sign such as `$` is a word's first letter."""
    return bool(
        read[at + 1, KIND] <= FOREIGN or (read[at, FIRST] == _AT and read[at + 1, FIRST] == _DOLLAR)
    )


@inline
def _mention_end(read: Ints, at: int) -> int:
    """`@ss` and `@sshole` are no handles; nor is anything with under three characters."""
    end = at + 1
    while _is_plain(read, end) or _is(read, end, _IN_HANDLE):
        end += 1
    rude = _holds(read, at + 1, _SSH) and (
        _is(read, at + 4, _AFTER_SSH) or _holds(read, at + 3, _HAT) or _holds(read, at + 3, _HEAD)
    )
    return end if end - at > 3 and not rude else at


@inline
def _address_end(read: Ints, at: int) -> int:
    """The end of the link or e-mail address that starts here, or `at` if none does."""
    end, last, dotted, mail = at, 0, False, False  # `last` packs the letters after the last dot.
    while end - at < _LONGEST_ADDRESS and (_is_plain(read, end) or _is(read, end, _IN_ADDRESS)):
        if read[end, FIRST] != _DOT:
            last = min(last << 8 | read[end, FIRST], 1 << 48)
        elif _is_plain(read, end + 1):
            last, dotted = 0, True
        else:
            break
        mail |= read[end, FIRST] == _AT
        end += 1
    domain = dotted and _is_one_of(last, _DOMAINS)
    scheme = not dotted and _is_one_of(last, _SCHEMES) and _holds(read, end, _SLASHES)
    if scheme or _holds(read, at, _WWW) or (domain and read[end, FIRST] == _SLASH):
        while not _holds(read, end, _DOTS):
            in_path = _is(read, end - 1, _IN_PATH) or read[end - 1, KIND] in (FOREIGN, LETTER, MARK)
            if not (32 < read[end, FIRST] < 128 or (in_path and read[end, KIND] <= MARK)):
                break
            end += 1
        while _is(read, end - 1, _AFTER_LINK):
            end -= 1
        return end
    return end if domain and (mail or _is_one_of(last, _DOMAINS[:3])) else at


@inline
def _is_one_of(packed: int, known: NDArray[np.int64]) -> bool:
    found = False
    for each in known:
        found |= each == packed
    return found


@inline
def _word_end(read: Ints, at: int) -> int:
    """A word runs on through apostrophes, stars and the signs that stand for letters."""
    end = at + 1
    while end - at < _LONGEST_WORD:
        kind, code = read[np.uint64(end), KIND], read[np.uint64(end), FIRST]
        if kind <= DIGIT or _is_sign_for_letter(read, at, end):
            end += 1
        elif code in (_STAR, _HASH):
            after = end + 1
            while read[after, FIRST] == _STAR:
                after += 1
            inside = read[after, KIND] <= MARK and (code == _STAR or end - at < 3)
            emphasis = at > 0 and read[at - 1, FIRST] == _STAR
            if read[at, KIND] == DIGIT or not (inside or (code == _STAR and not emphasis)):
                break
            end = after
        elif code == _APOSTROPHE and read[end + 1, KIND] <= FOREIGN:
            end += 1
        else:
            break
    return end


@inline
def _is_sign_for_letter(read: Ints, start: int, at: int) -> bool:
    code, following = read[at, FIRST], read[at + 1, KIND]
    if not read[at, TWIN]:
        return False
    if read[at - 1, KIND] == DIGIT and at - start > 1 and following > FOREIGN:  # 100$
        return False
    if following <= FOREIGN or (following == DIGIT and read[at + 1, TWIN]):
        ends_soon = max(read[at + 2, KIND], read[at + 3, KIND], read[at + 4, KIND]) > DIGIT
        return bool(code != _BANG or at - start < 3 or ends_soon)
    return bool(read[start, KIND] != DIGIT and code in (_DOLLAR, _AT))


@inline
def _pick_spaced(read: Ints, at: int, picked: Codes, taken: int) -> int:
    """Pick three or more lone letters that one separator holds apart, as in `i d i o t`."""
    gap = _letter_end(read, at)
    if not _is(read, gap, _SPACERS):
        return 0
    spacer, count, found, signs = read[gap, FIRST], 0, 0, 0
    width = 2 if spacer != 32 and read[gap + 1, KIND] == SPACE else 1
    while found < _LONGEST_WORD and read[gap, KIND] > DIGIT:
        sign = read[at, KIND] > MARK
        if sign and (signs == 2 or not read[at, TWIN] or read[at, KIND] == STOP):
            break
        if read[gap, FIRST] == _APOSTROPHE and read[gap + 1, KIND] <= LETTER:
            break
        if spacer == 32 and gap > at + 1:  # Many Indic words are one letter and its vowel sign.
            break
        for index in range(at, gap):
            picked[taken + count] = index
            count += 1
        found, signs = found + 1, signs + sign
        if read[gap, FIRST] != spacer or (width == 2 and read[gap + 1, KIND] != SPACE):
            break
        at = gap + width
        gap = _letter_end(read, at)
    return count if found >= 3 and found > 2 * signs else 0


@inline
def _copy_plain(read: Ints, picked: Codes, first: int, last: int, codes: Codes, at: int) -> bool:
    """Copy a word into `codes` from `at`, and say whether that leaves `_spell` nothing to undo."""
    previous = before = 0
    for index in range(last - first):
        row = picked[np.uint64(first + index)]
        kind, code = read[row, KIND], read[row, FIRST]
        stretched = (code == previous) & (code == before)
        if stretched or kind > MARK or kind == FOREIGN or read[row, SECOND]:
            return False
        codes[np.uint64(at + index)] = code
        previous, before = code, previous
    return True


@inline
def _spell(
    read: Ints, picked: Codes, first: int, last: int, latin_text: bool, codes: Codes, at: int
) -> int:
    """Write one word into `codes` from `at`, and give its end."""
    if read[picked[first], KIND] in (STOP, SYMBOL):
        codes[at] = read[picked[first], FIRST]
        return at + 1
    latin = foreign = sure_foreign = weak = digits = 0
    numeric = False
    for index in range(first, last):
        kind, twin = read[picked[index], KIND], read[picked[index], TWIN]
        latin += kind == LATIN
        foreign += kind == FOREIGN
        sure_foreign += kind == FOREIGN and twin == 0
        weak += kind == FOREIGN and _WEAK_TWINS[twin] > 0
        digits += kind == DIGIT
        numeric |= kind == DIGIT and twin == 0
    as_latin = latin > foreign or (latin_text and sure_foreign == 0 and (latin > 0 or weak == 0))
    leet = not numeric and (digits == 0 or _is_leet(read, picked, first, last, latin + foreign))
    start, previous, run = at, 0, 0
    for index in range(first, last):
        row = picked[index]
        kind, code, second = read[row, KIND], read[row, FIRST], read[row, SECOND]
        if kind == LATIN:
            stands_in = foreign > 0 and not as_latin
        else:
            stands_in = as_latin if kind == FOREIGN else leet
        if stands_in and read[row, TWIN]:
            code, second = read[row, TWIN], 0
        elif code == _HASH:
            code = _STAR
        run = run + 1 if code == previous else 1
        previous = code
        if run > 2 and code != _STAR and (kind != DIGIT or stands_in):
            if at - start == run - 1 == 2 and index + 1 == last:
                pass  # Three of one letter are an abbreviation.
            else:
                at -= run == 3 and not (code < 128 and _DOUBLES[code])
                continue
        codes[at] = code
        at += 1
        if second:
            codes[at] = previous = second
            at += 1
    return at


@inline
def _is_leet(read: Ints, picked: Codes, first: int, last: int, letters: int) -> bool:
    """Whether a word's digits stand for letters, and do not make it a number or an id."""
    digits = run = 0
    for index in range(first, last):
        run = run + 1 if read[picked[index], KIND] == DIGIT else 0
        digits += run > 0
        if run > 3 or (run == 2 and index == first + 1 and letters < 3):
            return False
    if run > 2 or letters < 2 or digits > letters + 1:
        return False
    if read[picked[first], KIND] == DIGIT and digits == 1 and letters < 3:  # 1st, 5pm
        return False
    if letters == 2 and read[picked[last - 1], FIRST] == _S and read[picked[first], KIND] == LATIN:
        return False  # A55s
    before, after = int(picked[first]) - 1, picked[last - 1] + 1
    joined_before = (
        before > 0 and _is(read, before, _IN_ADDRESS) and read[before - 1, KIND] == DIGIT
    )
    joined_after = _is(read, after, _IN_ADDRESS) and read[after + 1, KIND] == DIGIT
    return not (joined_before or joined_after)
