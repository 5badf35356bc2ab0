import csv
import socket
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import pyshacl
import pytest
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st

from comity.errors import InputError
from comity.lexicon.entries import CATEGORIES, STATUSES, Entry, Example, Frequency, Sense
from comity.lexicon.files import read_lexicon, write_lexicon
from comity.lexicon.formats.turtle_writing import PREFIXES

EXAMPLE = Path(__file__).parents[2] / "examples/lexicon.csv"
HEAD = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in {**PREFIXES, "": "urn:x:"}.items())
THIEF = Entry(
    "lopov",
    "sr",
    "noun",
    ("lopovi", "lopovu"),
    ("l0pov",),
    (
        Sense(
            "onaj koji krade",
            "crime",
            ("behavior", "class"),
            4,
            0.7,
            ("http://www.wikidata.org/entity/Q3562775", "https://en-word.net/id/oewn-10727016-n"),
            (Example("😀 svi su lopovi", 9, 15, 0.5, "MWU", "abusive"),),
        ),
        Sense(severity=3),
    ),
    (Frequency("abusive", 17, 20_000), Frequency("other", 0, 80_000)),
    0.8,
    "proposed",
    "SR0001",
)

PIECES = [
    *"\0\x1b\t\n\r\x85\u2028\ufeff\uffff |,;\"'\\<&=+-@😀ж",
    "\\u0041",
    "]]>",
    "[{",
    "'=",
    "lemma",
]
TEXT = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8"), max_size=5).map("".join)
TERM = TEXT.filter(str.strip)
SHARE = st.none() | st.floats(0, 1)


def some(items):
    return st.lists(items, max_size=2).map(tuple)


@st.composite
def examples(draw):
    before, form, after = draw(TEXT), draw(TEXT), draw(TEXT)
    place = len(before), len(before + form)
    return Example(before + form + after, *place, draw(SHARE), draw(TEXT), draw(TEXT))


SENSES = st.builds(
    Sense,
    TEXT,
    TEXT,
    some(st.sampled_from(CATEGORIES)),
    st.none() | st.floats(1, 5),
    SHARE,
    some(st.sampled_from(["http://a.example/ж?b=1&c#", "https://b.example/../%20x;y,z"])),
    some(examples()),
)
ENTRIES = st.builds(
    Entry,
    TERM | st.just("same"),
    st.sampled_from(["", "sr", "hi-Latn", "und"]),
    st.sampled_from(["", "n", "verb"]) | TEXT,
    some(TERM),
    some(TERM),
    some(SENSES),
    some(st.builds(Frequency, TEXT, st.integers(0, 10**15), st.none() | st.integers(0, 10**15))),
    SHARE,
    st.sampled_from(STATUSES),
    TEXT,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lexicons")


def read(folder, name, text, **options):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return read_lexicon(folder / name, **options)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(ENTRIES, max_size=3))
def test_a_round_trip_loses_nothing(folder, entries):
    for suffix in ("csv", "tsv", "xml", "ttl"):
        write_lexicon(entries, folder / f"any.{suffix}")
        assert read_lexicon(folder / f"any.{suffix}") == entries, suffix


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_tables_keep_twins_apart(folder, suffix):
    entries = [replace(THIEF, senses=()), replace(THIEF, senses=THIEF.senses[:1]), THIEF, THIEF]
    write_lexicon(entries, folder / f"twins.{suffix}")
    assert read_lexicon(folder / f"twins.{suffix}") == entries


def test_a_spreadsheet_runs_no_cell(folder):
    write_lexicon([Entry("=cmd()", forms=("@sum",), senses=(Sense(" +x"),))], folder / "f.csv")
    with (folder / "f.csv").open(newline="") as stream:
        cells = [cell.strip() for row in csv.reader(stream) for cell in row]
    assert "'=cmd()" in cells and not any(cell.startswith(tuple("=+@")) for cell in cells)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffOur words\r\n\r\n Lemma ;Severity;Category;Notes\r\n"
        "žaba ;2,5;Sexual_Orientation;x\r\n;;;\r\n",
        'term, severity, categories\n"žaba", 2.5, sexual orientation\n',
    ],
)
def test_a_table_as_people_save_it(folder, text):
    sense = Sense(categories=("sexual orientation",), severity=2.5)
    assert read(folder, "typed.csv", text) == [Entry("žaba", senses=(sense,))]


def test_rows_of_one_lemma_are_its_senses():
    thief = read_lexicon(EXAMPLE)[-1]
    assert [sense.severity for sense in thief.senses] == [4, 3]
    assert thief.senses[0].examples[0].form == "Lopovi"


