import pytest

from support.carrying import Carrier


@pytest.fixture(params=["commit", "patch"])
def either(request, store):
    """Runs a test with the fix as a commit, and again as a patch with no history."""
    return Carrier(store, as_patch=request.param == "patch")


@pytest.fixture
def commit(store):
    return Carrier(store)


@pytest.fixture
def patch(store):
    return Carrier(store, as_patch=True)
