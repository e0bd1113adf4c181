"""Sequences that work out an item only when it is asked for, so that one of 10,000 instances pays for one item."""

from __future__ import annotations

import bisect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from airflow.basics.enums import NOTSET

from medusa_runtime.link import host, xcom

_PAGE = 250


def is_mappable(value: Any) -> bool:
    return isinstance(value, (Sequence, Mapping)) and not isinstance(value, (str, bytes, bytearray))


def items_of(value: Any) -> Sequence[Any]:
    """Give what mapping over a value yields: for a dict, its (key, value) pairs."""
    if not is_mappable(value):
        raise ValueError(f"only a list or a dict can be mapped over, not {type(value).__name__}")
    return list(value.items()) if isinstance(value, Mapping) else value


class LazySequence(Sequence[Any]):
    def _item(self, index: int) -> Any:
        """Give the item at an index from 0, or raise IndexError."""
        raise NotImplementedError

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self._item(each) for each in range(len(self))[index]]
        return self._item(index if index >= 0 else range(len(self))[index])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class Transformed(LazySequence):
    def __init__(self, items: Sequence[Any], function: Callable[[Any], Any]) -> None:
        self._items = items
        self._function = function

    def _item(self, index: int) -> Any:
        return self._function(self._items[index])

    def __iter__(self) -> Iterator[Any]:
        return map(self._function, self._items)

    def __len__(self) -> int:
        return len(self._items)


class Zipped(LazySequence):
    def __init__(self, parts: Sequence[Sequence[Any]], fillvalue: Any) -> None:
        self._parts = parts
        self._fillvalue = fillvalue

    def _item(self, index: int) -> tuple[Any, ...]:
        if self._fillvalue is NOTSET:
            return tuple(part[index] for part in self._parts)
        if index >= len(self):
            raise IndexError(index)
        return tuple(part[index] if index < len(part) else self._fillvalue for part in self._parts)

    def __len__(self) -> int:
        return min(map(len, self._parts)) if self._fillvalue is NOTSET else max(map(len, self._parts))


class Chained(LazySequence):
    def __init__(self, parts: Sequence[Sequence[Any]]) -> None:
        self._parts = parts

    def _item(self, index: int) -> Any:
        for part in self._parts[:-1]:
            if index < len(part):
                return part[index]
            index -= len(part)
        return self._parts[-1][index]

    def __iter__(self) -> Iterator[Any]:
        return (item for part in self._parts for item in part)

    def __len__(self) -> int:
        return sum(map(len, self._parts))


class InstanceXComs(LazySequence):
    """What the instances of a mapped task pushed under one key, in their order. Some may have pushed nothing."""

    def __init__(self, task_id: str, key: str) -> None:
        self._query = {"task_ids": [task_id], "key": key}
        self._length: int | None = None

    def _nth(self, index: int) -> dict[str, Any] | None:
        found = host.call("pull_xcoms", **self._query, nth=index)
        return found[0] if found else None

    def _item(self, index: int) -> Any:
        if found := self._nth(index):
            return xcom.decode(found["value"])
        raise IndexError(f"there is no XCom number {index} of {self._query['task_ids'][0]}")

    def __bool__(self) -> bool:
        return self._nth(0) is not None

    def __iter__(self) -> Iterator[Any]:
        count = 0
        while first := self._nth(count):
            start = first["map_index"]
            page = host.call("pull_xcoms", **self._query, map_indexes=list(range(start, start + _PAGE))) or [first]
            count += len(page)
            yield from (xcom.decode(item["value"]) for item in sorted(page, key=lambda item: item["map_index"]))
        self._length = count

    def __len__(self) -> int:
        """Search for the end, which reads a few dozen values at most."""
        if self._length is None:
            beyond = 1
            while self._nth(beyond - 1):
                beyond *= 2
            is_past_end = Transformed(range(beyond), lambda index: self._nth(index) is None)
            self._length = bisect.bisect_left(is_past_end, True, beyond // 2, beyond - 1)
        return self._length
