"""Fuzz one of Comity's parsers, guided by coverage: python -m benchmarks.fuzz TARGET FOLDER.

FOLDER keeps the inputs for the next run, and one `fault-*` file for each kind of fault. Further
options go to libFuzzer, such as -max_total_time=600. Its last line counts the inputs.
"""

import argparse
import json
import os
import re
import runpy
import sys
import traceback
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from unittest import mock

import atheris

import comity

EXAMPLES = Path(__file__).parent.parent / "examples"
SOURCE = Path(comity.__file__).parent
COMPILED = [  # Numba cannot compile instrumented code.
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
    for path in SOURCE.rglob("*.py")
    if re.search(rb"import.*(kernel|inline|numba)", path.read_bytes())
]


def web(folder):
    from starlette.responses import Response

    from comity.web.http.bodies import parse_json
    from comity.web.http.errors import Refusal
    from comity.web.perspective.multipart import read_call, split_parts, write_part

    def check(data):
        with suppress(Refusal):
            content_type, _, body = data.partition(b"\n")
            for call in map(read_call, split_parts(content_type.decode("latin-1"), body)):
                written = write_part("end", call.content_id, Response())
                assert len(written.splitlines()) <= 8, "a part's id added a line"
                parse_json(call.body, lenient=True)
        try:
            strict = parse_json(data)
        except Refusal:
            with suppress(Refusal):
                json.dumps(parse_json(data, lenient=True), ensure_ascii=False).encode()
        else:
            assert parse_json(data, lenient=True) == strict

    loose = b"{comment: {'text': 'a \\'b\\' \"c\"\n',}, languages: ['en',], n: -1.5e3}"
    part = b"--b\r\nContent-ID: <a\r\n b>\r\n\r\nPOST /v1?key=k HTTP/1.1\r\nA: b\r\n\r\n" + loose
    strict = json.dumps({"a": [{"b": "\ud83d 😡\\"}, None, True, 2**63, [[[]]]]}).encode()
    boundaries = b'="b"', b"*=utf-8'en'%62", b"*0=b; boundary*1*="
    batches = (
        b"multipart/mixed; boundary%s\n%s\r\n--b--\r\n" % (each, part) for each in boundaries
    )
    return check, [loose, strict, *batches]


def lexicons(folder):
    from comity.errors import InputError
    from comity.lexicon.files import read_lexicon, write_lexicon

    paths = [folder / f"lexicon.{suffix}" for suffix in ("csv", "xml", "ttl", "tsv", "txt")]
    seen = set()

    def check(data):
        path = paths[sum(data[:1]) % len(paths)]
        path.write_bytes(data[1:])
        try:
            entries = read_lexicon(path)
        except InputError:
            return
        if (key := hash(tuple(entries))) not in seen:  # Writing is slow.
            seen.add(key)
            write_lexicon(entries, copy := paths[len(data) % 3])
            assert read_lexicon(copy) == entries, f"lost in {copy.suffix}"

    seeds = [b"\3id\tpos\tcategory\tstereotype\tlemma\tlevel\nSR1\tn\tan\tno\tkonj\tinclusive\n"]
    seeds += ["\4# A list\nidiot*\nшупак\ntwo words\n".encode()]
    for entry in read_lexicon(EXAMPLES / "lexicon.csv")[:3]:
        for number, path in enumerate(paths[:3]):
            write_lexicon([entry], path)
            seeds.append(bytes([number]) + path.read_bytes())
            read_lexicon(path)
    return check, seeds


