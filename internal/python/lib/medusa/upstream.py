"""A dependency on a task, or a run, of any DAG."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from airflow.core import scope, source
from airflow.core.edges import DependencyMixin
from airflow.core.exceptions import AirflowException

if TYPE_CHECKING:
    from airflow.core.operator import BaseOperator

_MATCHES = ("latest", "window", "previous")


class Upstream(DependencyMixin):
    """`Upstream("orders", "ingest") >> task` makes the task wait for that one. With no task_id it waits for the run.

    `match` chooses the parent's instances: "latest" is the last that is due at or before the task's, "window" is all
    whose periods start within the task's, and "previous" is the last whose period ends by the start of the task's.
    """

    # Those of the DAG file that lead to no task yet, with their lines.
    unlinked: ClassVar[dict[Upstream, int]] = {}

    def __init__(self, dag_id: str, task_id: str | None = None, match: str = "latest") -> None:
        scope.check_id(dag_id, "dag_id")
        if task_id is not None:
            scope.check_id(task_id, "task_id")
        if match not in _MATCHES:
            raise ValueError(f"match must be one of {', '.join(map(repr, _MATCHES))}, not {match!r}")
        self.dag_id = dag_id
        self.task_id = task_id
        self.match = match
        # A shared module may offer more of them than one file uses.
        if sys._getframe(1).f_code.co_filename == source.path:
            self.unlinked[self] = source.current_line()

    def __repr__(self) -> str:
        return f"Upstream({', '.join(repr(name) for name in (self.dag_id, self.task_id) if name)})"

    def get_dag(self) -> NoReturn:
        """A DAG asks this of what is joined to it."""
        raise TypeError(f"{self!r} must lead to tasks, and not to a DAG; write {self!r} >> dag.roots after its tasks")

    @property
    def roots(self) -> NoReturn:
        raise AirflowException(
            f"nothing can come before {self!r}, which only names what a task waits for; write {self!r} >> task"
        )

    @property
    def leaves(self) -> Sequence[Any]:
        return [self]

    def _precede(self, task: BaseOperator, label: str | None) -> None:
        if label:
            source.warn_ignored("a Label after an Upstream")
        task._links = task._links | {(self.dag_id, self.task_id or "", self.match)}
        self.unlinked.pop(self, None)


def links(task: BaseOperator) -> list[dict[str, str]]:
    """Give the task's flow.Links."""
    return [
        {"dag_id": dag_id, **({"task_id": task_id} if task_id else {}), "match": match}
        for dag_id, task_id, match in sorted(task._links)
    ]


def warn_of_unlinked() -> None:
    for upstream, line in Upstream.unlinked.items():
        source.warn(f"{upstream!r} leads to no task, so nothing waits for it; write {upstream!r} >> task", line)
