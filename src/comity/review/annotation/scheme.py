"""What a project asks about each item, and what an annotator answers."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from comity.errors import InputError
from comity.text.decoding import read_toml

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("schemes").glob("*.toml"))}
UNUSABLE = {
    "foreign": "In another language, or in several.",
    "meaningless": "Cannot be understood.",
}
COLUMNS = ("item", "text", "annotator", "senior", "label", "abusive", "spans")
MOST_SPANS = 100

Name = Annotated[str, Field(min_length=1, max_length=60, pattern=r"^[^\x00-\x1f]+$")]
Options = Annotated[dict[Name, str], Field(min_length=2, max_length=30)]
Parsed = TypeVar("Parsed", bound=BaseModel)


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, serialize_by_alias=True)


class Span(_Strict):
    """`form` is `text[start:end]`, which is checked and filled in."""

    start: int = Field(ge=0)
    end: int = Field(gt=0)
    form: str = ""
    lemma: str = Field("", max_length=200)
    kind: str = Field("", alias="class")
    severity: int | None = Field(None, ge=1, le=5)


class Answer(_Strict):
    label: str
    choices: dict[str, list[str]] = {}
    spans: list[Span] = Field([], max_length=MOST_SPANS)


class Question(_Strict):
    prompt: str
    options: Options
    several: bool = False
    only_if_abusive: bool = False


class Step(_Strict):
    ask: str
    yes: str = ""
    no: str = ""


class Scheme(_Strict):
    """Every one of `labels` but `clean` is abusive. Each option comes with its meaning."""

    format: Literal[1]
    title: str
    labels: Options
    clean: Name
    questions: dict[Annotated[str, Field(pattern=r"^\w{1,40}$")], Question] = {}
    span_classes: list[Name] = Field([], max_length=30)
    guide: list[Step] = []

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.clean not in self.labels:
            raise ValueError("clean must be one of the labels")
        names = {*self.labels} & {*UNUSABLE} or {*self.questions} & {*COLUMNS, "class", "lemma"}
        if names:
            raise ValueError(f"the name {min(names)!r} is Comity's own, so choose another")
        return self

    def is_abusive(self, label: str) -> bool:
        return label in self.labels and label != self.clean

    def checked(self, answer: Answer, text: str, whole: bool = True) -> Answer:
        """Without what the label makes moot. Unless `whole`, questions may go unanswered."""
        label = _option(answer.label, [*self.labels, *UNUSABLE], "label")
        abusive, choices = self.is_abusive(label), {}
        for name, question in self.questions.items():
            if label in UNUSABLE or (question.only_if_abusive and not abusive):
                continue
            given = {
                _option(each, [*question.options], name) for each in answer.choices.get(name, [])
            }
            optional = not whole or (question.several and not question.only_if_abusive)
            if (not given and not optional) or (len(given) > 1 and not question.several):
                raise InputError(f"{question.prompt} Choose {'at least ' * question.several}one.")
            choices[name] = [option for option in question.options if option in given]
        placed = [self._placed(span, text) for span in answer.spans] if abusive or choices else []
        spans = {(span.start, span.end): span for span in placed}
        return Answer(label=label, choices=choices, spans=[spans[place] for place in sorted(spans)])

    def _placed(self, span: Span, text: str) -> Span:
        """Other tools count offsets otherwise, so a span goes to the nearest copy of its form."""
        start, form = span.start, span.form or text[span.start : span.end]
        if not text.startswith(form, start):
            near = text.find(form, start), text.rfind(form, 0, start + len(form))
            start = min((at for at in near if at >= 0), key=lambda at: abs(at - start), default=-1)
        if start < 0 or not form.strip() or (not span.form and span.end > len(text)):
            raise InputError(f"the span {span.start}-{span.end} is not in its text: mark it again")
        start, form = start + len(form) - len(form.lstrip()), form.strip()
        kind = span.kind and _option(span.kind, self.span_classes, "class of span")
        place = {"start": start, "end": start + len(form), "form": form, "kind": kind}
        return span.model_copy(update=place)


def read_scheme(path: Path) -> Scheme:
    return parsed(Scheme, read_toml(path, "scheme"), f"the scheme {path.name}")


def parsed(kind: type[Parsed], fields: Any, what: str) -> Parsed:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        message = first["msg"].removeprefix("Value error, ")
        raise InputError(f"Correct {what}{place and f', at {place}'}: {message}") from None


def same_name(one: str, other: str) -> bool:
    def key(name: str) -> list[str]:
        return name.casefold().replace("_", " ").replace("-", " ").split()

    return one == other or key(one) == key(other)


def _option(given: str, options: list[str], what: str) -> str:
    for option in [given] if given in options else options:
        if same_name(given, option):
            return option
    raise InputError(
        f"{given[:60]!r} is no {what} of this scheme: use {', '.join(options) or 'none'}"
    )
