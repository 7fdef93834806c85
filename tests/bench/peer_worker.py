"""One backport by yocto-security-tools 1.3 for each line on stdin. Run by speed.py.

It runs in the peer's own environment, on the peer's in-process tool runtime with a no-op devtool:
preflight, open, and the shortest path from a conflict to an accepted result.
"""

import json
import sys
import time
from pathlib import Path

from cve_agent.openai_deadline import SessionDeadline
from cve_agent.openai_host_tools import OpenAIHostToolRuntime
from cve_agent.openai_preflight import RepositoryPreflight

TIMEOUT = 600


def backport(work, agent_dir, fix, path, resolution):
    preflight = RepositoryPreflight(Path(work), [path], SessionDeadline.from_timeout(TIMEOUT)).run()
    if not preflight.ok:
        raise RuntimeError(f"preflight: {preflight.error_code.value}")
    runtime = OpenAIHostToolRuntime(Path(work), [path], "bench", TIMEOUT, Path(agent_dir))

    def call(tool, **arguments):
        result = runtime.dispatch(tool, arguments)
        if not result.success:
            raise RuntimeError(f"{tool}: {result.payload.get('error')}")
        return result.payload

    call("git_cherry_pick_start", revision=fix)
    (region,) = call("git_conflict_regions")["files"][0]["regions"]
    view = call("read_file_range", path=path, start_line=950, line_count=100)
    lines = {key: region[key] for key in ("start_line", "end_line")}
    call("replace_lines", path=path, expected_sha256=view["sha256"], new_text=resolution, **lines)
    call("git_stage", paths=[path])
    call("git_cherry_pick_continue", resolution_note="Kept the stable offset.")
    call("build_recipe")
    call("finish", status="done", reason="resolved")


for line in sys.stdin:
    start = time.perf_counter()
    try:
        backport(**json.loads(line))
        reply = {"seconds": time.perf_counter() - start}
    except RuntimeError as error:
        reply = {"error": str(error)}
    print(json.dumps(reply), flush=True)
