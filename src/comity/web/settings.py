"""How a server is set up."""

import ipaddress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from comity.errors import InputError
from comity.types import DEFAULT_EFFORT, Effort

DATA = Path("comity-data")


@dataclass(frozen=True)
class Settings:
    """`scratch` is a folder that the workers of one run share, for counters."""

    host: str = "127.0.0.1"
    port: int = 8000
    workers: int = 1
    model: str = "general"
    policy: Path | None = None
    effort: Effort = DEFAULT_EFFORT
    data: Path = DATA
    database: str | None = None
    public_url: str | None = None
    allowed_hosts: tuple[str, ...] = ()
    require_keys: bool = False
    rate_limit: float | None = None
    strict: bool = False
    access_log: bool = False
    scratch: Path | None = None

    def __post_init__(self) -> None:
        url = self.public_url
        if url and not (url.startswith(("http://", "https://")) and host_name(url)):
            raise InputError(f"--public-url is {url}: give one like https://comity.example.org")
        for name in self.allowed_hosts:
            if not host_name(name) or "*" in name:
                raise InputError(f"--allow-host is {name}: give one name, like comity.example.org")

    @property
    def url(self) -> str:
        """Where a browser finds the server."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        own = f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"
        return (self.public_url or own).rstrip("/")

    @property
    def prefix(self) -> str:
        """The path under which a proxy serves it, or nothing."""
        return urlsplit(self.url).path

    @property
    def names(self) -> set[str]:
        return {self.host.lower(), *map(host_name, (self.url, *self.allowed_hosts))}

    @property
    def exposed(self) -> bool:
        """Whether other machines can reach it, directly or through a proxy."""
        return not all(map(is_loopback, self.names))

    @property
    def needs_keys(self) -> bool:
        return self.require_keys or self.exposed


def host_name(address: str) -> str:
    """The name in a URL or a Host header, or nothing if it is malformed."""
    try:
        parts = urlsplit(address if "//" in address else f"//{address}")
    except ValueError:
        return ""
    return "" if "@" in parts.netloc else (parts.hostname or "").rstrip(".")


def ip_address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def is_loopback(name: str) -> bool:
    address = ip_address(name)
    return address.is_loopback if address else name == "localhost"
