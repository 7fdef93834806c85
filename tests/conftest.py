import contextlib
import signal

import pytest
from hypothesis import HealthCheck, settings

from backporter_executor.git.repository import Repository
from backporter_executor.git.store import Store
from support.executor import Executors
from support.repos import Repo

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell starts a background job with SIGINT ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def repo(tmp_path):
    return Repo.create(tmp_path / "repo")


@pytest.fixture
def store(tmp_path, repo):
    """A job's private Git directory, borrowing from `repo`."""
    with contextlib.closing(
        Store.create(tmp_path / "store", [Repository.open(repo.path)])
    ) as store:
        yield store


@pytest.fixture
def executors(tmp_path):
    with contextlib.ExitStack() as stack:
        yield Executors(tmp_path, stack)
