"""What the installed providers say of themselves, of which hooks need the class for each type of Connection."""

from __future__ import annotations

import functools
import glob
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from airflow.basics.exceptions import AirflowException
from airflow.basics.helpers import import_string

from medusa_runtime.files import providers

__all__ = ["HookInfo", "ProviderInfo", "ProvidersManager"]


class ProviderInfo(NamedTuple):
    version: str
    data: dict[str, Any]


class HookInfo(NamedTuple):
    hook_class_name: str
    connection_id_attribute_name: str
    package_name: str
    hook_name: str
    connection_type: str


class DialectInfo(NamedTuple):
    name: str
    dialect_class_name: str
    provider_name: str


@functools.cache
def _installed() -> dict[str, ProviderInfo]:
    """Go by the files, as the packages' entry points are absent where a provider was copied into an image."""
    found: dict[str, ProviderInfo] = {}
    for folder in providers.folders("airflow.providers"):
        for pattern in ("*", "*/*"):
            for path in sorted(glob.glob(os.path.join(glob.escape(folder), pattern, "get_provider_info.py"))):
                # Importing its package would run that, for every provider of the image.
                scope: dict[str, Any] = {}
                with open(path, "rb") as file:
                    exec(compile(file.read(), path, "exec"), scope)
                data = scope["get_provider_info"]()
                found.setdefault(data["package-name"], ProviderInfo(_version(data), data))
    return found


def _version(data: dict[str, Any]) -> str:
    from importlib import metadata

    try:
        return metadata.version(data["package-name"])
    except metadata.PackageNotFoundError:
        return str(data.get("versions", ["0"])[0])


def _entries(section: str) -> Iterator[tuple[str, dict[str, Any]]]:
    return ((package, entry) for package, info in _installed().items() for entry in info.data.get(section, ()))


class _Hooks(Mapping[str, HookInfo]):
    """Imports a hook only when it is asked for."""

    def __init__(self) -> None:
        self._listed = {entry["connection-type"]: (package, entry) for package, entry in _entries("connection-types")}

    def __getitem__(self, conn_type: str) -> HookInfo:
        package, entry = self._listed[conn_type]
        hook = import_string(entry["hook-class-name"])
        return HookInfo(entry["hook-class-name"], hook.conn_name_attr, package, hook.hook_name, conn_type)

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)


class ProvidersManager:
    @property
    def providers(self) -> dict[str, ProviderInfo]:
        return _installed()

    @property
    def hooks(self) -> Mapping[str, HookInfo]:
        return _Hooks()

    @property
    def dialects(self) -> dict[str, DialectInfo]:
        return {
            entry["dialect-type"]: DialectInfo(entry["dialect-type"], entry["dialect-class-name"], package)
            for package, entry in _entries("dialects")
        }


def make_hook(conn_id: str | None, conn_type: str | None, arguments: Mapping[str, Any]) -> Any:
    info = _Hooks().get(conn_type or "")
    if info:
        return import_string(info.hook_class_name)(**{info.connection_id_attribute_name: conn_id}, **arguments)
    raise AirflowException(
        f"no installed provider has a hook for the Connection {conn_id!r}, whose type is {conn_type!r}; "
        "install that type's provider in the task's image, or in Medusa's Python if tasks run as local processes"
    )
