"""Assets, which Airflow 2 calls datasets. Files may name them, and are warned that no run follows from them."""

from __future__ import annotations

from typing import Any

__all__ = ["Asset", "AssetAlias", "AssetAll", "AssetAny", "Dataset", "DatasetAlias", "DatasetAll", "DatasetAny"]


class _Condition:
    def __and__(self, other: _Condition) -> AssetAll:
        return AssetAll(self, other)

    def __or__(self, other: _Condition) -> AssetAny:
        return AssetAny(self, other)


class Asset(_Condition):
    def __init__(self, name: str = "", uri: str = "", *, group: str = "asset", extra: Any = None) -> None:
        self.name = name or uri
        self.uri = uri or name
        self.group = group
        self.extra = extra or {}

    def __fspath__(self) -> str:
        return self.uri


class AssetAlias(_Condition):
    def __init__(self, name: str, *, group: str = "asset") -> None:
        self.name = name
        self.group = group


class _Combination(_Condition):
    def __init__(self, *objects: _Condition) -> None:
        self.objects = objects


class AssetAll(_Combination):
    """Holds when all of its assets have been updated."""


class AssetAny(_Combination):
    """Holds when one of its assets has been updated."""


Dataset, DatasetAlias, DatasetAll, DatasetAny = Asset, AssetAlias, AssetAll, AssetAny


def is_asset_schedule(schedule: Any) -> bool:
    parts = schedule if isinstance(schedule, (list, tuple, set)) else [schedule]
    return bool(parts) and all(isinstance(part, _Condition) for part in parts)
