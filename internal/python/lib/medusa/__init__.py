"""What Medusa offers to DAG files beyond Airflow's own names."""

from medusa.containers import libraries
from medusa.kjob import KJobOperator
from medusa.streams import streaming
from medusa.upstream import Upstream

__all__ = ["KJobOperator", "Upstream", "streaming"]

# Every process that evaluates a file imports this package first.
libraries.install()
