"""Metrics and lineage, which hooks report as they work. Medusa collects neither."""

from __future__ import annotations

from typing import Any


class NoOpCollector:
    """Takes any call, and can time a block."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda *arguments, **options: self

    def __enter__(self) -> NoOpCollector:
        return self

    def __exit__(self, *error: object) -> None:
        return None


class HookLineage:
    """Providers extend it."""


class HookLineageReader:
    """Plug-ins extend it."""


def get_hook_lineage_collector() -> NoOpCollector:
    return NoOpCollector()


AssetLineageInfo = DatasetLineageInfo = HookLineage
HookLineageCollector = NoOpCollector
Stats = NoOpCollector()

__all__ = """AssetLineageInfo DatasetLineageInfo HookLineage HookLineageCollector HookLineageReader NoOpCollector
    Stats get_hook_lineage_collector""".split()
