"""The value of something that is assumed. Its type is not known, so it passes for as many as it can."""

from __future__ import annotations

import linecache
import re
import sys
from collections.abc import Iterator
from typing import Any

from airflow.absent import callers

from medusa_runtime.link import host

# Some values must have a certain form, which their name tells.
_FORMS = {
    r"(^|_)(cron|schedule)(_|$)|_interval$": "0 0 * * *",
    r"(^|_)date$|start_date|end_date": "2024-01-01",
    r"(^|_)(timezone|tz)$": "UTC",
}
_NUMERIC = re.compile(r"(^|_)(count|days|delay|hours|limit|max|minutes|port|retries|seconds|size|sla|timeout)(_|$)")

_CONTAINERS = (dict, list, tuple)

# When it is set, an assumed text equals the first one that the repository compares it with. That is kept here, by name.
agreed: dict[str, str] | None = None

# The text of each stand-in that has been made.
spellings: set[str] = set()


class Guess:
    """Acts as a JSON object or list that has whatever is asked of it."""

    name: str
    is_parsed = False

    def parsed(self) -> Guess:
        """Give what this is as JSON."""
        guess = Number(1) if _NUMERIC.search(self.name.lower()) else Parsed(self.name)
        guess.name, guess.is_parsed = self.name, True
        return guess

    def __deepcopy__(self, memo: object) -> Guess:
        return self

    def __getitem__(self, key: Any) -> Any:
        return str.__str__(str(self))[key] if isinstance(key, slice) else Text(f"{self.name}_{key}").parsed()

    def __setitem__(self, key: object, value: object) -> None:
        """A file may add to the object that it has read."""

    def __iter__(self) -> Iterator[Any]:
        """Give as many items as are being unpacked. A loop gets one, as two might give their tasks the same id."""
        frame, count = sys._getframe(1), 1
        if callers.instruction(frame).startswith("UNPACK_"):
            count = frame.f_code.co_code[frame.f_lasti + 1] + 2 * (callers.instruction(frame) == "UNPACK_EX")
        return iter([self["item"], *(self[index] for index in range(1, count))])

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
        spelling = form or re.sub(r"\W", "_", name)
        spellings.add(spelling)
        text = super().__new__(cls, spelling)
        text.name = name
        return text

    def __str__(self) -> str:
        return self

    def _equals(self, other: object) -> bool:
        if type(other) is str and other and callers.is_repository(sys._getframe(2)):
            host.transport.note("could assume", "comparisons")
            if agreed is not None:
                return agreed.setdefault(self.name, other) == other
        return super().__eq__(other) is True

    def __eq__(self, other: object) -> bool:
        return self._equals(other)

    def __ne__(self, other: object) -> bool:
        return not self._equals(other)

    __hash__ = str.__hash__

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
        if callers.module_of(sys._getframe(1)).startswith("pathlib"):  # It takes only plain texts.
            return str.split(self, sep, maxsplit)
        return _Parts(self)

    rsplit = split

    def lower(self) -> str:
        return self._recased(super().lower())

    def upper(self) -> str:
        return self._recased(super().upper())

    def _recased(self, spelling: str) -> Text:
        text = str.__new__(Text, spelling)
        text.name = self.name
        return text


class _Parts(Guess, list[str]):
    """A text that has been split has as many parts as are asked for."""

    def __init__(self, whole: Text) -> None:
        super().__init__([whole, Text(f"{whole.name}_2")])
        self.name = whole.name

    def __getitem__(self, key: Any) -> Any:
        is_there = isinstance(key, slice) or isinstance(key, int) and -len(self) <= key < len(self)
        return list.__getitem__(self, key) if is_there else Text(f"{self.name}_{key}")


class _AnyContainer(type):
    def __eq__(cls, other: object) -> bool:
        return cls is other or any(other is each for each in _CONTAINERS) and callers.is_repository(sys._getframe(1))

    __hash__ = type.__hash__


class Parsed(Text, metaclass=_AnyContainer):
    """A part of some JSON. It passes the repository's own checks of its type."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # isinstance asks for this when the real type does not match.
        frame = sys._getframe(1)
        if not callers.is_repository(frame):
            return Parsed
        return list if re.search(r"\blist\b", linecache.getline(frame.f_code.co_filename, frame.f_lineno)) else dict
