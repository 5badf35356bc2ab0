"""Time a message's way to its alert, while 50 messages come each second.

Usage: python -m benchmarks.alerts

It runs `comity serve` with its defaults, against a real Synapse if the tests' one is installed, and
against their stand-in for Discourse. The clock starts as a message is due to be sent, so it
includes any delay in the platform, and stops when the platform has taken the alert. Without
Synapse, the table is only printed.
"""

import csv
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from connect.connected import RUDE, Connected
from connect.forum import Forum
from homeserver import PASSWORD, Person, find_synapse, synapse

from benchmarks import ROOT
from benchmarks.tables import Row, record
from benchmarks.workbench import running_site
from comity import Detector
from comity.types import DEFAULT_EFFORT

RATE, SECONDS, RUDE_ONE_IN = 50, 15, 50


def texts() -> list[str]:
    with (ROOT / "examples/community.csv").open(encoding="utf-8") as file:
        found = Detector(effort="fast").check_many([row["text"] for row in csv.DictReader(file)])
        calm = [each.text for each in found if each.scores["abusive"] < 0.1]
    return [
        calm[at % len(calm)] if (at + 1) % RUDE_ONE_IN else RUDE for at in range(RATE * SECONDS)
    ]


def measure(name: str, link: Connected, send: Callable[[str], object]) -> Row:
    link.post("/limits", most_an_hour=20, alerts_a_minute=600)
    messages, sending = texts(), []
    with ThreadPoolExecutor(32) as pool:
        began = time.time()
        for at, text in enumerate(messages):
            time.sleep(max(began + at / RATE - time.time(), 0))
            sending.append(pool.submit(send, text))
    rate = len(messages) / (time.time() - began)
    items = [link.wait_for(each.result()) for each in sending]
    place = {item.id: at for at, item in enumerate(items)}
    alerts = link.ended("alert", count=SECONDS)
    print(f"{name} took {rate:.0f} messages a second, and {len(alerts)} alerts")
    delays = [task.time - began - place[task.item_id] / RATE for task in alerts]
    link.switch("removed")
    return name, f"{np.median(delays):.2f} s", f"{max(delays):.2f} s"


def main(folder: Path) -> None:
    with running_site(folder, DEFAULT_EFFORT) as site:
        with Forum().running() as forum:
            link = Connected(site, "discourse", forum.settings)
            rows = [measure("Discourse's stand-in", link, lambda text: forum.say(link, text)["id"])]
        if python := find_synapse():
            with synapse(python, folder) as url:
                bot, ana = Person(url, "comity"), Person(url, "ana")
                room, alerts = (ana.make_room("private_chat", [bot]) for _ in range(2))
                form = {"url": url, "user": bot.id, "password": PASSWORD, "alerts": alerts}
                link = Connected(site, "matrix", form | {"rooms": room})
                rows.append(measure("Synapse", link, lambda text: ana.send(room, text)))
    record("alerts", ("Platform", "Median", f"Slowest of {SECONDS}"), rows, trial=not python)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
