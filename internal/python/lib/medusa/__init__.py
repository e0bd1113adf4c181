"""What Medusa offers to DAG files beyond Airflow's own names."""
