import logging
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RULELOOP_CACHE", str(tmp_path_factory.mktemp("cache")))
        for name in [name for name in os.environ if name.startswith(("RULELOOP_REDIS", "OTEL_"))]:
            patch.delenv(name)
        yield


@pytest.fixture(autouse=True)
def fresh_logger():
    """A command that runs in this process sets the logger up for itself."""
    logger = logging.getLogger("ruleloop")
    logger.handlers = []
    logger.setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def data():
    """The folder of public test data."""
    if not os.environ.get("RULELOOP_DATA"):
        pytest.skip("RULELOOP_DATA does not name the folder of public test data")
    return Path(os.environ["RULELOOP_DATA"])


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("RULELOOP_FORBID_SKIPS"):
        session.shouldfail = "RULELOOP_FORBID_SKIPS is set, and tests were skipped"
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
