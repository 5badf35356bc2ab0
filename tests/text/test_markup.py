import html
import random
import re
import time
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wrappers import WRAPPERS

from comity.text import shown
from comity.text.markup.resolve import resolve, resolve_one
from comity.text.normalise import normalise

seeded = settings(derandomize=True, deadline=None, max_examples=400, database=None)
PIECES = r"""<p> </p> <b> </b> <br> <a href="/x"> </a> <img alt=" "> &amp; &lt; &gt; &#105; &nbsp;
&#0; &fjlig; [ ] ]( ) ![ (https://example.org) https://example.org/a [b] [/b] [quote] [/quote] ** *
__ _ ~~ ~ || ` \ >! !< <@123> <:a:1> <https://example.org| > :joy: :man_facepalming: : §4 §l &c ^1
@ @bob @you_are u/bob . , ! - # you are an idiot A é ा 你 ﷺ""".split()
soup = st.lists(st.sampled_from([*PIECES, *"    \n"]), max_size=24).map("".join)


def read(text, **options):
    return " ".join(normalise([text], **options).of_text(0))


@pytest.mark.parametrize(
    "word",
    [
        "id<i>i</i>ot",
        "id<B></B>iot",
        'id<span title="a b">i</span>ot',
        "id<wbr/>iot",
        "&#105;&#x64;iot",
        "id&shy;iot",
        "&amp;#105;diot",
        "&lt;b&gt;idiot&lt;/b&gt;",
        "id[i]i[/i]ot",
        "id[color=#ff0000]io[/color]t",
        "id[i](<https://example.org>)ot",
        "[idiot](https://example.org/a_(b))",
        "[![idiot](https://example.org/a.png)](https://example.org)",
        '<img src="a.png" alt="idiot" title="idiot">',
        "id**io**t",
        "**id**iot",
        "***idiot***",
        "id__io__t",
        "id~~i~~ot",
        "id||iot||",
        "id`i`ot",
        ">!idiot!<",
        "§4id§ciot",
        "&4idi&lot",
        "^1id^2iot",
        "\x1b[31midiot\x1b[0m",
        "id<:x:912345678901234567>iot",
        "<https://example.org|idiot>",
        "<idiot>",
        ":idiot:",
        "<!-- idiot -->",
        "@idiot",
    ],
)
def test_a_marked_word_is_read(word):
    assert read(f"you are an {word} here") == "you are an idiot here"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<p>one</p><p>two!</p><ul><li>three</li></ul>", "one . two ! three"),
        ("<p>@bob</p><p>one</p><p>https://example.org</p>", "one"),
        ("[quote=bob]one[/quote]two", "one . two"),
        ("one<br>two", "one two"),
        ("<you are an idiot>", "you are an idiot"),
        ("<i will kill you>", "i will kill you"),
        ('<b x="you idiot">hi</b>', "you idiot . hi"),
        ("[color=you are an idiot]hi[/color]", "you are an idiot . hi"),
        ("[hi](idiot)", "hi idiot"),
        ("[rules](https://example.org)fuck you", "rules fuck you"),
        ('<a href="/">https://example.org/a</a>you idiot', "you idiot"),
        ("<https://example.org>you idiot", "you idiot"),
        ("**f**k you**", "f**k you"),
        (r"f\*\*k", "f**k"),
        (":middle_finger: you :+1::skin-tone-2:", "🖕 you 👍"),
        ("<@!123> ask <@U024BE7LH|bob> now <#C024BE7LR>", "ask @ now"),
        ("@bob, ask @ann. Now @eve!", "ask @ . now !"),
        ("<p>.@bob hi</p>", "hi"),
        ("||one\ntwo|| >!three\nfour!<", "one two three four"),
        ("see https://example.org/a. Then go", "see . then go"),
        ("see https://example.org/wiki/Идиот_(роман) now", "see now"),
        ("@you_are_an_idiot hi", "you are an idiot hi"),
        ("shut up you @stupid_cow", "shut up you stupid cow"),
        ("you are a @user", "you are a"),
        ("you are a @USER fan", "you are a @ fan"),
        ("gracias a @dick", "gracias a"),
        ("thank you @dick", "thank you"),
        ("what a @DickSmith", "what a"),
    ],
)
def test_readings(text, words):
    assert read(text) == words


