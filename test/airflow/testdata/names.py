"""The names that the test files use, from whichever version is installed."""

import os
from datetime import datetime, timedelta, timezone

try:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.providers.standard.operators.python import ExternalPythonOperator
    from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
    from airflow.providers.standard.sensors.python import PythonSensor
    from airflow.providers.standard.sensors.time_delta import TimeDeltaSensor
    from airflow.providers.standard.triggers.temporal import TimeDeltaTrigger
    from airflow.sdk import DAG, Asset, BaseHook, BaseOperator, BaseOperatorLink, TaskGroup, Variable, task, task_group

    IS_3 = True
except ImportError:
    from airflow import DAG
    from airflow import Dataset as Asset
    from airflow.decorators import task, task_group
    from airflow.hooks.base import BaseHook
    from airflow.models import BaseOperator, Variable
    from airflow.models.baseoperatorlink import BaseOperatorLink
    from airflow.operators.bash import BashOperator
    from airflow.operators.empty import EmptyOperator
    from airflow.operators.python import ExternalPythonOperator
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.sensors.external_task import ExternalTaskSensor
    from airflow.sensors.python import PythonSensor
    from airflow.sensors.time_delta import TimeDeltaSensor
    from airflow.triggers.temporal import TimeDeltaTrigger
    from airflow.utils.task_group import TaskGroup

    IS_3 = False

START = datetime(2024, 1, 1, tzinfo=timezone.utc)
QUICK = timedelta(milliseconds=10)


def manual(name, **arguments):
    return DAG(name, **{"schedule": None, "start_date": START, "is_paused_upon_creation": False, **arguments})


def record(name, line):
    with open(os.path.join(os.environ["SCRATCH"], name), "a") as file:
        print(line, file=file)
