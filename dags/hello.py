"""Shell tasks with templates, every five minutes."""

import pendulum
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, TaskGroup

with DAG(
    "hello",
    description="Shell tasks with templates, every five minutes",
    schedule="*/5 * * * *",
    start_date=pendulum.datetime(2024, 1, 1, tz="UTC"),
    params={"name": "world"},
    tags=["example", "shell"],
    is_paused_upon_creation=False,
):
    greet = BashOperator(
        task_id="greet",
        bash_command='echo "Hello, $NAME, from the run {{ run_id }}"',
        env={"NAME": "{{ params.name }}"},
        append_env=True,
    )
    with TaskGroup("count") as count:
        for last in (2, 3):
            BashOperator(task_id=f"to_{last}", bash_command=f"for n in $(seq {last}); do echo $n; sleep 1; done")
    greet >> count >> EmptyOperator(task_id="done")
