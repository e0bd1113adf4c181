"""The adapter of Airflow 3. Medusa takes the place of the supervisor, inside the task's own process."""
