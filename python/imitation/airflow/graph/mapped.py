"""A mapped task. It stands in the DAG for an operator that is made only when an instance knows its arguments."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from airflow.basics.enums import TriggerRule
from airflow.graph.expansion import Expansion, Product, Rows
from airflow.graph.operator import BaseOperator
from airflow.graph.xcom_arg import XComArg

from medusa_runtime.describe import templates
from medusa_runtime.files import edition, source

__all__ = ["MappedOperator", "OperatorPartial"]

# The scheduler needs these before an instance has its arguments.
_FIXED_AT_LOAD = frozenset(
    """depends_on_past execution_timeout executor_config max_active_tis_per_dag max_active_tis_per_dagrun pool
    pool_slots priority_weight queue retries retry_delay trigger_rule""".split()
)
_MERGED = {"params"}
_PLACING = ("task_id", "dag", "task_group", "default_args")


def refuse_duplicates(fixed: Iterable[str], mapped: Iterable[str]) -> None:
    if both := sorted(set(fixed) & set(mapped)):
        raise TypeError(f"the argument {', '.join(map(repr, both))} is already specified in partial()")


class MappedOperator(BaseOperator):
    is_mapped = True

    def __init__(
        self,
        *,
        operator_class: type[BaseOperator],
        fixed: dict[str, Any],
        expansion: Expansion,
        strict: bool,
        **common: Any,
    ) -> None:
        self.operator_class = operator_class
        self.partial_kwargs = fixed
        self.expand_input = expansion
        self._strict = strict
        super().__init__(**common)
        if self.wait_for_downstream and type(self) is MappedOperator and edition.major() == 3:
            # There partial() leaves the two apart, although wait_for_downstream needs the other.
            self.depends_on_past = common.get("depends_on_past", self._defaults.get("depends_on_past", False))
        if self.task_group and self.task_group.expanded_by:
            raise NotImplementedError(
                f"nested mapping is not supported, and the task {self.task_id} expands within an expanded group"
            )
        if self.trigger_rule == TriggerRule.ALWAYS and expansion.is_task_generated:
            raise ValueError(
                f"the task {self.task_id} expands over a task's output, so its trigger rule cannot be always"
            )

    @classmethod
    def of(cls, operator: type[BaseOperator], arguments: dict[str, Any], expansion: Expansion, strict: bool) -> Any:
        common = {name: value for name, value in arguments.items() if name in (BaseOperator.argument_names() or ())}
        fixed = {name: value for name, value in arguments.items() if name not in _PLACING}
        return cls(operator_class=operator, fixed=fixed, expansion=expansion, strict=strict, **common)

    @property
    def task_type(self) -> str:
        return self.operator_class.__name__

    @property
    def operator_name(self) -> str:
        return getattr(self.operator_class, "custom_operator_name", self.task_type)

    @property
    def expanded_by(self) -> Expansion:
        return self.expand_input

    def _get_specified_expand_input(self) -> Expansion:
        return self.expand_input

    def set_xcomargs_dependencies(self) -> None:
        fixed = [leaf for leaf in templates.leaves(self.partial_kwargs, set()) if isinstance(leaf, XComArg)]
        self.set_upstream([*fixed, *self.expand_input.outputs])

    def _merge(self, mapped: dict[str, Any]) -> dict[str, Any]:
        """Give the operator's arguments, from the fixed ones and those of one instance."""
        if self._strict:
            refuse_duplicates(self.partial_kwargs.keys() - _MERGED, mapped)
        return {**self.partial_kwargs, **mapped}

    def unmap(self, context: Mapping[str, Any]) -> BaseOperator:
        """Make the operator of the context's instance, which takes this one's place in the DAG."""
        mapped = self.expand_input.arguments(context)
        task = object.__new__(self.operator_class)
        task.stands_for = self
        task.verbatim = {id(value): value for name, value in mapped.items() if self.expand_input.is_data(name)}
        params = {name: self.params.get_param(name) for name in self.params}
        params.update(mapped.get("params") or {})
        place = {"task_id": self.task_id, "dag": self.dag, "default_args": {**self._defaults, "params": None}}
        self.operator_class.__init__(task, **{**self._merge(mapped), **place, "params": params})
        # The file may have set these after it made the task.
        for name in ("_pre_execute_hook", "outlets", "inlets", "map_index_template", *self.CALLBACKS):
            if getattr(self, name) and name not in mapped:
                setattr(task, name, getattr(self, name))
        return task

    def hand_over(self, task: BaseOperator) -> None:
        for name in """_dag task_group task_id upstream_task_ids downstream_task_ids is_setup is_teardown
            trigger_rule""".split():
            setattr(task, name, getattr(self, name))
        self.dag.task_dict[self.task_id] = task


class OperatorPartial:
    """What `Operator.partial` gives: the arguments that every instance shares."""

    def __init__(self, operator_class: type[BaseOperator], arguments: dict[str, Any]) -> None:
        self.operator_class = operator_class
        self.kwargs = arguments
        self._check_names("partial", arguments)

    def _check_names(self, method: str, names: Iterable[str]) -> None:
        known = self.operator_class.argument_names()
        if known is not None and (unknown := sorted(set(names) - known)):
            raise TypeError(
                f"{self.operator_class.__name__}.{method}() got the unexpected keyword argument "
                + ", ".join(map(repr, unknown))
            )

    def expand(self, **mapped: Any) -> MappedOperator:
        self._check_names("expand", mapped)
        refuse_duplicates(self.kwargs.keys() - _MERGED, mapped)
        for name in sorted(_FIXED_AT_LOAD.intersection(mapped)):
            source.warn(f"{name} cannot differ between the instances of a task; give it to partial()")
        return self._expand(Product(mapped), strict=False)

    def expand_kwargs(self, kwargs: Any, *, strict: bool = True) -> MappedOperator:
        return self._expand(Rows(kwargs), strict)

    def _expand(self, expansion: Expansion, strict: bool) -> MappedOperator:
        task: MappedOperator = MappedOperator.of(self.operator_class, self.kwargs, expansion, strict)
        return task
