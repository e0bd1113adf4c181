"""How a script calls MySQL's client, and how values and names are written in its SQL."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from datetime import date, datetime, timezone
from decimal import Decimal
from typing import Any

from medusa.script import Script
from medusa_runtime.link import masking

# Binary mode turns off the client's own commands, such as \!. A reconnection would lose the transaction.
_OPTIONS = """--no-defaults --batch --binary-mode --comments --skip-reconnect --local-infile=0
    --default-character-set=utf8mb4 --max-allowed-packet=1G --connect-timeout=30""".split()
# MariaDB does not know the collation that MySQL's client opens with, and would fall back to its own character set.
_OPTIONS.append("--init-command=SET NAMES utf8mb4")
_EXTRAS = {"unix_socket": "socket", "ssl_mode": "ssl-mode"} | {
    f"ssl_{name}": f"ssl-{name}" for name in ("ca", "capath", "cert", "key", "cipher")
}
_PLACE = re.compile(r"%\((\w+)\)s")
# The server runs what is in /*! and /*+, so those are not comments.
_TOKEN = re.compile(
    r"""(?P<comment> (?:\#|--(?=\s))[^\n]* | /\*(?!M?!|\+).*?\*/ )
    | (?P<quoted> '(?:\\.|[^'\\])*'? | "(?:\\.|[^"\\])*"? | `[^`]*`? | /\*.*?(?:\*/|\Z) )
    | %\((?P<name>\w+)\)s""",
    re.DOTALL | re.VERBOSE,
)


def define_client(script: Script, function: str, program: str, conn_id: str) -> None:
    """Define a shell function that runs the client on a Connection, with any further arguments."""
    connection = script.connection(conn_id)
    extras = dict(connection.extra_dejson)
    if isinstance(extras.get("ssl"), dict):
        extras.update({f"ssl_{name}": value for name, value in extras.pop("ssl").items()})
    if not (connection.host or extras.get("unix_socket")):
        raise ValueError(f"the Connection {conn_id!r} has no host")
    if ignored := sorted(extras.keys() - _EXTRAS.keys()):
        script.run("printf", r"%s\n", f"These extras of the Connection {conn_id} have no effect: {', '.join(ignored)}")
    options = {
        "protocol": "socket" if extras.get("unix_socket") else "tcp",
        "host": None if extras.get("unix_socket") else connection.host,
        "port": connection.port or 3306,
        "user": connection.login,
        "database": connection.schema,
        **{option: extras.get(name) for name, option in _EXTRAS.items()},
    }
    words = [program, *_OPTIONS, *(f"--{name}={value}" for name, value in options.items() if value)]
    variable = f"{function.upper()}_PASSWORD"
    script.secret(variable, connection.password)
    script.add(f'{function}() {{ MYSQL_PWD="${variable}" {script.quote(*words)} "$@"; }}')


def literal(value: Any) -> str:
    """Write a value so that it means the same under every sql_mode."""
    if value is None:
        return "NULL"
    if isinstance(value, (int, float, Decimal)) and math.isfinite(value):
        return str(value)
    if isinstance(value, bytes):
        return f"_binary X'{value.hex()}'"
    if isinstance(value, (list, tuple)) and value:
        return f"({', '.join(map(literal, value))})"
    if isinstance(value, datetime):
        value = (value.astimezone(timezone.utc) if value.tzinfo else value).strftime("%Y-%m-%d %H:%M:%S.%f")
    elif isinstance(value, date):
        value = value.isoformat()
    if not isinstance(value, str):
        raise ValueError(f"{value!r:.100} cannot be a value in SQL")
    if value.isprintable() and "\\" not in value:
        return "'" + value.replace("'", "''") + "'"
    return f"_utf8mb4 X'{masking.as_hex(value)}'"


def identifier(name: Any) -> str:
    if not (name and isinstance(name, str) and name.isprintable()):
        raise ValueError(f"{name!r:.100} cannot be the name of a table or a column")
    return "`" + name.replace("`", "``") + "`"


def bind(sql: str, parameters: Any) -> str:
    """Put each parameter's value in the place of %(name)s."""
    if parameters is None:
        return sql
    if not isinstance(parameters, Mapping):
        raise TypeError(f"parameters must be a dict, whose keys the SQL names as %(key)s, not {parameters!r:.100}")

    def value(token: re.Match[str]) -> str:
        if token["quoted"] and (place := _PLACE.search(token[0])):
            raise ValueError(
                f"write {place[0]} with no quotes around it, as its value gets its own; "
                f"it is within {token[0]:.100}, and CONCAT can join it to other text"
            )
        if not token["name"]:
            return token[0]
        if token["name"] not in parameters:
            raise ValueError(f"the SQL has {token[0]}, and parameters has no {token['name']!r}")
        return literal(parameters[token["name"]])

    return _TOKEN.sub(value, sql)
