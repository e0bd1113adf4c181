"""A dependency on a task, or a run, of any DAG."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from typing import Any

from medusa._airflow import AirflowException, DependencyMixin
from medusa_runtime.describe import classes, marks
from medusa_runtime.files import source

_MATCHES = ("latest", "window", "previous")
_ID = re.compile(r"[\w.-]{1,250}")


def _check_id(value: object, name: str) -> None:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {value!r}")
    if not _ID.fullmatch(value):
        raise ValueError(
            f"the {name} {value!r:.60} must be 1 to 250 alphanumeric characters, dashes, dots and underscores"
        )


class Upstream(DependencyMixin):
    """`Upstream("orders", "ingest") >> task` makes the task wait for that one. With no task_id it waits for the run.

    `match` chooses the parent's instances: "latest" is the last that is due at or before the task's, "window" is all
    whose periods start within the task's, and "previous" is the last whose period ends by the start of the task's.

    Only Medusa's scheduler waits. Airflow's own, and `dag.test()`, see no edge.
    """

    def __init__(self, dag_id: str, task_id: str | None = None, match: str = "latest") -> None:
        _check_id(dag_id, "dag_id")
        if task_id is not None:
            _check_id(task_id, "task_id")
        if match not in _MATCHES:
            raise ValueError(f"match must be one of {', '.join(map(repr, _MATCHES))}, not {match!r}")
        self.dag_id = dag_id
        self.task_id = task_id
        self.match = match
        # A shared module may offer more of them than one file uses.
        if sys._getframe(1).f_code.co_filename == source.path:
            marks.unlinked[self] = source.current_line()

    def __repr__(self) -> str:
        return f"Upstream({', '.join(repr(name) for name in (self.dag_id, self.task_id) if name)})"

    @property
    def roots(self) -> Sequence[Any]:
        return []

    @property
    def leaves(self) -> Sequence[Any]:
        return []

    def __rshift__(self, other: Any) -> Any:
        if classes.is_a(other, "EdgeModifier"):
            source.warn_ignored("a Label after an Upstream")
            return self
        self.set_downstream(other)
        return other

    def set_downstream(self, other: Any, edge_modifier: Any = None) -> None:
        for node in other if isinstance(other, (list, tuple)) else [other]:
            self.update_relative(node, upstream=False)

    def set_upstream(self, other: Any, edge_modifier: Any = None) -> None:
        self.update_relative(other, upstream=True)

    def update_relative(self, other: Any, upstream: bool = True, edge_modifier: Any = None) -> None:
        """Airflow calls this for an edge that is drawn from its other end."""
        if upstream:
            raise AirflowException(
                f"nothing can come before {self!r}, which only names what a task waits for; write {self!r} >> task"
            )
        if classes.is_a(other, "DAG"):
            raise TypeError(
                f"{self!r} must lead to tasks, and not to a DAG; write {self!r} >> dag.roots after its tasks"
            )
        if not isinstance(other, DependencyMixin):
            advice = "; call it to make one" if callable(other) else ""
            raise TypeError(f"an edge needs a task or a group at each end, not {other!r}{advice}")
        if isinstance(other, Upstream):
            other.set_upstream(self)
        for task in other.roots:
            marks.add_link(task, self.dag_id, self.task_id, self.match)
            marks.unlinked.pop(self, None)
        if classes.is_a(other, "TaskGroup") and not other.roots:
            self._pass_through(other)

    def _pass_through(self, group: Any) -> None:
        """An empty group passes on what it follows. Airflow does that only for tasks, so we listen for its edges."""
        tell_group = group.update_relative

        def tell_both(other: Any, upstream: bool = True, edge_modifier: Any = None) -> None:
            tell_group(other, upstream, edge_modifier)
            if not (upstream or group.roots):
                self.update_relative(other, upstream=False)

        group.update_relative = tell_both
