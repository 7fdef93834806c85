"""The readers of feeds, and the clients of the services."""

import io
import json

import pytest

from backporter.base.console import Console
from backporter.base.errors import UsageError
from backporter.fixes.advisory import Advisory, leads_at, project_name
from backporter.fixes.feeds.gather import Feeds
from backporter.fixes.feeds.trackers import DebianTracker
from support.feeds import CVE, FORGE, GHSA, PYSEC, api, cve_record, osv_record, write
from support.repos import Repo

A, B, C = "a" * 40, "b" * 40, "c" * 40


def read(kind, folder, name=CVE):
    return Feeds([(kind, folder)], [], None).about(name, Advisory())


def leads(advisory):
    return [(lead.kind, lead.commit or lead.number) for lead in advisory.leads]


def test_osv_records_are_found_under_any_alias(tmp_path):
    yaml = f"""\
id: {PYSEC}
aliases: [{GHSA}]
affected:
- ranges:
  - {{type: GIT, repo: "{FORGE}", events: [introduced: 0, fixed: {"1" * 40}]}}
references:
"""
    files = {
        "tiny/one.yaml": yaml,
        "two.json": osv_record(GHSA, A, aliases=[CVE]),
        "gone.json": osv_record("GO-2099-0001", B, aliases=[CVE]) | {"withdrawn": "2099-01-01"},
        "near.json": osv_record("GO-2099-0002", C) | {"details": f"Like {CVE}"},
        "bad.json": f'{{"id": "{CVE}", ',
    }
    found = read("osv", write(tmp_path, files))
    assert (found.ids, found.repositories) == ([CVE, GHSA, PYSEC], [FORGE])
    assert leads(found) == [("fix", A), ("range_end", "1" * 40)]
    assert len(found.problems) == 1 and "bad.json:1: broken JSON" in found.problems[0]
    assert leads(read("osv", tmp_path, PYSEC)) == [("range_end", "1" * 40), ("fix", A)]


def test_cves_that_share_an_advisory_stay_two_flaws(tmp_path):
    write(tmp_path, {"a.json": osv_record(GHSA, A, aliases=[CVE, "CVE-2099-0002"])})
    assert read("osv", tmp_path).ids == [CVE, GHSA]
    assert read("osv", tmp_path, GHSA).ids == [GHSA]


def test_a_cve_record(tmp_path):
    versions = [{"version": A, "lessThan": B, "status": "affected", "versionType": "git"}]
    links = [{"url": f"{FORGE}/commit/{C}", "tags": ["patch"]}, {"url": f"{FORGE}/pull/7"}]
    record = cve_record(*links, affected=[{"repo": FORGE, "versions": versions}])
    found = read("cvelist", write(tmp_path, {f"cves/2099/0xxx/{CVE}.json": record}))
    assert leads(found) == [("introduced", A), ("range_end", B), ("fix", C), ("link", 7)]
    assert read("cvelist", tmp_path, "CVE-2099-12345") == Advisory(["CVE-2099-12345"])


def wide(text):
    return "".join(chr(ord(each) + 0xFEE0) for each in text)


@pytest.mark.parametrize("typed", [str, "{}.".format, "{}。".format, " {}; ".format, wide])
def test_a_value_may_come_out_of_a_sentence_or_be_typed_wide(tmp_path, typed):
    repo, link = typed(FORGE), typed(f"{FORGE}/commit/{C}")
    span = {"type": typed("GIT"), "repo": repo, "events": [{"fixed": typed(B)}]}
    osv = {"id": typed(GHSA), "aliases": [typed(CVE)], "affected": [{"ranges": [span]}]}
    osv["references"] = [{"type": typed("FIX"), "url": link}]
    versions = {"lessThan": typed(B), "status": typed("affected"), "versionType": typed("git")}
    product = {"repo": repo, "versions": [versions]}
    files = {
        "osv/a.json": json.dumps(osv, ensure_ascii=False),
        f"cves/2099/0xxx/{CVE}.json": cve_record(
            {"url": link, "tags": [typed("patch")]}, affected=[product]
        ),
        "data/CVE/list": f"{CVE}\n\tNOTE: Fixed by: {link}\n",
        f"active/{CVE}": f"Patches_tiny:\n upstream: {link}\n break-fix: - {typed(A)}\n",
    }
    write(tmp_path, files)
    for found in (read("osv", tmp_path / "osv"), read("cvelist", tmp_path)):
        assert leads(found) == [("range_end", B), ("fix", C)]
        assert found.repositories == [FORGE]
    assert leads(read("debian", tmp_path)) == [("fix", C)]
    assert leads(read("ubuntu", tmp_path)) == [("fix", C), ("fix", A)]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_debian_s_notes(tmp_path, newline):
    text = f"""\
CVE-2099-0002 (Another flaw)
\tNOTE: Fixed by: {FORGE}/commit/{"d" * 40}
{CVE} (A flaw ...)
\t- tiny 1.1-1
\tNOTE: {FORGE}/issues/6
\tNOTE: Introduced by: {FORGE}/commit/{A} (v0.9)
\tNOTE: {FORGE}/commit/{B} (v1.1)
\tNOTE: Regression fix: {FORGE}/commit/{C}.
"""
    found = read("debian", write(tmp_path, {"data/CVE/list": text.replace("\n", newline)}))
    assert leads(found) == [("link", 6), ("introduced", A), ("fix", B), ("link", C)]


