import os
import sys

from airflow.listeners import hookimpl
from airflow.plugins_manager import AirflowPlugin


def record(task_instance):
    with open(os.path.join(os.environ["SCRATCH"], task_instance.task_id), "a") as file:
        print(task_instance.state, file=file)


@hookimpl
def on_task_instance_running(task_instance):
    record(task_instance)


@hookimpl
def on_task_instance_success(task_instance):
    record(task_instance)


class Audit(AirflowPlugin):
    name = "audit"
    listeners = [sys.modules[__name__]]
