"""Fetches the tables of a statement in the order that needs the fewest rows."""

from __future__ import annotations

from collections.abc import Callable

from medusa_runtime.airflow2.bounds import Bounds, Row
from medusa_runtime.airflow2.statements import Use

# The table with the first of these bounds is fetched first. Its rows then bound the tables that are joined to it.
_NARROWEST = """xcom.run_id task_instance.run_id dag_run.id dag_run.run_id dag_run.execution_date xcom.dag_run_id
    dagrun_dataset_event.dag_run_id dataset.uri dataset.id dataset_alias.name dataset_alias.id dataset_event.id
    dataset_alias_dataset_event.alias_id dataset_alias_dataset_event.event_id dataset_alias_dataset.alias_id
    dataset_event.dataset_id dag.dag_id dagrun_dataset_event.event_id
    task_instance dag_run xcom dataset_event dataset""".split()


def gather(bounds: dict[Use, Bounds], fetch: Callable[[str, Bounds], list[Row]]) -> dict[str, list[Row]]:
    """Give the rows of each table. One may be listed twice."""
    found: dict[str, list[Row]] = {use.table: [] for use in bounds}
    pending = list(bounds)
    while pending:
        _spread(bounds)
        use = min(pending, key=lambda each: _breadth(each.table, bounds[each]))
        pending.remove(use)
        rows = [] if bounds[use].is_empty() else fetch(use.table, bounds[use])
        found[use.table] += rows
        for column in {column for other in pending for _, joined, column in other.joins if joined is use}:
            if all(column in row and isinstance(row[column], (str, int, type(None))) for row in rows):
                bounds[use].narrow(column, [row[column] for row in rows])
    return found


def _spread(bounds: dict[Use, Bounds]) -> None:
    """Give each column the bounds of those that it must equal."""
    has_changed = True
    while has_changed:
        has_changed = False
        for use in bounds:
            for column, other, theirs in use.joins:
                values = bounds[other].of(theirs)
                has_changed |= values is not None and bounds[use].narrow(column, values)


def _breadth(table: str, bounds: Bounds) -> int:
    for place, entry in enumerate(_NARROWEST):
        name, _, column = entry.partition(".")
        if name == table and (not column or bounds.has(column)):
            return place
    return len(_NARROWEST)
