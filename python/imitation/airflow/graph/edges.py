"""The ways to say that one thing comes after another."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from airflow.basics.exceptions import AirflowException
from airflow.basics.protocols import TaskLike

T = TypeVar("T")


class DependencyMixin:
    """A task, its output, a group or a label: what `>>` can join."""

    @property
    def roots(self) -> Sequence[TaskLike]:
        """The tasks at which an edge into this arrives."""
        raise NotImplementedError

    @property
    def leaves(self) -> Sequence[TaskLike]:
        """The tasks from which an edge out of this leaves."""
        raise NotImplementedError

    def update_relative(self, other: DependencyMixin, upstream: bool = True, edge_modifier: Any = None) -> None:
        """Hear of an edge that comes from another, or with upstream=False leads to it."""

    def _follow(self, tasks: Sequence[TaskLike], label: str | None) -> None:
        for root in self.roots:
            for task in tasks:
                task._precede(root, label)

    def _precede(self, task: TaskLike, label: str | None) -> None:
        """Draw one edge. Only what can be among `leaves` has this."""
        raise NotImplementedError

    def set_downstream(self, task_or_task_list: Any, edge_modifier: EdgeModifier | None = None) -> None:
        for node in _nodes(task_or_task_list):
            _link(self, node, edge_modifier.label if edge_modifier else None)

    def set_upstream(self, task_or_task_list: Any, edge_modifier: EdgeModifier | None = None) -> None:
        for node in _nodes(task_or_task_list):
            _link(node, self, edge_modifier.label if edge_modifier else None)

    def __rshift__(self, other: T) -> T:
        if _is_dag(other):
            return NotImplemented
        self.set_downstream(other)
        return other

    def __lshift__(self, other: T) -> T:
        if _is_dag(other):
            return NotImplemented
        self.set_upstream(other)
        return other

    def __rrshift__(self, other: Any) -> Any:
        self.set_upstream(other)
        return self

    def __rlshift__(self, other: Any) -> Any:
        self.set_downstream(other)
        return self


class EdgeModifier(DependencyMixin):
    """A label on an edge. It joins what is on its two sides."""

    def __init__(self, label: str | None = None) -> None:
        self.label = label
        self.before: list[DependencyMixin] = []
        self.after: list[DependencyMixin] = []


def Label(label: str) -> EdgeModifier:
    return EdgeModifier(label)


def _is_dag(value: Any) -> bool:
    return hasattr(type(value), "add_edge")


def _nodes(value: Any) -> Sequence[DependencyMixin]:
    nodes = value if isinstance(value, Sequence) and not isinstance(value, str) else [value]
    for node in nodes:
        if not isinstance(node, DependencyMixin):
            advice = "; call it to make one" if callable(node) else ""
            raise TypeError(f"an edge needs a task or a group at each end, not {node!r}{advice}")
    return nodes


def _link(upstream: DependencyMixin, downstream: DependencyMixin, label: str | None = None) -> None:
    if isinstance(upstream, EdgeModifier):
        upstream.after.append(downstream)
        for node in upstream.before:
            _link(node, downstream, upstream.label)
    elif isinstance(downstream, EdgeModifier):
        downstream.before.append(upstream)
        for node in downstream.after:
            _link(upstream, node, downstream.label)
    else:
        upstream.update_relative(downstream, upstream=False)
        downstream.update_relative(upstream, upstream=True)
        downstream._follow(upstream.leaves, label)


def join(upstream: TaskLike, downstream: TaskLike, label: str | None) -> None:
    dag = upstream.get_dag() or downstream.get_dag()
    if dag is None:
        raise AirflowException(
            f"neither {upstream.task_id} nor {downstream.task_id} is in a DAG; give one of them dag="
        )
    for task in (upstream, downstream):
        if task.get_dag() is None:
            dag.add_task(task)
        elif task.dag is not dag:
            raise AirflowException(
                f"an edge cannot join {upstream.task_id} and {downstream.task_id}, of different DAGs"
            )
    dag.add_edge(upstream, downstream)
    if label:
        dag.edge_info.setdefault(upstream.task_id, {})[downstream.task_id] = {"label": label}


def chain(*tasks: Any) -> None:
    """Join each to the next. Two lists are joined pair by pair."""
    for before, after in zip(tasks, tasks[1:]):
        if isinstance(before, DependencyMixin) or isinstance(after, DependencyMixin):
            cross_downstream(before, after)
        elif len(_nodes(before)) != len(_nodes(after)):
            raise AirflowException(f"chain needs lists of the same length, not {len(before)} and {len(after)}")
        else:
            for upstream, downstream in zip(before, after):
                _link(upstream, downstream)


def chain_linear(*elements: Any) -> None:
    """Join everything in each element to everything in the next."""
    for before, after in zip(elements, elements[1:]):
        cross_downstream(before, after)


def cross_downstream(from_tasks: Any, to_tasks: Any) -> None:
    for node in _nodes(from_tasks):
        node.set_downstream(to_tasks)
