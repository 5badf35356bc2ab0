"""Checking what an admin has entered, against the other side."""

import secrets
from collections.abc import Mapping
from urllib.parse import urlsplit

from comity.connect.failures import closing, explained
from comity.connect.interface import Connector, Field, Platform
from comity.errors import InputError
from comity.review.live.connections import Settings
from comity.review.live.rules import Rule, Rules
from comity.review.moderation.intake import LONGEST_URL


def default_rules(kind: type[Connector]) -> Rules:
    if not issubclass(kind, Platform):
        return Rules()
    on_decision = Rule(when="abusive", action=kind.removals[0])
    return Rules(rules=[Rule(when="flagged", action="alert"), on_decision])


async def set_up(kind: type[Connector], form: Mapping[str, object], old: Settings) -> Settings:
    """The settings to store, once they have signed in. A blank secret keeps the `old` one."""
    connector = kind(old | {field.name: _value(field, form, old) for field in kind.fields})
    async with closing(connector), explained(connector):
        return await connector.set_up()


async def test(kind: type[Connector], settings: Settings) -> None:
    async with closing(kind(settings)) as connector, explained(connector):
        await connector.open()
        await connector.test(secrets.token_hex(12))


def _value(field: Field, form: Mapping[str, object], old: Settings) -> str:
    value = str(form.get(field.name, "")).strip()
    if old and (field.kind == "address" or (field.kind == "secret" and not value)):
        return old.get(field.name, "")
    if not value and field.required and field.kind != "switch":
        raise InputError(f"Fill in the field '{field.label}'")
    if len(value) > LONGEST_URL or not value.isprintable():
        raise InputError(f"The field '{field.label}' is too long, or has an invisible character")
    if field.kind == "address" and not _is_address(value):
        raise InputError(f"The field '{field.label}' takes an address like https://example.org")
    return value


def _is_address(value: str) -> bool:
    try:
        parts = urlsplit(value)
        is_web = parts.scheme in ("http", "https") and parts.port != 0
    except ValueError:
        return False
    return is_web and bool(parts.hostname) and "@" not in parts.netloc and " " not in value
