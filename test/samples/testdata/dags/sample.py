"""The DAGs of the stored samples. A sample's runs are pinned to its own copy of this file."""
from datetime import datetime

from airflow import DAG
from airflow.datasets import Dataset
from airflow.decorators import task
from airflow.operators.bash import BashOperator

from medusa import Upstream

DAYS = {"schedule": "@daily", "start_date": datetime(2025, 1, 1), "end_date": datetime(2025, 1, 2)}

with DAG("parent", tags=["样本"], default_args={"owner": "data"}, is_paused_upon_creation=True, **DAYS):

    @task
    def numbers():
        return [1, 2]

    @task(outlets=[Dataset("s3://bucket/doubles")])
    def double(n):
        print("doubling", n)
        return {"twice": 2 * n}

    show = BashOperator(task_id="show", bash_command="echo {{ var.value.greeting }} {{ conn.db.password }} {{ ds }}")
    double.expand(n=numbers()) >> show

with DAG("child", **DAYS):
    fail = BashOperator(task_id="fail", bash_command="echo 错误; exit 3", retries=1, retry_delay=0)
    Upstream("parent", "show") >> fail

with DAG("waiting", schedule=None, is_paused_upon_creation=True):
    task(lambda: "ran", task_id="later", pool="small")()
