import os
import sys

from airflow.listeners import hookimpl
from airflow.plugins_manager import AirflowPlugin


@hookimpl
def on_task_instance_success(task_instance):
    with open(os.path.join(os.environ["SCRATCH"], "succeeded"), "a") as file:
        print(task_instance.task_id, file=file)


@hookimpl
def on_dag_run_success(dag_run):
    pass


def shout(text):
    return text.upper()


class Audit(AirflowPlugin):
    name = "audit"
    macros = [shout]
    listeners = [sys.modules[__name__]] if os.environ.get("AUDIT") else []
    appbuilder_menu_items = [{"name": "Audit", "href": "https://audit.example"}]
