"""The parsers that meet raw bytes: JSON, lenient JSON and multipart."""

import json
import re
import time
from contextlib import suppress
from email import message_from_bytes

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from comity.web.http.bodies import MAX_BODY_BYTES, MAX_DEPTH, parse_json
from comity.web.http.errors import Json, Refusal
from comity.web.perspective.multipart import read_call, split_parts, write_part

quick = settings(max_examples=120, deadline=None, derandomize=True)
strings = st.text("ab é😀\"'\\{}[],:\n", max_size=12)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-99, 99) | st.floats(-1e30, 1e30) | strings,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["text", "TOXICITY@6", "a b", "", "1"]), inner)
    ),
    max_leaves=8,
)


def scraps(*pieces):
    return st.lists(st.sampled_from(pieces) | st.binary(max_size=2), max_size=24).map(b"".join)


def loosely(value):
    """As a person might type it into curl."""
    if isinstance(value, dict):
        keys = (key if re.fullmatch(r"[\w@]+", key) else loosely(key) for key in value)
        pairs = zip(keys, value.values(), strict=True)
        return "{" + "".join(f"{key} : {loosely(item)}, " for key, item in pairs) + "}"
    if isinstance(value, list):
        return "[" + "".join(f"{loosely(item)},\n" for item in value) + "]"
    if isinstance(value, str) and len(value) % 2:
        return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
    return json.dumps(value)


@quick
@given(values)
def test_strict_and_loose_json_give_back_the_value(value):
    assert parse_json(json.dumps(value).encode()) == value
    assert parse_json(loosely(value).encode(), lenient=True) == value


@quick
@given(
    scraps(*b"""{ } [ ] " ' \\ : , a 1e999 NaN \\ud800 \\u "a": null \xff""".split()), st.booleans()
)
def test_any_bytes_are_refused_or_can_be_written_again(body, lenient):
    with suppress(Refusal):
        json.dumps(parse_json(body, lenient), ensure_ascii=False).encode()


@pytest.mark.parametrize("body", [b"{a: 1}", b"['a']", b"[1,]", b'"\xff"', b"NaN", b""])
def test_the_native_api_takes_only_json(body):
    with pytest.raises(Refusal):
        parse_json(body)


def test_half_a_surrogate_pair_keeps_its_place():
    assert parse_json(b'\xef\xbb\xbf["a\\ud83db \\ud83d\\ude00"]') == ["a\ufffdb 😀"]


@pytest.mark.parametrize("lenient", [False, True])
def test_depth_counts_only_brackets_outside_strings(lenient):
    deepest = b"[" * MAX_DEPTH + b'"\\\\", "\\"' + b"[" * 99 + b'"' + b"]" * MAX_DEPTH
    assert parse_json(deepest, lenient) == json.loads(deepest)
    with pytest.raises(Refusal, match="nested"):
        parse_json(b"[" + deepest + b"]", lenient)
    assert parse_json(b"['" + b"[" * 99 + b"']", lenient=True) == ["[" * 99]


@pytest.mark.parametrize("unit", [b"[", b"[],", b"0,", b'"', b"'", b"\\'", b"a ", b" ", b"9"])
def test_a_full_body_of_rubbish_is_refused_quickly(unit):
    start = time.process_time()
    with pytest.raises(Refusal):
        parse_json(b"[" + unit * (MAX_BODY_BYTES // len(unit) - 1), lenient=True)
    assert time.process_time() - start < 2


@quick
@given(
    st.lists(
        st.tuples(st.text("ab%+", min_size=1), st.binary(max_size=20)), min_size=1, max_size=4
    ),
    st.sampled_from([b"\n", b"\r\n"]),
)
def test_parts_keep_their_ids_and_bodies(parts, end):
    lines = [b"preamble"]
    for name, body in parts:
        lines += [b"--==b==", b"content-id: <u +", f" {name}>".encode(), b""]
        lines += [b"POST /a?key=k HTTP/1.1", b"Host: h", b"", body + b"}"]
    content = end.join([*lines, b"--==b==--", b"epilogue"])
    calls = map(read_call, split_parts('multipart/mixed; boundary="==b=="', content))
    assert list(calls) == [
        (f"<u + {name}>", "POST", "/a?key=k", {"host": "h"}, body + b"}") for name, body in parts
    ]


@quick
@given(
    st.sampled_from(["multipart/mixed; boundary=", "multipart/mixed; boundary*=", ""]),
    st.just("b") | st.text("b\"';%\\é ", max_size=6),
    scraps(b"\n--b\n", b"\n", b"\r", b"\r\n", b" ", b"Content-ID:", b"<", b"POST /", b"--"),
)
def test_any_batch_is_refused_or_gets_one_answer_for_each_part(kind, boundary, body):
    try:
        parts = split_parts(kind + boundary, b"--b\n" + body + b"\n--b--")
    except Refusal:
        return
    answers = [write_part("x", read_call(part).content_id, Json({})) for part in parts]
    whole = b"Content-Type: multipart/mixed; boundary=x\r\n\r\n" + b"".join(answers) + b"--x--"
    whole.decode()
    read = [part.get_payload() for part in message_from_bytes(whole).get_payload()]
    assert len(read) == len(parts)
    assert all(part.startswith("HTTP/1.1 200 OK") and part.endswith("\r\n\r\n{}") for part in read)


@pytest.mark.parametrize("boundary", ["*0=a; boundary*=b", "*=idna''b", "*=a\0''b"])
def test_a_malformed_boundary_is_refused(boundary):
    with pytest.raises(Refusal, match="with a boundary"):
        split_parts(f"multipart/mixed; boundary{boundary}", b"--b\n\nx\n--b--")
