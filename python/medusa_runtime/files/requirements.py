"""Finds the Airflow that a repository pins in its requirements or its Dockerfile."""

from __future__ import annotations

import contextlib
import os
import re

from medusa_runtime.files.folder import Folder

_FILES = re.compile(r"(.*requirements.*\.(txt|in)|pyproject\.toml|(.*\.)?Dockerfile(\..*)?)", re.IGNORECASE)
_COMMENT = re.compile(r"(^|\s)#.*", re.MULTILINE)
_PINS = (
    # A lower bound alone allows either version, unless it is 3.
    r"""apache[-_]airflow(?:\[[^\]]*\])?\s*(?:===?|~=|=\s*["'][\^~=]*)\s*([23])\b""",
    r"apache[-_]airflow(?:\[[^\]]*\])?\s*>=\s*(3)\b",
    r"apache[-_]airflow(?:\[[^\]]*\])?\s*>=\s*(2)[\d.]*\s*,\s*<\s*(?:3|2\.)",
    r"apache/airflow:(?:slim-)?([23])\.",
    r"^\s*ARG\s+AIRFLOW_VERSION=[\"']?([23])\.",
    # Astronomer's images since Airflow 3 are named after its release.
    r"astrocrpublic\.azurecr\.io/runtime:(3)\.",
)


def pinned_version(folder: Folder) -> int:
    """Look in the DAG folder and then in each folder above it. Give 0 if nothing is pinned, or if the pins disagree."""
    for place in folder.ancestors():
        versions = {version for name in _listing(place) for version in _pins(os.path.join(place, name))}
        if versions:
            return min(versions) if len(versions) == 1 else 0
    return 0


def _listing(place: str) -> list[str]:
    with contextlib.suppress(OSError):
        return [name for name in os.listdir(place) if not name.endswith(".py") and _FILES.fullmatch(name)]
    return []


def _pins(path: str) -> list[int]:
    with contextlib.suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
        text = _COMMENT.sub("", file.read())
        return [int(found) for pin in _PINS for found in re.findall(pin, text, re.IGNORECASE | re.MULTILINE)]
    return []
