"""The routes for programs, from one client."""

import base64
import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, islice
from pathlib import Path

import httpx
import polars as pl
from servers import serving

from benchmarks.interfaces.inputs import BATCH, IMAGE, milliseconds, one_and_many, user_name
from benchmarks.tables import Row

HEAD = ("Milliseconds", "Effort", "1 text", f"{BATCH:,} texts")
ANALYZE = "/v1alpha1/comments:analyze"
PLAIN = ("/v1/decisions", "/v1/model", "/healthz", "/metrics", "/$discovery/rest", "/docs")
Call = Callable[[list[str]], object]


def post(client: httpx.Client, path: str, **body: object) -> None:
    client.post(path, json=body).raise_for_status()


def comment(some: list[str]) -> dict[str, object]:
    return {"comment": {"text": " ".join(some)}, "requestedAttributes": {"TOXICITY": {}}}


def batch(client: httpx.Client, some: list[str]) -> None:
    part = "--b\nContent-Type: application/http\nContent-ID: <x + {}>\n\nPOST {} HTTP/1.1\n\n{}\n"
    parts = (part.format(n, ANALYZE, json.dumps(comment([text]))) for n, text in enumerate(some))
    kind = {"Content-Type": 'multipart/mixed; boundary="b"'}
    client.post("/batch", content="".join(parts) + "--b--\n", headers=kind).raise_for_status()


def scoring(client: httpx.Client, ids: Iterator[str]) -> dict[str, Call]:
    send, verdict = partial(post, client), {"TOXICITY": {"summaryScore": {"value": 1}}}
    return {
        "`POST /v1/check`": lambda some: send("/v1/check", texts=some),
        "`POST /v1/check`, of names": lambda some: send("/v1/check", names=[*map(user_name, some)]),
        "`POST /v1/censor`": lambda some: send("/v1/censor", texts=some),
        f"`POST {ANALYZE}`": lambda some: send(ANALYZE, **comment(some)),
        "`POST /batch`": partial(batch, client),
        "`POST /v1alpha1/comments:suggestscore`": lambda some: send(
            "/v1alpha1/comments:suggestscore",
            comment={"text": " ".join(some)},
            attributeScores=verdict,
            clientToken=f"suggested {hash(tuple(some))}",
        ),
        "`POST /v1/items`": lambda some: send(
            "/v1/items", items=[{"id": next(ids), "text": text} for text in some]
        ),
    }


def others(client: httpx.Client, texts: pl.Series, trial: bool) -> Iterator[Row]:
    """Items are deleted and erased from a stock that is stored first."""
    stock = [{"id": f"s{n}", "text": text} for n, text in enumerate(texts[: 50 if trial else 8000])]
    for at in range(0, len(stock), BATCH):
        post(client, "/v1/items", items=stock[at : at + BATCH])
    for path in ("/v1/items/deleted", "/v1/items/erase"):
        ids = (f"s{n}" for n in count())

        def change(some: list[str], path: str = path, ids: Iterator[str] = ids) -> None:
            post(client, path, ids=list(islice(ids, len(some))))

        yield f"`POST {path}`", "", *one_and_many(change, texts, trial)
    for path in PLAIN:
        client.get(path).raise_for_status()
        yield f"`GET {path}`", "", milliseconds(partial(client.get, path), trial), ""


def measure(texts: pl.Series, scratch: Path, trial: bool) -> Iterator[Row]:
    image = {"image": base64.b64encode(IMAGE.read_bytes()).decode(), "image_languages": ["en"]}
    for effort in ("thorough", "fast"):
        (folder := scratch / effort).mkdir()
        with serving(folder, "--effort", effort) as server:
            client = server.client
            client.headers["Authorization"] = f"Bearer {server.key()}"
            for name, call in scoring(client, map(str, count())).items():
                yield name, f"`{effort}`", *one_and_many(call, texts, trial)
            if effort == "fast":
                read = partial(post, client, "/v1/check", **image)
                read()
                yield "`POST /v1/check`, of a screenshot", "`fast`", milliseconds(read, trial), ""
                yield from others(client, texts, trial)
