"""The events of assets, each as a flow.AssetEvent. A query names a uri, a name or an alias."""

from __future__ import annotations

from typing import Any

from medusa_runtime.link import host

# A history has no limit, so it is fetched in pages that each make a short query and a small answer.
_PAGE_SIZE = 1000


def of_own_run() -> list[dict[str, Any]]:
    """Give the events that made the task's run, the oldest first."""
    return host.call("asset_events") or []


def history(**query: str) -> list[dict[str, Any]]:
    """Give all the events of an asset or an alias, the oldest first."""
    pages = [_page(query, _PAGE_SIZE)]
    while len(pages[-1]) == _PAGE_SIZE:
        oldest = pages[-1][0]
        pages.append(_page(query, _PAGE_SIZE, before_id=oldest["id"]))
    return [event for page in reversed(pages) for event in page]


def latest(**query: str) -> dict[str, Any] | None:
    page = _page(query, 1)
    return page[0] if page else None


def _page(query: dict[str, str], limit: int, before_id: int = 0) -> list[dict[str, Any]]:
    return host.call("asset_events", **query, limit=limit, before_id=before_id) or []
