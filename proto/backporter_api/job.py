"""An open job, seen from a client that takes nothing on trust."""

import uuid
from collections.abc import Mapping
from typing import Any, Self

from backporter_api.channel import Channel, OnProgress
from backporter_api.distrust import bad_reply, check_finished, check_opened
from backporter_api.errors import Code, ExecutorError
from backporter_api.limits import MAX_STEPS
from backporter_api.methods import METHODS, method_of
from backporter_api.plain import Json, without_receipt
from backporter_api.receipts import sha256, verify_chain, verify_reply
from backporter_api.tools import TOOLS, tool_named
from backporter_api.v1 import executor_pb2 as pb


class Job:
    """Checks the receipt of every reply. As a context manager, it closes the job at the end."""

    def __init__(
        self, channel: Channel, opened: pb.OpenJobResponse, demands: pb.OpenJobRequest
    ) -> None:
        check_opened(opened)
        self._channel, self._demands = channel, demands
        self.id = opened.job_id
        self.opened = opened
        self.receipts = [opened.receipt]
        self.finished: pb.FinishResponse | None = None
        self.assisted_by = ""  # set it to the model's name, for the trailer of its commits

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    @property
    def outcome(self) -> pb.Outcome | None:
        """The executor's verdict, once the job has ended."""
        return self.finished.outcome if self.finished else None

    @staticmethod
    def tools() -> list[Json]:
        """Every tool with its JSON Schema, as Chat Completions takes them."""
        return [tool.function for tool in TOOLS.values()]

    def apply_fixes(self, on_progress: OnProgress | None = None) -> pb.ApplyFixesResponse:
        """Try the merge, the rules and the checks, and learn what the job still needs."""
        reply: pb.ApplyFixesResponse = self.send(pb.ApplyFixesRequest(), on_progress=on_progress)
        return reply

    def call(
        self,
        name: str,
        arguments: Mapping[str, object] | None = None,
        *,
        request_id: str | None = None,
        preview: bool = False,
        on_progress: OnProgress | None = None,
    ) -> Json:
        """Run a tool by its name. The result leaves out the receipt and every empty field."""
        request = tool_named(name).request({} if arguments is None else arguments)
        reply = self.send(request, request_id=request_id, preview=preview, on_progress=on_progress)
        return without_receipt(reply)

    def send(
        self,
        request: Any,
        *,
        request_id: str | None = None,
        preview: bool = False,
        on_progress: OnProgress | None = None,
    ) -> Any:
        """Run one step, given as its request message, and return its reply message."""
        request.call.CopyFrom(
            pb.Call(
                job_id=self.id,
                request_id=request_id or uuid.uuid4().hex,
                preview=preview,
                assisted_by=self.assisted_by,
            )
        )
        reply = self._channel.call(method_of(request), request, on_progress)
        verify_reply(request, reply)
        self._accept(reply.receipt)
        if isinstance(reply, pb.FinishResponse) and reply.HasField("outcome"):
            self._end(reply)
        return reply

    def cancel(self) -> None:
        """From another thread: stop the call that is running a check. It raises CANCELLED."""
        self._channel.cancel(self.id)

    def refresh(self) -> None:
        """Learn of steps whose replies this client did not see."""
        while True:
            request = pb.GetJobRequest(job_id=self.id, after_sequence=len(self.receipts))
            found = self._channel.call(METHODS["GetJob"], request)
            verify_chain(found.receipts, after=self.receipts[-1])
            self.receipts += found.receipts
            if not found.receipts or len(self.receipts) >= min(found.receipt_count, 2 * MAX_STEPS):
                break
        if found.HasField("finished"):
            self._end(found.finished)

    def read_artifact(self, name: str) -> bytes:
        """A file that the outcome lists, checked against its size and hash."""
        listed = self.outcome.artifacts if self.outcome else ()
        artifact = next((each for each in listed if each.name == name), None)
        if artifact is None:
            raise ExecutorError(Code.NOT_FOUND, f"the outcome lists no artifact {name}")
        data = bytearray()
        while len(data) < artifact.size:
            request = pb.ReadArtifactRequest(job_id=self.id, name=name, offset=len(data))
            piece = self._channel.call(METHODS["ReadArtifact"], request).piece
            if not piece.data or sha256(piece.data) != piece.sha256:
                raise bad_reply(f"a piece of {name} is damaged")
            data += piece.data
        if (len(data), sha256(bytes(data))) != (artifact.size, artifact.sha256):
            raise bad_reply(f"{name} does not match its hash")
        return bytes(data)

    def close(self) -> None:
        self._channel.call(METHODS["CloseJob"], pb.CloseJobRequest(job_id=self.id))

    def _accept(self, receipt: pb.Receipt) -> None:
        if receipt.sequence == len(self.receipts) + 1:
            verify_chain([receipt], after=self.receipts[-1])
            self.receipts.append(receipt)
        elif receipt.sequence > len(self.receipts):
            self.refresh()
        self._require_in_chain(receipt)

    def _require_in_chain(self, receipt: pb.Receipt) -> None:
        if self.receipts[receipt.sequence - 1 : receipt.sequence] != [receipt]:
            raise bad_reply(f"receipt {receipt.sequence} is not the one in the chain")

    def _end(self, finished: pb.FinishResponse) -> None:
        self._require_in_chain(finished.receipt)
        check_finished(finished, self.opened, self._demands)
        self.finished = finished
