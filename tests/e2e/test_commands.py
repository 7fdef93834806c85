"""Help, completion, `demo` and `doctor`."""

import re
import shlex

import pytest

from backporter.cli import COMMANDS, build_parser
from support.cli import Cli
from support.flawed import PROBE
from support.model_server import ModelServer, say


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_an_example_that_parses(command, capsys):
    with pytest.raises(SystemExit):
        build_parser([command]).parse_args([command, "--help"])
    examples = re.findall(r"^  backporter (.*)", capsys.readouterr().out, re.MULTILINE)
    assert examples
    for example in examples:
        assert build_parser([command]).parse_args(shlex.split(example)).command == command


@pytest.mark.parametrize("words", ["--help", "run --help", "--version"])
def test_help_imports_nothing_heavy(cli, words):
    done = cli.run(*words.split(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.status == 0 and "backporter" in done.stdout and "argparse" in loaded
    assert not loaded & {"grpc", "google.protobuf", "httpx", "pydantic", "asyncio"}


def test_no_command_is_one_line(cli):
    assert "COMMAND" in cli.in_process().refusal()


def test_shell_completion(cli):
    line, answer = "backporter run --repr", cli.folder / "completions"
    asked = {"_ARGCOMPLETE": "1", "COMP_LINE": line, "COMP_POINT": str(len(line))}
    cli.run(env=asked | {"_ARGCOMPLETE_STDOUT_FILENAME": str(answer)})
    assert answer.read_text().split() == ["--reproducer"]


def test_the_demo_ends_proven(cli):
    done = cli.run("demo", "--json")
    result = done.result
    assert (done.status, result["assurance"], result["resolved_by"]) == (0, "proven", "merge")
    assert set(result["checks"].values()) == {"passed"} and result["sandbox"] != "external"
    logs = [log.read_text() for log in (done.out / "logs").iterdir()]
    assert any("a file outside the root was served" in log for log in logs)
    assert any("the request was refused" in log for log in logs)


def test_doctor_says_what_works_and_how_to_mend_the_rest(cli):
    well = cli.in_process("doctor")
    assert well.status == 0 and re.search(r"ok +sandbox +(bubblewrap|landlock)", well.stdout)
    assert "git config --global" in well.stdout

    ill = cli.in_process("doctor", "--sandbox", "bubblewrap", env={"PATH": str(cli.home)})
    assert ill.status == 3 and re.search(r"FAIL .*[Gg]it", ill.stdout)

    away = cli.in_process("doctor", "--executor", f"unix:{cli.folder}/absent")
    assert away.status == 3 and "cannot reach the executor" in away.stdout


def test_doctor_probes_the_model_only_when_asked(cli):
    with ModelServer(PROBE) as server:
        env = {"CVE_AGENT_OPENAI_MODEL": "scripted", "CVE_AGENT_OPENAI_BASE_URL": server.url}
        assert "not tried" in cli.in_process("doctor", env=env).stdout and not server.requests
        done = cli.in_process("doctor", "--model", env=env)
    assert done.status == 0 and "calls tools" in done.stdout and len(server.requests) == 4


def test_verify_backend_needs_no_workspace(cli):
    with ModelServer([*PROBE, say("ready"), say("I have no tools.")]) as server:
        assert cli.in_process("run", "--verify-backend", *server.flags).status == 0
        failed = cli.in_process("run", "--verify-backend", *server.flags)
    assert failed.status == 3 and "PROVIDER_TOOL_PROTOCOL_UNSUPPORTED" in failed.stdout
    assert "no model is set" in cli.in_process("run", "--verify-backend").refusal()
