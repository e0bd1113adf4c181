"""The way to Medusa: calls, the log, and the values that travel over both. Nothing here imports Airflow."""
