import contextlib

import pytest

from backporter.providers import transport
from support.model_server import ModelServer


@pytest.fixture
def serve():
    """Starts a scripted server with the given turns."""
    with contextlib.ExitStack() as servers:
        yield lambda *turns, **options: servers.enter_context(ModelServer(turns, **options))


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(transport, "FIRST_BACKOFF", 0.001)
