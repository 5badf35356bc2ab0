"""Fill the page templates. Every value is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(
    loader=PackageLoader("comity.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["format_as"] = format


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)