@pytest.mark.parametrize("name", ["list.txt", "sr", "list.csv"])
def test_a_word_list(folder, name):
    entries = read(folder, name, "# ours\nžaba \n\ntwo words\n".encode("utf-16"), language="sr")
    assert entries == [Entry("žaba", "sr"), Entry("two words", "sr")]


def test_forms_between_commas_and_a_list_under_a_heading(folder):
    text = 'lemma,forms\nfool,"fools, fooled; fooling"\n"go, fool","go, fools"\n'
    forms = [entry.forms for entry in read(folder, "forms.csv", text)]
    assert forms == [("fools", "fooled", "fooling"), ("go, fools",)]
    assert read(folder, "headed.csv", "Bad words\nfool\n") == [Entry("fool")]
    assert read(folder, "excel.txt", "lemma\tpos\nfool\tn\n") == [Entry("fool", pos="noun")]


def test_hurtlex(folder):
    rows = (
        "id pos category stereotype lemma level",
        "SR1 n an no krava inclusive",
        "SR1 n pr yes krava conservative",
    )
    (cow,) = read(folder, "hurtlex.tsv", "\n".join(rows).replace(" ", "\t"))
    assert (cow.lemma, cow.language, cow.pos, cow.status) == ("krava", "sr", "noun", "accepted")
    assert [sense.kind for sense in cow.senses] == ["animals", "prostitution"]


def test_the_papers_xml_with_its_wrong_offsets(folder):
    notes = []
    text = """<LexicalEntry id="SR0001" lng="sr" pos="n" Probability="0.8"><lemma>lopov </lemma>
      <OffensCategories><OffensCategory Severity="4" OffensLevel="0.7"><Examples type="Crime">
        <Example beginIndex="19" endIndex="25" form="lopovi">
            svi političari su lopovi </Example>
      </Examples></OffensCategory></OffensCategories></LexicalEntry>"""
    sense = Sense("", "Crime", (), 4, 0.7, (), (Example("svi političari su lopovi", 18, 24),))
    entry = Entry("lopov", "sr", "noun", senses=(sense,), probability=0.8, id="SR0001")
    assert read(folder, "paper.xml", text, notify=notes.append) == [entry]
    assert "from 19-25 to 18-24" in notes[0]


def test_the_papers_turtle(folder):
    text = """:lopov a ontolex:lopov; lexinfo:partOfSpeech lexinfo:noun;
        ontolex:lexicalForm :form; ontolex:sense :sense;
        frac:frequency [ a :tweets; rdf:value "17"^^xsd:int ];
        frac:attestation [ frac:quotation "svi su lopovi";
            frac:locus [ nif:beginIndex 7; nif:endIndex 13 ] ] .
        :form ontolex:writtenRep "lopov"@sr . :sense skos:definition "onaj koji krade"@sr ."""
    (entry,) = read(folder, "paper.ttl", HEAD + text)
    assert (entry.lemma, entry.language, entry.pos) == ("lopov", "sr", "noun")
    assert entry.frequencies[0].count == 17 and entry.senses[0].examples[0].form == "lopovi"


def test_turtle_passes_the_shapes_and_answers_a_query(folder):
    write_lexicon([THIEF, *read_lexicon(EXAMPLE)], folder / "linked.ttl")
    text = (folder / "linked.ttl").read_text("utf-8")
    shapes = rdflib.Graph().parse(data=files("comity.lexicon").joinpath("shapes.ttl").read_text())

    def check(turtle):
        return pyshacl.validate(rdflib.Graph().parse(data=turtle), shacl_graph=shapes)

    assert check(text)[0]
    assert "not the text at its offsets" in check(text.replace('Index "9"', 'Index "10"'))[2]
    query = """SELECT ?lemma ?form WHERE {
        ?entry ontolex:canonicalForm/ontolex:writtenRep ?lemma ; frac:frequency/rdf:value 17 ;
            ontolex:sense/frac:attestation/frac:locus/nif:anchorOf ?form }"""
    rows = rdflib.Graph().parse(data=text).query(query)
    assert [tuple(map(str, row)) for row in rows] == [("lopov", "lopovi")]


