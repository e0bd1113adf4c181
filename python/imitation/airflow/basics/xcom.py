"""What airflow.models.xcom offers without a database."""

from medusa_runtime.link.xcom import XCOM_RETURN_KEY

__all__ = ["XCOM_RETURN_KEY"]
