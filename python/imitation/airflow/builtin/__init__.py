"""The operators and sensors that come with Airflow."""
