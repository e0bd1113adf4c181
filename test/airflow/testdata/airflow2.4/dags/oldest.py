import sys
from datetime import datetime, timedelta

from airflow import DAG
from airflow.decorators import task
from airflow.models import BaseOperator, DagRun, Variable
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import ExternalPythonOperator
from airflow.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.triggers.temporal import TimeDeltaTrigger

MANUAL = {"schedule": None, "start_date": datetime(2024, 1, 1), "is_paused_upon_creation": False}


class Later(BaseOperator):
    def execute(self, context):
        self.defer(trigger=TimeDeltaTrigger(timedelta(0)), method_name="go_on", kwargs={"word": "resumed"})

    def go_on(self, context, word, event):
        return f"{word} in try {context['ti'].try_number}"


class Launch(TriggerDagRunOperator):
    def execute(self, context):
        super().execute(context)
        return len(DagRun.find(dag_id="child"))


def in_another_python():
    from airflow.models import Variable

    return Variable.get("colour")


with DAG("child", **MANUAL):
    EmptyOperator(task_id="work")

with DAG("oldest", **MANUAL):

    @task
    def double(n):
        return 2 * n

    @task(retries=1, retry_delay=timedelta(0), on_retry_callback=lambda context: Variable.set("heard", context["exception"]))
    def flaky(ti=None):
        if ti.try_number == 1:
            raise ValueError("once")
        return Variable.get("heard")

    numbers = task(lambda: [1, 2], task_id="numbers")()
    task(lambda values: sum(values), task_id="total")(double.expand(n=double.expand(n=numbers)))
    BashOperator.partial(task_id="shells").expand(bash_command=numbers.map(lambda n: f"echo {n}"))
    task.branch(lambda: "left", task_id="fork")() >> [EmptyOperator(task_id="left"), EmptyOperator(task_id="right")]
    flaky()
    Later(task_id="later")
    Launch(task_id="launch", trigger_dag_id="child")
    ExternalPythonOperator(task_id="elsewhere", python=sys.executable, python_callable=in_another_python)