def policies(folder):
    from comity import Detector, Policy
    from comity.errors import InputError

    model, path = Detector().model, folder / "policy.toml"
    (folder / "words.csv").write_text("lemma,severity,categories\nidiot,3,other\nfool*,1,class\n")

    def check(data):
        if re.search(rb"/|\\[uUx]0*2[fF]", data):  # A lexicon's path stays in the folder.
            return
        path.write_bytes(data)
        with suppress(InputError):
            policy = Policy.load(path)
            tags = {entry.language for each in policy.lexicons for entry in each.entries}
            if {policy.language, *tags} <= {"", "en"}:  # Each dictionary takes seconds to load.
                result = Detector(model, policy, "fast").check(data.decode(errors="replace"))
                assert all(result.text[s.start : s.end] == s.text for s in result.spans)

    named = b"""block = ["two words", "cr*p", "scam*"]\nallow = ["fool"]\nlanguage = "en"
    distance = 1\ninflect = true\nlexicons = ["words.csv", {path = "words.csv", action = "allow", \
    min_severity = 2, categories = ["other"], proposed = true, encoding = "cp1250"}]"""
    return check, [named, (EXAMPLES / "policy.toml").read_bytes().replace(b"/", b"")]


def normaliser(folder):
    """Machine code reports no coverage, so an interpreted copy of the kernels guides the search."""
    from comity.text.markup.resolve import pack
    from comity.text.normalise import normalise

    traced = dict.fromkeys(("kernel", "inline"), atheris.instrument_func)
    with mock.patch.multiple("comity.kernels", **traced):
        expand = runpy.run_path(SOURCE / "text/expanding.py")["expand"]
        spell = runpy.run_path(SOURCE / "text/spelling.py")["spell"]
        with (
            mock.patch("comity.text.expanding.expand", expand),
            mock.patch("comity.text.spelling.spell", spell),
        ):
            split = runpy.run_path(SOURCE / "text/splitting.py")["split"]
        to_read = runpy.run_path(SOURCE / "text/placeholders.py")["to_read"]

    def check(data):
        texts = data.decode(errors="surrogateescape").split("\0")
        words = normalise(texts)
        for row, (first, last) in enumerate(pairwise(words.firsts)):
            starts, ends = words.starts[first:last], words.ends[first:last]
            assert ((starts >= 0) & (starts < ends) & (ends <= len(texts[row]))).all(), "range"
            assert (starts[:-1] <= starts[1:]).all() and (ends[:-1] <= ends[1:]).all(), "order"
            assert all(words.of_text(row)), "an empty word"
            assert words.of_text(row) == normalise([texts[row]]).of_text(0), "neighbours"
        words, _ = split(pack([text[:60] for text in texts[:2]]))
        to_read(words, {})

    seeds = "i d i o t\0f**k a$$ sh!t 1d10t", "@user www.a.com/b c@d.org http://e", "sooo it's #1"
    seeds += '<p>a<b>b</b>&amp;<img alt="c"></p>', "[a](/b) **c** ||d|| [b]e[/b] <@123> :joy: §4f"
    seeds += "Ђубре іdіоt ǆ ß", "कमीना क़ 笨蛋 한국 ﷺ", "🤬👨‍👩‍👧 ｆｕ ⓐ ½ ﬃ a\u0301\u200b…"
    return check, [seed.encode() for seed in seeds]


def main():
    targets = {target.__name__: target for target in (web, lexicons, policies, normaliser)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=targets)
    parser.add_argument("folder", type=Path)
    options, rest = parser.parse_known_args()
    folder = options.folder / options.target
    (folder / "inputs").mkdir(parents=True, exist_ok=True)
    os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(options.folder / "kernels"))
    with atheris.instrument_imports(include=["comity", "tomllib"], exclude=COMPILED):
        check, seeds = targets[options.target](folder)
    for number, seed in enumerate(seeds):
        (folder / "inputs" / f"seed-{number}").write_bytes(seed)
    faults = set()

    def run(data):
        try:
            check(data)
        except Exception as error:  # Go on, so that one fault does not hide the others.
            frames = traceback.extract_tb(error.__traceback__)
            if (place := tuple((each.filename, each.lineno) for each in frames)) not in faults:
                faults.add(place)
                (folder / f"fault-{len(faults)}").write_bytes(data)
                print(f"Fault {len(faults)}: {traceback.format_exc()}", file=sys.stderr)

    defaults = ["-max_total_time=60", f"-artifact_prefix={folder}/fault-", str(folder / "inputs")]
    atheris.Setup([sys.argv[0], *defaults, *rest], run)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
