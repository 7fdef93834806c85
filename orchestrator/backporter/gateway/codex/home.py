"""The files of a Codex home that knows only the gateway."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from backporter.gateway.wire import Json

TOKEN_VARIABLE = "BACKPORTER_GATEWAY_TOKEN"

# These call other hosts, leave a process behind, or only fill a small model's context.
_FEATURES_OFF = (
    *("apps", "plugins", "remote_plugin", "tool_suggest", "skill_mcp_dependency_install"),
    *("daemon_auto_start", "daemon_updates", "in_app_updates"),
    *("image_generation", "browser_use", "computer_use"),
    "goals",
)
_BACKPORT_INSTRUCTIONS = (
    "To backport a fix, use only the backporter tools: start_backport, then resolve_conflicts or "
    "the edit tools for what is left, then finish. They work on a copy, and finish publishes it. "
    "Do not change the checkout yourself."
)
_WEEK_SECONDS = 7 * 24 * 3600


def write_home(
    home: Path,
    entry: Json,
    gateway_url: str,
    *,
    websockets: bool,
    web_search: bool,
    mcp: Json | None,
) -> None:
    catalog = home / "model_catalog.json"
    catalog.write_text(json.dumps({"models": [entry]}, indent=2))
    config: Json = {
        "model": entry["slug"],
        "model_provider": "backporter",
        "model_catalog_json": str(catalog),
        "check_for_update_on_startup": False,
        "web_search": "live" if web_search else "disabled",
        "analytics": {"enabled": False},
        "feedback": {"enabled": False},
        "otel": {"metrics_exporter": "none"},
        "features": dict.fromkeys(_FEATURES_OFF, False),
        "agents": {"enabled": False},
        "skills": {"bundled": {"enabled": False}},
        "shell_environment_policy": {"exclude": [TOKEN_VARIABLE]},
        "model_providers": {
            "backporter": {
                "name": "backporter gateway",
                "base_url": gateway_url,
                "wire_api": "responses",
                "supports_websockets": websockets,
                "requires_openai_auth": False,
                "env_key": TOKEN_VARIABLE,
                # The gateway has already retried whatever it reports.
                "request_max_retries": 0,
                "stream_max_retries": 1,
            }
        },
    }
    if mcp:
        config |= {
            # A local edit would keep the executor from publishing.
            "sandbox_mode": "read-only",
            "developer_instructions": _BACKPORT_INSTRUCTIONS,
            "mcp_servers": {"backporter": mcp},
        }
    (home / "config.toml").write_text("\n".join(_toml(config)) + "\n", encoding="utf-8")


def mcp_server(command: Sequence[str], variables: Sequence[str]) -> Json:
    """`backporter mcp`, as if started by hand: here, and with this environment."""
    return {
        "command": command[0],
        "args": command[1:],
        "cwd": str(Path.cwd()),
        "env_vars": [name for name in variables if re.fullmatch(r"\w+", name, re.ASCII)],
        "required": True,
        "startup_timeout_sec": 120,
        # The executor enforces the scope and the time limits of checks.
        "default_tools_approval_mode": "approve",
        "tool_timeout_sec": _WEEK_SECONDS,
    }


def _toml(table: Json, path: str = "") -> Iterator[str]:
    """JSON's scalars and lists are TOML's too, but for DEL and for escaped surrogate pairs."""
    tables = {key: value for key, value in table.items() if isinstance(value, dict)}
    plain = {key: value for key, value in table.items() if key not in tables}
    if path and plain:
        yield f"\n[{path}]"
    for key, value in plain.items():
        yield f"{key} = " + json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    for key, value in tables.items():
        yield from _toml(value, f"{path}.{key}".lstrip("."))
