"""Fails on its first try, so that there is a log to read and a Retry to press."""

from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator

LOAD = """
echo "Loading the export, try {{ ti.try_number }}"
if [ {{ ti.try_number }} -eq 1 ]; then
    echo "ERROR: the export is not there yet. This example fails once on purpose: press Retry." >&2
    exit 3
fi
echo "Loaded 1200 rows"
"""

with DAG(
    "retry_me",
    description="Fails once on purpose: open the red task and press Retry",
    schedule="@once",
    start_date=datetime(2024, 1, 1),
    tags=["example", "on-call"],
    is_paused_upon_creation=False,
):
    load = BashOperator(task_id="load", bash_command=LOAD)
    load >> BashOperator(task_id="publish", bash_command="echo \"Published: {{ ti.xcom_pull('load') }}\"")
