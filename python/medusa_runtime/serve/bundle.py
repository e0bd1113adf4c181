"""Builds runtime.zip, from which a pod runs Python tasks."""

from __future__ import annotations

import base64
import importlib.util
import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

_OURS = ("imitation", "medusa", "medusa_runtime")
_LIBRARY = Path(__file__).parents[2]
# pytzdata holds the zones of pendulum 2.
_VENDORED = ("dateutil", "jinja2", "markupsafe", "pendulum", "pytzdata", "six", "typing_extensions", "tzdata")
# What is compiled would suit only this interpreter, and each library has a fallback for it.
_LEFT_OUT = (".c", ".dylib", ".pyc", ".pyd", ".pyi", ".so")


def _package_files(package: Path) -> Iterator[tuple[str, Path]]:
    for path in package.rglob("*"):
        if path.is_file() and path.suffix not in _LEFT_OUT and "__pycache__" not in path.parts:
            yield path.relative_to(package.parent).as_posix(), path


def _library_files(name: str) -> Iterator[tuple[str, Path]]:
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        return
    origin = Path(spec.origin)
    if origin.name == "__init__.py":
        yield from _package_files(origin.parent)
    else:
        yield origin.name, origin


def as_base64() -> str:
    members = {f"lib/{relative}": path for name in _OURS for relative, path in _package_files(_LIBRARY / name)}
    members |= {f"vendor/{relative}": path for name in _VENDORED for relative, path in _library_files(name)}
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        for member in sorted(members):
            # A ZipInfo of our own has a fixed date.
            files.writestr(zipfile.ZipInfo(member), members[member].read_bytes(), zipfile.ZIP_DEFLATED)
    return base64.b64encode(archive.getvalue()).decode()
