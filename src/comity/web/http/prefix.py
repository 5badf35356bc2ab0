"""Pages are written for the root of a site. Under a path prefix, their addresses are completed."""

import re
from html import escape

from comity.web.settings import Settings

# Users' text never matches, since its quotes are escaped.
_FROM_ROOT = re.compile(r'\b((?:href|src|action|formaction)=")(?=/(?!/))')


def public_address(settings: Settings, path: str) -> str:
    return settings.url + path if settings.prefix and path.startswith("/") else path


def with_public_addresses(settings: Settings, html: str) -> str:
    if not settings.prefix:
        return html
    root = escape(settings.url)
    return _FROM_ROOT.sub(lambda attribute: attribute[1] + root, html)
