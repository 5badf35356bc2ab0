import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl

from comity import Detector

ROOT = Path(__file__).parents[1]
RUN_OFFLINE = """
import json, runpy, sys

attempts = []

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        attempts.append(event)
        raise OSError("The examples need no network")

sys.addaudithook(refuse)
run = lambda name: runpy.run_path(f"examples/integrations/with_{name}.py")
found = {name: list(run(name)["flagged"]["text"]) for name in ("polars", "pandas", "datasets")}
found["datatrove"] = [doc.text for doc in run("datatrove")["kept"]]
print(json.dumps(found | {"attempts": attempts}))
"""


def test_each_example_agrees_with_the_detector_and_contacts_nothing(tmp_path):
    environment = os.environ | {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-c", RUN_OFFLINE]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    texts = pl.read_csv(ROOT / "examples/comments.csv")["text"]
    verdicts = Detector().score(texts)["flagged"]
    flagged = texts.filter(verdicts).to_list()
    assert 0 < len(flagged) < len(texts)
    assert json.loads(done.stdout.splitlines()[-1]) == {
        **dict.fromkeys(["polars", "pandas", "datasets"], flagged),
        "datatrove": texts.filter(~verdicts).to_list(),
        "attempts": [],
    }
