"""What the adapters of real Airflow 2 and 3 share: starting Airflow with no database, and the site's extensions."""
