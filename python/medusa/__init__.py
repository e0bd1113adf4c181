"""What Medusa offers to DAG files beyond Airflow's own names."""

from medusa.kjob import KJobOperator
from medusa.script import Script
from medusa.streams import streaming
from medusa.tasks.mysql_sql import MySqlOperator
from medusa.tasks.mysql_sync import MySqlSyncOperator
from medusa.tasks.spark import SparkOperator
from medusa.upstream import Upstream

__all__ = ["KJobOperator", "MySqlOperator", "MySqlSyncOperator", "Script", "SparkOperator", "Upstream", "streaming"]
