"""The grpcurl session of the docs, run as it is written."""

import subprocess

from support import flawed, needs, pages


def test_grpcurl_drives_a_job_through_reflection():
    for program in ("grpcurl", "jq", "make"):
        needs.program(program)
    (session,) = pages.blocks("sh")
    with pages.served_project(flawed.clean) as repo:
        shell = ["bash", "-eu", "-o", "pipefail", "-c", session]
        done = subprocess.run(shell, cwd=repo.path.parent, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert {
            "backporter_api.v1.ExecutorService.ResolveConflicts",
            "NEED_NOTHING",
            "+    size = min(len(data), LIMIT)",
            "STATUS_DONE",
            "ASSURANCE_EQUIVALENT",
        } <= set(done.stdout.splitlines())
        assert b"min(len(data), LIMIT)" in repo.read(flawed.SOURCE)
        repo.git("apply", "--reverse", "--check", "../fix.patch")
