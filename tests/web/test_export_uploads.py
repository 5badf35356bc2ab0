from contextlib import closing

import pytest
from servers import wait_for
from tables.test_exports import EXPORTS, as_bytes

from comity.review import jobs
from comity.review.annotation import projects


@pytest.mark.parametrize("name", ["discord.json", "slack.zip"])
def test_an_export_is_uploaded_as_it_comes(site, name):
    files = {"file": (name, as_bytes(EXPORTS[name]))}
    with closing(site.client("admin")) as admin:
        admin.post("/annotation", files=files, data={"name": name})
        admin.post("/data/upload", files=files, data=admin.post("/data/upload", files=files).json())
    with site.store.read() as db:
        assert name in [project.name for project in projects.find(db)]
    wait_for(lambda: jobs.list_jobs(site.store, "import")[0].state in ("done", "failed"))
    assert "Stored 2 items" in jobs.list_jobs(site.store, "import")[0].result[-1]
