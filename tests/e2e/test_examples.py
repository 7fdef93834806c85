"""The second orchestrator and the Python example of the docs, against a real executor."""

import contextlib
import json
import runpy

import pytest

from support import flawed, needs, pages
from support.model_server import MODEL, ModelServer, call, calls, say


@pytest.fixture(autouse=True)
def _make():
    needs.program("make")


@pytest.fixture
def orchestrate(monkeypatch, capsys):
    def run(repo, script):
        example = str(pages.ROOT / "examples/orchestrator.py")
        address = f"unix:{repo.path.parent}/executor.sock"
        with ModelServer(script) as model:
            monkeypatch.setenv("OPENAI_BASE_URL", model.url)
            monkeypatch.setenv("OPENAI_API_KEY", "unused")
            monkeypatch.setenv("no_proxy", "*")
            monkeypatch.setattr("sys.argv", [example, address, "project", "main", MODEL])
            with pytest.raises(SystemExit) as ended:
                runpy.run_path(example, run_name="__main__")
        return ended.value.code, json.loads(capsys.readouterr().out), model

    return run


def test_the_second_orchestrator_resolves_a_conflict_within_the_scope(orchestrate):
    script = [
        call("write_file", path="Makefile", content="all:\n"),
        calls(("git_status", "{")),
        flawed.resolve(),
        flawed.finish(),
    ]
    with pages.served_project(flawed.conflicting) as repo:
        status, outcome, model = orchestrate(repo, script)
        assert (status, outcome["status"], outcome["resolved_by"]) == (0, "done", "model")
        assert (repo.head, repo.read(flawed.SOURCE).decode()) == (
            outcome["commit"],
            flawed.RESOLVED,
        )
    out_of_scope, malformed, _ = map(json.loads, model.requests[-1].results)
    assert "scope" in out_of_scope["error"] and "Expecting" in malformed["error"]


def test_a_model_that_only_claims_success_publishes_nothing(orchestrate):
    with pages.served_project(flawed.conflicting) as repo:
        before = repo.snapshot()
        status, outcome, model = orchestrate(repo, [flawed.finish(), say("It is done.")])
        assert (status, outcome["status"], repo.snapshot()) == (1, "needs_human", before)
    assert "obstacles" in model.requests[-1].results[0]


def test_a_fix_that_merges_needs_no_model(orchestrate):
    with pages.served_project(flawed.clean) as repo:
        status, outcome, model = orchestrate(repo, [])
        assert (status, outcome["commit"], model.requests) == (0, repo.head, [])


def test_the_python_example_of_the_docs(capsys):
    (example,) = pages.blocks("python")
    with pages.served_project(flawed.clean) as repo, contextlib.chdir(repo.path.parent):
        exec(example, {})
        assert b"min(len(data), LIMIT)" in repo.read(flawed.SOURCE)
    printed = capsys.readouterr().out
    assert "'resolve_conflicts'" in printed and "Subject: [PATCH] Bound the size" in printed
