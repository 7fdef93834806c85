import contextlib

import pytest

from support.gateway import gateway
from support.model_server import ModelServer


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def start(model):
    """Starts a gateway in front of `model`, and returns a client of it."""
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(gateway(model.url, **options))


@pytest.fixture
def client(start):
    return start()
