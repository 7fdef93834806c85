"""A small flawed program on a stable branch, its fix on main, and a model's moves on it."""

from backporter.providers.probe import MARKER
from support.model_server import call, say

SOURCE = "src/buffer.py"
BASE = """\
LIMIT = 8


def store(buffer, data):
    size = len(data)
    buffer.extend(data[:size])
    return size


def clear(buffer):
    del buffer[:]
"""
FIXED = BASE.replace("len(data)", "min(len(data), LIMIT)")
DRIFTED = BASE.replace("del buffer[:]", "buffer.clear()")
REWRITTEN = BASE.replace("len(data)", "sum(1 for _ in data)")
RESOLUTION = "    size = min(sum(1 for _ in data), LIMIT)\n"
RESOLVED = REWRITTEN.replace("    size = sum(1 for _ in data)\n", RESOLUTION)
MESSAGE = "Bound the size\n\nLong data overran the buffer."

BUILD = f"! grep -n BROKEN {SOURCE}"
PROBE = [say("ready"), call("probe_echo", value=MARKER), say(MARKER), say("done")]


def clean(repo):
    """Returns a fix that merges."""
    files = {SOURCE: BASE, "NOTES": "notes\n"}
    return repo.diverge(files, {SOURCE: FIXED}, {SOURCE: DRIFTED}, MESSAGE)


def conflicting(repo):
    """Returns a fix with one conflict region. Run it with --no-rules."""
    files = {SOURCE: BASE, "NOTES": "notes\n"}
    return repo.diverge(files, {SOURCE: FIXED}, {SOURCE: REWRITTEN}, MESSAGE)


def resolution(text=RESOLUTION, note="Kept the stable way of counting."):
    return {"resolutions": [{"path": SOURCE, "region": 1, "text": text}], "note": note}


def resolve(text=RESOLUTION, **arguments):
    return call("resolve_conflicts", **resolution(text, **arguments))


def finish(status="done", reason="The size is bounded."):
    return call("finish", status=status, reason=reason)


def options(server, *more):
    """The options that send `conflicting` to a scripted model."""
    return ["--no-rules", "--max-retries", "0", *server.flags, *more]
