"""Refusing a change that was made on a page which is out of date.

A form carries the `version` of what it showed. The write compares it, in its own transaction,
with the version of what is there now.
"""

import hashlib

from comity.errors import InputError


class ConflictError(InputError):
    pass


def version(*state: object) -> str:
    """`state` must have the same repr in every process, as a set does not."""
    return hashlib.blake2b(ascii(state).encode(), digest_size=8).hexdigest()


def check_unchanged(seen: str, now: str, what: str, cure: str = "reload the page") -> None:
    if seen != now:
        raise ConflictError(f"Someone has changed {what} meanwhile, so nothing was saved: {cure}")
