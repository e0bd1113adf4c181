# An Airflow DAG whose task lists the public members of what it is given. With such a list as its conf, it gives those that are missing.
from airflow.configuration import conf
from airflow.utils.state import State
from medusa_runtime.link import host
from names import *


def is_there_or_refused(holder, name):
    try:
        getattr(holder, name)
    except Exception as error:
        host.forgive(error)  # A refusal would otherwise fail the task, although it is caught.
        return type(error).__name__ == "UnsupportedFeature" and name in str(error)
    return True


with manual("members", schedule="@daily", catchup=False) as dag:
    with TaskGroup("group") as group:
        shell = BashOperator(task_id="shell", bash_command="true")

    class Members(BaseOperator):
        def execute(self, context):
            holders = {name: context[name] for name in ("ti", "dag_run", "dag", "task")}
            holders.update(shell=shell, group=group, output=shell.output, params=dag.params, timetable=dag.timetable)
            holders.update(conf=conf, State=State, Variable=Variable, hook=BaseHook, connection=BaseHook.get_connection("db"))
            wanted = context["dag_run"].conf
            if not wanted:
                listed = {key: [name for name in dir(each) if not name.startswith("_")] for key, each in holders.items()}
                return {**listed, "context": list(context)}
            missing = [f"context.{name}" for name in wanted["context"] if name not in context]
            for key, holder in holders.items():
                missing += [f"{key}.{name}" for name in wanted[key] if not is_there_or_refused(holder, name)]
            return " ".join(missing)

    Members(task_id="members")
