"""SQL on MySQL."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from medusa.kjob import KJobOperator
from medusa.script import Script
from medusa.tasks import mysql_client, statements


class MySqlOperator(KJobOperator):
    """Runs `sql` in one session, and stops at the first error. The last row that it prints is its XCom."""

    template_fields: Sequence[str] = (*KJobOperator.template_fields, "conn_id", "sql", "parameters")
    template_ext: Sequence[str] = (".sql",)
    template_ext_fields = ("sql",)

    def __init__(
        self,
        *,
        conn_id: str,
        sql: str | Sequence[str],
        parameters: Mapping[str, Any] | None = None,
        client: str = "mysql",
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.conn_id = conn_id
        self.sql = sql
        self.parameters = parameters
        self.client = client

    def write_script(self, script: Script) -> None:
        sql = mysql_client.bind(statements.joined(self.sql), self.parameters)
        mysql_client.define_client(script, "database", self.client, self.conn_id)
        script.run("database", "--quick", stdin=sql)
