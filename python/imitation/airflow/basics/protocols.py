"""What the lower layers use of DAGs, groups and tasks. Those hold one another, so their classes cannot import one another."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import tzinfo
from typing import Any, Protocol


class ExpansionLike(Protocol):
    def count(self, context: Mapping[str, Any]) -> int: ...


class GroupLike(Protocol):
    default_args: dict[str, Any]
    children: dict[str, Any]

    @property
    def dag(self) -> DagLike: ...
    @property
    def expanded_by(self) -> ExpansionLike | None: ...
    def child_id(self, label: str) -> str: ...


class TaskLike(Protocol):
    task_id: str
    upstream_task_ids: set[str]
    downstream_task_ids: set[str]
    trigger_rule: str
    is_setup: bool
    is_teardown: bool
    is_mapped: bool
    is_mapped_over: bool
    multiple_outputs: bool
    retries: Any
    queue: str
    pool: str
    params: Any
    inlets: Any
    outlets: Any
    map_index_template: str | None

    @property
    def dag(self) -> DagLike: ...
    @property
    def dag_id(self) -> str: ...
    @property
    def expanded_by(self) -> ExpansionLike | None: ...
    @property
    def task_type(self) -> str: ...
    def get_dag(self) -> DagLike | None: ...
    def get_direct_relative_ids(self, upstream: bool = False) -> set[str]: ...
    def get_direct_relatives(self, upstream: bool = False) -> Sequence[TaskLike]: ...
    def render_template_fields(self, context: Any, jinja_env: Any = None) -> None: ...
    def as_setup(self) -> Any: ...
    def as_teardown(self, *, setups: Any = None, on_failure_fail_dagrun: bool | None = None) -> Any: ...
    def __enter__(self) -> Any: ...
    def __exit__(self, kind: object, error: object, traceback: object) -> None: ...
    def _precede(self, task: TaskLike, label: str | None) -> None: ...


class MappedTaskLike(Protocol):
    @property
    def expanded_by(self) -> ExpansionLike: ...
    def hand_over(self, task: Any) -> None: ...


class DagLike(Protocol):
    dag_id: str
    default_args: dict[str, Any]
    params: Any
    fail_fast: bool
    timezone: tzinfo

    task_dict: dict[str, Any]
    task_group_dict: dict[str, Any]
    used_ids: set[str]
    highest_suffix: dict[str, int]
    edge_info: dict[str, dict[str, dict[str, str]]]

    template_searchpath: Any
    template_undefined: Any
    user_defined_macros: Mapping[str, Any] | None
    user_defined_filters: Mapping[str, Any] | None
    jinja_environment_kwargs: Mapping[str, Any] | None
    render_template_as_native_obj: bool

    @property
    def folder(self) -> str: ...
    @property
    def timetable(self) -> Any: ...
    @property
    def task_group(self) -> GroupLike: ...
    def has_task(self, task_id: str) -> bool: ...
    def get_task(self, task_id: str) -> TaskLike: ...
    def claim_id(self, node_id: str) -> None: ...
    def add_task(self, task: Any, group: Any = None) -> None: ...
    def add_edge(self, upstream: Any, downstream: Any) -> None: ...
