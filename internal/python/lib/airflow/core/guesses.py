"""The value of something that is assumed. Its type is not known, so it passes for as many as it can."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

# Some values must have a certain form, which their name tells.
_FORMS = {
    r"(^|_)(cron|schedule)(_|$)|_interval$": "0 0 * * *",
    r"(^|_)date$|start_date|end_date": "2024-01-01",
    r"(^|_)(timezone|tz)$": "UTC",
}
_NUMERIC = re.compile(r"(^|_)(count|days|delay|hours|limit|max|minutes|port|retries|seconds|size|sla|timeout)(_|$)")


class Guess:
    """Acts as a JSON object or list that has whatever is asked of it."""

    name: str
    is_parsed = False

    def parsed(self) -> Guess:
        """Give what this is as JSON."""
        guess = Number(1) if _NUMERIC.search(self.name.lower()) else Text(self.name)
        guess.name, guess.is_parsed = self.name, True
        return guess

    def __deepcopy__(self, memo: object) -> Guess:
        return self

    def __getitem__(self, key: Any) -> Any:
        return str.__str__(str(self))[key] if isinstance(key, slice) else Text(f"{self.name}_{key}").parsed()

    def __setitem__(self, key: object, value: object) -> None:
        """A file may add to the object that it has read."""

    def __iter__(self) -> Iterator[Any]:
        """Give two items, so that this can be unpacked as a pair."""
        return iter([self["item"], self["other"]])

    def get(self, key: object, default: Any = None) -> Any:
        return self[key] if default is None else default

    setdefault = get

    def pop(self, key: object = "last", default: Any = None) -> Any:
        return self.get(key, default)

    def keys(self) -> list[Any]:
        return [self["item"]]

    def values(self) -> list[Any]:
        return [self["value"]]

    def items(self) -> list[tuple[Any, Any]]:
        return [(self["item"], self["value"])]


class Number(Guess, int):
    pass


class Text(Guess, str):
    def __new__(cls, name: str) -> Text:
        form = next((text for pattern, text in _FORMS.items() if re.search(pattern, name.lower())), None)
        text = super().__new__(cls, form or re.sub(r"\W", "_", name))
        text.name = name
        return text

    def __str__(self) -> str:
        return self

    def __index__(self) -> int:
        return 1

    __int__ = __index__

    def __float__(self) -> float:
        return 1.0

    def __contains__(self, part: object) -> bool:
        return self.is_parsed or (isinstance(part, str) and super().__contains__(part))

    def __lt__(self, other: Any) -> bool:
        return super().__lt__(other) if isinstance(other, str) else bool(int(self) < other)

    def __gt__(self, other: Any) -> bool:
        return super().__gt__(other) if isinstance(other, str) else bool(int(self) > other)

    def __le__(self, other: Any) -> bool:
        return not self > other

    def __ge__(self, other: Any) -> bool:
        return not self < other

    def strip(self, characters: str | None = None, /) -> str:
        return self

    def split(self, sep: str | None = None, maxsplit: Any = -1) -> list[str]:
        return [self, Text(f"{self.name}_2")]
