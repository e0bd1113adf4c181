from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Label, TaskGroup


def tasks(names):
    return [EmptyOperator(task_id=name) for name in names.split()]


def two_groups():
    with TaskGroup("extract"):
        a, _ = tasks("a b")
    with TaskGroup("load"):
        c, _ = tasks("c d")
    return a, c


with DAG("v3_label_across_groups", schedule=None):
    a, c = two_groups()
    a >> Label("rows") >> c

with DAG("v3_label_backwards", schedule=None):
    a, c = two_groups()
    c << Label("rows") << a

with DAG("v3_label_out_of_group", schedule=None):
    a, c = two_groups()
    a >> Label("rows") >> tasks("outside")

with DAG("v3_empty_group", schedule=None):
    first, last = tasks("first last")
    first >> TaskGroup("empty") >> last

with DAG("v3_nested_blocks", schedule=None):
    up, down, inner_up, inner_down = tasks("up down inner_up inner_down")
    with down.as_teardown(setups=up):
        tasks("before")
        with inner_down.as_teardown(setups=inner_up):
            tasks("within")
        tasks("after")
