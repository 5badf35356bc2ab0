"""Ask an OpenAI-compatible server for the first word of an answer, with retries and a cache.

The address and the key come only from the user's environment, and never from a model folder.
"""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from comity.errors import ComityError, needs_extra
from comity.models.stopping import checkpoint
from comity.wording import printable

with needs_extra("llm", "A language model"):
    import urllib3

URL, KEY, CACHE, REQUESTS = (f"COMITY_LLM_{name}" for name in ("URL", "KEY", "CACHE", "REQUESTS"))
Messages = list[dict[str, str]]
Choices = list[tuple[str, float | None]]  # First tokens, each with any log-probability.
RETRY = urllib3.Retry(
    5,
    backoff_factor=0.5,
    backoff_max=30,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    allowed_methods=["POST"],
    raise_on_status=False,
)
_TIMEOUT = urllib3.Timeout(connect=10, read=180)
_ALTERNATIVES, _ROUNDS_A_STEP = 20, 8


class LanguageModelError(ComityError):
    """A language model's server is not named, cannot be reached, or gives no usable answer."""


class Chat:
    """Safe to share between threads."""

    def __init__(self, model: str, logprobs: bool = True) -> None:
        self._url, self._key = _address(), os.environ.get(KEY, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise LanguageModelError(f"{KEY} holds characters that no key has: copy it again")
        if not (given := os.environ.get(REQUESTS) or "4").isdecimal() or not 0 < int(given) <= 256:
            raise LanguageModelError(f"{REQUESTS} is {given!r}: give a number from 1 to 256")
        self._at_once = int(given)
        self._pool = urllib3.PoolManager(maxsize=self._at_once, block=True, timeout=_TIMEOUT)
        self._fields: dict[str, Any] = {"model": model, "max_tokens": 1, "temperature": 0}
        if logprobs:
            self._fields |= {"logprobs": True, "top_logprobs": _ALTERNATIVES}

    def __call__(self, chats: Sequence[Messages]) -> list[Choices]:
        """Answers are stored as they come, so work that was stopped is not paid for twice."""
        found: list[Choices] = []
        size = self._at_once * _ROUNDS_A_STEP
        with _cache() as cache, ThreadPoolExecutor(self._at_once) as threads:
            for at in range(0, len(chats), size):
                checkpoint()
                bodies = [json.dumps(self._fields | {"messages": m}) for m in chats[at : at + size]]
                keys = [hashlib.sha256(f"{self._url} {body}".encode()).digest() for body in bodies]
                query = f"select * from answers where key in ({','.join('?' * len(keys))})"
                known = dict(cache.execute(query, keys))
                fresh = {
                    key: own for key, own in zip(keys, bodies, strict=True) if key not in known
                }
                try:
                    known.update(zip(fresh, threads.map(self._ask, fresh.values()), strict=True))
                finally:
                    rows = [(key, known[key]) for key in fresh if key in known]
                    with suppress(sqlite3.OperationalError), cache:  # A full disk, say.
                        cache.executemany("insert or replace into answers values (?, ?)", rows)
                found += [json.loads(known[key]) for key in keys]
        return found

    def _ask(self, body: str) -> str:
        headers = {"Content-Type": "application/json"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        try:  # A redirect would take the text to an address that the user did not name.
            reply = self._pool.request(
                "POST", self._url, body=body, headers=headers, retries=RETRY, redirect=False
            )
        except urllib3.exceptions.HTTPError as error:
            cause = type(getattr(error, "reason", None) or error).__name__
            raise LanguageModelError(
                f"Cannot reach the language model ({cause}): start its server, or correct {URL}"
            ) from None
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            if reply.status == 200:
                return json.dumps(_choices(reply.json()["choices"][0]))
        said = " ".join(reply.data.decode(errors="replace").split())
        said = printable(said.replace(self._key, "***") if self._key else said)[:200]
        raise LanguageModelError(
            f"The language model's server answered {reply.status} ({said}): "
            f"check {URL}, {KEY} and the model's name"
        )


def _choices(choice: dict[str, Any]) -> Choices:
    tokens = (choice.get("logprobs") or {}).get("content") or [{}]
    likeliest = [
        each for each in tokens[0].get("top_logprobs") or () if each["logprob"] is not None
    ]
    weighed: Choices = [(str(each["token"]), float(each["logprob"])) for each in likeliest]
    return weighed or [(str(choice["message"].get("content") or "")[:20], None)]


def _address() -> str:
    with suppress(urllib3.exceptions.LocationParseError):
        url = urllib3.util.parse_url(os.environ.get(URL, "").strip())
        if url.scheme in ("http", "https") and url.host and not url.auth:
            path = (url.path or "").rstrip("/").removesuffix("/chat/completions")
            return url._replace(path=f"{path}/chat/completions").url
    raise LanguageModelError(
        f"This sends each text to a language model: to allow that, set {URL} to its server's "
        f"address, such as http://127.0.0.1:8080/v1, and put any key in {KEY}"
    )


@contextmanager
def _cache() -> Iterator[sqlite3.Connection]:
    """It holds hashes of requests, and no texts. Where it cannot be written, nothing is kept."""
    store = None
    if (given := os.environ.get(CACHE)) != "off":
        with suppress(OSError, RuntimeError, sqlite3.Error):
            home = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
            path = Path(given or f"{home}/comity/llm.sqlite").expanduser()
            path.parent.mkdir(parents=True, exist_ok=True)
            store = _opened(str(path))
    with closing(store or _opened(":memory:")) as cache:
        yield cache


def _opened(path: str) -> sqlite3.Connection:
    store = sqlite3.connect(path, timeout=60)
    store.execute("create table if not exists answers (key blob primary key, choices text)")
    return store
