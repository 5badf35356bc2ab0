"""Find the words of texts that have no markup. Stored models depend on where they are cut."""

import numpy as np
from numpy.typing import NDArray

from comity.arrays import Flags, Ints, Places
from comity.kernels import inline, kernel
from comity.text.expanding import LONGEST_WORD, PADDING, expand
from comity.text.letters import (
    DIGIT,
    FOREIGN,
    IN_ADDRESS,
    LATIN,
    LETTER,
    MARK,
    SIGN,
    SPACE,
    STOP,
    SYLLABLE,
    SYMBOL,
    Readings,
    among,
)
from comity.text.markup.resolve import Packed
from comity.text.spelling import spell
from comity.text.words import Words

_LONGEST_ADDRESS = 80
_MOST_TEXTS = 50_000  # At a time, since readings take several times the room of their texts.
_AT, _SLASH, _STAR, _HASH, _DOT, _BANG, _APOSTROPHE, _DOLLAR = map(ord, "@/*#.!'$")
_IN_HANDLE, _SPACERS = among("_"), among(" ._-*/,+~|")
_IN_PATH, _AFTER_LINK, _AFTER_SSH = among("/_=#-"), among('.,?!"'), among("o0*hl")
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
    """Every word, with no regard to markup, and whether any is a placeholder."""
    if len(packed.starts) > _MOST_TEXTS:
        runs = (slice(at, at + _MOST_TEXTS) for at in range(0, len(packed.starts), _MOST_TEXTS))
        parts = [split(Packed(packed.codes, packed.starts[run], packed.ends[run])) for run in runs]
        return Words.joined([words for words, _ in parts]), any(hid for _, hid in parts)
    expanded = expand(packed)
    starts, ends = np.empty(len(expanded.read), np.int32), np.empty(len(expanded.read), np.int32)
    firsts = np.empty(len(expanded.firsts), np.int32)
    count, hid = _split(expanded.read, expanded.firsts, starts, ends, firsts)
    return spell(expanded, starts[:count], ends[:count], firsts), hid


@kernel
def _split(
    read: Readings, first_readings: Places, starts: Ints, ends: Ints, firsts: Ints
) -> tuple[int, bool]:
    """A link or a handle is made to read as its placeholder."""
    count, hid = 0, False
    for text in range(len(firsts) - 1):
        firsts[text], at = count, first_readings[text]
        while at < first_readings[text + 1] - PADDING:
            end, placeholder = _next(read, at)
            if end > at:
                starts[np.uint64(count)], ends[np.uint64(count)], count = at, end, count + 1
            if placeholder:
                for row in range(at, end):
                    read[row].kind, read[row].first, read[row].plain = SYMBOL, placeholder, 0
                hid = True
            at = end + ((end == at) | (read[np.uint64(end)].kind == SPACE))
    firsts[-1] = count
    return count, hid


@inline
def _next(read: Readings, at: int) -> tuple[int, int]:
    """The end of the word that starts here, or `at` if none does, and its placeholder, or 0."""
    if _is_simple(read, at):
        return at + read[np.uint64(at)].plain, 0
    kind, code = read[np.uint64(at)].kind, read[np.uint64(at)].first
    if code == _AT and _mention_end(read, at) > at:
        return _mention_end(read, at), _AT
    if kind <= DIGIT or (kind == SIGN and read[at].twin and _opens_word(read, at)):
        end = _word_end(read, at)
        address = _address_end(read, at) if read[np.uint64(end)].kind != SPACE else at
        if address > at:
            return address, _SLASH
        if end == _letter_end(read, at) and _spaced_end(read, at, False):
            return _spaced_end(read, at, True), 0
        return end, 0
    if kind in (SPACE, SIGN):
        return at, 0
    if kind == SYLLABLE:
        return _letter_end(read, at), 0
    end = at + 1
    while read[end].first == code:
        end += 1
    return end, 0


@inline
def _is_simple(read: Readings, at: int) -> bool:
    """Whether plain letters run up to a space, or to a stop and a space, as in most words."""
    end = at + read[np.uint64(at)].plain
    stop = (read[np.uint64(end)].kind == STOP) & (read[np.uint64(at + 1)].kind != MARK)
    return bool((end > at + 1) & (read[np.uint64(end + stop)].kind == SPACE))


@inline
def _is(read: Readings, at: int, table: Flags) -> bool:
    return bool(read[at].first < 128 and table[read[at].first])


@inline
def _is_alphanumeric(read: Readings, at: int) -> bool:
    return bool(read[at].kind == LATIN or read[at].kind == DIGIT)


@inline
def _holds(read: Readings, at: int, text: Ints) -> bool:
    same = 0
    while same < len(text) and read[at + same].first == text[same]:
        same += 1
    return same == len(text)


