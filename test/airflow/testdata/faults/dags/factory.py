from airflow import DAG
from airflow.configuration import conf
from airflow.operators.bash import BashOperator

# A factory that swallows its errors makes no DAG, and says nothing, if the setting cannot be read.
try:
    with DAG("factory", schedule=None, catchup=conf.getboolean("scheduler", "catchup_by_default")):
        BashOperator(task_id="t", bash_command="echo made")
except Exception:
    pass