def test_ubuntu_s_patches(tmp_path):
    text = f"""\
Candidate: {CVE}
Notes:
 someone> perhaps {FORGE}/commit/{"d" * 40}
Patches_tiny:
 upstream: {FORGE}/commit/{A} (1.x)
upstream_tiny: released (1.1)
Patches_linux:
 break-fix: {B} {C}|local-{CVE}
"""
    found = read("ubuntu", write(tmp_path, {f"retired/{CVE}": text}))
    assert leads(found) == [("fix", A), ("introduced", B), ("fix", C)]


def test_every_branch_of_a_layer(tmp_path):
    def patch(commit, tag=""):
        return f"{tag}\nUpstream-Status: Backport [{FORGE}/commit/{commit}]\n--- a/a.c\n+{CVE}\n"

    layer, folder = Repo.create(tmp_path / "layer"), "meta/recipes-x/tiny"
    source = 'SRC_URI = "git://forge.test/team/${BPN}.git;protocol=https"\n'
    layer.commit({f"{folder}/tiny_2.0.bb": source})
    layer.git("checkout", "-q", "-b", "old")
    patches = {
        f"{CVE}-pre1.patch": patch(A),
        "0001-Bound-it.patch": patch(B, f"CVE: CVE-2099-0002 {CVE}"),
        "other.patch": patch("d" * 40),
    }
    listing = "".join(f'SRC_URI += "file://{name}"\n' for name in patches)
    files = {f"{folder}/files/{name}": text for name, text in patches.items()}
    layer.commit(files | {f"{folder}/files/{CVE}.patch": patch(C), f"{folder}/tiny.inc": listing})
    layer.git("checkout", "-q", "main")

    feeds = Feeds([("layer", layer.path)], [], None)
    found = feeds.about(CVE, Advisory())

    assert leads(found) == [("fix", B), ("prerequisite", A)]
    assert {lead.source for lead in found.leads} == {"layer old tiny"}
    assert feeds.layers[0].version_of("tiny") == "2.0"
    assert feeds.layers[0].repositories_of("tiny") == [f"{FORGE}.git"]
    assert not Feeds([("layer", layer.path)], ["Layer"], None).about(CVE, Advisory()).leads


@pytest.mark.parametrize(
    "above", ["", f"CVE: {CVE}\nUpstream-Status: Backport\n\n", "Backport of:\n\n", f"CVE: {CVE}\n"]
)
@pytest.mark.parametrize("commit", [A, ""])
def test_a_layer_s_patch_names_its_commit_below_tags_or_a_note(tmp_path, above, commit):
    first_line = f"From {commit} Mon Sep 17 00:00:00 2001\n" if commit else ""
    mail = "From: A <a@project.test>\nDate: Thu, 1 Jan 1970 00:01:00 +0000\nSubject: Bound it\n"
    layer = Repo.create(tmp_path / "layer")
    layer.commit(
        {
            "recipes-x/tiny/tiny_1.0.bb": f'SRC_URI = "file://{CVE}.patch"\n',
            f"recipes-x/tiny/files/{CVE}.patch": f"{above}{first_line}{mail}\n--- a/a.c\n",
        }
    )
    (lead,) = read("layer", layer.path).leads
    assert (lead.commit, lead.subject, lead.author_time) == (commit, "Bound it", 60)


