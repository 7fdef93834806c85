from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def pool():
    """For calls that run beside the test. A failed test does not wait for an endless one."""
    pool = ThreadPoolExecutor(8)
    yield pool
    pool.shutdown(wait=False)
