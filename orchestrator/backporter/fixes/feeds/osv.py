"""OSV records, as JSON or YAML: one, or a folder of them in any layout."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from backporter.base.errors import UsageError
from backporter.fixes.advisory import Advisory, Lead, LeadKind, bare, leads_at, leads_to
from backporter.fixes.records import Bare, Record, parse_json, read_text
from backporter_api.ids import advisory_id, ids_in

SOURCE = "osv"
_LINKS: dict[str, LeadKind] = {"FIX": "fix", "INTRODUCED": "introduced"}


class _Event(Record):
    introduced: str = ""
    fixed: str = ""


class _Range(Record):
    type: Bare = ""
    repo: Bare = ""
    events: tuple[_Event, ...] = ()


class _Affected(Record):
    ranges: tuple[_Range, ...] = ()


class _Reference(Record):
    type: Bare = ""
    url: str = ""


class OsvRecord(Record):
    id: Bare
    aliases: tuple[Bare, ...] = ()
    upstream: tuple[Bare, ...] = ()  # in a distribution's record: the flaws that it is about
    withdrawn: str = ""
    summary: str = ""
    details: str = ""
    affected: tuple[_Affected, ...] = ()
    references: tuple[_Reference, ...] = ()

    @property
    def ids(self) -> list[str]:
        return list(filter(None, map(advisory_id, [self.id, *self.aliases])))

    def advisory(self) -> Advisory:
        if self.withdrawn:
            return Advisory()
        ranges = [r for each in self.affected for r in each.ranges if r.type.upper() == "GIT"]
        leads = [lead for each in ranges for lead in _ends_of(each)]
        for link in self.references:
            if link.type.upper() != "EVIDENCE":  # a proof of concept
                leads += leads_at(link.url, SOURCE, _LINKS.get(link.type.upper(), "link"))
        # Each record is an account of its own: two for one flaw may disagree.
        leads = [replace(lead, source=f"{SOURCE} {self.id[:40]}") for lead in leads]
        repositories = [each.repo for each in ranges if each.repo]
        # Details that begin with a heading are a whole page of Markdown.
        prose = "" if self.details.startswith("#") else self.details.partition("\n\n")[0]
        return Advisory(self.ids, leads, repositories, description=prose or self.summary)


def _ends_of(versions: _Range) -> Iterator[Lead]:
    for event in versions.events:
        yield from leads_to(event.introduced, SOURCE, "introduced", versions.repo)
        yield from leads_to(event.fixed, SOURCE, "range_end", versions.repo)


class OsvFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._unreadable: list[str] = []
        if not self._files_naming:
            raise UsageError(f"{folder} holds no OSV record")

    def about(self, name: str) -> Advisory:
        found = Advisory(problems=list(self._unreadable))
        for path in self._files_naming.get(name, ()):
            try:
                record = read_record(path)
            except UsageError as problem:
                found.problems.append(str(problem))
            else:
                if name in record.ids:
                    found.add(record.advisory())
        return found

    @cached_property
    def _files_naming(self) -> dict[str, list[Path]]:
        """A record is parsed only if its text names a flaw that is asked for."""
        files = defaultdict(list)
        for path in self._files():
            try:
                text = read_text(path)
            except UsageError as problem:
                text = ""
                self._unreadable.append(str(problem))
            for name in ids_in(bare(f"{path.stem} {text}")):
                files[name].append(path)
        return files

    def _files(self) -> Iterator[Path]:
        for folder, below, names in os.walk(self._folder):
            below[:] = sorted(name for name in below if not name.startswith("."))
            paths = (Path(folder, name) for name in sorted(names))
            yield from (p for p in paths if p.suffix.lower() in (".json", ".yaml", ".yml"))


def read_record(path: Path) -> OsvRecord:
    parse = parse_json if path.suffix.lower() == ".json" else _parse_yaml
    return OsvRecord.checked(parse(read_text(path), str(path)), str(path))


def _parse_yaml(text: str, place: str) -> Any:
    try:
        # This loader reads every value as text. Others make a number of an id of digits alone.
        return _without_blanks(yaml.load(text, yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError) as error:
        raise UsageError(f"{place}: broken YAML: {' '.join(str(error).split())}") from None


def _without_blanks(record: Any) -> Any:
    """As text, a list that was left empty is an empty string."""
    if not isinstance(record, dict):
        return record
    return {key: value for key, value in record.items() if value not in ("", "null")}
