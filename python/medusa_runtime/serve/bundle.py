"""Builds runtime.zip, from which a pod runs Python tasks."""

from __future__ import annotations

import base64
import importlib.util
import io
import marshal
import sys
import zipfile
import zoneinfo
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from medusa_runtime.interface import runtime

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
# A pod needs these modules, although this interpreter may not: its entry point, and the fallbacks for compiled code.
_NEEDED_IN_A_POD = (
    "dateutil.tz.win",
    "medusa_runtime.link.web",
    "medusa_runtime.serve.pod",
    "pendulum._helpers",
    "pendulum.parsing.iso8601",
)
# These flags of PEP 552 make a compiled file valid whatever time its source is unpacked at.
_UNCHECKED_HASH = (1).to_bytes(4, "little")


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
    if not bare:
        # The zones are most of the files, and a pod imports them from an archive faster than it could unpack them.
        zones = {name: files.pop(name) for name in list(files) if name.startswith("tzdata/")}
        files["zones.zip"] = _archive(zones, zipfile.ZIP_STORED)
    return files


def _bytecode(members: dict[str, bytes]) -> dict[str, bytes]:
    """Compile the modules that this interpreter has needed. That is half of a pod's start, if it has the same Python."""
    compiled = {}
    needed = {*sys.modules, *_NEEDED_IN_A_POD}
    for member, text in members.items():
        path = PurePosixPath(member)
        parts = path.with_suffix("").parts[1:]
        module = ".".join(parts).removeprefix("imitation.").removesuffix(".__init__")
        is_needed = module in needed and (parts[0] != "imitation" or runtime().name == "builtin")
        if path.suffix == ".py" and is_needed:
            code = compile(text, member, "exec", dont_inherit=True, optimize=0)
            cached = path.parent / "__pycache__" / f"{path.stem}.{sys.implementation.cache_tag}.pyc"
            header = importlib.util.MAGIC_NUMBER + _UNCHECKED_HASH + importlib.util.source_hash(text)
            compiled[str(cached)] = header + marshal.dumps(code)
    return compiled


def _archive(members: dict[str, bytes], compression: int) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        for member in sorted(members):
            # A ZipInfo of our own has a fixed date.
            files.writestr(zipfile.ZipInfo(member), members[member], compression)
    return archive.getvalue()


def as_base64() -> str:
    ours = {relative: path.read_bytes() for name in _OURS for relative, path in _package_files(_LIBRARY / name)}
    members = {f"lib/{relative}": content for relative, content in ours.items()}
    members |= {f"vendor/{relative}": content for relative, content in _vendored().items()}
    return base64.b64encode(_archive(members | _bytecode(members), zipfile.ZIP_DEFLATED)).decode()
