"""A copy of rows from one MySQL table to another.

The source's server writes the rows as INSERT statements, which a pipe carries into one transaction on the target.
COMMIT follows only if the source ends well, so every other end rolls back.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from medusa.kjob import KJobOperator
from medusa.script import Script
from medusa.tasks.mysql_client import bind, define_client, identifier, literal

_MODES = ("append", "replace", "overwrite")
# A statement has at most this many rows, and a row past this size starts one, so that it fits any server's packet.
_BATCH_ROWS = 500
_LARGE_ROW_BYTES = 4096

_BINARY = """binary varbinary tinyblob blob mediumblob longblob vector geometry point linestring polygon multipoint
    multilinestring multipolygon geometrycollection geomcollection""".split()
_EXACT = "tinyint smallint mediumint int bigint decimal year bit".split()
# By a column's type, the expression that writes its value as SQL, with ? for the column. A FLOAT prints only six digits.
_SPELLING = f"""CASE
    WHEN data_type IN {literal(_BINARY)} THEN {literal("CONCAT('_binary X''', HEX(?), '''')")}
    WHEN data_type IN {literal(_EXACT)} THEN '? + 0'
    WHEN data_type IN ('float', 'double') THEN '? + 0e0'
    ELSE {literal("CONCAT('_utf8mb4 X''', HEX(CONVERT(? USING utf8mb4)), '''')")} END"""
_QUOTED_COLUMN = "CONCAT('`', REPLACE(column_name, '`', '``'), '`')"
# CONCAT gives NULL for a result that is too long.
_TOO_LARGE = ";SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'a row takes over half of max_allowed_packet on the source';"

_COPY = """\
transactions=$(printf %s {check} | target --skip-column-names)
if [ "$transactions" != YES ]; then
  printf '%s\\n' {no_transactions} >&2
  exit 1
fi
if said=$({{
  printf %s {begin}
  printf %s {read} | origin --quick --raw --skip-column-names && printf %s {commit}
}} | target --skip-column-names 2>&1) && [ "${{said%committed}}" != "$said" ]; then
  printf '%s\\n' "${{said%?committed}}"
else
  # MariaDB's client repeats a statement that failed, with its rows, between lines of dashes.
  printf '%s\\n' "${{said##*--------------}}" 'The copy failed before its commit was confirmed.' >&2
  exit 1
