"""Real Git repositories for tests."""

import os
import subprocess
from pathlib import Path

GIT_ENV = {
    "PATH": os.environ["PATH"],
    "LC_ALL": "C",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Upstream",
    "GIT_AUTHOR_EMAIL": "upstream@project.test",
    "GIT_AUTHOR_DATE": "2024-01-01T00:00:00Z",
    "GIT_COMMITTER_NAME": "Maintainer",
    "GIT_COMMITTER_EMAIL": "maintainer@project.test",
    "GIT_COMMITTER_DATE": "2024-01-01T00:00:00Z",
}


class Repo:
    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def create(cls, path, *options):
        repo = cls(path)
        repo.path.mkdir(parents=True, exist_ok=True)
        repo.git("init", "-q", "-b", "main", *options)
        return repo

    def raw(self, *args, stdin=b"", check=True):
        command = ["git", "-c", "safe.directory=*", *map(os.fspath, args)]
        done = subprocess.run(command, cwd=self.path, env=GIT_ENV, input=stdin, capture_output=True)
        assert not (check and done.returncode), done.stderr.decode(errors="replace")
        return done.stdout

    def git(self, *args, **options):
        return os.fsdecode(self.raw(*args, **options)).strip()

    def write(self, files):
        """Write `{path: text or bytes}` into the work tree; None deletes."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.head

    def diverge(self, base, fix, stable=None, message="Fix the flaw"):
        """Put `fix` on main and check out `stable`, both on top of `base`. Returns the fix."""
        root = self.commit(base, "Base")
        fix_commit = self.commit(fix, message)
        self.git("checkout", "-q", "-b", "stable", root)
        if stable:
            self.commit(stable, "Stable change")
        return fix_commit

    def read(self, name):
        return (self.path / name).read_bytes()

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    @property
    def tree(self):
        return self.git("rev-parse", "HEAD^{tree}")

    def snapshot(self):
        """All that a run must leave alone when it does not publish."""
        files = {
            str(path.relative_to(self.path)): path.read_bytes()
            for path in self.path.rglob("*")
            if path.is_file() and ".git" not in path.relative_to(self.path).parts
        }
        return self.head, self.git("for-each-ref"), self.git("ls-files", "-s"), files
