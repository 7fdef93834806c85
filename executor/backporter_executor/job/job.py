"""Running a job's steps: one at a time, each at most once, each journalled before its reply."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from backporter_api.errors import Code, ExecutorError
from backporter_api.limits import MAX_ARGUMENT_BYTES, MAX_PIECE_BYTES, MAX_STEPS
from backporter_api.methods import method_of
from backporter_api.receipts import sha256
from backporter_api.v1 import executor_pb2 as pb
from backporter_executor.checks.model import Watch
from backporter_executor.job.journal import Journal
from backporter_executor.job.opening import ReadUpload, open_resources, reopen_resources
from backporter_executor.job.state import State
from backporter_executor.job.step import Resources, Step
from backporter_executor.job.views import opened_view
from backporter_executor.sandbox.scratch import remove_tree
from backporter_executor.tools import STEPS
from backporter_executor.workspaces.model import HalfPublishedError, Site

_WAIT_FOR_TURN_SECONDS = 30
_RECEIPTS_PER_PAGE = 1000
_STEPS_KEPT_FOR_FINISH = 100


class Job:
    def __init__(self, resources: Resources, journal: Journal) -> None:
        self.resources, self.journal = resources, journal
        self.last_used = time.monotonic()
        self._turn = threading.Lock()
        self._watch = Watch()
        self._is_closed = False

    @classmethod
    def open(cls, site: Site, client: str, read_upload: ReadUpload, watch: Watch) -> Self:
        resources, state = open_resources(site, client, read_upload, watch)
        try:
            opened = opened_view(Step(resources, state))
            journal = Journal.begin(site.job_dir, resources.spec, site.request, opened, state)
        except BaseException:
            resources.close()
            raise
        return cls(resources, journal)

    @classmethod
    def restore(cls, job_dir: Path, site_for: Callable[[pb.OpenJobRequest], Site]) -> Self:
        """The job as its journal left it. Call `settle` next."""
        journal = Journal.load(job_dir)
        return cls(reopen_resources(site_for(journal.request), journal.spec), journal)

    @property
    def is_busy(self) -> bool:
        return self._turn.locked()

    def run(self, request: Any, watch: Watch) -> Any:
        if not 0 < len(request.call.request_id) <= 128:
            raise ExecutorError(Code.INVALID_ARGUMENT, "give a request_id of 1 to 128 characters")
        if request.ByteSize() > MAX_ARGUMENT_BYTES + 1024:
            raise ExecutorError(Code.TOO_LARGE, f"the request is over {MAX_ARGUMENT_BYTES} bytes")
        with self._my_turn(watch):
            self._roll_forward()
            earlier = self.journal.reply_to(request)
            return earlier or self._step(request, self.journal.state, watch)

    def settle(self) -> None:
        """Finish publishing, if a crash interrupted it."""
        with self._my_turn(Watch()):
            self._roll_forward()

    def describe(self, after_sequence: int) -> pb.GetJobResponse:
        self.last_used, receipts = time.monotonic(), self.journal.receipts
        return pb.GetJobResponse(
            opened=self.journal.opened,
            finished=self.journal.finished,
            receipts=receipts[after_sequence : after_sequence + _RECEIPTS_PER_PAGE],
            receipt_count=len(receipts),
        )

    def read_artifact(self, name: str, offset: int) -> pb.Piece:
        self.last_used, finished = time.monotonic(), self.journal.finished
        artifacts = finished.outcome.artifacts if finished else ()
        if not any(each.name == name and offset <= each.size for each in artifacts):
            raise ExecutorError(Code.NOT_FOUND, f"the job has no artifact {name[:200]!r}")
        with (self.resources.artifacts_dir / name).open("rb") as file:
            file.seek(offset)
            data = file.read(MAX_PIECE_BYTES)
        return pb.Piece(data=data, sha256=sha256(data))

    def suspend(self) -> None:
        """Stop the step under way, and leave the job on disk for the next executor."""
        self._watch.cancelled.set()
        with self._turn:
            self._is_closed = True
            self.resources.store.close()

    def delete(self) -> None:
        self._watch.cancelled.set()
        with self._turn:
            if not self._is_closed:
                self._roll_forward()
                self._is_closed = True
                self.resources.close()
                self.journal.delete()  # first, so that half a folder is never taken for a job
                remove_tree(self.resources.site.job_dir)

    @contextlib.contextmanager
    def _my_turn(self, watch: Watch) -> Iterator[None]:
        if not self._turn.acquire(timeout=_WAIT_FOR_TURN_SECONDS):
            raise ExecutorError(Code.BUSY, "another call of this job is still running")
        try:
            if self._is_closed:
                raise ExecutorError(Code.UNKNOWN_JOB, "the job is closed")
            self._watch = watch
            yield
        finally:
            self.last_used = time.monotonic()
            self._turn.release()

    def _roll_forward(self) -> None:
        if intent := self.journal.intent:
            self._step(intent.request, intent.state, Watch())

    def _step(self, request: Any, state: State, watch: Watch) -> Any:
        method, journal = method_of(request), self.journal
        if state.ended and not method.only_reads:
            raise ExecutorError(Code.WRONG_STATE, "the job has ended")
        if len(journal.receipts) >= MAX_STEPS + _STEPS_KEPT_FOR_FINISH * (method.name == "Finish"):
            raise ExecutorError(Code.TOO_LARGE, f"the job has taken {MAX_STEPS} steps: finish it")
        step = Step(self.resources, state, request.call, watch, partial(journal.declare, request))
        is_rolling_forward = journal.intent is not None
        try:
            reply = STEPS[method.name](step, request)
        except Exception as error:
            # The client is told that it failed, so a restart must not publish after all.
            if not is_rolling_forward and not isinstance(error, HalfPublishedError):
                journal.withdraw()
            raise
        if step.state != state and not request.call.preview:
            state = replace(step.state, last_operation=method.name)
        journal.keep(request, reply, state)
        return reply
