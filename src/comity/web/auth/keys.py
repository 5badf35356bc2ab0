"""API keys. The data folder holds only their hashes."""

import hashlib
import os
import re
import secrets
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from comity.errors import InputError
from comity.web.worker.state import Stamp, changing, damaged, read_state, stamp

_NAME = re.compile(r"\w[\w .@:-]{0,63}")


@dataclass(frozen=True)
class Key:
    """`start` is the first few characters of the secret, by which its owner can tell it."""

    name: str
    digest: str
    start: str
    created: str
    score_only: bool = False
    rate_limit: float | None = None
    policy: str | None = None


class Keys:
    def __init__(self, data: Path) -> None:
        self._path = data / "keys.json"
        self._stamp: Stamp = None
        self._by_digest: dict[str, Key] = {}

    def all(self) -> list[Key]:
        try:
            return [Key(**fields) for fields in read_state(self._path).get("keys", [])]
        except TypeError as error:
            raise damaged(self._path) from error

    @property
    def in_use(self) -> bool:
        """Whether a key was ever made. Revoking the last one must not open the server."""
        return os.access(self._path, os.F_OK)

    def find(self, secret: str) -> Key | None:
        """Looks at the file each time, so a new or revoked key counts at once in every worker."""
        if (now := stamp(self._path)) != self._stamp:
            self._by_digest, self._stamp = {key.digest: key for key in self.all()}, now
        return self._by_digest.get(_digest(secret))

    def create(
        self,
        name: str | None = None,
        score_only: bool = False,
        rate_limit: float | None = None,
        policy: str | None = None,
    ) -> str:
        """Returns the secret, which cannot be had again."""
        name = name or f"key-{secrets.token_hex(3)}"
        if not _NAME.fullmatch(name):
            raise InputError(f"{name!r} cannot name a key: use up to 64 letters, digits or dashes")
        secret = f"comity_{secrets.token_hex(24)}"
        created = datetime.now(UTC).isoformat(timespec="seconds")
        key = Key(name, _digest(secret), secret[:11], created, score_only, rate_limit, policy)
        with changing(self._path) as state:
            keys = self.all()
            if name in {other.name for other in keys}:
                raise InputError(f"A key is named {name} already: revoke it, or use another name")
            state["keys"] = [asdict(each) for each in (*keys, key)]
        return secret

    def revoke(self, name_or_secret: str) -> Key:
        named = {key.name: key for key in self.all()}
        if not (key := named.get(name_or_secret) or self.find(name_or_secret)):
            cure = f"choose from {', '.join(named)}" if named else "check --data"
            raise InputError(f"{self._path} has no such key: {cure}")
        with changing(self._path) as state:
            state["keys"] = [asdict(other) for other in self.all() if other != key]
        return key


def _digest(secret: str) -> str:
    """A secret is 192 random bits, so a fast hash is as safe as a slow one."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
