import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options)


def test_the_package_runs_elsewhere_without_torch_or_a_writable_folder(tmp_path):
    site = tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "-t", site, ROOT)
    (about,) = site.glob("comity-*.dist-info")
    assert "License-Expression: Apache-2.0 AND CC-BY-SA-4.0 AND" in (about / "METADATA").read_text()
    assert len(list(about.glob("licenses/**/*.md"))) == 3  # The models' terms, and both cards.
    (site / "torch.py").write_text("raise ImportError('no Torch here')")
    # A file where a folder should be stops even a user whom permissions do not.
    for package in list(site.glob("comity/**/__init__.py")):
        package.with_name("__pycache__").touch()
    environment = {"PYTHONPATH": str(site), "HOME": os.devnull}
    script = "import comity.cli; print(comity.__file__); comity.cli.main()"
    texts = "what an idi0t", "Muslims should not be allowed to live here"

    done = run(sys.executable, "-c", script, "check", *texts, env=environment, cwd=tmp_path)
    home, *verdicts = done.stdout.splitlines()
    assert home.startswith(str(site))
    assert [verdict.split()[0] for verdict in verdicts] == ["flagged", "flagged"]
    assert done.stderr.count("\n") == 1
    assert "compiling" in done.stderr and "NUMBA_CACHE_DIR" in done.stderr
