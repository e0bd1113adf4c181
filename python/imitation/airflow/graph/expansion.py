"""What `expand` and `expand_kwargs` were given: how many instances it makes, and the arguments of each."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from airflow.execution.sequences import is_mappable, items_of
from airflow.graph.xcom_arg import Derived, XComArg

from medusa_runtime.describe import templates
from medusa_runtime.link.xcom import XCOM_RETURN_KEY

# flow.MaxMapLength
MAX_INSTANCES = 100_000


def _items(source: Any, context: Mapping[str, Any]) -> Sequence[Any]:
    return source.mapped_items(context) if isinstance(source, XComArg) else items_of(source)


class Expansion:
    def __init__(self, sources: Sequence[Any]) -> None:
        self._sources = sources
        outputs = [source for source in sources if isinstance(source, XComArg)]
        literals = [source for source in sources if not isinstance(source, XComArg)]
        if (count := math.prod(map(len, literals))) > MAX_INSTANCES:
            raise ValueError(f"this would make {count} instances, and the limit is {MAX_INSTANCES}")
        for output in outputs:
            for plain in output.references():
                if plain.key != XCOM_RETURN_KEY:
                    raise ValueError(
                        f"cannot map over the custom XCom key {plain.key!r} of {plain.operator.task_id}; "
                        "return the list from a task of its own"
                    )
                plain.operator.is_mapped_over = True
        self.is_task_generated = bool(outputs)
        # The tasks whose results are needed, for the number of instances or as single items.
        self.outputs = [leaf for leaf in templates.leaves(list(sources), set()) if isinstance(leaf, XComArg)]

    def count(self, context: Mapping[str, Any]) -> int:
        return math.prod(len(_items(source, context)) for source in self._sources)

    def arguments(self, context: Mapping[str, Any]) -> dict[str, Any]:
        """Give the arguments of the context's instance."""
        raise NotImplementedError

    def is_data(self, name: str) -> bool:
        """Say whether an argument came from a task, and so is no template."""
        return False


def _map_index(context: Mapping[str, Any]) -> int:
    instance = context["ti"]
    if instance.map_index < 0:
        raise ValueError(f"the task {instance.task_id} is mapped, so name one of its instances by its map index")
    return int(instance.map_index)


class Product(Expansion):
    """`expand`: every combination of its arguments, of which the last changes fastest."""

    def __init__(self, sources: dict[str, Any]) -> None:
        if not sources:
            raise TypeError("expand() has no arguments to expand against")
        for name, source in sources.items():
            if not (isinstance(source, XComArg) or is_mappable(source)):
                raise ValueError(
                    f"expand() got an unexpected type {type(source).__name__!r} for {name}; "
                    "give a list, a dict or a task's output, or move the argument to partial()"
                )
        super().__init__(list(sources.values()))
        self.value = sources

    def arguments(self, context: Mapping[str, Any]) -> dict[str, Any]:
        index, chosen = _map_index(context), {}
        first, *others = self.value
        for name in reversed(others):
            items = _items(self.value[name], context)
            index, position = divmod(index, len(items))
            chosen[name] = items[position]
        chosen[first] = _items(self.value[first], context)[index]
        return {name: chosen[name] for name in self.value}

    def is_data(self, name: str) -> bool:
        return isinstance(self.value[name], XComArg)


class Rows(Expansion):
    """`expand_kwargs`: one dict of arguments for each instance."""

    def __init__(self, rows: Any) -> None:
        if not isinstance(rows, XComArg) and not (
            isinstance(rows, Sequence) and all(isinstance(row, (Mapping, XComArg)) for row in rows)
        ):
            raise TypeError(f"expand_kwargs() needs a task's output or a list of dicts, not {rows!r:.100}")
        super().__init__([rows])
        self.value = rows

    def arguments(self, context: Mapping[str, Any]) -> dict[str, Any]:
        row = _items(self.value, context)[_map_index(context)]
        row = row.resolve(context) if isinstance(row, XComArg) else row
        if not (isinstance(row, Mapping) and all(isinstance(name, str) for name in row)):
            raise ValueError(f"expand_kwargs() needs dicts with string keys, not {row!r:.100}")
        return {name: value.resolve(context) if isinstance(value, XComArg) else value for name, value in row.items()}


class MappedArgument(Derived):
    """An argument of a mapped group, which has another value in each of its instances."""

    def __init__(self, expansion: Expansion, name: str, default: Any) -> None:
        super().__init__(expansion.outputs, f"the group's argument {name}")
        self._expansion = expansion
        self._name = name
        self._default = default

    def resolve(self, context: Mapping[str, Any]) -> Any:
        arguments = {**self._default, **self._expansion.arguments(context)}
        if self._name not in arguments:
            raise TypeError(f"expand_kwargs() gave this instance of the group no argument {self._name!r}")
        value = arguments[self._name]
        return value.resolve(context) if isinstance(value, XComArg) else value
