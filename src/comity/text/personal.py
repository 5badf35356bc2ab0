"""Keyed pseudonyms for ids."""

import hmac
import os
import secrets
from pathlib import Path

from comity.errors import InputError
from comity.wording import setting

KEY_VARIABLE = "COMITY_PSEUDONYM_KEY"
_SHORTEST_KEY = 16


class Pseudonyms:
    """The same id always gets the same pseudonym, which nobody can work out without the key."""

    def __init__(self, key_file: Path | None = None) -> None:
        """The key is in `key_file`, which is made if it is missing, or else in the environment.

        With neither it is random and is forgotten, so the pseudonyms hold for this run alone.
        """
        key = _read_or_make(key_file) if key_file else os.environ.get(KEY_VARIABLE, "").encode()
        if (key or key_file) and len(key) < _SHORTEST_KEY:
            raise InputError(
                f"the key in {key_file or KEY_VARIABLE} could be guessed: give it "
                f"{_SHORTEST_KEY} characters or more, or name a new file with {setting('key_file')}"
            )
        self.lasting = bool(key)
        self._key = key or secrets.token_bytes(32)

    def __call__(self, value: str, prefix: str = "u") -> str:
        """The prefix keeps a spreadsheet from reading the pseudonym as a number."""
        digest = hmac.digest(self._key, value.encode("utf-8", "surrogatepass"), "sha256")
        return f"{prefix}_{digest[:8].hex()}"


def _read_or_make(path: Path) -> bytes:
    try:
        if not path.exists():
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                print(secrets.token_hex(32), file=file)
        return path.read_bytes().strip()
    except OSError as error:
        raise InputError(f"cannot use the key {path}: {error.strerror}; check the path") from None
