"""`comity serve`: the HTTP APIs and the workbench."""

from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from comity.cli.options import EFFORT_HELP, MODEL_HELP, POLICY_HELP
from comity.errors import needs_extra
from comity.types import DEFAULT_EFFORT, Effort
from comity.web.settings import DATA, Settings


def _setting(flag: str, meaning: str, **more: Any) -> Any:
    return Option(flag, help=meaning, envvar=f"COMITY_{flag[2:].upper().replace('-', '_')}", **more)


def check_rate(rate: float | None) -> float | None:
    if rate is not None and not 1e-6 <= rate <= 1e9:
        raise BadParameter("give the requests a second, as a number above 0")
    return rate


DataOption = Annotated[Path, _setting("--data", "The folder of keys, decisions and models.")]
DatabaseOption = Annotated[
    str | None, _setting("--database", "A PostgreSQL URL, in place of SQLite in the data folder.")
]


def command(
    host: Annotated[str, _setting("--host", "Any but loopback needs API keys.")] = "127.0.0.1",
    port: Annotated[int, _setting("--port", "0 takes a free one.", min=0, max=65535)] = 8000,
    workers: Annotated[int, _setting("--workers", "Processes: at most one a core.", min=1)] = 1,
    model: Annotated[str, _setting("--model", MODEL_HELP)] = "general",
    policy: Annotated[Path | None, _setting("--policy", POLICY_HELP)] = None,
    effort: Annotated[Effort, _setting("--effort", EFFORT_HELP)] = DEFAULT_EFFORT,
    data: DataOption = DATA,
    database: DatabaseOption = None,
    public_url: Annotated[
        str | None, _setting("--public-url", "The address that clients use, behind a proxy.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, _setting("--allow-host", "Another name of this server. Repeatable.")
    ] = None,
    require_keys: Annotated[
        bool, _setting("--require-keys", "Require an API key to score on loopback too.")
    ] = False,
    rate_limit: Annotated[
        float | None,
        _setting("--rate-limit", "Requests a second for each key.", callback=check_rate),
    ] = None,
    strict: Annotated[
        bool, _setting("--strict", "Give Perspective's errors for language and length.")
    ] = False,
    access_log: Annotated[
        bool, _setting("--access-log", "Log each request's route, status and time.")
    ] = False,
) -> None:
    """Serve the native API, the Perspective API and the workbench."""
    settings = Settings(
        host=host,
        port=port,
        workers=workers,
        model=model,
        policy=policy,
        effort=effort,
        data=data,
        database=database,
        public_url=public_url,
        allowed_hosts=tuple(n for names in allow_host or () for n in names.split(",") if n),
        require_keys=require_keys,
        rate_limit=rate_limit,
        strict=strict,
        access_log=access_log,
    )
    with needs_extra("serve", "Serving"):
        from comity.web.server import serve

    serve(settings)
