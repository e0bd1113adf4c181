"""The adapter of the built-in runtime, whose `airflow` package is in the folder `imitation`."""
