"""Builds runtime.zip, from which a pod runs Python tasks."""

from __future__ import annotations

import base64
import importlib.util
import io
import zipfile
import zoneinfo
from collections.abc import Iterator
from pathlib import Path

_OURS = ("imitation", "medusa", "medusa_runtime")
_LIBRARY = Path(__file__).parents[2]
# pytzdata holds the zones of pendulum 2.
_VENDORED = ("dateutil", "jinja2", "markupsafe", "pendulum", "pytzdata", "six", "typing_extensions", "tzdata")
# A distribution's build of these libraries reads the system's zones, and brings none. For each: the file that such a
# build lacks, and a module with the line that leads it to the zones of the bundle.
_ZONE_READERS = {
    "pytzdata/zoneinfo/UTC": ("pytzdata/__init__.py", "set_directory(os.path.join({vendor}, 'tzdata/zoneinfo'))"),
    "dateutil/zoneinfo/dateutil-zoneinfo.tar.gz": (
        "dateutil/tz/tz.py",
        "TZPATHS.append(os.path.join({vendor}, 'tzdata/zoneinfo'))",
    ),
}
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


def _system_zones() -> dict[str, bytes]:
    """Make the package tzdata from the system's zone files, for an image that has no zones."""
    files = {}
    for zone in zoneinfo.available_timezones():
        path = next(filter(Path.is_file, (Path(folder, zone) for folder in zoneinfo.TZPATH)), None)
        if path:
            files[f"tzdata/zoneinfo/{zone}"] = path.read_bytes()
    listing = "".join(f"{name.removeprefix('tzdata/zoneinfo/')}\n" for name in sorted(files))
    packages = {"tzdata", *(name.rpartition("/")[0] for name in files)}
    return {**files, **{f"{package}/__init__.py": b"" for package in packages}, "tzdata/zones": listing.encode()}


def _vendored() -> dict[str, bytes]:
    files = {relative: path.read_bytes() for name in _VENDORED for relative, path in _library_files(name)}
    bare = [reader for zones, reader in _ZONE_READERS.items() if reader[0] in files and zones not in files]
    if bare or "tzdata/zoneinfo/UTC" not in files:
        files |= _system_zones()
    for module, line in bare:
        vendor = f"__file__.removesuffix({module!r})"
        files[module] += f"\n{line.format(vendor=vendor)}\n".encode()
    return files


def as_base64() -> str:
    ours = {relative: path.read_bytes() for name in _OURS for relative, path in _package_files(_LIBRARY / name)}
    members = {f"lib/{relative}": content for relative, content in ours.items()}
    members |= {f"vendor/{relative}": content for relative, content in _vendored().items()}
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        for member in sorted(members):
            # A ZipInfo of our own has a fixed date.
            files.writestr(zipfile.ZipInfo(member), members[member], zipfile.ZIP_DEFLATED)
    return base64.b64encode(archive.getvalue()).decode()
