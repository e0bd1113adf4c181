"""Team dw: needs all 24 hours of yesterday. dwd_orders is flaky, dws_user_cum depends on its own previous day."""
from datetime import timedelta

import pendulum
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG
from airflow.timetables.interval import CronDataIntervalTimetable
from medusa import Upstream

TZ = "Asia/Shanghai"
DT = '{{ data_interval_start.in_timezone("Asia/Shanghai").to_date_string() }}'


with DAG(
    "dwd_orders_daily",
    schedule=CronDataIntervalTimetable("30 2 * * *", timezone=TZ),
    start_date=pendulum.datetime(2026, 12, 24, tz=TZ),
    catchup=True,
    default_args={"owner": "dw", "queue": "prod"},
    tags=["dwd"],
):
    dwd = BashOperator(
        task_id="dwd_orders", retries=2, retry_delay=timedelta(seconds=5),
        bash_command=f"kjob --image etl/spark:3.5 --script 'spark-sql -f dwd_orders.sql -d dt={DT}'",
    )
    cum = BashOperator(
        task_id="dws_user_cum",
        bash_command=f"kjob --image etl/spark:3.5 --script 'spark-sql -f dws_user_cum.sql -d dt={DT}'",
    )
    Upstream("ods_orders_hourly", "ingest", match="window") >> dwd >> cum
    Upstream("dwd_orders_daily", "dws_user_cum", match="previous") >> cum
