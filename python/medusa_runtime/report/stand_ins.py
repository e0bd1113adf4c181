"""Lets a file load on the built-in runtime although libraries or settings are missing."""

from __future__ import annotations

import functools
import os
import re
from typing import Any

from airflow.absent import libraries

from medusa_runtime.files import observation, source
from medusa_runtime.files.folder import Folder
from medusa_runtime.report import assumed


def install(request: dict[str, Any], loading: dict[str, Any], folder: Folder) -> None:
    if request.get("defer_imports"):
        _defer_imports(folder)
    elif loading.get("deferred"):
        libraries.defer_named(loading["deferred"])
    if request.get("assume"):
        assumed.enable(request["assume"], [folder.path, folder.repository() or folder.path])


def _defer_imports(folder: Folder) -> None:
    @functools.cache
    def files(pattern: str) -> list[str]:
        with observation.unobserved():
            return list(filter(re.compile(pattern).search, folder.files_around()))

    def requirements() -> str:
        with observation.unobserved():
            paths = filter(os.path.isfile, files(r"/requirements[^/]*\.txt$"))
            return "\n".join(source.read(path).decode(errors="replace") for path in paths)

    libraries.defer_any(lambda: files(r"\.py$"), requirements)
