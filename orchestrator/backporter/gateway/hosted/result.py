"""What the model is told by a tool that ran in the gateway."""

from backporter_api.text import head

MAX_RESULT_BYTES = 64 * 1024


class ToolFailure(Exception):
    """The call failed. The model hears why, and the response goes on."""

    def report(self) -> str:
        return bounded(f"Error: {self}")


def bounded(text: str) -> str:
    kept = head(text, MAX_RESULT_BYTES)
    return kept if len(kept) == len(text) else f"{kept}\n[cut at {MAX_RESULT_BYTES} bytes]"
