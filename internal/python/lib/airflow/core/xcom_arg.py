"""A task's output, as other tasks' arguments hold it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from airflow.core.edges import DependencyMixin
from airflow.core.enums import NOTSET
from airflow.core.exceptions import XComNotFound
from airflow.core.templating import Resolvable
from airflow.core.unsupported import refuse_mapping
from airflow.core.xcom import XCOM_RETURN_KEY

if TYPE_CHECKING:
    from airflow.core.node import SetupBlock
    from airflow.core.operator import BaseOperator


class XComArg(DependencyMixin, Resolvable):
    def __init__(self, operator: BaseOperator, key: str = XCOM_RETURN_KEY) -> None:
        self.operator = operator
        self.key = key

    @property
    def roots(self) -> Sequence[BaseOperator]:
        return [self.operator]

    @property
    def leaves(self) -> Sequence[BaseOperator]:
        return [self.operator]

    def __getitem__(self, key: str) -> XComArg:
        if not isinstance(key, str):
            raise ValueError(f"a task's output can be indexed only by an XCom's key, not by {key!r}")
        return XComArg(self.operator, key)

    def __iter__(self) -> NoReturn:
        raise TypeError(f"the output of {self.operator.task_id} is not iterable, as it exists only when the DAG runs")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, XComArg) and (self.operator, self.key) == (other.operator, other.key)

    def __hash__(self) -> int:
        return hash((self.operator, self.key))

    def __repr__(self) -> str:
        return f"XComArg({self.operator!r}, {self.key!r})"

    def __str__(self) -> str:
        arguments = f"task_ids={self.operator.task_id!r}, dag_id={self.operator.dag_id!r}, key={self.key!r}"
        return f"{{{{ task_instance.xcom_pull({arguments}) }}}}"

    def resolve(self, context: Mapping[str, Any]) -> Any:
        value = context["ti"].xcom_pull(task_ids=self.operator.task_id, key=self.key, default=NOTSET)
        if value is not NOTSET:
            return value
        if self.key == XCOM_RETURN_KEY or self.operator.multiple_outputs:
            return None
        advice = "to index a returned dict, give that task multiple_outputs=True"
        raise XComNotFound(f"the task {self.operator.task_id} pushed no XCom {self.key!r}; {advice}")

    def as_setup(self) -> XComArg:
        self.operator.as_setup()
        return self

    def as_teardown(self, **arguments: Any) -> XComArg:
        self.operator.as_teardown(**arguments)
        return self

    def __enter__(self) -> SetupBlock:
        return self.operator.__enter__()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.operator.__exit__(kind, error, traceback)

    def map(self, *arguments: Any, **options: Any) -> NoReturn:
        refuse_mapping("map, zip or concat on a task's output")

    zip = concat = map


PlainXComArg = XComArg
