"""Where tasks run: on threads here, or on a Dask cluster, which does all of the scheduling."""

import pickle
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, NamedTuple

from comity.batch.sources import Scored, Task
from comity.errors import ComityError, InputError, needs_extra
from comity.models.stopping import until
from comity.wording import setting

if TYPE_CHECKING:
    from distributed import Client

Call = Callable[[], Scored]
CONNECT_SECONDS = 10
_MOST_IN_FLIGHT = 128  # Their rows wait in this process's memory.


class ClusterError(ComityError):
    """A cluster could not be reached, or failed in the middle of a scan."""


class Workers(NamedTuple):
    """`start` begins a call, and gives one that waits for it. `room` is how many to keep begun."""

    start: Callable[[Call], Call]
    room: Callable[[], int]

    def in_order(self, tasks: Iterable[tuple[int, Task]]) -> Iterator[tuple[int, Task, Scored]]:
        """Each task comes with its source's index, and is given back only after the next began."""
        begun: deque[tuple[int, Task, Call]] = deque()
        for source, task in tasks:
            begun.append((source, task, self.start(task.run)))
            while len(begun) > self.room():
                source, task, wait = begun.popleft()
                yield source, task, wait()
        yield from ((source, task, wait()) for source, task, wait in begun)


@contextmanager
def threads(count: int) -> Iterator[Workers]:
    pool, stop = ThreadPoolExecutor(count), threading.Event()
    try:
        yield Workers(lambda call: pool.submit(until, stop, call).result, lambda: count)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


@contextmanager
def dask_cluster(cluster: "str | Client") -> Iterator[Workers]:
    with _connect(cluster) if isinstance(cluster, str) else nullcontext(cluster) as client:

        def start(call: Call) -> Call:
            sealed = pickle.dumps(call)  # Or the scheduler would open it, and load the model.
            with _reporting():
                return _reporting()(client.submit(score, sealed, pure=False).result)

        @_reporting()
        def room() -> int:
            return int(min(2 * sum(client.nthreads().values()) + 2, _MOST_IN_FLIGHT))

        if not client.nthreads():
            print("The cluster has no workers yet. Waiting for one.", file=sys.stderr)
        yield Workers(start, room)


def score(sealed: bytes) -> Scored:
    call: Call = pickle.loads(sealed)
    return call()


def _connect(address: str) -> "Client":
    with needs_extra("cluster", "Scanning on a cluster"):
        from distributed import Client
    cure = (
        f"give {setting('cluster')} the address that dask scheduler prints, "
        "such as tcp://127.0.0.1:8786"
    )
    if ":" not in address or address.startswith("inproc"):
        raise InputError(f"{address!r} is not a scheduler's address; {cure}")
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise ClusterError(f"cannot reach {address} ({_cause(error)}); {cure}") from None


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except ComityError:
        raise
    except Exception as error:  # Whatever a worker or the scheduler raised.
        raise ClusterError(
            f"the cluster failed ({_cause(error)}); check that it is up, "
            "and that each of its machines has this version of Comity"
        ) from error


def _cause(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__
