"""CVE records in JSON 5, as a clone of CVEListV5 and CVE Services have them."""

from collections.abc import Iterator
from pathlib import Path

from backporter.base.errors import UsageError
from backporter.fixes.advisory import Advisory, Lead, leads_at, leads_to
from backporter.fixes.records import Bare, Record, parse_json, read_text
from backporter_api.ids import is_cve

SOURCE = "cvelist"


class _Change(Record):
    at: str = ""
    status: Bare = ""


class _Versions(Record):
    version: str = ""
    status: Bare = ""
    versiontype: Bare = ""
    lessthan: str = ""
    changes: tuple[_Change, ...] = ()


class _Product(Record):
    repo: Bare = ""
    versions: tuple[_Versions, ...] = ()


class _Reference(Record):
    url: str = ""
    tags: tuple[Bare, ...] = ()


class _Description(Record):
    lang: str = ""
    value: str = ""


class _Container(Record):
    descriptions: tuple[_Description, ...] = ()
    affected: tuple[_Product, ...] = ()
    references: tuple[_Reference, ...] = ()


class _Containers(Record):
    cna: _Container = _Container()
    adp: tuple[_Container, ...] = ()


class CveRecord(Record):
    containers: _Containers

    def advisory(self) -> Advisory:
        english = (x.value for x in self.containers.cna.descriptions if x.lang.lower()[:2] == "en")
        found = Advisory(description=next(english, ""))
        for container in (self.containers.cna, *self.containers.adp):
            for product in container.affected:
                repositories = [product.repo] if product.repo else []
                found.add(Advisory(leads=list(_ends_of(product)), repositories=repositories))
            for link in container.references:
                is_patch = "patch" in map(str.lower, link.tags)
                found.add(Advisory(leads=leads_at(link.url, SOURCE, "fix" if is_patch else "link")))
        return found


def _ends_of(product: _Product) -> Iterator[Lead]:
    for versions in product.versions:
        if versions.versiontype.lower() == "git" and versions.status.lower() == "affected":
            ends = [each.at for each in versions.changes if each.status.lower() == "unaffected"]
            yield from leads_to(versions.version, SOURCE, "introduced", product.repo)
            for end in (versions.lessthan, *ends):
                yield from leads_to(end, SOURCE, "range_end", product.repo)


class CveList:
    def __init__(self, folder: Path) -> None:
        self._years = folder / "cves" if (folder / "cves").is_dir() else folder
        if not any(self._years.glob("[12][0-9][0-9][0-9]")):
            raise UsageError(f"{folder} is not a clone of CVEListV5: it has no cves/YEAR")

    def about(self, name: str) -> Advisory:
        if not is_cve(name):
            return Advisory()
        _, year, number = name.split("-")
        path = self._years / year / f"{number[:-3]}xxx" / f"{name}.json"
        if not path.exists():
            return Advisory()
        return CveRecord.checked(parse_json(read_text(path), str(path)), str(path)).advisory()