@pytest.mark.parametrize(
    ("page", "named"),
    [
        (f"commit/{A}.", A),
        (f"commit/{A}).", A),
        ("pull/7,", 7),
        ("pull/7.patch", 7),
        ("pull/7/changes", 7),
        ("pull/7/files?diff=split#top", 7),
        ("issues/7?page=2", 7),
        (f"pull/7/changes/{A}", A),
        (f"-/merge_requests/7/diffs?view=inline&commit_id={A}", A),
    ],
)
def test_links_as_people_paste_them(page, named):
    (lead,) = leads_at(f"{FORGE}/{page}", "osv", "fix")
    assert (lead.commit or lead.number, lead.repository or FORGE) == (named, FORGE)


@pytest.mark.parametrize("kind", ["cvelist", "osv", "debian", "ubuntu", "layer"])
def test_a_folder_of_another_kind_is_refused(tmp_path, kind):
    with pytest.raises(UsageError, match=str(tmp_path)):
        read(kind, tmp_path)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("python3-requests", "https://forge.test/psf/requests.git"),
        ("glib-2.0-native", "GLib"),
        ("expat", "git@forge.test:libexpat/libexpat"),
        ("libsndfile1", "libsndfile"),
        ("forge.test/team/tiny/v2", "tiny"),
    ],
)
def test_names_of_one_project(one, other):
    assert project_name(one) == project_name(other) != ""


@pytest.fixture
def server(tmp_path, monkeypatch):
    with api() as server:
        for name, value in (server.env | {"XDG_CACHE_HOME": str(tmp_path)}).items():
            monkeypatch.setenv(name, value)
        server.said = io.StringIO()
        server.feeds = lambda: Feeds([], [], Console(server.said))
        yield server


def test_the_services_are_asked_once_and_the_user_is_told_once(server):
    server.records = {
        f"/v1/vulns/{GHSA}": osv_record(GHSA, A, aliases=[CVE]),
        f"/api/cve/{CVE}": cve_record({"url": f"{FORGE}/commit/{B}"}),
    }
    server.refusals = [429, 429]
    for _ in range(2):
        found = server.feeds().about(GHSA, Advisory())
        assert (leads(found), found.problems) == ([("fix", A), ("link", B)], [])
    assert server.asked.count(f"/v1/vulns/{GHSA}") == 3
    assert server.asked.count(f"/api/cve/{CVE}") == 1
    assert server.said.getvalue().count("are sent to") == 2  # one line for each service


def test_osv_s_404_leads_to_the_flaw_s_aliases(server):
    server.records = {f"/v1/vulns/{GHSA}": osv_record(GHSA, A, aliases=[CVE])}
    assert leads(server.feeds().about(CVE, Advisory())) == [("fix", A)]


def test_osv_is_paged_through_for_a_flaw_that_it_has_under_another_id(server):
    others = [osv_record(f"PYSEC-2099-{n}", B) for n in (7, 8)]
    server.packages = {"pkg:pypi/tiny": [*others, osv_record(PYSEC, A, aliases=[CVE])]}
    found = server.feeds().about(CVE, Advisory(), "pkg:pypi/tiny@1.0")
    assert (found.ids, leads(found)) == ([CVE, PYSEC], [("fix", A)])
    assert server.asked.count("/v1/query") == 3


def test_an_outage_is_a_problem_for_every_flaw_and_is_not_remembered(server):
    assert server.feeds().about(GHSA, Advisory()) == Advisory([GHSA])  # a 404 is an answer
    server.refusals, server.asked, feeds = [503] * 4, [], server.feeds()
    for name in (GHSA, PYSEC):
        assert "HTTP status 503" in feeds.about(name, Advisory()).problems[0]
    assert len(server.asked) == 4
    server.records = {f"/v1/vulns/{GHSA}": osv_record(GHSA, A)}
    assert leads(server.feeds().about(GHSA, Advisory())) == [("fix", A)]


def test_an_answer_that_is_no_record_is_a_problem(server):
    server.records = {f"/v1/vulns/{GHSA}": json.dumps("Please sign in")}
    assert "must be a JSON object" in server.feeds().about(GHSA, Advisory()).problems[0]


def test_an_empty_list_is_not_a_tracker_that_knows_no_fix(tmp_path):
    with pytest.raises(UsageError, match="lists no CVE"):
        DebianTracker(write(tmp_path, {"data/CVE/list": "\n"}))


def test_an_empty_record_is_not_one_that_knows_no_fix(tmp_path):
    found = read("ubuntu", write(tmp_path, {f"active/{CVE}": "\n"}))
    assert found.problems == [f"{tmp_path}/active/{CVE} is empty"]
