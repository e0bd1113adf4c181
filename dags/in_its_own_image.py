"""Tasks that bring their own image. They need --runner kubernetes, or --ignore-images to run locally."""

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

from medusa import KJobOperator

with DAG(
    "in_its_own_image",
    description="A Job in an image of the task's choosing; trigger it by hand",
    params={"image": "busybox:1"},
    tags=["example", "kubernetes"],
    is_paused_upon_creation=False,
):
    by_command = BashOperator(
        task_id="by_command",
        bash_command="kjob --image {{ params.image }} --script 'echo \"Running on $(uname -n)\"'",
    )
    by_operator = KJobOperator(task_id="by_operator", image="{{ params.image }}", script="echo The run is {{ run_id }}")
    by_command >> by_operator
