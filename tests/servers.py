"""Real servers on a free loopback port, for tests."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import httpx
import uvicorn

from comity.web.app import create_app
from comity.web.auth.keys import Keys
from comity.web.server import configure, prepare
from comity.web.settings import Settings


class Server:
    def __init__(self, url, data):
        self.url, self.data = url, data
        self.client = httpx.Client(base_url=url, timeout=60, trust_env=False)

    def key(self, name=None, **limits):
        return Keys(self.data).create(name, **limits)

    def forget_keys(self):
        """Scoring is open again, as it was before the first key."""
        (self.data / "keys.json").unlink(missing_ok=True)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)
    return found


@contextmanager
def serving(folder, *options, env=None):
    """`comity serve` in a process of its own, with `log()`, `process` and `kill()`."""
    data, log = folder / "data", folder / "server.log"
    command = [sys.executable, "-m", "comity", "serve", "--port", "0", "--data", data, *options]
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, stdout=output, stderr=output, env=os.environ | (env or {}), process_group=0
        )

    def address():
        assert process.poll() is None, log.read_text()
        return re.search(r"Serving .* on (http://[^,]+),", log.read_text())

    def healthy():
        with suppress(httpx.ConnectError):
            return server.client.get("/healthz").is_success

    def kill():
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    try:
        server = Server(wait_for(address)[1], data)
        server.process, server.log, server.kill = process, log.read_text, kill
        with server.client:
            wait_for(healthy)
            yield server
        process.terminate()
        process.wait(30)
    finally:
        kill()


@contextmanager
def serving_here(folder, **settings):
    """The same server on a thread of this process, which is cheaper, with its `service`."""
    settings, listener = prepare(Settings(**{"port": 0, "data": folder / "data", **settings}))
    app = create_app(settings)
    runner = uvicorn.Server(configure(app))
    thread = threading.Thread(target=runner.run, args=[[listener]], daemon=True)
    thread.start()
    server = Server(f"http://127.0.0.1:{settings.port}", settings.data)
    server.service = app.service
    try:
        wait_for(lambda: runner.started or not thread.is_alive())
        with server.client:
            yield server
    finally:
        runner.should_exit = True
        thread.join(30)