def test_turtle_that_another_tool_wrote_again(folder):
    write_lexicon([THIEF], folder / "ours.ttl")
    (entry,) = read(folder, "theirs.ttl", rdflib.Graph().parse(folder / "ours.ttl").serialize())
    assert set(entry.forms) == set(THIEF.forms) and replace(entry, forms=THIEF.forms) == THIEF


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "doctype",
    [
        '[<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]',
        '[<!ENTITY b SYSTEM "own.txt">]',
        'SYSTEM "own.dtd"',
    ],
)
def test_xml_expands_no_entity(folder, doctype, encoding):
    text = f"<!DOCTYPE a {doctype}><LexicalEntry><lemma>&b;</lemma></LexicalEntry>"
    with pytest.raises(InputError, match="DOCTYPE"):
        read(folder, "entities.xml", text.encode(encoding))


def test_nothing_is_fetched(folder):
    with socket.create_server(("127.0.0.1", 0)) as own:
        own.setblocking(False)
        url = f"http://127.0.0.1:{own.getsockname()[1]}/more"
        turtle = f"""{HEAD} @base <{url}> . <> <http://www.w3.org/2002/07/owl#imports> <{url}> .
            :a ontolex:canonicalForm [ ontolex:writtenRep "a" ] ; ontolex:sense <{url}> ."""
        xml = f"""<LexicalEntry xmlns:xi="http://www.w3.org/2001/XInclude">
            <lemma>a<xi:include href="{url}" parse="text"/></lemma></LexicalEntry>"""
        assert read(folder, "a.ttl", turtle)[0].lemma == read(folder, "a.xml", xml)[0].lemma == "a"
        for text in (f'{{"@context": "{url}"}}', f'<!DOCTYPE a SYSTEM "{url}"><a/>'):
            with pytest.raises(InputError):
                read(folder, "other.ttl", text)
        with pytest.raises(BlockingIOError):
            own.accept()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "lemma,severity\na,1\nb,7\n", r"row 2 \('b'\): severity is 7"),
        ("a.csv", "lemma,severity\na,nan\n", "severity is nan"),
        ("a.csv", "lemma,categories\na,sport\n", "'sport' is no category"),
        ("a.csv", "lemma,links\na,Q42\n", "write it in full"),
        ("a.csv", "lemma,pos\n,noun\n", "row 1 .*'' is no lemma"),
        ("a.csv", "lemma,pos\na,b,c\n", "has 3 cells"),
        ("a.csv", 'lemma,pos\n"a,b\nc,d\n', "opens a quote"),
        ("a.csv", "lemma,examples\na,[{broken\n", "examples are damaged"),
        ("a.csv", "name,pos\na,b\n", "no column is called 'lemma'"),
        ("a.txt", "", "empty"),
        ("a.txt", "one, two, three", "line of its own"),
        ("a.txt", "žaba".encode("cp1250"), "`encoding`"),
        ("a.json", "[]", "unknown type"),
        ("a.xml", "<html><p/></html>", "not a lexicon"),
        ("a.xml", '<Lexicon version="2"/>', "upgrade"),
        pytest.param("a.xml", "<a>" * 10_000, "nest", id="deep XML"),
        ("a.ttl", "<a> <b> <c> .", "not a lexicon"),
        ("a.ttl", "<a> <b> .", "not valid Turtle near line 1"),
        pytest.param("a.ttl", "<a> <b> " + "[ <b> " * 10_000, "not valid Turtle", id="deep Turtle"),
        pytest.param(
            "a.ttl", f"@prefix : <a:{'a' * 9999}> . :a :b :c .", "expand", id="long prefix"
        ),
        ("a.ttl", "BASE <a:/> @base # more\n <b/> .", "expand"),
        pytest.param("a.ttl", "<a> <b> '''" + "a\n" * 60_000, "a string is over", id="long string"),
    ],
)
def test_a_mistake_is_named(folder, name, text, message):
    with pytest.raises(InputError, match=message):
        read(folder, name, text)


@pytest.fixture(scope="module")
def written(folder):
    for suffix in (".csv", ".xml", ".ttl"):
        write_lexicon([THIEF], folder / f"whole{suffix}")
    return {path.suffix: path.read_bytes() for path in folder.glob("whole.*")}


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.floats(0, 1), st.integers(0, 9), TEXT.map(str.encode) | st.binary(max_size=3))
def test_a_damaged_file_is_read_or_refused(folder, written, share, cut, noise):
    for suffix, data in written.items():
        at = int(share * len(data))
        with suppress(InputError):
            entries = read(folder, f"damaged{suffix}", data[:at] + noise + data[at + cut :])
            write_lexicon(entries, folder / "again.xml")
            assert read_lexicon(folder / "again.xml") == entries
