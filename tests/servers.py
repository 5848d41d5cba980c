"""Private PostgreSQL and Redis servers on loopback, which a test may stop, kill and restart.

`postgres_url` and `redis_url` are empty for each test. A server that a test leaves down is started for the next.
"""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path

import pytest

_PATIENCE_SECONDS = 60
_PGVECTOR = os.environ.get("RULELOOP_PGVECTOR", "/opt/ruleloop-pgvector")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """Keeps its port and its folder across restarts."""

    stop_signal = signal.SIGTERM
    crash_signal = signal.SIGKILL

    def __init__(self, program, folder, **identity):
        self.program, self.folder, self.port = program, folder, free_port()
        self.process = None
        self._identity = identity

    def start(self):
        """Returns once it answers. Does nothing if it is running."""
        if self.process:
            return
        log, give_up = self.folder / "log", time.monotonic() + _PATIENCE_SECONDS
        with log.open("a") as output:
            self.process = subprocess.Popen(
                self.command(), stdout=output, stderr=output, cwd=self.folder, start_new_session=True, **self._identity
            )
        while not self.answers():
            assert self.process.poll() is None, log.read_text()
            assert time.monotonic() < give_up, log.read_text()
            time.sleep(0.02)

    def stop(self):
        self._end(self.stop_signal)

    def kill(self):
        """A crash: nothing is saved or said to clients first."""
        self._end(self.crash_signal)

    def restart(self):
        self.stop()
        self.start()

    def _end(self, how):
        if self.process:
            self.process.send_signal(how)
            self.process.wait(_PATIENCE_SECONDS)
            self.process = None


class Postgres(Server):
    stop_signal = signal.SIGINT
    # Unlike SIGKILL, this takes its backends too. The next start recovers from the log.
    crash_signal = signal.SIGQUIT

    def __init__(self, program, folder, *, synced):
        identity = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            account = pwd.getpwnam("postgres")
            identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            os.chown(folder, account.pw_uid, account.pw_gid)
        super().__init__(program, folder, **identity)
        self._numbers, self._databases = count(), []
        self._settings = ["--max_connections=200", f"--fsync={synced}"]
        options = ["--pgdata=data", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
        subprocess.run([program.with_name("initdb"), *options], cwd=folder, check=True, capture_output=True, **identity)

    def command(self):
        return [self.program, "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", *self._settings]

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def answers(self):
        import psycopg

        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True
        return False

    def new_database(self, options=""):
        """The URL of an empty database."""
        name = f"test_{next(self._numbers)}"
        sql(self.url(), f"CREATE DATABASE {name} {options}")
        self._databases.append(name)
        return self.url(name)

    def drop_databases(self):
        """Files are quick to delete only until they reach the disk."""
        while self.process and self._databases:
            sql(self.url(), f"DROP DATABASE {self._databases.pop()} WITH (FORCE)")


class Redis(Server):
    """Keeps nothing on disk, so it comes back empty."""

    def command(self):
        return [self.program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--appendonly", "no"]

    def url(self, database=0):
        return f"redis://127.0.0.1:{self.port}/{database}"

    def answers(self):
        with suppress(OSError):
            return self._say("PING") == b"+PONG"
        return False

    def empty(self):
        assert self._say("FLUSHALL") == b"+OK"

    def _say(self, command):
        with socket.create_connection(("127.0.0.1", self.port), _PATIENCE_SECONDS) as connection:
            connection.sendall(f"{command}\r\n".encode())
            return connection.recv(100).strip()


def sql(url, query, parameters=None):
    """Run one statement from outside the product, and return its rows."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(query, parameters)
        return cursor.fetchall() if cursor.description else []


def running_postgres(*, synced=True):
    """A context manager for a server of one's own. One that is not `synced` survives all but its machine's crash."""
    newest = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name), default=None)
    program = shutil.which("postgres", path=newest)
    return _running(partial(Postgres, synced=synced), "postgres", program and Path(program).resolve())


def running_pgvector():
    """A PostgreSQL that has pgvector, from the prefix that RULELOOP_PGVECTOR names."""
    program = shutil.which("postgres", path=f"{_PGVECTOR}/bin")
    return _running(partial(Postgres, synced=False), "pgvector", program and Path(program).resolve())


def running_redis():
    return _running(Redis, "redis-server", shutil.which("redis-server"))


@contextmanager
def _running(kind, name, program):
    if program is None:
        pytest.skip(f"{name} is not installed")
    # Not under pytest's own folder, which another account cannot enter.
    with tempfile.TemporaryDirectory(prefix=f"ruleloop-{name}-") as folder:
        server = kind(program, Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.kill()


@pytest.fixture(scope="session")
def postgres_server():
    with running_postgres(synced=False) as server:
        yield server


@pytest.fixture(scope="session")
def pgvector_server():
    with running_pgvector() as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    with running_redis() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    postgres_server.start()
    yield postgres_server.new_database()
    postgres_server.drop_databases()


@pytest.fixture
def redis_url(redis_server):
    redis_server.start()
    redis_server.empty()
    return redis_server.url()
