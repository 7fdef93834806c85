"""A whole orchestrator: python orchestrator.py unix:PATH WORKSPACE FIX MODEL

OPENAI_BASE_URL and OPENAI_API_KEY name the model server. The outcome is printed as JSON.
"""

import json
import sys
from typing import Any

from openai import OpenAI

from backporter_api import Executor, ExecutorError, Job
from backporter_api.briefing import opening_messages
from backporter_api.plain import to_plain
from backporter_api.v1 import executor_pb2 as pb

MAX_TURNS = 20
CLAIMS = {pb.NEED_NOTHING: "done", pb.NEED_CONFIRMATION: "not_applicable"}


def run_tool(job: Job, function: dict[str, str]) -> object:
    try:
        return job.call(function["name"], json.loads(function["arguments"]))
    except json.JSONDecodeError as problem:
        function["arguments"] = "{}"  # a server refuses a history that holds bad JSON
        return {"error": str(problem)}
    except ExecutorError as refusal:
        return {"error": str(refusal)}


def converse(job: Job, model: str, messages: list[Any]) -> None:
    client, job.assisted_by = OpenAI(), model
    tools: list[Any] = job.tools()
    for _ in range(MAX_TURNS):
        reply = client.chat.completions.create(model=model, messages=messages, tools=tools)
        messages.append(reply.choices[0].message.to_dict())
        calls = messages[-1].get("tool_calls") or []
        for call in calls:
            content = json.dumps(run_tool(job, call["function"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
        if job.outcome or not calls:
            return


def main(address: str, workspace: str, fix: str, model: str) -> int:
    with Executor(address) as executor, executor.open_job(workspace, [fix]) as job:
        applied = job.apply_fixes()
        if applied.need in (pb.NEED_RESOLUTION, pb.NEED_REPAIR):
            converse(job, model, opening_messages(job, applied))
        elif claim := CLAIMS.get(applied.need):
            job.call("finish", {"status": claim, "reason": applied.reason})
        if not job.outcome:
            job.call("finish", {"status": "needs_human", "reason": applied.reason})
        assert job.outcome
        print(json.dumps(to_plain(job.outcome), indent=2))
        return 0 if job.outcome.status in (pb.STATUS_DONE, pb.STATUS_ALREADY_APPLIED) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 5 else __doc__)
