"""What Medusa offers to DAG files beyond Airflow's own names."""

from medusa.containers import libraries
from medusa.kjob import KJobOperator

__all__ = ["KJobOperator"]

# Every process that evaluates a file imports this package first.
libraries.install()
