"""Real Ollama and llama-server, each on a port of its own, with a very small real model.

Import the fixtures into a test marked `live`. `llama_server` needs `ollama` imported too, which
converts the model. docs/models.md says what to install.
"""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

PLAIN_MODEL = "small"  # with its own template, which has no tools
TOOL_MODEL = "small-tools"
LLAMA_CONTEXT = 8192

# The model is not trained for tools. These templates only let the servers' parsers run.
OLLAMA_TEMPLATE = (
    "{{ if .Tools }}<|im_start|>system\nYou can call:"
    "{{ range .Tools }} {{ .Function.Name }}{{ end }}<|im_end|>\n{{ end }}"
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}"
    "{{ if .ToolCalls }}<tool_call>{{ range .ToolCalls }}"
    '{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}'
    "{{ end }}</tool_call>{{ end }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
)
JINJA_TEMPLATE = (
    "{% if tools %}<|im_start|>system\nYou can call:"
    "{% for tool in tools %} {{ tool.function.name }}{% endfor %}<|im_end|>\n{% endif %}"
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content or '' }}"
    "{% for call in message.tool_calls or [] %}<tool_call>"
    '{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}'
    "</tool_call>{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@dataclass
class LiveServer:
    origin: str
    model: str = TOOL_MODEL

    @property
    def url(self):
        return f"{self.origin}/v1"

    @property
    def flags(self):
        return ["--model", self.model, "--openai-base-url", self.url]

    def post(self, path, **body):
        response = httpx.post(self.origin + path, json=body, trust_env=False, timeout=300)
        return response.raise_for_status().json()


@pytest.fixture(scope="session")
def ollama(tmp_path_factory):
    program, folder = (
        _program("ollama", "BACKPORTER_LIVE_OLLAMA"),
        tmp_path_factory.mktemp("ollama"),
    )
    weights = os.environ.get("BACKPORTER_LIVE_MODEL") or pytest.fail(
        "set BACKPORTER_LIVE_MODEL to a folder with HuggingFaceTB/SmolLM2-135M-Instruct"
    )
    (folder / "Modelfile").write_text(f"FROM {Path(weights).resolve()}\nPARAMETER num_thread 1\n")
    port = _free_port()
    environ = {"OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1", "HOME": str(folder)}
    with _serving([program, "serve"], environ, folder, port, "/api/version") as server:
        create = [program, "create", PLAIN_MODEL, "-f", folder / "Modelfile"]
        subprocess.run(create, env=environ, check=True, capture_output=True, timeout=600)
        origin = {"from": PLAIN_MODEL, "template": OLLAMA_TEMPLATE}
        server.post("/api/create", model=TOOL_MODEL, stream=False, **origin)
        yield server
    shutil.rmtree(folder / ".ollama")


@pytest.fixture(scope="session")
def llama_server(ollama, tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    (folder / "tools.jinja").write_text(JINJA_TEMPLATE)
    with start_llama_server(ollama, folder, "--chat-template-file", "tools.jinja") as server:
        yield server


def start_llama_server(ollama, folder, *options, context=LLAMA_CONTEXT):
    program, port = _program("llama-server", "BACKPORTER_LIVE_LLAMA_SERVER"), _free_port()
    modelfile = ollama.post("/api/show", model=PLAIN_MODEL)["modelfile"]
    weights = re.search(r"(?m)^FROM (.+)$", modelfile)[1]
    command = [program, "-m", weights, "--host", "127.0.0.1", "--port", str(port), "--offline"]
    command += ["-c", str(context), "-t", "1", "-np", "1", "--jinja", "--no-ui", *options]
    return _serving(command, {"HOME": str(folder)}, folder, port, "/health")


def _program(name, variable):
    found = os.environ.get(variable) or shutil.which(name)
    return found or pytest.fail(f"put {name} on PATH, or its path in {variable}")


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def _serving(command, environ, folder, port, ready_path):
    server, log = LiveServer(f"http://127.0.0.1:{port}"), folder / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command, env=environ, cwd=folder, stdout=output, stderr=output, start_new_session=True
        )
    try:
        deadline = time.monotonic() + 300
        while not _answers(server.origin + ready_path):
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.25)
        yield server
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False
