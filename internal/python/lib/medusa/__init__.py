"""What Medusa offers to DAG files beyond Airflow's own names."""

from medusa.kjob import KJobOperator

__all__ = ["KJobOperator"]
