"""Each module of `KINDS` has a `CONNECTOR`, and is imported only when one is set up."""

from importlib import import_module

from comity.connect.interface import Connector
from comity.errors import InputError, needs_extra

KINDS = ("matrix", "discord", "discourse", "webhook")


def connector_of(kind: str) -> type[Connector]:
    if kind not in KINDS:
        raise InputError(f"There is no such kind of connection: choose from {', '.join(KINDS)}")
    with needs_extra("connect", f"Connecting to {kind.capitalize()}"):
        connector: type[Connector] = import_module(f"{__name__}.{kind}").CONNECTOR
    return connector
