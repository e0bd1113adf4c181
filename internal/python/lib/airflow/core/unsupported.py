"""Names that Medusa lacks. A file may import them, as annotations do; using one is refused by name."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NoReturn

from airflow.core.exceptions import UnsupportedFeature

_NO_DATABASE = "tasks cannot reach its database, so use the REST API"
_ADVICE = {
    "AssetOrTimeSchedule AssetWatcher DatasetOrTimeSchedule Metadata asset": "give the DAG a time schedule",
    "ExternalTaskMarker ExternalTaskSensor": "put the tasks in one DAG, or poll the REST API from a PythonSensor",
    "TriggerDagRunOperator": "call the REST API from a task",
    "SubDagOperator": "use a TaskGroup",
    "BranchExternalPythonOperator BranchPythonVirtualenvOperator ExternalPythonOperator PythonVirtualenvOperator": (
        "give the task an image with executor_config"
    ),
    "EmailOperator send_email": "send mail from a Python task",
    "MappedOperator": "make the tasks in a loop",
    "ObjectStoragePath": "use the store's own client",
    "DagBag DagModel Log Pool RenderedTaskInstanceFields Session SlaMiss TaskFail TaskReschedule XCom "
    "create_session": _NO_DATABASE,
}


class _Refusing(type):
    advice: str

    def __call__(cls, *arguments: Any, **options: Any) -> NoReturn:
        refused = next(base for base in cls.__mro__ if "advice" in vars(base))
        raise UnsupportedFeature(refused.__name__, vars(refused)["advice"])

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        # A subclass may read template_fields and the like as it is defined.
        return () if name.startswith("template_") else cls()


_REFUSED = {
    name: _Refusing(name, (), {"advice": advice}) for names, advice in _ADVICE.items() for name in names.split()
}
globals().update(_REFUSED)

NEW_SESSION = None

__all__ = ["NEW_SESSION", "provide_session", *_REFUSED]


def provide_session(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def refuse(*arguments: Any, **options: Any) -> NoReturn:
        raise UnsupportedFeature("provide_session", _NO_DATABASE)

    return refuse


def refuse_mapping(spelling: str) -> NoReturn:
    raise UnsupportedFeature(f"dynamic task mapping ({spelling})", "make the tasks in a loop")
