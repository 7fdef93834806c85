"""Clones of Debian's security tracker and of the Ubuntu CVE Tracker. Both are plain text."""

import re
from collections.abc import Iterator
from pathlib import Path

from backporter.base.errors import UsageError
from backporter.fixes.advisory import (
    WEB_ADDRESS,
    Advisory,
    Lead,
    LeadKind,
    bare,
    leads_at,
    leads_to,
)
from backporter.fixes.records import read_text
from backporter_api.ids import is_cve

MAX_LIST_BYTES = 256 << 20

# The words before a link in a note say what it is. The first that matches counts.
_NOTES: dict[str, LeadKind] = {
    r"introduc|caused by|broken (by|in)": "introduced",
    r"prereq|pre-req|depends on|requires": "prerequisite",
    r"regress|incomplete|partial|propos|related|possibl|test": "link",
    r"\bfix|\bpatch|follow.?up": "fix",
}


def _leads_in_note(note: str, source: str, unworded: LeadKind) -> Iterator[Lead]:
    """`unworded` is what a link is taken for when no word comes before it."""
    words = WEB_ADDRESS.split(note)[0].strip().lower()
    named = (kind for pattern, kind in _NOTES.items() if re.search(pattern, words))
    kind = next(named, "link" if words else unworded)
    for url in WEB_ADDRESS.findall(note):
        for lead in leads_at(url, source, kind):
            # Trackers list a flaw's report and its discussion as bare links too.
            yield from leads_at(url, source, "link") if lead.number and not words else [lead]


class DebianTracker:
    """An entry of data/CVE/list is a line that starts with the id, and the indented ones below."""

    def __init__(self, folder: Path) -> None:
        if not (path := folder / "data/CVE/list").is_file():
            raise UsageError(f"{folder} is not Debian's security tracker: it has no data/CVE/list")
        entries = re.split(r"\n(?=\S)", read_text(path, MAX_LIST_BYTES).lstrip())
        self._entries = {entry.split(None, 1)[0].upper(): entry for entry in entries if entry}
        if not any(map(is_cve, self._entries)):  # or it would pass for a feed that knows no fix
            raise UsageError(f"{path} lists no CVE: check the clone out again")

    def about(self, name: str) -> Advisory:
        notes = map(bare, re.findall(r"(?im)^\s+NOTE:(.*)", self._entries.get(name, "")))
        return Advisory(leads=[x for note in notes for x in _leads_in_note(note, "debian", "fix")])


class UbuntuTracker:
    """A file for each CVE. Its fields are `Name: value`, and go on over indented lines."""

    def __init__(self, folder: Path) -> None:
        self._folders = [folder / name for name in ("active", "retired", "ignored")]
        if not any(each.is_dir() for each in self._folders):
            raise UsageError(f"{folder} is not the Ubuntu CVE Tracker: it has no active/")

    def about(self, name: str) -> Advisory:
        found = Advisory()
        for path in filter(Path.exists, (folder / name for folder in self._folders)):
            if not (text := read_text(path)).strip():  # or it would pass for one with no fix
                raise UsageError(f"{path} is empty")
            for field in re.split(r"\n(?=\S)", text):
                title, _, value = field.partition(":")
                if title.lower() == "description":
                    found.description = " ".join(value.split())
                for line in value.splitlines():
                    found.leads += _ubuntu_leads(title.lower(), bare(line))
        return found


def _ubuntu_leads(field: str, line: str) -> list[Lead]:
    urls, (label, _, rest) = WEB_ADDRESS.findall(line), line.lower().partition(":")
    if not field.startswith("patches_"):
        is_link = field in ("references", "bugs")
        return [lead for url in urls if is_link for lead in leads_at(url, "ubuntu", "link")]
    if label == "break-fix" and len(ends := rest.split()) == 2:  # the kernel's: cause, then fix
        fixes = [lead for end in ends[1].split("|") for lead in leads_to(end, "ubuntu", "fix")]
        return [*leads_to(ends[0], "ubuntu", "introduced"), *fixes]
    kind: LeadKind = "fix" if label == "upstream" else "link"
    package = field.removeprefix("patches_")
    return [lead for url in urls for lead in leads_at(url, "ubuntu", kind, package)]
