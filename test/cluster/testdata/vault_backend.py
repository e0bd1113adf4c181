"""A team's own secrets backend, which the Airflow images of the tests have installed."""

from __future__ import annotations

import os
import urllib.error
import urllib.request

from airflow.secrets import BaseSecretsBackend


class Vault(BaseSecretsBackend):
    def __init__(self, url: str) -> None:
        super().__init__()
        self.url = url

    def get_conn_value(self, conn_id: str) -> str | None:
        return self._read(f"connections/{conn_id}")

    def get_variable(self, key: str) -> str | None:
        return self._read(f"variables/{key}")

    def _read(self, path: str) -> str | None:
        request = urllib.request.Request(f"{self.url}/{path}", headers={"Token": os.environ["VAULT_TOKEN"]})
        try:
            with urllib.request.urlopen(request) as response:
                return response.read().decode()
        except urllib.error.HTTPError as error:
            if error.code == 404:
                return None
            raise
