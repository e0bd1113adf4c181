"""Chooses the runtime of this Python. It imports no `airflow` until that is settled, as there can be only one."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
import re
import sys
from dataclasses import dataclass
from typing import Any

from medusa_runtime import interface

# The first and the last minor release of each Airflow that has an adapter.
_SUPPORTED = {2: (4, 11), 3: (1, sys.maxsize)}
# Any other release must first pass a trial task.
TESTED = ("2.4.3", "2.10.0", "3.1.8")

_LIBRARY = os.path.dirname(os.path.dirname(interface.__file__))


class Unusable(RuntimeError):
    """Real Airflow is wanted, and cannot be used."""


@dataclass(frozen=True)
class Installed:
    """The real Airflow of this Python."""

    version: str
    major: int
    minor: int

    @property
    def is_supported(self) -> bool:
        first, last = _SUPPORTED.get(self.major, (0, -1))
        return first <= self.minor <= last


@functools.cache
def installed() -> Installed | None:
    spec = importlib.util.find_spec("airflow")
    if spec is None or spec.origin is None:  # Providers that are installed alone make a package with no file.
        return None
    with open(spec.origin, encoding="utf-8") as file:
        declared = re.search(r"""^__version__\s*=\s*['"]([^'"]+)""", file.read(), re.MULTILINE)
    version = declared[1] if declared else _packaged_version()
    numbers = re.match(r"(\d+)\.(\d+)", version)
    return Installed(version, int(numbers[1]), int(numbers[2])) if numbers else None


def _packaged_version() -> str:
    from importlib import metadata

    try:
        return metadata.version("apache-airflow")
    except metadata.PackageNotFoundError:
        return ""


@dataclass(frozen=True)
class Policy:
    """What --runtime says: auto, airflow or builtin."""

    setting: str

    def real_major(self) -> int:
        """Give the version of the files that real Airflow takes, or 0."""
        found = installed()
        return found.major if found and found.is_supported and self.setting != "builtin" else 0

    def obstacle(self, major: int) -> str:
        """Say why real Airflow cannot take a file of a version, or of any version if that is 0."""
        found = installed()
        if found is None:
            return f"{sys.executable} has no Airflow"
        if not found.is_supported:
            return f"Airflow {found.version} is installed, and Medusa can use only 2.4 to 2.11, or 3.1 and later"
        if major not in (0, found.major):
            return f"Airflow {found.version} is installed, and this file is for Airflow {major}"
        return ""

    def check(self, major: int) -> None:
        """Refuse to use the built-in runtime against the operator's wish."""
        if self.setting == "airflow" and self.obstacle(major):
            raise Unusable(f"--runtime airflow is set, but {self.obstacle(major)}")

    def describe(self, major: int, has_placeholders: bool = False) -> dict[str, Any]:
        """Give the flow.Runtime of this process, for a file of a version."""
        runtime, note = interface.runtime(), ""
        if runtime.name == "builtin" and installed() and self.setting != "builtin":
            note = self.obstacle(major) or ("files load with stand-ins" if has_placeholders else "")
        return {"name": runtime.name, "version": runtime.version, "note": note}


def _have_pools_fork() -> None:
    """Only a forked process has a DAG file's functions, as no import can find that module by its name."""
    if sys.version_info < (3, 14) and sys.platform != "darwin":
        return
    import multiprocessing

    # After set_start_method, a task's own call of it would fail.
    vars(multiprocessing.context)["_default_context"]._default_context = multiprocessing.get_context("fork")


def start(real_major: int) -> interface.Runtime:
    """Import the real Airflow of that version, or for 0 the built-in one."""
    _have_pools_fork()
    found = installed()
    runtime: interface.Runtime
    if found and real_major:
        runtime = importlib.import_module(f"medusa_runtime.airflow{real_major}.runtime").start(found.version)
    else:
        sys.path.insert(1, os.path.join(_LIBRARY, "imitation"))
        runtime = importlib.import_module("medusa_runtime.builtin.runtime").Builtin()
    interface.use(runtime)
    return runtime


def start_failure(error: Exception) -> str:
    """Say on one line why a runtime did not start."""
    found = installed()
    if isinstance(error, Unusable):
        return str(error)
    cause = " ".join(f"{type(error).__name__}: {error}".split())[:600]
    if found is None or "medusa_runtime.builtin" in sys.modules:
        return cause
    return f"Airflow {found.version} does not start ({cause}); fix that, or choose --runtime builtin"
