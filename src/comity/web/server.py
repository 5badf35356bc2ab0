"""Start the server: check the settings, take the port, and run the workers."""

import gc
import logging
import os
import signal
import socket
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from comity.detect.policy import Policy
from comity.errors import ComityError, InputError
from comity.memory import compile_elsewhere, release_memory, tune_allocator
from comity.models.folder import Folder
from comity.review.tuning.policies import mend_paths
from comity.web import workbench
from comity.web.app import create_app
from comity.web.auth.keys import Keys
from comity.web.http.connections import Connection
from comity.web.settings import Settings
from comity.web.worker.live import chosen, state_path
from comity.web.worker.state import make_data_folder

_GRACE_SECONDS = 80  # For requests in progress at SIGTERM. systemd waits 90.
_IDLE_SECONDS = 75  # Longer than a proxy keeps a connection, so it never reuses a closed one.
# While a thread runs Python, the event loop waits this long for the GIL after every socket event.
# A shorter wait costs more in switches between the scoring threads than it saves.
_SWITCH_SECONDS = 0.001
_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "loggers": {
        "comity": {"handlers": ["stderr"], "level": "INFO", "propagate": False},
        "uvicorn": {"handlers": ["stderr"], "level": "WARNING", "propagate": False},
    },
}
_log = logging.getLogger("comity")


def serve(settings: Settings) -> None:
    settings, listener = prepare(settings)
    compile_elsewhere()
    if settings.workers == 1:
        server = uvicorn.Server(configure(_start(settings, listener)))
        signal.signal(signal.SIGTERM, server.handle_exit)  # Uvicorn raises it again at the end.
        return server.run([listener])
    with tempfile.TemporaryDirectory(prefix="comity-") as scratch:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = scratch
        start = partial(_start_worker, replace(settings, scratch=Path(scratch)))
        supervisor = Multiprocess(configure(start, settings.workers), [listener])
        supervisor.run()
    if any(process.exitcode == STARTUP_FAILURE for process in supervisor.processes):
        raise ComityError("A worker could not start, for the reason above")


def prepare(settings: Settings) -> tuple[Settings, socket.socket]:
    """What is done once for all workers. The settings come back with the port that was taken."""
    if not Keys(settings.data).all() and settings.needs_keys:
        why = "Other machines could reach this server" if settings.exposed else "Keys are required"
        raise InputError(
            f"{why}, and it has no API key: run comity keys create --data {settings.data}"
        )
    mend_paths(settings.data)
    _check_choice(settings)
    listener = _bind(settings.host, settings.port)
    settings = replace(settings, port=listener.getsockname()[1])
    make_data_folder(settings.data)
    workbench.prepare(settings)
    return settings, listener


def configure(app: ASGIApp | partial[ASGIApp], workers: int = 1) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        factory=isinstance(app, partial),
        workers=workers,
        lifespan="on",
        http=Connection,
        ws="none",
        log_config=_LOGGING,
        access_log=False,  # It would hold the keys in URLs.
        server_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
        timeout_worker_healthcheck=60,
    )


def _check_choice(settings: Settings) -> None:
    """The cheap part of loading the model and the policy, so that a mistake is told only once."""
    model, policy = chosen(settings)
    try:
        (Policy.load(policy) if policy else Policy()).cuts(Folder(model).manifest)
    except ComityError as error:
        if (model, policy) == (settings.model, settings.policy):
            raise
        cure = f"To undo the choices made in the workbench, delete {state_path(settings)}"
        raise InputError(f"{error}. {cure}") from error


def _bind(host: str, port: int) -> socket.socket:
    """It does not listen yet, so nothing connects until a worker is warm."""
    try:
        family, kind, protocol, _, address = min(
            socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        )
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "not a host name")
        raise InputError(
            f"Cannot listen on {host} port {port} ({cause}): choose another --host or --port"
        ) from error
    return listener


def _start(settings: Settings, listener: socket.socket | None = None) -> ASGIApp:
    tune_allocator()
    sys.setswitchinterval(_SWITCH_SECONDS)
    app = create_app(settings)
    gc.collect()
    release_memory()
    gc.freeze()  # A later collection would pause every request to walk the imported modules.
    if listener:  # So that a script may connect as soon as it reads the next line.
        listener.listen()
    live, place = app.service.live, f"{settings.url}, with data in {settings.data}"
    print(f"Serving the model {live.model} on {place}\n{live.terms}", file=sys.stderr)
    return app


def _start_worker(settings: Settings) -> ASGIApp:
    try:
        return _start(settings)
    except ComityError as error:
        _log.error("%s", error)
        sys.exit(STARTUP_FAILURE)
