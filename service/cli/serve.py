"""`hdag serve`."""

import os
import sys
import tempfile
from contextlib import ExitStack

import typer

from service.cli import app

STOP_SECONDS = 4  # for work that has been told to stop to end its tile


# The flags, and their help, are the fields of Settings.
@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True}, add_help_option=False
)
def serve(context: typer.Context) -> None:
    """Serve kernels and models over HTTP."""
    import uvicorn
    from pydantic import ValidationError

    from hdag_core.errors import faults
    from service import logs
    from service.redis_client import check_server
    from service.settings import Settings

    try:
        settings = Settings(_cli_parse_args=context.args)
    except ValidationError as error:
        fault = faults(error)[0]
        name = str(fault.location[0])
        sys.exit(f"hdag: --{name.replace('_', '-')} or HDAG_{name.upper()}: {fault.detail}")
    if settings.redis_url:
        try:
            check_server(settings.redis_url)
        except ValueError as error:
            sys.exit(f"hdag: --redis-url or HDAG_REDIS_URL: {error}")
    # Each worker is a new process, which reads its settings from the environment.
    for name, value in settings.model_dump(mode="json", exclude_unset=True).items():
        os.environ[f"HDAG_{name.upper()}"] = "" if value is None else str(value)
    with ExitStack() as stack:
        if settings.workers > 1 and "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="hdag-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        uvicorn.run(
            "service.http.app:create_app",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            log_config=logs.configuration(settings.log_level),
            access_log=False,
            proxy_headers=False,
            server_header=False,
            http="service.http.connections:Connection",
            ws="none",
            timeout_keep_alive=75,  # longer than a load balancer's usual 60 s, so that it closes first
            timeout_graceful_shutdown=round(settings.drain_seconds) + STOP_SECONDS,
            timeout_worker_healthcheck=60,
        )
