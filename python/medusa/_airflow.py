"""The classes of Airflow that this package builds on, whichever Airflow is in use."""

from __future__ import annotations

from typing import TYPE_CHECKING

__all__ = ["AirflowException", "BaseHook", "BaseOperator", "DependencyMixin", "XComArg"]

if TYPE_CHECKING:
    from airflow.exceptions import AirflowException
    from airflow.sdk import BaseHook, BaseOperator, XComArg
    from airflow.sdk.definitions._internal.mixins import DependencyMixin
else:
    from airflow.exceptions import AirflowException

    try:
        from airflow.sdk import BaseHook, BaseOperator, XComArg
        from airflow.sdk.definitions._internal.mixins import DependencyMixin
    except ImportError:
        from airflow.hooks.base import BaseHook
        from airflow.models import BaseOperator
        from airflow.models.taskmixin import DependencyMixin
        from airflow.models.xcom_arg import XComArg
