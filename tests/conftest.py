import pytest
from hypothesis import HealthCheck, settings

from support.repos import Repo

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def repo(tmp_path):
    return Repo.create(tmp_path / "repo")
