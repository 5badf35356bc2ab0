"""The example configuration, on a real nginx, with TLS and a path prefix."""

import os
import re
import shutil
import socket
import ssl
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from browsing import PASSWORD, open_site
from servers import wait_for

EXAMPLE = Path(__file__).parents[2] / "examples/nginx.conf"
CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test "
    "-addext subjectAltName=IP:127.0.0.1 -keyout privkey.pem -out fullchain.pem"
)


@pytest.fixture(scope="module")
def proxied(tmp_path_factory, require):
    nginx = require(shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin"), "nginx")
    require(shutil.which("openssl"), "OpenSSL")
    folder = tmp_path_factory.mktemp("nginx")
    subprocess.run(CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with open_site(folder, public_url=f"https://{address}/comity") as site:
        own = re.sub("/etc/ssl/example.org|/var/log/nginx", str(folder), EXAMPLE.read_text())
        own = own.replace("127.0.0.1:8000", site.url.removeprefix("http://"))
        own = own.replace("listen 443", f"listen {address}")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        own += "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
        main = f"daemon off; master_process off; pid {folder}/pid; events {{}}"
        (folder / "nginx.conf").write_text(f"{main} http {{ access_log off; {own} }}")
        site.public, site.logs = f"https://{address}/comity", folder
        trust = ssl.create_default_context(cafile=folder / "fullchain.pem")

        def is_up():
            assert process.poll() is None
            with suppress(httpx.ConnectError):
                return site.outside.get("/healthz").is_success

        with (
            subprocess.Popen([nginx, "-e", "stderr", "-c", folder / "nginx.conf"]) as process,
            httpx.Client(base_url=site.public, verify=trust, trust_env=False, timeout=60) as client,
        ):
            try:
                site.outside = client
                wait_for(is_up, 30)
                yield site
            finally:
                process.terminate()


def test_scoring_needs_a_key_which_stays_out_of_the_log(proxied):
    client, asked = proxied.outside, {"text": "you fucking idiot"}
    assert client.post("/v1/check", json=asked).status_code == 401
    key = proxied.server.key()
    assert client.post("/v1/check", json=asked, params={"key": key}).json()["flagged"]
    sent = {"comment": asked, "requestedAttributes": {"TOXICITY": {}}}
    assert client.post("/v1alpha1/comments:analyze", json=sent, params={"key": key}).is_success
    assert client.get("/$discovery/rest").json()["rootUrl"] == f"{proxied.public}/"
    wait_for(lambda: "comments:analyze" in (proxied.logs / "comity.log").read_text(), 30)
    assert not any(key in log.read_text() for log in proxied.logs.glob("comity*.log"))


def test_the_workbench_stays_under_the_prefix(proxied, chromium):
    from playwright.sync_api import expect

    proxied.token("admin")
    proxied.add('you fucking idiot href="/queue"')
    with chromium.new_context(ignore_https_errors=True) as context:
        page, answers = context.new_page(), []
        page.on("response", lambda response: answers.append((response.url, response.status)))
        page.goto(f"{proxied.public}/try")
        page.fill("[name=name]", "admin")
        page.fill("[name=password]", PASSWORD)
        page.press("[name=password]", "Enter")
        page.wait_for_url(f"{proxied.public}/try")
        with page.expect_response(f"{proxied.public}/try"):
            page.fill("textarea", "what an idiot")
        (cookie,) = context.cookies()
        assert (cookie["path"], cookie["secure"]) == ("/comity", True)

        addresses = "all => all.map(each => each.href ?? each.src ?? each.action)"
        for link in page.eval_on_selector_all("nav a", addresses):
            page.goto(link)
            found = page.eval_on_selector_all("a[href], link, script[src]", addresses)
            found += page.eval_on_selector_all(
                "form", "all => all.map(f => f.getAttribute('action'))"
            )
            assert all(each.startswith(f"{proxied.public}/") for each in found), link
        page.goto(f"{proxied.public}/queue")
        expect(page.locator("main")).to_contain_text('href="/queue"')
    assert all(url.startswith(f"{proxied.public}/") and code < 400 for url, code in answers)
