"""The API key goes to the model's server and nowhere else."""

from pathlib import Path

import pytest

from support import flawed
from support.cli import Cli, finish
from support.model_server import ModelServer, calls, error

KEY = "sk-marker-0123456789"
ENV = {"OPENAI_API_KEY": KEY, "HTTPS_PROXY": "http://127.0.0.1:1", "SSH_AUTH_SOCK": "/absent"}


def files_with_the_key(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in paths if KEY.encode() in path.read_bytes()]


def children(pid):
    listings = Path(f"/proc/{pid}/task").glob("*/children")
    return [child for listing in listings for child in listing.read_text().split()]


def test_an_echoed_key_is_in_no_output_file_child_or_commit(tmp_path, repo):
    cli, fix = Cli(tmp_path, **ENV), flawed.conflicting(repo)
    seen = {}

    def look_around(request):
        environments = [Path(f"/proc/{pid}/environ").read_text() for pid in children(process.pid)]
        seen.update(environments=environments, files=files_with_the_key(tmp_path))
        seen.update(own=Path(f"/proc/{process.pid}/environ").read_text())
        return flawed.resolve()

    echo = calls(
        ("resolve_conflicts", flawed.resolution(note=f"Signed with {KEY}")),
        text=f"Your key is {KEY}.",
        reasoning_content=f"PRIVATE THOUGHT about {KEY}",
    )
    with ModelServer([echo, look_around, flawed.finish()], key=KEY) as server:
        process = cli.start(*cli.words(repo, fix, *flawed.options(server, "--build", "env")))
        done = finish(process)

    assert (done.status, done.result["resolved_by"]) == (0, "model")
    assert KEY in seen["own"] and seen["files"] == []
    [executor] = seen["environments"]
    assert not [value for value in ENV.values() if value in executor]
    assert "Your key is [REDACTED]" in done.stderr and KEY not in done.stdout + done.stderr
    assert files_with_the_key(tmp_path) == []
    assert KEY.encode() not in repo.raw("cat-file", "--batch-all-objects", "--batch")
    assert "PRIVATE THOUGHT" not in (done.out / "transcript.jsonl").read_text() + done.stderr


def test_a_key_echoed_in_an_error_is_redacted(tmp_path, repo):
    with ModelServer([error(401, f"Incorrect API key: {KEY}")]) as server:
        done = Cli(tmp_path, **ENV).served(repo, flawed.conflicting(repo), *flawed.options(server))
    assert "[REDACTED]" in done.result["provider_evidence"]["excerpt"]
    assert KEY not in done.stdout + done.stderr and files_with_the_key(tmp_path) == []


@pytest.mark.parametrize("variable", ["OPENAI_API_KEY", f"OTHER={KEY}"])
def test_the_key_cannot_be_handed_to_a_check(tmp_path, repo, variable):
    with ModelServer() as server:
        options = [*server.flags, "--sandbox-env", variable]
        line = Cli(tmp_path, **ENV).backport(repo, "main", *options).refusal()
    assert "API key would reach the checks" in line and KEY not in line
