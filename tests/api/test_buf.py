"""The proto keeps to buf's standard style, and breaks no client of the baseline."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support import needs

PROTO = Path(__file__).parents[2] / "proto"
BREAKING = ["breaking", "--against", PROTO / "baseline.binpb"]


@pytest.fixture
def buf(tmp_path, monkeypatch):
    program = needs.program("buf")
    monkeypatch.setenv("BUF_CACHE_DIR", str(tmp_path / "cache"))

    def run(words, folder):
        done = subprocess.run([program, *words], cwd=folder, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return run


@pytest.mark.parametrize("words", [["lint"], BREAKING], ids=["lint", "breaking"])
def test_the_proto_passes(buf, words):
    assert buf(words, PROTO) == (0, "")


@pytest.mark.parametrize(
    ("words", "replacement", "complaint"),
    [
        (["lint"], "uint32 scopeSize = 7;", "should be lower_snake_case"),
        (BREAKING, "", '"scope_size" on message "OpenJobResponse" was deleted'),
    ],
    ids=["misnamed", "removed"],
)
def test_a_spoilt_field_is_caught(buf, tmp_path, words, replacement, complaint):
    copy = shutil.copytree(PROTO, tmp_path / "proto", ignore=shutil.ignore_patterns("*.py*"))
    proto = copy / "backporter_api/v1/executor.proto"
    proto.write_text(proto.read_text().replace("uint32 scope_size = 7;", replacement))
    status, said = buf(words, copy)
    assert status == 100 and complaint in said
