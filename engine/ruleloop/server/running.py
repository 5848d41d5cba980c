"""Runs the app on uvicorn, in this process or in several."""

from __future__ import annotations

import errno
import gc
import os
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from ruleloop.errors import RuleloopError
from ruleloop.server.packets import GatheringProtocol

_BACKLOG = 2048
# Longer than a load balancer keeps an idle connection, so that it never sends on one that is being closed.
_KEEP_ALIVE_SECONDS = 75
_LOGGING: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"ruleloop.server": {"level": "INFO"}},
}


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "No such host"
        option = "--port" if error.errno in (errno.EADDRINUSE, errno.EACCES) else "--host"
        raise RuleloopError(f"Cannot listen on {host}, port {port}: {cause}. Try another {option}.") from None


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(make_app: Callable[[], ASGIApp], listener: socket.socket, workers: int = 1, drain: float = 30) -> None:
    """Until SIGTERM or Ctrl-C. Requests under way then have `drain` seconds to be answered."""
    config = uvicorn.Config(
        partial(_prepared, make_app),
        factory=True,
        workers=workers,
        lifespan="on",
        ws="none",
        http=GatheringProtocol,
        backlog=_BACKLOG,
        log_config=_LOGGING,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=round(drain),
        timeout_worker_healthcheck=60,
    )
    # Once it has drained, uvicorn raises the signal again. That is a clean end.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        if workers == 1:
            uvicorn.Server(config).run([listener])
            return
        with TemporaryDirectory(prefix="ruleloop-metrics-") as counts:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = counts
            supervisor = Multiprocess(config, [listener])
            supervisor.run()
        if any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes):
            raise RuleloopError("A worker could not start, so the server has stopped.")


def _prepared(make_app: Callable[[], ASGIApp]) -> ASGIApp:
    """By default the collector runs every few turns, and walks the live objects of all those under way."""
    gc.set_threshold(20_000)
    return make_app()
