"""Folders that untrusted commands have written in."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path


def remove_tree(path: Path | str) -> None:
    """Remove whatever is at `path`, however locked or deep. No link is followed."""
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass
    except IsADirectoryError:
        try:
            shutil.rmtree(path)
        except (OSError, RecursionError):
            for program in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
                subprocess.run([*program, "--", path], capture_output=True)
            if os.path.lexists(path):
                raise


@contextlib.contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    path = Path(tempfile.mkdtemp(prefix="backporter-", dir=parent)).resolve()
    try:
        yield path
    finally:
        remove_tree(path)
