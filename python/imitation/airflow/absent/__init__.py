"""What a file imports and this interpreter lacks: providers, libraries, and the parts of Airflow that Medusa has not.

Each loads as a placeholder. While the file is imported, a placeholder can be called, subclassed and passed on, but
it decides nothing. Afterwards any use of it is an error that names what is missing.
"""