@pytest.mark.parametrize(
    "handle",
    """@idiot @dick_smith @village_idiot @sshah @dick.smith @user-x1y2 @dick@social.example
    @dick.bsky.social @dick:matrix.org u/dick /u/dick @Иван @all_blacks @kill_bill
    @_dick_ @__dick__ @dick_off""".split(),
)
def test_a_name_is_not_read(handle):
    assert read(f"{handle} thanks") == "thanks"


@pytest.mark.parametrize(
    "text",
    """a < b and c > d|a<b and c>d|i <3 you|f**k this s**t|f*ck*ng bu**sh** m**herf**ker|f*** ***
    |f__k you f__k|2*3*4 and 5 * 6 * 7|R&B, Q&A, mom&dad &c.|see §4a and §130|x^2 + y^2|a[i] = b[i]
    |at 10:100:20 :) :p|don`t say can`t|snake_case_name|좋아~~정말~~|&unknown; thing""".split("|"),
)
def test_plain_text_has_no_markup(text):
    assert resolve_one(text) is None


def test_placeholders_can_be_kept():
    assert read("<p>@bob see https://example.org</p>", placeholders=True) == "@ see /"


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_wrapper_changes_no_word_and_offsets_follow(wrap):
    rng = random.Random(0)
    known = "you are an idiot f**k it's 1d10t café ти си कमीना 你 🖕 Yes, no. What? 5".split()
    texts = [" ".join(rng.choices(known, k=rng.randint(1, 12))) for _ in range(100)]
    wrapped = [*map(wrap, texts)]
    plain, words = normalise(texts), normalise(wrapped)
    for row, text in enumerate(texts):
        assert words.of_text(row) == plain.of_text(row), wrapped[row]
        for at in range(*plain.firsts[row : row + 2]):
            written = html.unescape(wrapped[row][words.starts[at] : words.ends[at]])
            expected = text[plain.starts[at] : plain.ends[at]]
            assert re.sub(r"\s|<br>", "", html.unescape(written)) == expected.replace(" ", "")
    bare = shown.strings(wrapped, shown.bare(wrapped))
    assert [each.split() for each in bare] == [text.split() for text in texts]


@seeded
@given(st.lists(soup, max_size=3))
def test_offsets_hold_in_any_soup_of_marks(texts):
    words = normalise(texts)
    for row, (first, last) in enumerate(pairwise(words.firsts)):
        starts, ends = words.starts[first:last], words.ends[first:last]
        assert ((starts >= 0) & (starts < ends) & (ends <= len(texts[row]))).all()
        assert (starts[:-1] <= starts[1:]).all() and (ends[:-1] <= ends[1:]).all()
        assert words.of_text(row) == normalise([texts[row]]).of_text(0)
    for visible in shown.bare(texts).values():
        assert len(visible.starts) == len(visible.text) and visible.starts == sorted(visible.starts)


@seeded
@given(st.lists(soup, min_size=2, max_size=3))
def test_a_lone_ampersand_reads_the_same_however_it_is_escaped(parts):
    blanked, resolved = (normalise([joint.join(parts)]) for joint in (" &amp; ", " &#38; "))
    assert all(map(np.array_equal, blanked, resolved))


@seeded
@given(soup)
def test_the_quick_search_misses_no_markup(text):
    quick, full = resolve([text]).get(0), resolve_one(text)
    assert (quick and vars(quick)) == (full and vars(full))


@pytest.mark.parametrize(
    "unit",
    """<a |<a b="|<a b=c |<a b='<a b="|<p>|[|[a](/|[a](/(|[/b][b=|*a |**a| __a| _a|`a |>!|&amp;|&|:a
    |@a_|a @aaa |@aaa-|<https://a|<!-- wp:a {|[a](/a "|a</a>|www.a. """.split("|"),
)
def test_the_cost_of_repeated_marks_is_linear(unit):
    normalise([unit])
    started = time.process_time()
    text = unit * (60_000 // len(unit)) + " last"
    assert normalise([text]).ends[-1] == len(text)
    assert time.process_time() - started < 2