fi"""


class _Table:
    """`name` or `database.name`."""

    def __init__(self, name: Any) -> None:
        parts = name.split(".", 1) if isinstance(name, str) else [name]
        self.quoted = ".".join(map(identifier, parts))
        schema = literal(parts[0]) if len(parts) > 1 else "DATABASE()"
        self.in_catalog = f"table_schema = {schema} AND table_name = {literal(parts[-1])}"


class MySqlSyncOperator(KJobOperator):
    """Copies rows between two Connections, all or none. Its XCom is their number."""

    template_fields: Sequence[str] = (
        *KJobOperator.template_fields,
        *"source_conn_id source_table target_conn_id target_table columns where overwrite_where parameters".split(),
    )

    def __init__(
        self,
        *,
        source_conn_id: str,
        source_table: str,
        target_conn_id: str,
        target_table: str,
        columns: Sequence[str] | Mapping[str, str] | None = None,
        where: str | None = None,
        mode: str = "append",
        overwrite_where: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        client: str = "mysql",
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        if mode not in _MODES:
            raise ValueError(f"mode must be one of {', '.join(map(repr, _MODES))}, not {mode!r}")
        if overwrite_where is not None and mode != "overwrite":
            raise ValueError("overwrite_where needs mode='overwrite'")
        self.source_conn_id = source_conn_id
        self.source_table = source_table
        self.target_conn_id = target_conn_id
        self.target_table = target_table
        self.columns = columns
        self.where = where
        self.mode = mode
        self.overwrite_where = overwrite_where
        self.parameters = parameters
        self.client = client

    def write_script(self, script: Script) -> None:
        source, target = _Table(self.source_table), _Table(self.target_table)
        delete = f"DELETE FROM {target.quoted}{self._filter('overwrite_where')};" if self.mode == "overwrite" else ""
        texts = {
            "check": f"""SELECT 1 FROM {target.quoted} LIMIT 0; SELECT transactions FROM information_schema.tables
                JOIN information_schema.engines USING (engine) WHERE {target.in_catalog};""",
            "no_transactions": f"{target.quoted} could not be rolled back after a failure; make it an InnoDB table.",
            "begin": f"""SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO';
                START TRANSACTION; {delete} DO 0\n""",
            "read": self._read(source, target),
            "commit": "COMMIT; SELECT @copied, 'committed';\n",
        }
        define_client(script, "origin", self.client, self.source_conn_id)
        define_client(script, "target", self.client, self.target_conn_id)
        script.add(_COPY.format_map({name: script.quote(text) for name, text in texts.items()}))

    def _filter(self, name: str) -> str:
        condition = getattr(self, name)
        if condition is None:
            return ""
        # A template that came out empty must not stand for every row.
        if not (isinstance(condition, str) and condition.strip()):
            raise ValueError(f"{name} must be a condition in SQL, or None for all rows, not {condition!r}")
        return f" WHERE ({bind(condition, self.parameters)}\n)"

    def _column_names(self) -> dict[str, str]:
        """Give the target's name for each chosen column of the source."""
        columns = self.columns
        if not (columns and isinstance(columns, (list, tuple, Mapping))):
            raise ValueError(f"columns must be a list of names, or a dict of source to target names, not {columns!r}")
        return dict(columns) if isinstance(columns, Mapping) else {name: name for name in columns}

    def _read(self, source: _Table, target: _Table) -> str:
        """Give the SQL that makes the source print the statements. Its catalog supplies the columns' types."""
        if self.columns is None:
            selected = "*"
            chosen = "IFNULL(generation_expression, '') = ''"
            target_name = _QUOTED_COLUMN
        else:
            names = self._column_names()
            selected, chosen = ", ".join(map(identifier, names)), f"column_name IN {literal(list(names))}"
            cases = " ".join(f"WHEN {literal(old)} THEN {literal(identifier(new))}" for old, new in names.items())
            target_name = f"CASE column_name {cases} END"
        verb = "REPLACE" if self.mode == "replace" else "INSERT"
        value = f"""REPLACE(CONCAT('IF(? IS NULL, ''NULL'', ', {_SPELLING}, ')'), '?', {_QUOTED_COLUMN})"""
        return f"""SET time_zone = '+00:00', net_write_timeout = 86400, group_concat_max_len = 16777216,
                sql_select_limit = 18446744073709551615, @rows = 0;
            SELECT {selected} FROM {source.quoted} LIMIT 0;
            SELECT GROUP_CONCAT({target_name} ORDER BY ordinal_position),
                GROUP_CONCAT({value} ORDER BY ordinal_position SEPARATOR {literal(", ',', ")})
                INTO @names, @row FROM information_schema.columns WHERE {source.in_catalog} AND {chosen};
            SET @opening = CONCAT({literal(f";{verb} INTO {target.quoted} (")}, @names, ') VALUES ('),
                @too_large = {literal(_TOO_LARGE)};
            SET @query = CONCAT('SELECT IFNULL(CONCAT(IF((@rows := @rows + 1) % {_BATCH_ROWS} = 1 OR LENGTH(CONCAT(',
                @row, ')) > {_LARGE_ROW_BYTES}, @opening, '',(''), ', @row, ', '')''), @too_large) FROM ',
                {literal(source.quoted + self._filter("where"))});
            PREPARE copy FROM @query;
            EXECUTE copy;
            SELECT CONCAT(';SET @copied = ', @rows, ';');\n"""
