"""How much work a worker has promised, and the limit on that."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from comity.web.http.errors import Refusal

CLIENT_SECONDS, TOTAL_SECONDS = 60, 180


class Backlog:
    """The estimated seconds of one core that each client's unfinished requests need.

    A request's own size never refuses it, and no client alone can fill the total.
    """

    def __init__(self) -> None:
        self._microseconds: dict[str, int] = defaultdict(int)

    @contextmanager
    def holding(self, client: str, seconds: float) -> Iterator[None]:
        held, cost = self._microseconds, math.ceil(seconds * 1e6) + 1
        total = sum(min(own / 1e6, CLIENT_SECONDS) for own in held.values())
        excess = max(held.get(client, 0) / 1e6 - CLIENT_SECONDS, total - TOTAL_SECONDS)
        if excess >= 0:
            raise Refusal(
                503,
                "The server has too much work of this size waiting: try again later",
                headers={"Retry-After": str(min(int(excess) + 1, CLIENT_SECONDS))},
            )
        held[client] += cost
        try:
            yield
        finally:
            held[client] -= cost
            if not held[client]:
                del held[client]
