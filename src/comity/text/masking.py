"""Find and mask handles, e-mail addresses, phone numbers and the paths of links."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import phonenumbers

from comity.errors import InputError
from comity.wording import setting

if TYPE_CHECKING:  # A policy finds contacts without it.
    import polars as pl

HANDLE, EMAIL, PHONE, PATH, NAME = "@USER", "[EMAIL]", "[PHONE]", "[PATH]", "[NAME]"
# Polars and `re` both read this one.
LINK = (
    r"(?i:(?:https?|ftp)://|www\.|(?:[a-z0-9-]{1,63}\.){1,5}"
    r"(?:com|org|net|info|io|co|ly|be|tv|gl|gg|me|app|social|eu|uk|in|rs|hr|ru|de|fr|br|cn"
    r"|edu|gov|es|nl|pl|pt|tr|ua|ba|pk|bd|jp|kr|ca|au|ch|se|dk|gr|mx)/)"
)

_LETTER = "0-9A-Za-z\u00c0-\u024f\u0400-\u04ff"
_IN_HANDLE = "\\w\u0300-\u036f\u0900-\u0963\u0966-\u0dff"  # With the vowel signs of Indic scripts.
_AT = r"(?:[@＠]|[ ]?[\[(](?i:at)[\])][ ]?)"
_DOT = r"(?:\.|[ ]?[\[(](?i:dot)[\])][ ]?)"
_DOMAIN = (
    rf"(?:[{_LETTER}-]{{1,63}}{_DOT}){{1,6}}"
    r"(?:[a-zа-я]{2,24}|[A-Z]{2,24}|Com|Org|Net|Edu|Gov|Info|Uk|Rs|Ru|De|Fr|Br)"
)
_PROVIDER = r"(?i:gmail|yahoo|hotmail|outlook|icloud|protonmail)"
_MAILBOX = rf"(?<![{_LETTER}_])[{_LETTER}_](?:[{_LETTER}_%+'-]|\.(?!\.)){{0,63}}"
# After a letter, @ is mostly a disguised "a". It starts a handle there only in the plainest cases.
_ADDRESSES = re.compile(
    rf"""(?P<link>(?<![{_LETTER}@.-]){LINK}[^\s<>"\u2190-\u2bff\u3000-\U000effff]*)
    |(?P<email>{_MAILBOX}
        (?:{_AT}{_DOMAIN}|[ ]?@[ ]?{_PROVIDER}(?:\.com)?
            |[ ]@[ ][\w-]{{1,63}}\.(?:com|org|net|edu)
            |(?i:[ ]at[ ](?:{_PROVIDER}\.|[\w-]{{1,63}}[ ]dot[ ])(?:com|org|net|edu)))
        (?![{_LETTER}]))
    |(?=[@＠])
        (?:(?<![{_LETTER}])|(?<=RT)|(?<=\w{{4}})(?=.\w{{7}})|(?=.[A-Za-z0-9]{{1,30}}_)).
        (?!(?i:ss(?:holes?|es|hats?)?|\d{{1,4}}(?:[ap]m|h|k|x)?)\b)
        (?:(?:[A-Z][a-z]\w{{0,30}}[.-](?=[A-Z][a-z])|!(?=\d))?
            [{_IN_HANDLE}]+(?:[.-][a-z0-9_]+)*(?:@{_DOMAIN}\b)?)(?:@\w+)*
    |(?<![\w/])/?u/(?!(?:you|your|ur)\b)[A-Za-z0-9_-]{{3,20}}""",
    re.VERBOSE,
)
_LINK_PARTS = re.compile(r"(\w+://)?(?:[^/?#]*@)?([^/?#]*)(.*)")
_MAY_HOLD_ADDRESS = rf"[@＠]|u/|(?i:[\[(]at[\])]| at \S+(?:\.| dot )[cone])|{LINK}"

_GAP = " \u00a0\u202f"
_DASH = "\u2010-\u2015-"
_DAY, _YEAR = r"(?:[0-2]?\d|3[01])", r"(?:19|20)\d\d"
_DATE = (
    rf"(?:{_DAY}[./-] ?{_DAY}[./-] ?(?:{_YEAR}|\d\d(?![./-]\d))"
    rf"|{_YEAR}[./-]{_DAY}[./-]{_DAY})(?!\d)"
)
_NUMBERS = re.compile(
    r"[up]_[0-9a-f]{16}|"  # A pseudonym stays whole.
    rf"(?<![\d#$€£₹¥])(?:(?<!\d[.,:])|(?<=\d{{4}},))"
    rf"(?:{_DATE}|(?P<run>[+＋]?(?:\((?=\+?\d{{1,5}}\)))?\+?\d+"
    rf"(?:(?:[.()/{_DASH}]|(?:[{_GAP}]?[()/{_DASH}]{{1,2}}[{_GAP}]?|[{_GAP}])"
    rf"(?!{_DATE}|\d\d?:\d\d))"
    r"\d+)*))"
)
_MAY_HOLD_PHONE = r"\d(?:\D{0,4}\d){6}"
_PIECE = re.compile(rf"[^/{_GAP}]*\d[^/{_GAP}]*")
_AMOUNT = re.compile(rf"[1-9]\d{{0,2}}([.{_GAP}])\d{{3}}(?:\1\d{{3}})*")
_INNOCENT = re.compile(
    r"[+]?\d+\.\d+|\d{1,3}(?:\.\d{1,3}){3}|(?:(?:19|20)\d\d\D{0,3})+|\d+0{5}|(?:\d\d?\.\d\d\D{0,3}){2}"
)
_PLAINLY_PHONE = re.compile(
    r"(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}"  # North America
    r"|[2-9]\d{9}|(?:91[ -]?)?[6-9]\d{4}[ -]?\d{5}"  # The same run together; an Indian mobile
    r"|\(\d\d\) ?\d{4,5}-\d{4}|[78][ -]?\(?9\d\d\)?[ -]?\d{3}[ -]?\d\d[ -]?\d\d"  # Brazil, Russia
    r"|1[3-9]\d[ -]?\d{4}[ -]?\d{4}"  # A Chinese mobile
)
_PHONE_WORD = re.compile(
    r"(?i)(?:\b(?:call|ring|text|dial|tel|phone|cell|mob|mobile?|fax|sms|contact|whats ?app|viber"
    r"|reach|(?:my|his|her|your|ur) (?:number|num)|broj|n[uú]m[eé]ro|nummer|номер|नंबर"
    r"|tel[eé]f\w+|mobiln\w+|kontakt|(?:po|na)?zovi\w*|тел|телефон\w*|(?:по)?з[ов][во][ин]\w*)\b"
    r"|फ़?ोन|कॉल|मोबाइल|电话|電話|手机|qq|☎|📞|📱)\D{0,20}$"
)
_OTHER_WORD = re.compile(
    r"(?i)\b(?:order|invoice|isbn|id|ref|ticket|tracking|serial|rs|inr|usd|eur)\b"
    r"(?:\W{0,2}(?:no|number|is)\b){0,2}\W{0,3}$"
)
_UNIT = re.compile(r"(?i) ?(?:[%$€£₹]|(?:din\w*|rsd|eur\w*|evr\w*|usd|dollars|rupees|km|kg)\b)")
_FEWEST_DIGITS, _MOST_DIGITS, _MOST_PIECES = 7, 17, 10


def mask(texts: "pl.Series", regions: Sequence[str] = (), *, links: bool = True) -> "pl.Series":
    """`regions`, such as `RS`, add those countries' phone numbers however they are written.

    With `links`, a link keeps only its site, because the rest can name a person or a post.
    """
    import polars as pl

    regions = [region.upper() for region in regions]
    if unknown := set(regions) - phonenumbers.SUPPORTED_REGIONS:
        raise InputError(
            f"{min(unknown)!r} is no country's code: give {setting('region')} one such as RS"
        )
    for hint, rewrite in (
        (_MAY_HOLD_ADDRESS, partial(_ADDRESSES.sub, partial(_address, links))),
        (_MAY_HOLD_PHONE, partial(_NUMBERS.sub, partial(_phones, regions))),
    ):
        rows = texts.str.contains(hint).arg_true()
        masked = pl.Series(list(map(rewrite, texts.gather(rows).to_list())), dtype=pl.String)
        texts = texts.clone().scatter(rows, masked) if len(rows) else texts
    return texts


def find_contacts(text: str) -> Iterator[tuple[str, int, int]]:
    """The start and end of each `email` and `phone`. A number in a link or a handle is none."""
    rest = text
    if re.search(_MAY_HOLD_ADDRESS, text):
        yield from (("email", *each.span()) for each in _ADDRESSES.finditer(text) if each["email"])
        rest = _ADDRESSES.sub(lambda found: " " * len(found[0]), text)
    for found in _NUMBERS.finditer(rest):
        for start, end in _phones_in((), found):
            yield "phone", found.start() + start, found.start() + end


def _address(links: bool, found: re.Match[str]) -> str:
    if not found["link"]:
        return EMAIL if found["email"] else HANDLE
    link = found[0].rstrip(".,;:!?)'…")
    parts = _LINK_PARTS.match(link)
    if not links or parts is None:
        return found[0]
    scheme, site, path = parts.groups("")
    return scheme + site + (f"/{PATH}" if path.strip("/") else path) + found[0][len(link) :]


def _phones(regions: Sequence[str], found: re.Match[str]) -> str:
    parts, done = list[str](), 0
    for start, end in _phones_in(regions, found):
        parts += found[0][done:start], PHONE
        done = end
    return "".join(parts) + found[0][done:]


def _phones_in(regions: Sequence[str], found: re.Match[str]) -> Iterator[tuple[int, int]]:
    """A run of digits may hold several numbers. Take the longest phone number from each piece."""
    run, text = found[0], found.string
    if not found["run"] or len(run) < _FEWEST_DIGITS:
        return
    before = text[max(0, found.start() - 40) : found.start()]
    if _OTHER_WORD.search(before) or _UNIT.match(text, found.end()):
        return
    announced = bool(_PHONE_WORD.search(before))
    pieces = [(0, len(run))] if _AMOUNT.fullmatch(run) else [p.span() for p in _PIECE.finditer(run)]
    done = 0
    for place, (start, _) in enumerate(pieces):
        if start < done:
            continue
        for _, end in reversed(pieces[place : place + _MOST_PIECES]):
            if _is_phone(run[start:end], regions, announced and start == 0):
                yield start, end
                done = end
                break


def _is_phone(written: str, regions: Sequence[str], announced: bool) -> bool:
    if not _FEWEST_DIGITS <= sum(map(str.isdecimal, written)) <= _MOST_DIGITS:
        return False
    if not written.isascii():
        written = re.sub(r"\d", lambda digit: str(int(digit[0])), written)
        written = re.sub(f"[{_DASH}]", "-", re.sub(f"[{_GAP}]", " ", written)).replace("＋", "+")
    digits = re.sub(r"\D", "", written)
    if _INNOCENT.fullmatch(written):
        return False
    if "+" in written or digits.startswith("00"):
        number = _parsed("+" + digits.removeprefix("00"))
        possible = number is not None and phonenumbers.is_possible_number(number)
        return possible or ("+" in written and len(digits) >= 10 and not written.endswith("000"))
    if announced and len(digits) <= 12 and not written.endswith("000"):
        return True
    if re.match(r"\(?0[1-9]|0 \(?[1-9]\d\d", written) and 9 <= len(digits) <= 12:
        return True
    if _PLAINLY_PHONE.fullmatch(written):
        return True
    readings = [_parsed(digits, region) for region in regions if not written.endswith("000")]
    if 11 <= len(digits) <= 13 and written.isdecimal():
        readings.append(_parsed("+" + digits))
    return any(number and phonenumbers.is_valid_number(number) for number in readings)


def _parsed(number: str, region: str | None = None) -> phonenumbers.PhoneNumber | None:
    try:
        return phonenumbers.parse(number, region)
    except phonenumbers.NumberParseException:
        return None
