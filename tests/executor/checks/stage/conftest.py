import contextlib
import itertools

import pytest

from backporter_executor.sandbox.scratch import remove_tree
from support.stages import FILES, Job


@pytest.fixture
def open_job(tmp_path):
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:

        def open_job(path, level, **options):
            job = Job(tmp_path / "state" / f"job-{next(numbers)}", path, level, **options)
            return stack.enter_context(contextlib.closing(job))

        yield open_job
    remove_tree(tmp_path / "state")


@pytest.fixture
def source(repo):
    repo.commit(FILES)
    return repo


@pytest.fixture
def job(open_job, source, level):
    return open_job(source.path, level)
