"""Team bi: the 07:00 report."""
import pendulum
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG
from airflow.timetables.interval import CronDataIntervalTimetable
from medusa import Upstream

TZ = "Asia/Shanghai"
DT = '{{ data_interval_start.in_timezone("Asia/Shanghai").to_date_string() }}'
with DAG(
    "rpt_gmv_daily",
    schedule=CronDataIntervalTimetable("0 7 * * *", timezone=TZ),
    start_date=pendulum.datetime(2026, 12, 24, tz=TZ),
    catchup=True,
    default_args={"owner": "bi", "queue": "prod"},
    tags=["rpt"],
):
    build = BashOperator(task_id="build_report", bash_command=f"kjob --image bi/report:2.1 --script 'gmv --dt {DT} --ds {{{{ ds }}}}'")
    send = BashOperator(task_id="send_report", bash_command=f"kjob --image bi/mail:1.0 --script 'mail gmv --dt {DT}'")
    Upstream("dwd_orders_daily", "dws_user_cum") >> build >> send
