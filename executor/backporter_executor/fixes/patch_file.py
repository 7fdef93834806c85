"""A patch file or mbox, as people really save them, read into fixes."""

import codecs
import re

from backporter_executor.fixes.diff import FileDiff, bad_patch
from backporter_executor.fixes.mail import Message, split_messages
from backporter_executor.fixes.model import Fix
from backporter_executor.fixes.unified import parse_diff
from backporter_executor.git.store import MAX_FILE_BYTES, Store

_DIFFSTAT_LINE = re.compile(r"(?m)^ \S.* \| +(\d+|Bin)\b")
_CRLF_HEADER = re.compile(rb"(?m)^(?:diff --git |@@ -\d|Subject: ).*\r\n")
_LF_HEADER = re.compile(rb"(?m)^(?:diff --git |\+\+\+ ).*[^\r\n]\n")
_SIGNATURE = re.compile(rb"(?m)^-- ?\n.*\s*\Z")


def read_patch_file(store: Store, data: bytes) -> list[Fix]:
    """One fix for each message, in order. BAD_PATCH unless all of them are whole and safe."""
    if len(data) > MAX_FILE_BYTES:
        raise bad_patch("the patch is over the 64 MiB limit")
    messages = split_messages(_as_written(data))
    if not any(message.diff for message in messages):
        raise bad_patch("the patch holds no unified diff" if messages else "the patch is empty")
    # A message with no subject and no diff is what stood above the first mail.
    patches = [m for m in messages if m.diff or (m.author and not m.is_discussion)]
    for message in patches:
        if not (diffs := parse_diff(message.diff)):
            raise bad_patch(f"the patch is cut off or empty: no diff follows {message.text[:60]!r}")
        if message is patches[-1]:
            _check_is_whole(message, diffs)
    return [Fix(m.author, m.text, m.commit, patch=store.write_blob(m.diff)) for m in patches]


def _as_written(data: bytes) -> bytes:
    """Undo what an editor did. Only CRs on the diff's own lines show that it added them."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        try:
            data = data.decode("utf-16").encode()
        except UnicodeError:
            raise bad_patch("the patch begins as UTF-16, and is cut off or damaged") from None
    data = data.removeprefix(codecs.BOM_UTF8)
    if b"\n" not in data:
        return data.replace(b"\r", b"\n")
    is_crlf = _CRLF_HEADER.search(data) and not _LF_HEADER.search(data)
    return data.replace(b"\r\n", b"\n") if is_crlf else data


def _check_is_whole(message: Message, diffs: list[FileDiff]) -> None:
    """A cut between two hunks shows only as a diffstat that goes on, and no signature."""
    if _SIGNATURE.search(message.diff[-200:]):
        return
    listed = [int(size) if size.isdigit() else 0 for size in _DIFFSTAT_LINE.findall(message.notes)]
    found = [sum(x[:1] != b" " for hunk in diff.hunks for x in hunk.lines) for diff in diffs]
    if found < listed and found[:-1] == listed[: len(found) - 1]:
        raise bad_patch(
            "the patch is cut off: it holds less than its diffstat lists "
            "(if it was shortened on purpose, delete the diffstat)"
        )
