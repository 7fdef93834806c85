"""An agent's backports, one after another. Every call blocks, and raises for a refusal."""

import contextlib
import itertools
import json
import os
from dataclasses import asdict, replace
from typing import Self

from backporter.connection import Connection
from backporter.console import Console
from backporter.errors import BackporterError, UsageError, explained
from backporter.mcp.backport import Backport
from backporter.mcp.tools import START, parse_start
from backporter.out import Out
from backporter.spec import Fix, JobSpec
from backporter_api import Code, ExecutorError, Job
from backporter_api.briefing import INSTRUCTIONS, first_message
from backporter_api.channel import OnProgress
from backporter_api.plain import Json, enum_values
from backporter_api.tools import tool_named
from backporter_api.v1 import executor_pb2 as pb

_ADVICE = {
    pb.NEED_NOTHING: "Nothing is left to change. Read any findings, then call finish with done.",
    pb.NEED_PERSON: "No edit can mend this. Call finish with needs_human.",
    pb.NEED_CONFIRMATION: "If the flawed code is indeed absent, call finish with not_applicable.",
}
_TOLD_OF_RESULT = {
    *("status", "code", "reason", "assurance", "findings", "checks"),
    *("commit", "layer_commit", "published_ref", "patches", "next_steps", "out"),
}


class Desk:
    """As a context manager, it hands over the work of a backport that is still open at the end."""

    def __init__(self, connection: Connection, spec: JobSpec, out: Out, console: Console) -> None:
        self._connection, self._spec, self._out, self._console = connection, spec, out, console
        self._backport: Backport | None = None
        self._is_first = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        if self._backport:
            self._backport.give_up()
            self._deliver(self._backport)

    def call(self, name: str, arguments: Json, agent: str, on_progress: OnProgress) -> str:
        """The text that the agent reads."""
        if name == START:
            return self._start(arguments, on_progress)
        tool_named(name)
        if not (backport := self._backport):
            raise UsageError(f"no backport is open: call {START} first", Code.WRONG_STATE)
        if name == "finish" and backport.has_ended():
            return self._deliver(backport)
        backport.job.assisted_by = agent
        result = backport.call(name, arguments, on_progress)
        if backport.job.outcome:
            return self._deliver(backport)
        if obstacles := result.get("obstacles"):
            checks = _compact({"checks": result["checks"]}) if "checks" in result else ""
            raise UsageError(" ".join(["done is refused:", *obstacles, checks]), Code.WRONG_STATE)
        return _compact(result or {"ok": True})

    def _start(self, arguments: Json, on_progress: OnProgress) -> str:
        """A start that fails or is cancelled leaves no job and no file."""
        revisions, cve_ids = parse_start(arguments)
        if self._backport:
            problem = "a backport is open: git_status shows it, and finish ends it"
            raise UsageError(problem, Code.WRONG_STATE)
        spec = replace(self._spec, fixes=tuple(map(Fix, revisions)), cve_ids=cve_ids)
        with contextlib.ExitStack() as undo:
            job = undo.enter_context(self._open(spec, revisions))
            applied = job.apply_fixes(on_progress)
            briefing = first_message(job, applied)
            repo = self._connection.target.repo
            backport = Backport(job, spec, repo, self._next_out(), self._console)
            backport.record_start(applied)
            undo.pop_all()
        self._backport, self._is_first = backport, False
        return f"{briefing}\n\n# What to do\n\n{_ADVICE.get(applied.need, INSTRUCTIONS)}"

    def _open(self, spec: JobSpec, revisions: list[str]) -> Job:
        """The agent's words go to the executor as revisions, never to a file or a download."""
        options = {
            name: value
            for name, value in asdict(spec).items()
            if name in pb.OpenJobRequest.DESCRIPTOR.fields_by_name and name != "fixes"
        }
        options["require"] = enum_values(pb.Assurance).get(options["require"])
        options["least_sandbox"] = enum_values(pb.SandboxLevel).get(options["least_sandbox"])
        if spec.committer:
            options["committer"] = pb.Identity(name=spec.committer[0], email=spec.committer[1])
        workspace = self._connection.target.workspace
        return self._connection.executor.open_job(workspace, revisions, **options)

    def _next_out(self) -> Out:
        if self._is_first:
            return self._out
        folders = (self._out.path / f"backport-{number}" for number in itertools.count(2))
        folder = next(each for each in folders if not os.path.lexists(each))
        folder.mkdir()
        return Out(folder)

    def _deliver(self, backport: Backport) -> str:
        try:
            result = backport.deliver()
        except (ExecutorError, OSError) as error:
            # The fix may be published by now, which the agent must hear.
            failure = explained(error)
            problem = f"the backport has ended, but its files could not be saved: {failure}"
            raise BackporterError(f"{problem}; finish tries again", failure.code) from None
        self._backport = None
        return _compact(result.model_dump(include=_TOLD_OF_RESULT, exclude_none=True))


def _compact(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