@inline
def _letter_end(read: Readings, at: int) -> int:
    end = at + 1
    while read[end].kind == MARK and end - at < LONGEST_WORD:
        end += 1
    return end


@inline
def _opens_word(read: Readings, at: int) -> bool:
    """Whether a sign such as `$` is a word's first letter."""
    return bool(
        read[at + 1].kind <= FOREIGN or (read[at].first == _AT and read[at + 1].first == _DOLLAR)
    )


@inline
def _mention_end(read: Readings, at: int) -> int:
    """`@ss` and `@sshole` are no handles; nor is anything with under three characters."""
    end = at + 1
    while _is_alphanumeric(read, end) or _is(read, end, _IN_HANDLE):
        end += 1
    rude = _holds(read, at + 1, _SSH) and (
        _is(read, at + 4, _AFTER_SSH) or _holds(read, at + 3, _HAT) or _holds(read, at + 3, _HEAD)
    )
    return end if end - at > 3 and not rude else at


@inline
def _address_end(read: Readings, at: int) -> int:
    """The end of the link or e-mail address that starts here, or `at` if none does."""
    end, last, dotted, mail = at, 0, False, False  # `last` packs the letters after the last dot.
    while end - at < _LONGEST_ADDRESS and (
        _is_alphanumeric(read, end) or _is(read, end, IN_ADDRESS)
    ):
        if read[end].first != _DOT:
            last = min(last << 8 | read[end].first, 1 << 48)
        elif _is_alphanumeric(read, end + 1):
            last, dotted = 0, True
        else:
            break
        mail |= read[end].first == _AT
        end += 1
    domain = dotted and _is_one_of(last, _DOMAINS)
    scheme = not dotted and _is_one_of(last, _SCHEMES) and _holds(read, end, _SLASHES)
    if scheme or _holds(read, at, _WWW) or (domain and read[end].first == _SLASH):
        while not _holds(read, end, _DOTS):
            in_path = _is(read, end - 1, _IN_PATH) or read[end - 1].kind in (FOREIGN, LETTER, MARK)
            if not (32 < read[end].first < 128 or (in_path and read[end].kind <= MARK)):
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
def _word_end(read: Readings, at: int) -> int:
    """A word runs on through apostrophes, stars and the signs that stand for letters."""
    end = at + max(read[np.uint64(at)].plain, 1)
    while end - at < LONGEST_WORD:
        kind, code = read[np.uint64(end)].kind, read[np.uint64(end)].first
        if kind <= DIGIT or _is_sign_for_letter(read, at, end):
            end += 1
        elif code in (_STAR, _HASH):
            after = end + 1
            while read[after].first == _STAR:
                after += 1
            inside = read[after].kind <= MARK and (code == _STAR or end - at < 3)
            emphasis = read[at - 1].first == _STAR
            if read[at].kind == DIGIT or not (inside or (code == _STAR and not emphasis)):
                break
            end = after
        elif code == _APOSTROPHE and read[end + 1].kind <= FOREIGN:
            end += 1
        else:
            break
    return end


@inline
def _is_sign_for_letter(read: Readings, start: int, at: int) -> bool:
    code, following = read[at].first, read[at + 1].kind
    if not read[at].twin:
        return False
    if read[at - 1].kind == DIGIT and at - start > 1 and following > FOREIGN:  # 100$
        return False
    if following <= FOREIGN or (following == DIGIT and read[at + 1].twin):
        ends_soon = max(read[at + 2].kind, read[at + 3].kind, read[at + 4].kind) > DIGIT
        return bool(code != _BANG or at - start < 3 or ends_soon)
    return bool(read[start].kind != DIGIT and code in (_DOLLAR, _AT))


@inline
def _spaced_end(read: Readings, at: int, blank: bool) -> int:
    """The end of three or more lone letters that one separator holds apart, as in `i d i o t`,
    or 0. With `blank`, the separators become spaces, which spelling passes over."""
    gap = _letter_end(read, at)
    if not _is(read, gap, _SPACERS):
        return 0
    spacer, end, found, signs = read[gap].first, at, 0, 0
    width = 2 if spacer != 32 and read[gap + 1].kind == SPACE else 1
    while found < LONGEST_WORD and read[gap].kind > DIGIT:
        sign = read[at].kind > MARK
        if sign and (signs == 2 or not read[at].twin or read[at].kind == STOP):
            break
        if read[gap].first == _APOSTROPHE and read[gap + 1].kind <= LETTER:
            break
        if spacer == 32 and gap > at + 1:  # Many Indic words are one letter and its vowel sign.
            break
        if blank and found:
            read[end].kind = SPACE
        end, found, signs = gap, found + 1, signs + sign
        if read[gap].first != spacer or (width == 2 and read[gap + 1].kind != SPACE):
            break
        at = gap + width
        gap = _letter_end(read, at)
    return end if found >= 3 and found > 2 * signs else 0
