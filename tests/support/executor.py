"""A real executor on its own socket, in the test's process, and the real client."""

import contextlib
import tempfile

import pytest

from backporter_api import Executor, ExecutorError
from backporter_executor.config import parse_config
from backporter_executor.server.serving import serving


@contextlib.contextmanager
def running_executor(state_dir, workspaces, **settings):
    """Yield the address of an executor that offers `workspaces`, given as in its configuration."""
    with tempfile.TemporaryDirectory(prefix="bp-") as folder:  # a socket's path must be short
        address = f"unix:{folder}/executor.sock"
        values = {"listen": address, "state_dir": state_dir, "workspaces": workspaces, **settings}
        with serving(parse_config(values)):
            yield address


class Executors:
    """Starts executors for one test, and stops them after it."""

    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack
        self.count = 0

    def connect(self, repo, sandbox="auto", **workspace):
        """A client of a new executor, whose one workspace `w` is `repo`."""
        self.count += 1
        self.state_dir = self._folder / f"state-{self.count}"
        workspaces = {"w": {"repo": repo.path, "build": False, "accept_patches": True, **workspace}}
        self.address = self._stack.enter_context(
            running_executor(self.state_dir, workspaces, sandbox=sandbox)
        )
        return self._stack.enter_context(Executor(self.address, reconnect_seconds=0))

    def start(self, repo, *fixes, workspace=None, **options):
        """A job after ApplyFixes, whose reply is `job.applied`."""
        job = self.connect(repo, **(workspace or {})).open_job("w", fixes, **options)
        job.applied = job.apply_fixes()
        return job


def finish(job, status="done"):
    return job.call("finish", {"status": status, "reason": ""})


@contextlib.contextmanager
def refused(code, match=None):
    with pytest.raises(ExecutorError, match=match) as caught:
        yield
    assert caught.value.code == code, str(caught.value)


def resolve(job, text, path="a.c", note="Kept the stable offset."):
    resolutions = [{"path": path, "region": 1, "text": text}]
    return job.call("resolve_conflicts", {"resolutions": resolutions, "note": note})


def replace(job, old, new, path="a.c"):
    return job.call("replace_in_file", {"path": path, "old_text": old, "new_text": new})


def amend(job, *paths):
    return job.call("git_amend", {"paths": list(paths or ["a.c"]), "message_mode": "no_edit"})
