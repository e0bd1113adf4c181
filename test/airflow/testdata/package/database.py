"""Makes the database that dag.test() needs, as `airflow db migrate` does."""

import airflow
from airflow import models, settings
from airflow.utils import db

if airflow.__version__.startswith("3."):
    db.upgradedb()
else:
    # That command needs the provider for logins, which our Airflow 2 lacks. Its users' table is only referred to.
    import sqlalchemy
    from airflow.models.base import Base

    models.import_all_models()
    sqlalchemy.Table("ab_user", Base.metadata, sqlalchemy.Column("id", sqlalchemy.Integer, primary_key=True))
    Base.metadata.create_all(settings.engine)
    db.add_default_pool_if_not_exists()
    db.synchronize_log_template()
