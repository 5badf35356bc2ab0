import time

import polars as pl
import pytest

from comity.errors import InputError
from comity.text.masking import mask
from comity.text.personal import KEY_VARIABLE, Pseudonyms


def masked(text, *regions, **options):
    return mask(pl.Series([text]), regions, **options)[0]


@pytest.mark.parametrize(
    "number",
    [
        *("+381 64 123 4567", "+381641234567", "00381 64 1234567", "064/123-45-67", "011 123 456"),
        *("+1 (202) 555-0143", "(202) 555-0143", "202-555-0143", "202.555.0143", "1-800-555-0199"),
        *("+44 (0)20 7946 0958", "020 7946 0958", "06 12 34 56 78", "06.12.34.56.78"),
        *("9876543210", "98765 43210", "+91-98765-43210", "९८७६५४३२१०", "381641234567"),
        *("13812345678", "(11) 91234-5678", "8 (912) 345-67-89", "064\u00a0123\u20114567"),
        *("2025550143", "+1234567890", "+999 123 456 7890"),
    ],
)
def test_phone_numbers_are_masked_whole(number):
    assert masked(f"here: {number}, ok") == "here: [PHONE], ok"
    assert masked(f"({number}) 😀") == "([PHONE]) 😀"


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("call me on 555-0143", "call me on [PHONE]"),
        ("my number is 555 1234, broj 64 123 4567", "my number is [PHONE], broj [PHONE]"),
        ("Ana@Example.Org or ana @ example.com", "[EMAIL] or [EMAIL]"),
        ("ana at example dot com, ana at gmail.com", "[EMAIL], [EMAIL]"),
        ("@Ana.Lee <@!1234567> @ana.Shut up", "@USER <@USER> @USER.Shut up"),
        ("12.05.2021 064 123 4567 10:30", "12.05.2021 [PHONE] 10:30"),
        ("9876543210/9876543211 9876543212", "[PHONE]/[PHONE] [PHONE]"),
        ("9876543210,9876543211", "[PHONE],[PHONE]"),
        ("Ana.P+x@mail.example.co.uk.", "[EMAIL]."),
        ("ana [at] example [dot] org, ana(at)example.rs", "[EMAIL], [EMAIL]"),
        ("请联系ana@example.com谢谢", "请联系[EMAIL]谢谢"),
        ("write...ana@example.com", "write...[EMAIL]"),
        (".@ana_1: (@Марко) @राहुल। @a.b.social!", ".@USER: (@USER) @USER। @USER!"),
        ("@ana@example.social's post, thanks@ana_p", "@USER's post, thanks@USER"),
        ("ask u/some-one or <@123456789012345678>", "ask @USER or <@USER>"),
        ("(https://x.example/ana/status/17?s=1).", "(https://x.example/[PATH])."),
        ("wa.me/381641234567😀 www.example.org", "wa.me/[PATH]😀 www.example.org"),
    ],
)
def test_personal_data_is_masked(text, wanted):
    assert masked(text) == wanted
    assert masked(wanted) == wanted


@pytest.mark.parametrize(
    "text",
    [
        *("on 01.02.2024. at 10:30", "2024-01-02 09:15:00", "01/02/2024-05/02/2024"),
        *("1. 2. 2024", "1941-1945", "2019 2020 2021", "08.00-16.00", "01-02-2024 11"),
        *("1 050 000 000 people", "1.050.000.000", "1,234,567,890", "8000000000", "$9876543210"),
        *("3.0141592653", "0.123456789", "44.786568, 20.448922", "+1 000 000", "+0.123456789"),
        *("won 6-4 6-3 7-6 6-2", "ISBN 978-3-16-148410-0", "order no. 9876543210", "1234567"),
        *("version 10.0.19045.2311", "192.168.100.200", "1700000000", "call it 1 000 000"),
        *("see you @5pm, 3 @ 4.50", "b@stard, you @sshole, @$$", "and/or w/u/me"),
        *("look at example.com", "the number of dead is 1 234 567"),
        *("👨‍👩‍👧‍👦 🖕🏿 1️⃣2️⃣3️⃣ 🇷🇸 ❤️", "100000 200000 300000", "1 2 3 4 5 6 7 8 9 10"),
    ],
)
def test_innocent_text_is_unchanged(text):
    assert masked(text) == text


def test_a_region_adds_its_own_way_of_writing_numbers():
    assert masked("es 612 345 678") == "es 612 345 678"
    assert masked("es 612 345 678", "es") == "es [PHONE]"
    with pytest.raises(InputError, match="`region`"):
        masked("", "Spain")


def test_links_may_stay_and_missing_texts_do():
    assert masked("https://x.example/@ana", links=False) == "https://x.example/@ana"
    assert mask(pl.Series([None, "@ana"])).to_list() == [None, "@USER"]


@pytest.mark.parametrize("piece", ["a.", "a@", "1 ", "1-", "(1", "a"])
def test_long_repeats_take_linear_time(piece):
    start = time.process_time()
    masked(piece * 4000 + " @ana 1234567")
    assert time.process_time() - start < 1


def test_pseudonyms_follow_the_key(tmp_path, monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    key = tmp_path / "key"
    first = Pseudonyms(key)("ana")
    assert first == Pseudonyms(key)("ana") != Pseudonyms(key)("ano")
    assert key.stat().st_mode & 0o077 == 0
    assert len({first, Pseudonyms()("ana"), Pseudonyms()("ana")}) == 3
    monkeypatch.setenv(KEY_VARIABLE, key.read_text().strip())
    assert Pseudonyms()("ana") == first
    key.write_text("secret")
    with pytest.raises(InputError, match="guessed"):
        Pseudonyms(key)
