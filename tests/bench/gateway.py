"""What the gateway adds to the first token, and whether streams at once stay apart.

    python tests/bench/gateway.py

The gateway is the real command. The model server is scripted, and answers at once.
"""

import argparse
import itertools
import json
import os
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from websockets.sync.client import connect

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.gateway import gateway_process
from support.model_server import MODEL, ModelServer, chunk, sse

TOKENS = 200
WARM_UP = 5
PARAMETERS = {
    "type": "object",
    "properties": {f"field{n}": {"type": "string", "description": "About. " * 8} for n in range(6)},
}
FUNCTIONS = [
    {"name": f"tool{n}", "description": "Does a thing. " * 20, "parameters": PARAMETERS}
    for n in range(30)
]
# The second is about what Codex sends once it has our MCP tools.
WORKLOADS = {"one line": ("Hello.", []), "40 KB, 30 tools": ("Words. " * 1800, FUNCTIONS)}


def first_token(lines, started, marker):
    arrivals = [time.perf_counter() for line in lines if marker in line]
    return (arrivals[0] - started) * 1000


def over_http(connection, path, body):
    started = time.perf_counter()
    connection.request("POST", path, body)
    return first_token(connection.getresponse(), started, b"First")


def over_websocket(socket, body):
    started = time.perf_counter()
    socket.send(body)
    frames = itertools.takewhile(lambda frame: '"response.completed"' not in frame, socket)
    return first_token(frames, started, "First")


def measure_first_token(model, client, prompt, functions, rounds):
    common = {"model": MODEL, "stream": True}
    chat = common | {"messages": [{"role": "user", "content": prompt}]}
    chat |= {"tools": [{"type": "function", "function": f} for f in functions]} if functions else {}
    tools = [{"type": "function", **function} for function in functions]
    create = json.dumps(common | {"type": "response.create", "input": prompt, "tools": tools})
    chat = json.dumps(chat)
    direct, through = (HTTPConnection(urlsplit(url).netloc) for url in (model.url, client.url))
    model.extend(*[sse(chunk({"content": "First "}), chunk({}, "stop"))] * 3 * (rounds + WARM_UP))
    with connect(client.ws_url, proxy=None) as socket:
        samples = [
            (
                over_http(direct, "/v1/chat/completions", chat),
                over_http(through, "/v1/responses", create),
                over_websocket(socket, create),
            )
            for _ in range(rounds + WARM_UP)
        ][WARM_UP:]
    return {
        "SSE": [by_sse - plain for plain, by_sse, _ in samples],
        "WebSocket": [by_socket - plain for plain, _, by_socket in samples],
    }


def cpu_ms(process):
    """Unlike the time to a token, this hardly grows on a busy machine."""
    user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) * 1000 / os.sysconf("SC_CLK_TCK")


def count_intact(model, client, streams):
    """No stream gets a token until all are open, and every token names its stream."""
    all_open = threading.Barrier(streams, timeout=60)

    def tokens(name):
        return [f"{name}:{position} " for position in range(TOKENS)]

    def answer(request):
        chunks = (chunk({"content": token}) for token in tokens(request.messages[0]["content"]))
        return sse(all_open.wait, *chunks, chunk({}, "stop"))

    def is_intact(name):
        events, expected = client.events(input=name), "".join(tokens(name))
        stored = client.http.get(f"responses/{events[-1]['response']['id']}").json()
        streamed = "".join(event.get("delta", "") for event in events)
        return streamed == stored["output"][0]["content"][0]["text"] == expected

    model.extend(*[answer] * streams)
    with ThreadPoolExecutor(streams) as pool:
        return sum(pool.map(is_intact, map(str, range(streams))))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=300)
    parser.add_argument("--streams", type=int, default=50)
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as home,
        ModelServer() as model,
        gateway_process(model.url, home) as client,
    ):
        print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
        for name, workload in WORKLOADS.items():
            before = cpu_ms(client.process)
            for way, added in measure_first_token(model, client, *workload, args.rounds).items():
                median, p95 = statistics.median(added), statistics.quantiles(added, n=20)[-1]
                print(f"{name:16} {way:10} adds {median:5.1f} ms (95th percentile {p95:.1f} ms)")
            each = (cpu_ms(client.process) - before) / (2 * (args.rounds + WARM_UP))
            print(f"{name:16} a whole response takes {each:.1f} ms of the gateway's CPU")
        started = time.perf_counter()
        intact = count_intact(model, client, args.streams)
        took = time.perf_counter() - started
        print(f"{intact} of {args.streams} streams of {TOKENS} tokens intact, in {took:.1f} s")
    return intact != args.streams


if __name__ == "__main__":
    sys.exit(main())
