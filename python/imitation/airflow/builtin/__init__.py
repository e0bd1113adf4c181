"""The operators, sensors and decorators that come with Airflow."""
