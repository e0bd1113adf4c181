from datetime import datetime

import pendulum
from airflow.sdk import DAG
from airflow.timetables.trigger import CronTriggerTimetable
from dateutil.relativedelta import MO, relativedelta

START = datetime(2024, 4, 1)

zone_set_later = DAG("v3_zone_set_later", schedule="0 6 * * *", start_date=START, catchup=True)
zone_set_later.timezone = pendulum.timezone("Asia/Tokyo")

weekday = DAG("v3_weekday_delta", schedule=relativedelta(days=1, weekday=MO), start_date=START, catchup=True)
month_end = DAG("v3_day_delta", schedule=relativedelta(months=1, day=31, hour=6), start_date=START, catchup=True)
duration = DAG("v3_duration_of_a_month", schedule=pendulum.duration(months=1), start_date=START, catchup=True)

timetable_set_later = DAG("v3_timetable_set_later", schedule="0 6 * * *", start_date=START, catchup=True)
timetable_set_later.timetable = CronTriggerTimetable("0 9 * * *", timezone="UTC")
