"""Fill the page templates. Every value is escaped."""

from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


def render(package: str, template: str, /, **values: object) -> str:
    """`template` is in the package's `templates` folder, and may extend this one's `base.html`."""
    return _templates(package).get_template(template).render(values)


@cache
def _templates(package: str) -> Environment:
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("comity.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["format_as"] = format
    return templates
