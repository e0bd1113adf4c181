"""Turns live DAG objects into the definitions, commands and conditions that Go acts on.

It reads the attributes that Airflow 2, Airflow 3 and the built-in runtime have in common, and knows their classes by name.
"""
