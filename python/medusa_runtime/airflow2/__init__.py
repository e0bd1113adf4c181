"""The adapter of Airflow 2. Airflow's own code runs the task, against a database in memory that is a view of Medusa."""
