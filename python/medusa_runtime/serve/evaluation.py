"""The requests that end in a result: load, render, timetable and bundle."""

from __future__ import annotations

from typing import Any

from medusa_runtime.files import problems
from medusa_runtime.files.folder import Folder
from medusa_runtime.interface import runtime
from medusa_runtime.serve import bundle, limits, loading, rendering, timetable
from medusa_runtime.serve.choice import Policy

_OPERATIONS: dict[str, Any] = {
    "load": loading.load,
    "import": rendering.import_file,
    "render": rendering.render,
    "timetable": timetable.ask,
    "bundle": lambda *_: bundle.as_base64(),
}


class Evaluator:
    """Serves a process's requests. Any after the first differs from it only in its task instance."""

    def __init__(self, first: dict[str, Any], policy: Policy) -> None:
        self._loading = first.get("context", first).get("loading") or {}
        self._folder = Folder(first.get("folder", "/"), self._loading)
        self._policy = policy
        self._is_prepared = False

    def evaluate(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            with limits.memory(request["memory_bytes"]):
                if not self._is_prepared and "folder" in request:
                    self._prepare(request)
                return {"value": _OPERATIONS[request["op"]](request, self._folder, self._policy)}
        except BaseException as error:
            return {"problem": problems.describe(error, self._folder, request.get("file", ""))}

    def _prepare(self, request: dict[str, Any]) -> None:
        self._is_prepared = True
        self._folder.open_for_imports()
        if self._folder.has_placeholders and runtime().name == "builtin":
            from medusa_runtime.report import stand_ins

            stand_ins.install(request, self._loading, self._folder)
