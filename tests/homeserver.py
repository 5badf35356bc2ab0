"""A real Synapse on loopback, which talks to no other server, and people who use it."""

import base64
import hmac
import json
import os
import secrets
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import httpx
from servers import wait_for

PASSWORD, _SHARED_SECRET = "a matrix password", "for tests only"


def find_synapse():
    """The Python that has Synapse, which `.ci/run` installs."""
    own = Path(__file__).parent.parent / ".venv/synapse/bin/python"
    return os.environ.get("COMITY_SYNAPSE_PYTHON") or (own.exists() and own)


class Person:
    def __init__(self, url, name, admin=False):
        self.client = httpx.Client(base_url=f"{url}/_matrix/client/v3", timeout=60, trust_env=False)
        register = f"{url}/_synapse/admin/v1/register"
        nonce = self.call("GET", register)["nonce"]
        signed = "\0".join([nonce, name, PASSWORD, "admin" if admin else "notadmin"])
        mac = hmac.new(_SHARED_SECRET.encode(), signed.encode(), "sha1").hexdigest()
        account = {"nonce": nonce, "username": name, "password": PASSWORD, "admin": admin}
        made = self.call("POST", register, account | {"mac": mac})
        self.id = made["user_id"]
        self.client.headers["Authorization"] = f"Bearer {made['access_token']}"

    def call(self, method, path, body=None):
        return self.client.request(method, path, json=body).raise_for_status().json()

    def make_room(self, preset, invite, **more):
        body = {"preset": preset, "invite": [person.id for person in invite], **more}
        return self.call("POST", "/createRoom", body)["room_id"]

    def send(self, room, content, kind="m.room.message"):
        content = {"msgtype": "m.text", "body": content} if isinstance(content, str) else content
        path = f"/rooms/{room}/send/{kind}/{secrets.token_hex(8)}"
        return self.call("PUT", path, content)["event_id"]

    def edit(self, room, event, text):
        new = {"msgtype": "m.text", "body": text}
        relation = {"m.relates_to": {"rel_type": "m.replace", "event_id": event}}
        return self.send(room, new | {"body": f"* {text}", "m.new_content": new} | relation)

    def react(self, room, event, key):
        relation = {"rel_type": "m.annotation", "event_id": event, "key": key}
        return self.send(room, {"m.relates_to": relation}, "m.reaction")

    def redact(self, room, event):
        self.call("PUT", f"/rooms/{room}/redact/{quote(event)}/{secrets.token_hex(8)}", {})

    def content(self, room, event):
        return self.call("GET", f"/rooms/{room}/event/{quote(event)}")["content"]


@contextmanager
def synapse(python, folder):
    """Gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    ample = {"per_second": 1000, "burst_count": 1000}
    listener = {"port": port, "type": "http", "bind_addresses": ["127.0.0.1"]}
    config = {
        "server_name": "localhost",
        "listeners": [listener | {"resources": [{"names": ["client"]}]}],
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "signing_key": f"ed25519 a_1 {base64.b64encode(os.urandom(32)).decode().rstrip('=')}",
        "registration_shared_secret": _SHARED_SECRET,
        "macaroon_secret_key": _SHARED_SECRET,
        "media_store_path": str(folder),
        "bcrypt_rounds": 4,
        **dict.fromkeys(("trusted_key_servers", "federation_domain_whitelist"), ()),
        **dict.fromkeys(("report_stats", "url_preview_enabled", "enable_media_repo"), False),
        **{name: {"enabled": False} for name in ("push", "presence")},
        **dict.fromkeys(("rc_message", "rc_room_creation", "rc_reports"), ample),
        "rc_joins": {"local": ample},
        "rc_login": dict.fromkeys(("address", "account", "failed_attempts"), ample),
        "rc_invites": dict.fromkeys(("per_room", "per_user", "per_issuer"), ample),
    }
    (folder / "homeserver.yaml").write_text(json.dumps(config))
    command = [python, "-m", "synapse.app.homeserver", "-c", "homeserver.yaml"]
    url, log = f"http://127.0.0.1:{port}", folder / "synapse.log"

    def answers():
        assert process.poll() is None, log.read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
    try:
        wait_for(answers)
        yield url
    finally:
        process.kill()
        process.wait()
