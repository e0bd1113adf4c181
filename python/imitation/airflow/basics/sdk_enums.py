"""Airflow 3's SDK has enums of its own, equal to the older ones. As text they give their name and not their value."""

from enum import Enum

from airflow.basics import enums

__all__ = ["DagRunState", "TaskInstanceState", "TriggerRule", "WeightRule"]


def _twin(older: type[Enum]) -> type[Enum]:
    members = {name: member.value for name, member in older.__members__.items()}
    return Enum(older.__name__, members, module=__name__, type=str)  # type: ignore[return-value]


DagRunState = _twin(enums.DagRunState)
DagRunType = _twin(enums.DagRunType)
TaskInstanceState = _twin(enums.TaskInstanceState)
TriggerRule = _twin(enums.TriggerRule)
WeightRule = _twin(enums.WeightRule)
