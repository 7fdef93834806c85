"""Running our code as a user other than root."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

UID = GID = 54321

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


def give_away(path):
    """Make `path`, and all that is in it, the other user's."""
    subprocess.run(["chown", "-hR", f"{UID}:{GID}", path], check=True)


def as_other_user(argv, *folders):
    """A command line that runs `argv` as the other user, who can reach our code and `folders`.

    Python may be installed in root's home, and pytest's folders are root's alone. No mode is
    changed: in a private mount namespace, each closed folder on the way is replaced by an open
    one that holds only what is needed. The folders themselves still need `give_away`.
    """
    ours = [sys.base_prefix, sys.prefix, Path(__file__).parents[2]]
    needed = [str(Path(path).resolve()) for path in (*ours, *folders)]
    unshare = [shutil.which("unshare"), "--mount", "--propagation", "private"]
    return [*unshare, sys.executable, "-I", __file__, *needed, "--", *map(os.fspath, argv)]


def run_as_other_user(argv, home, *folders, env=None, **options):
    """Give `home` away and run `argv` there. The output is captured as text."""
    give_away(home)
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", **(env or {})}
    options = {"cwd": home, "capture_output": True, "text": True, **options}
    return subprocess.run(as_other_user(argv, home, *folders), env=env, **options)


def run_tests_as_other_user(path, expression, home):
    """Run the tests in `path` that match `expression` once more, as the other user."""
    options = ["-q", "-p", "no:cacheprovider", f"--basetemp={home}/tests", "-k", expression]
    command = [sys.executable, "-m", "pytest", *options, path]
    done = run_as_other_user(command, home, env={"CI": os.environ.get("CI", "")})
    assert done.returncode == 0, done.stdout + done.stderr


def _open_the_way_to(paths):
    sources = {path: os.open(path, os.O_PATH) for path in sorted(paths)}
    covered = []
    for path, fd in sources.items():
        for folder in reversed(path.parents):
            info = folder.stat() if folder.exists() else None
            if info and info.st_uid != UID and not info.st_mode & stat.S_IXOTH:
                subprocess.run(
                    ["mount", "-t", "tmpfs", "-o", "mode=755", "none", folder], check=True
                )
                covered.append(folder)
        if any(map(path.is_relative_to, covered)) and not path.exists():
            path.mkdir(parents=True)
            bind = ["mount", "--no-canonicalize", "--bind", f"/proc/self/fd/{fd}", path]
            subprocess.run(bind, check=True, pass_fds=[fd])


def _main(arguments):
    split = arguments.index("--")
    cwd, umask = os.getcwd(), os.umask(0o022)
    _open_the_way_to({Path(path) for path in arguments[:split]})
    os.umask(umask)
    os.chdir(cwd if os.path.isdir(cwd) else "/")
    os.setgroups([])
    os.setgid(GID)
    os.setuid(UID)
    os.execvp(arguments[split + 1], arguments[split + 1 :])


if __name__ == "__main__":
    _main(sys.argv[1:])
