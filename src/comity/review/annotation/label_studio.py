"""Items and their annotations as Label Studio's JSON, and a scheme as its labelling interface."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from comity.data.roles import ITEM
from comity.errors import InputError, within
from comity.review.annotation.items import Item, Rating
from comity.review.annotation.scheme import UNUSABLE, Answer, Scheme, parsed, same_name
from comity.review.annotation.tables import with_extra
from comity.tables.cells import check_lengths, to_column
from comity.tables.columns import find_text_column

Json = dict[str, Any]


def write_tasks(items: Sequence[Item]) -> str:
    """Label Studio refuses annotators who have no account there, so names go in `meta`."""
    tasks = [
        {
            "data": with_extra({"item": item.name, "text": item.text}, item, ()),
            "annotations": [
                {
                    "ground_truth": rating.senior,
                    "result": [
                        {**part, "to_name": "text", "meta": {"annotator": rating.annotator}}
                        for part in _results(rating.answer)
                    ],
                }
                for rating in item.ratings
            ],
        }
        for item in items
    ]
    return json.dumps(tasks, ensure_ascii=False)


def _results(answer: Answer) -> Iterator[Json]:
    for name, choices in {"label": [answer.label], **answer.choices}.items():
        if choices:
            yield {"from_name": name, "type": "choices", "value": {"choices": choices}}
    for span in answer.spans:
        region = {"start": span.start, "end": span.end, "text": span.form}
        parts: list[tuple[str, str, Json]] = [
            ("class", "labels", {"labels": [span.kind] if span.kind else []})
        ]
        if span.lemma:
            parts.append(("lemma", "textarea", {"text": [span.lemma]}))
        if span.severity:
            parts.append(("severity", "rating", {"rating": span.severity}))
        for name, kind, value in parts:
            place = f"span{span.start}-{span.end}"
            yield {"id": place, "from_name": name, "type": kind, "value": region | value}


def interface(scheme: Scheme) -> str:
    view, on_text = Element("View"), {"toName": "text"}
    classes = SubElement(view, "Labels", on_text, name="class")
    for name in scheme.span_classes:
        SubElement(classes, "Label", value=name)
    SubElement(view, "Text", name="text", value="$text")
    SubElement(view, "TextArea", on_text, name="lemma", perRegion="true", placeholder="Lemma")
    SubElement(view, "Rating", on_text, name="severity", perRegion="true", maxRating="5")
    questions = {"label": ("Label", scheme.labels | UNUSABLE, False)} | {
        name: (each.prompt, each.options, each.several) for name, each in scheme.questions.items()
    }
    for name, (prompt, options, several) in questions.items():
        SubElement(view, "Header", value=prompt)
        choice = "multiple" if several else "single"
        choices = SubElement(view, "Choices", on_text, name=name, choice=choice)
        for option, meaning in options.items():
            SubElement(choices, "Choice", value=option, hint=meaning)
    indent(view)
    return tostring(view, "unicode") + "\n"


def has_tasks(path: Path) -> bool:
    """Whether a JSON file is Label Studio's, and not a platform's export."""
    with path.open("rb") as stream:
        head = stream.read(1 << 20).removeprefix(b"\xef\xbb\xbf").lstrip()
    has_fields = re.search(rb'"data"\s*:\s*\{|"annotation(s|_id)"', head)
    return head.startswith(b"[") and bool(has_fields) and b'"Listing"' not in head[:100]


def read_tasks(path: Path, scheme: Scheme, text_column: str | None = None) -> list[Item]:
    with within(path):
        try:
            tasks = json.loads(path.read_bytes())
        except (ValueError, RecursionError):
            tasks = None
        if not isinstance(tasks, list):
            raise InputError("this is no list of Label Studio tasks: export them there as JSON")
    items = []
    for number, task in enumerate(tasks, 1):
        with within(f"{path}, task {number:,}"):
            try:
                items.append(_item(task, scheme, text_column))
            except (KeyError, IndexError, TypeError, AttributeError):
                raise InputError("it is not as Label Studio writes one: export it again") from None
    check_lengths(to_column([item.text for item in items], as_text=True), path)
    return [item for item in items if item.text.strip()]


def _item(task: Json, scheme: Scheme, text_column: str | None) -> Item:
    if "data" not in task and "annotation_id" in task:
        raise InputError("this is JSON-MIN: export the tasks as JSON")
    data = task.get("data", task)
    cells = dict(zip(_strings(list(data)), _strings(list(data.values())), strict=True))
    text = cells.pop(find_text_column(cells, text_column)) or ""
    name = next((cells.pop(column) for column in ITEM.among(cells)), None)
    item = Item(name or "", text, cells)
    for annotation in task.get("annotations") or []:
        if annotation["result"] and not annotation.get("was_cancelled"):
            answer = scheme.checked(_answer(annotation["result"], scheme, text), text, whole=False)
            item.add(Rating(_annotator(annotation), answer, bool(annotation.get("ground_truth"))))
    return item


def _strings(values: list[Any]) -> list[Any]:
    """As every database can store them."""
    return to_column(values, as_text=True).str.replace_all("\0", "\ufffd").to_list()


def _annotator(annotation: Json) -> str:
    who = annotation["result"][0].get("meta", {}).get("annotator") or annotation.get("completed_by")
    if isinstance(who, dict):
        who = who.get("email") or who["id"]
    (name,) = _strings([f"annotator {who}" if isinstance(who, int) else who or "unnamed"])
    return str(name)[:100]


def _answer(results: list[Json], scheme: Scheme, text: str) -> Answer:
    """A choice under a name that the scheme lacks goes to the question that offers it."""
    offers = {"label": scheme.labels | UNUSABLE} | {
        n: q.options for n, q in scheme.questions.items()
    }
    choices: dict[str, list[str]] = defaultdict(list)
    spans: dict[tuple[int, int], Json] = {}
    for result in results:
        value, kind = result.get("value", {}), result["type"]
        if "start" in value:
            place = value["start"], value["end"]
            span = spans.setdefault(place, {"start": place[0], "end": place[1]})
            if kind == "labels":
                span |= _region(value, text) | {"class": next(iter(value["labels"]), "")}
            elif kind == "textarea":
                span["lemma"] = value["text"][0]
            elif kind == "rating":
                span["severity"] = value["rating"]
        elif kind == "choices":
            for choice in value["choices"]:
                offering = (n for n in offers if any(same_name(choice, o) for o in offers[n]))
                name = result["from_name"]
                choices[name if name in offers else next(offering, "label")].append(choice)
    if len(labels := choices.pop("label", [])) != 1:
        raise InputError(f"an annotation needs one of the labels {', '.join(offers['label'])}")
    fields = {"label": labels[0], "choices": choices, "spans": list(spans.values())}
    return parsed(Answer, fields, "the annotation")


def _region(value: Json, text: str) -> Json:
    """The offsets are trusted, as Label Studio rewrites the spaces and line breaks of `text`.

    The quoted text only tells whether they count UTF-16 units, or belong to a copy elsewhere.
    """

    def bare(words: str) -> str:
        return "".join(words.replace("\\n", "").split())

    def code_points(units: int) -> int:
        return len(text.encode("utf-16-le")[: 2 * units].decode("utf-16-le", "ignore"))

    given, quoted = (value["start"], value["end"]), value.get("text") or ""
    for start, end in (given, map(code_points, given)):
        if quoted and bare(text[start:end]) == bare(quoted):
            return {"start": start, "end": end}
    return {"form": quoted} if quoted in text else {}
