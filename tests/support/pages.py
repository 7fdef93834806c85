"""The examples of docs/reuse.md, and the executor that they are written for."""

import contextlib
import re
import tempfile
import tomllib
from pathlib import Path

from backporter_executor.config import parse_config
from backporter_executor.server.serving import serving
from support.repos import Repo

ROOT = Path(__file__).parents[2]


def blocks(language):
    page = (ROOT / "docs/reuse.md").read_text()
    return re.findall(rf"^```{language}\n(.*?)^```$", page, re.DOTALL | re.MULTILINE)


@contextlib.contextmanager
def served_project(make_fix):
    """Yield the page's repository, which lies beside the socket. `make_fix` is from `flawed`."""
    (config,) = (tomllib.loads(text) for text in blocks("toml") if "listen" in text)
    with tempfile.TemporaryDirectory(prefix="bp-") as folder:  # a socket's path must be short
        repo = Repo.create(Path(folder, "project"))
        repo.commit({"Makefile": "all:\n\t! grep -rn BROKEN src\n"})
        make_fix(repo)
        with serving(parse_config(config, Path(folder))):
            yield repo
