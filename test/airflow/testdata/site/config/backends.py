import json
import os
import uuid

from airflow.secrets import BaseSecretsBackend

try:
    from airflow.sdk.bases.xcom import BaseXCom
except ImportError:
    from airflow.models.xcom import BaseXCom


class Vault(BaseSecretsBackend):
    def get_variable(self, key, **_):
        with open(os.path.join(os.environ["SCRATCH"], "asked"), "a") as file:
            print(key, file=file)
        return {"schema": "prod"}.get(key)

    def get_conn_value(self, conn_id, **_):
        return {"shop": "mysql://reader:vault-password@db.example/sales"}.get(conn_id)


class Files(BaseXCom):
    """Keeps every value in a file, and can read nothing else."""

    @staticmethod
    def serialize_value(value, **_):
        path = os.path.join(os.environ["SCRATCH"], f"xcom-{uuid.uuid4()}")
        with open(path, "w") as file:
            json.dump(value, file)
        return BaseXCom.serialize_value(path)

    @staticmethod
    def deserialize_value(result):
        with open(BaseXCom.deserialize_value(result)) as file:
            return json.load(file)
