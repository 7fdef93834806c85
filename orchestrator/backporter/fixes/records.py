"""Reading files that other programs wrote, so that a bad one gives one clear line."""

import codecs
import json
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from backporter.base.errors import UsageError
from backporter.fixes.advisory import bare

MAX_RECORD_BYTES = 16 << 20

Bare = Annotated[str, AfterValidator(bare)]  # a value that is no prose


class Record(BaseModel):
    """Feeds and scanners write more keys than we read, and null for what they lack."""

    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        pairs = ((str(key).strip().lower(), value) for key, value in given.items())
        return {key: value for key, value in pairs if value is not None}

    @classmethod
    def checked(cls, given: Any, place: str) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            problem = first["msg"].removeprefix("Value error, ")
            problem = "must be a JSON object" if first["type"] == "model_type" else problem
            raise UsageError(f"{'.'.join(map(str, [place, *first['loc']]))}: {problem}") from None


def parse_json(text: str | bytes, place: str, **options: Any) -> Any:
    try:
        return json.loads(text, **options)
    except json.JSONDecodeError as error:
        if not error.doc.strip():  # as a scanner that failed leaves it
            raise UsageError(f"{place} is empty") from None
        raise UsageError(f"{place}:{error.lineno}: broken JSON: {error.msg}") from None
    except RecursionError:
        raise UsageError(f"{place}: the JSON is nested too deeply") from None
    except ValueError as error:
        raise UsageError(f"{place}: broken JSON: {error}") from None


def read_text(path: str | Path, max_bytes: int = MAX_RECORD_BYTES) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise UsageError(f"{path} is over {max_bytes >> 20} MiB", "TOO_LARGE")
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")
