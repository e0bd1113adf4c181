"""A team's file that uses all of the medusa package."""

import datetime

from airflow import DAG
from airflow.decorators import task
from airflow.models.baseoperator import chain
from airflow.utils.edgemodifier import Label
from airflow.utils.task_group import TaskGroup

from medusa import KJobOperator, MySqlOperator, SparkOperator, Upstream, streaming

START = datetime.datetime(2024, 1, 1)


def job(name, script="true"):
    return KJobOperator(task_id=name, image="image", script=script)


@task
def number():
    return 7


@task
def record(*lines):
    with open("recorded", "w") as file:
        print(*lines, sep="\n", file=file)


with DAG("edges", schedule="@daily", start_date=START, catchup=False):
    Upstream("orders", "right") >> job("right")
    job("left") << Upstream("orders", "left")
    Upstream("orders", "list") >> [job("a"), job("b")]
    [Upstream("orders", "one"), Upstream("orders", "two")] >> job("both")
    chain(Upstream("orders", "chain"), job("chained"))
    Upstream("orders", "label") >> Label("why") >> job("labelled")
    with TaskGroup("group") as group:
        job("first") >> job("second")
    Upstream("orders", "into") >> group
    group << Upstream("orders", "from")
    empty = job("before") >> TaskGroup("empty")
    Upstream("orders", "through") >> empty >> job("beyond")
    seven = number()
    Upstream("orders", "output") >> seven
    seven << Upstream("orders", "reversed")
    Upstream("orders", "mapped") >> KJobOperator.partial(task_id="mapped", image="image").expand(script=["true"])

with DAG("team", schedule="@daily", start_date=START, catchup=False):
    seven = Upstream("orders") >> number()
    say = KJobOperator(task_id="say", image="image", script="echo {{ ds }} $N", env={"N": seven})
    sql = MySqlOperator(task_id="sql", image="image", conn_id="db", sql="query.sql")
    spark = SparkOperator(task_id="spark", image="image", sql="SELECT '{{ ds_nodash }}'")
    record(say.output, sql.output, spark.output)
    streaming(job("stream"))

with DAG("failing", schedule=None, start_date=START):
    job("fail", "exit 3")
