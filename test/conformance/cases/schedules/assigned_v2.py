from datetime import datetime

import pendulum
from airflow import DAG
from dateutil.relativedelta import MO, relativedelta

START = datetime(2024, 4, 1)

zone_set_later = DAG("v2_zone_set_later", schedule="0 6 * * *", start_date=START, catchup=True)
zone_set_later.timezone = pendulum.timezone("Asia/Tokyo")

weekday = DAG("v2_weekday_delta", schedule=relativedelta(days=1, weekday=MO), start_date=START, catchup=True)
month_end = DAG("v2_day_delta", schedule=relativedelta(months=1, day=31, hour=6), start_date=START, catchup=True)
duration = DAG("v2_duration_of_a_month", schedule=pendulum.duration(months=1), start_date=START, catchup=True)

schedule_set_later = DAG("v2_schedule_set_later", schedule="0 6 * * *", start_date=START)
schedule_set_later.schedule = "0 9 * * *"
