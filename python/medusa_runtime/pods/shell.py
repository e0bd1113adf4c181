"""The parts of a command that shell and container tasks share."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import Any

XCOM_FILE = "/airflow/xcom/return.json"


def text_environment(env: Any) -> dict[str, str]:
    if env is not None and not isinstance(env, Mapping):
        raise TypeError(f"env must be a dict, not {type(env).__name__}")
    return {str(name): str(value) for name, value in (env or {}).items()}


def script_text(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {value!r}")
    if "\0" in value:
        raise ValueError(f"{name} must not hold a NUL character")
    return value


def words(value: Any, name: str) -> list[str]:
    if not isinstance(value, (list, tuple)):
        raise TypeError(f"{name} must be a list of strings, not {value!r}")
    return [str(word) for word in value]


def exit_codes(codes: int | Container[int] | None) -> list[int]:
    wanted = [codes] if isinstance(codes, int) else codes or []
    if type(wanted) is list and len(wanted) == 1 and type(wanted[0]) is int:  # The default, spared 256 questions.
        return wanted if 0 <= wanted[0] < 256 else []
    return [code for code in range(256) if code in wanted]


def skip_codes(task: Any) -> list[int]:
    """Give the exit codes that skip a task. The argument had another name before Airflow 2.6."""
    return exit_codes(getattr(task, "skip_on_exit_code", getattr(task, "skip_exit_code", None)))
