"""Asks a DAG's custom timetable for the scheduler."""

from __future__ import annotations

from typing import Any

from medusa.runtime.folder import Folder


def ask(request: dict[str, Any], folder: Folder) -> dict[str, Any]:
    raise NotImplementedError
