"""A fix given as a file or a URL. The forge is a local server."""

import pytest

from backporter_api.limits import MAX_PATCH_BYTES
from support import flawed
from support.cli import Cli
from support.model_server import ModelServer, respond
from support.repos import Repo


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


@pytest.fixture
def forge():
    with ModelServer() as server:
        yield server


@pytest.fixture
def published(tmp_path, repo):
    """A fix that `repo` does not hold, and its patch."""
    upstream = Repo.create(tmp_path / "upstream")
    upstream.commit({flawed.SOURCE: flawed.BASE})
    fix = upstream.commit({flawed.SOURCE: flawed.FIXED}, flawed.MESSAGE)
    repo.commit({flawed.SOURCE: flawed.BASE}, "Import")
    return fix, upstream.raw("format-patch", "-1", "--stdout")


@pytest.mark.parametrize(
    "save",
    [bytes, lambda patch: b"\xef\xbb\xbf" + patch.replace(b"\n", b"\r\n")],
    ids=["clean", "bom-crlf"],
)
def test_a_patch_file(cli, repo, published, save):
    (cli.folder / "the fix").write_bytes(save(published[1]))
    result = cli.served(repo, "the fix").result
    assert (result["fix_origin"], result["resolved_by"]) == ("patch", "merge")
    assert repo.read(flawed.SOURCE).decode() == flawed.FIXED
    assert repo.git("log", "-1", "--format=%B").startswith(flawed.MESSAGE)


@pytest.mark.parametrize("kind", ["commit", "pull"])
def test_a_url_is_looked_up_first_and_else_downloaded(cli, repo, published, forge, kind):
    fix, patch = published
    path = f"/team/tiny/commit/{fix}" if kind == "commit" else "/team/tiny/pull/7"
    forge.routes[f"{path}.patch"] = respond(b"", 302, {"Location": "/raw"})
    forge.routes["/raw"] = respond(patch)
    url = forge.origin + path

    assert "--offline" in cli.served(repo, url, "--offline").refusal()
    assert not forge.other_requests

    held = cli.served(repo, url, "--dry-run", upstream=cli.folder / "upstream").result
    assert (held["status"], held["fix_origin"]) == ("done", "upstream")
    assert bool(forge.other_requests) == (kind == "pull")

    fetched = cli.backport(repo, url, env={"OPENAI_API_KEY": "sk-not-for-forges"}).result
    assert (fetched["status"], fetched["fix_origin"]) == ("done", "patch")
    assert fetched["fixes"][0]["url"] == url
    assert not any("authorization" in request.headers for request in forge.other_requests)


@pytest.mark.parametrize(
    ("answer", "status", "cause"),
    [
        (lambda patch: respond(b"gone", 404), 2, "there is no patch at"),
        (lambda patch: respond(b"<html>Sign in</html>"), 2, "is not the patch of commit"),
        (lambda patch: respond(b"From " + b"0" * 40 + patch[45:]), 2, "is not the patch of"),
        (lambda patch: respond(patch + bytes(MAX_PATCH_BYTES)), 2, "over 16 MiB"),
        (lambda patch: respond(b"busy", 503), 3, "HTTP status 503"),
    ],
)
def test_a_bad_download(cli, repo, published, forge, answer, status, cause):
    fix, patch = published
    forge.routes[f"/t/tiny/commit/{fix}.patch"] = answer(patch)
    done = cli.served(repo, f"{forge.origin}/t/tiny/commit/{fix}")
    assert done.status == status and cause in done.stderr and done.stderr.count("\n") == 1


def test_a_redirect_to_another_site_is_not_followed(cli, repo, published, forge):
    fix, patch = published
    with ModelServer(routes={"/raw": respond(patch)}) as other:
        moved = respond(b"", 302, {"Location": f"{other.origin}/raw"})
        forge.routes[f"/t/tiny/commit/{fix}.patch"] = moved
        done = cli.served(repo, f"{forge.origin}/t/tiny/commit/{fix}")
    assert "another site" in done.refusal() and not other.other_requests
