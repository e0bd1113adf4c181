"""A task's place in its DAG: its relatives, and its role as a setup or a teardown."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, cast

from airflow.basics.enums import TriggerRule
from airflow.basics.exceptions import AirflowException, UnsupportedFeature
from airflow.basics.protocols import DagLike, ExpansionLike, GroupLike, MappedTaskLike, TaskLike
from airflow.graph.edges import DependencyMixin, cross_downstream, join

from medusa_runtime.files import source


class Node(DependencyMixin):
    task_id: str
    task_display_name: str
    trigger_rule: str
    upstream_task_ids: set[str]
    downstream_task_ids: set[str]
    task_group: GroupLike | None = None
    is_setup = False
    is_teardown = False
    on_failure_fail_dagrun = False
    is_mapped = False
    # Whether another task expands over this one's result.
    is_mapped_over = False
    # The mapped task of which this operator carries out an instance.
    stands_for: MappedTaskLike | None = None
    _dag: DagLike | None = None

    def get_dag(self) -> DagLike | None:
        return self._dag

    def has_dag(self) -> bool:
        return self._dag is not None

    @property
    def dag(self) -> DagLike:
        if self._dag is None:
            raise AirflowException(f"the task {self.task_id} is not in a DAG")
        return self._dag

    @dag.setter
    def dag(self, dag: DagLike | None) -> None:
        if dag is not None and dag is not self._dag:
            dag.add_task(self.roots[0])

    @property
    def dag_id(self) -> str:
        return self._dag.dag_id if self._dag else "adhoc"

    @property
    def node_id(self) -> str:
        return self.task_id

    @property
    def label(self) -> str:
        if self.task_display_name != self.task_id:
            return self.task_display_name
        return self.task_id.removeprefix(self.task_group.child_id("") if self.task_group else "")

    @property
    def expanded_by(self) -> ExpansionLike | None:
        """What gives the task several instances: its own expand, or its group's."""
        if self.stands_for:
            return self.stands_for.expanded_by
        return self.task_group.expanded_by if self.task_group else None

    @property
    def roots(self) -> Sequence[TaskLike]:
        return [cast("TaskLike", self)]

    @property
    def leaves(self) -> Sequence[TaskLike]:
        return self.roots

    def _precede(self, task: TaskLike, label: str | None) -> None:
        join(cast("TaskLike", self), task, label)

    @property
    def upstream_list(self) -> list[TaskLike]:
        return self.get_direct_relatives(upstream=True)

    @property
    def downstream_list(self) -> list[TaskLike]:
        return self.get_direct_relatives(upstream=False)

    def get_direct_relative_ids(self, upstream: bool = False) -> set[str]:
        return self.upstream_task_ids if upstream else self.downstream_task_ids

    def get_direct_relatives(self, upstream: bool = False) -> list[TaskLike]:
        return [self.dag.task_dict[task_id] for task_id in sorted(self.get_direct_relative_ids(upstream))]

    def get_flat_relative_ids(self, upstream: bool = False) -> set[str]:
        found: set[str] = set()
        pending = list(self.get_direct_relative_ids(upstream))
        while pending:
            task_id = pending.pop()
            if task_id not in found:
                found.add(task_id)
                pending.extend(self.dag.task_dict[task_id].get_direct_relative_ids(upstream))
        return found

    def get_flat_relatives(self, upstream: bool = False) -> list[TaskLike]:
        return [self.dag.task_dict[task_id] for task_id in sorted(self.get_flat_relative_ids(upstream))]

    def as_setup(self) -> Any:
        if self.is_teardown:
            raise ValueError(f"the task {self.task_id} cannot be both a setup and a teardown")
        self.is_setup = True
        return self

    def as_teardown(self, *, setups: Any = None, on_failure_fail_dagrun: bool | None = None) -> Any:
        if self.is_setup:
            raise ValueError(f"the task {self.task_id} cannot be both a setup and a teardown")
        self.is_teardown = True
        self.trigger_rule = TriggerRule.ALL_DONE_SETUP_SUCCESS
        if on_failure_fail_dagrun is not None:
            self.on_failure_fail_dagrun = on_failure_fail_dagrun
        for setup in [setups] if isinstance(setups, DependencyMixin) else setups or ():
            self.set_upstream(setup)
            for task in setup.leaves:
                task.as_setup()
        return self

    def __enter__(self) -> SetupBlock:
        self._block = SetupBlock(self.roots)
        return self._block

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self._block.close()


def _nearest(task: TaskLike, upstream: bool) -> list[TaskLike]:
    """Give the closest setups before a task, or the closest teardowns after it."""
    layer, seen = [task], {task}
    while layer:
        layer = [other for each in layer for other in each.get_direct_relatives(upstream) if other not in seen]
        if found := [other for other in layer if (other.is_setup if upstream else other.is_teardown)]:
            return found
        seen.update(layer)
    return []


class SetupBlock:
    """Puts the work made within `with setup >> teardown:` between the two."""

    _open: ClassVar[list[SetupBlock]] = []

    def __init__(self, tasks: Sequence[TaskLike]) -> None:
        if not (all(task.is_setup for task in tasks) or all(task.is_teardown for task in tasks)):
            names = ", ".join(task.task_id for task in tasks)
            raise AirflowException(f"only setups, or only teardowns, can open a `with` block, and not {names}")
        first = tasks[0]
        self._dag = first.dag
        self._setups = tasks if first.is_setup else _nearest(first, upstream=True)
        self._teardowns = tasks if first.is_teardown else _nearest(first, upstream=False)
        self._earlier = frozenset(first.dag.task_dict)
        self._outside = set(self._earlier)
        self._is_of_setups = first.is_setup
        # How many tasks the DAG had when a block within this one was closed.
        self._count_after_inner: int | None = None
        if any(outer._is_of_setups != self._is_of_setups for outer in self._open):
            advice = "open both with a setup, or both with a teardown"
            raise UnsupportedFeature("the `with` block of a setup and that of a teardown within one another", advice)
        for outer in self._open[-1:]:
            outer._drop_late_tasks()
        self._open.append(self)

    def add_task(self, task: DependencyMixin) -> None:
        self._outside.difference_update(root.task_id for root in task.roots)

    def _drop_late_tasks(self) -> None:
        """Airflow stops collecting tasks when an inner block ends."""
        if self._count_after_inner is None:
            return
        for task in list(self._dag.task_dict.values())[self._count_after_inner :]:
            self._outside.add(task.task_id)
            if not (task.is_setup or task.is_teardown):
                source.warn(
                    f"{task.task_id} comes after an inner `with` block, so as in Airflow the outer one does not join it",
                    source.line_of(task),
                )
        self._count_after_inner = None

    def close(self) -> None:
        """As in Airflow, join only the loose ends, or if there are none the first and the last task."""
        self._open.pop()
        self._drop_late_tasks()
        inside = [task for task_id, task in self._dag.task_dict.items() if task_id not in self._outside]
        work = [task for task in inside if not (task.is_setup or task.is_teardown)]
        cross_downstream(self._setups, [task for task in work if not task.upstream_task_ids] or work[:1])
        cross_downstream([task for task in work if not task.downstream_task_ids] or work[-1:], self._teardowns)
        for outer in self._open:
            outer._outside.update(self._dag.task_dict.keys() - self._earlier, (task.task_id for task in inside))
            outer._count_after_inner = len(self._dag.task_dict)
        for outer in self._open[-1:]:
            cross_downstream(outer._setups, self._setups)
            cross_downstream(self._teardowns, outer._teardowns)
