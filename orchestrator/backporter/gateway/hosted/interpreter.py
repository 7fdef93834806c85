"""`code_interpreter`, on the operator's `backporter-executor interpreter`."""

from functools import partial
from pathlib import Path

from backporter.gateway.config import InterpreterConfig
from backporter.gateway.events import Writer
from backporter.gateway.hosted.result import ToolFailure, bounded
from backporter.gateway.tools import Tool, one_string, string_argument
from backporter.gateway.wire import ApiError, Json, new_id
from backporter_api.text import one_line, valid_unicode

# The service has its own, shorter limit. This one is for a service that hangs.
_DEADLINE_SECONDS = 3600


def interpreter_tool(config: InterpreterConfig | None, param: str) -> Tool:
    if config is None:
        message = "The gateway's operator has not enabled code_interpreter."
        raise ApiError(message, code="tool_not_enabled", param=param)
    return Tool(
        function="code_interpreter",
        kind="code_interpreter",
        name="code_interpreter",
        description=(
            "Run a Python program and return what it prints. There is no network, and nothing "
            "is kept from one run to the next."
        ),
        parameters=one_string("code", "The whole program."),
        run=partial(_run, config.socket),
    )


async def _run(socket: Path, arguments: Json, writer: Writer) -> str:
    code = string_argument(arguments, "code") or ""
    item = writer.add(
        "ci",
        type="code_interpreter_call",
        status="in_progress",
        container_id=new_id("cntr"),
        code="",
        outputs=None,
    )
    item.send("code_interpreter_call.in_progress")
    item.send_whole("code_interpreter_call_code", "code", code)
    item.send("code_interpreter_call.interpreting")
    try:
        status, logs = "completed", await _execute(socket, code)
        item.send("code_interpreter_call.completed")
    except ToolFailure as failure:
        status, logs = "failed", failure.report()
    item.finish(status=status, outputs=[{"type": "logs", "logs": logs}])
    return logs or "The program printed nothing."


async def _execute(socket: Path, code: str) -> str:
    import grpc

    from backporter_api.v1.interpreter_pb2 import RunCodeRequest
    from backporter_api.v1.interpreter_pb2_grpc import InterpreterServiceStub

    if not code:
        raise ToolFailure("`code` must be a string that is not empty.")
    try:
        async with grpc.aio.insecure_channel(f"unix:{socket}") as channel:
            request = RunCodeRequest(code=valid_unicode(code))
            reply = await InterpreterServiceStub(channel).RunCode(
                request, timeout=_DEADLINE_SECONDS
            )
    except grpc.aio.AioRpcError as error:
        if error.code() == grpc.StatusCode.UNAVAILABLE:
            raise ToolFailure("the interpreter service cannot be reached.") from None
        raise ToolFailure(one_line(error.details() or error.code().name)) from None
    if reply.timed_out:
        raise ToolFailure(f"the program ran out of time.\n{reply.output}")
    if reply.exit_status:
        raise ToolFailure(f"the program exited with status {reply.exit_status}.\n{reply.output}")
    return bounded(reply.output)
