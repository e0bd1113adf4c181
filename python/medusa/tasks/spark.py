"""Spark SQL, or a Spark application."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from medusa.kjob import KJobOperator
from medusa.script import Script
from medusa.tasks import statements


class SparkOperator(KJobOperator):
    """Runs `sql` with spark-sql, or `jar` with spark-submit."""

    template_fields: Sequence[str] = (
        *KJobOperator.template_fields,
        *"sql jar main_class arguments master conf".split(),
    )
    template_ext_fields = ("sql",)

    def __init__(
        self,
        *,
        sql: str | Sequence[str] | None = None,
        jar: str | None = None,
        main_class: str | None = None,
        arguments: Sequence[Any] | None = None,
        master: str | None = None,
        conf: Mapping[str, Any] | None = None,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        if (sql is None) == (jar is None):
            raise ValueError("give either sql or jar")
        if jar is None and (main_class is not None or arguments is not None):
            raise ValueError("main_class and arguments go with jar, and not with sql")
        # With no template file to look for, a jar's script can be written when the file loads.
        self.template_ext = (".sql",) if jar is None else ()
        self.sql = sql
        self.jar = jar
        self.main_class = main_class
        self.arguments = arguments
        self.master = master
        self.conf = conf

    def write_script(self, script: Script) -> None:
        script.add('PATH="${SPARK_HOME:+$SPARK_HOME/bin:}$PATH"')
        if self.sql is not None:
            script.run("spark-sql", *self._options(), "-f", "/dev/stdin", stdin=statements.joined(self.sql))
            return
        if not (self.jar and isinstance(self.jar, str)) or self.jar.startswith("-"):
            raise ValueError(f"jar must be a path in the image or a URL, not {self.jar!r}")
        if not isinstance(self.arguments or (), (list, tuple)):
            raise TypeError(f"arguments must be a list, not {self.arguments!r:.100}")
        script.run("exec", "spark-submit", *self._options(), self.jar, *self.arguments or ())

    def _options(self) -> list[str]:
        if not isinstance(self.conf or {}, Mapping):
            raise TypeError(f"conf must be a dict, not {self.conf!r:.100}")
        conf = {"spark.app.name": f"{self.dag_id}.{self.task_id}", **(self.conf or {})}
        options = [("--master", self.master), ("--class", self.main_class)]
        for name, value in conf.items():
            if not isinstance(value, (str, int, float)):
                raise TypeError(f"conf's {name} must be text, a number or a bool, not {value!r:.100}")
            options.append(("--conf", f"{name}={str(value).lower() if isinstance(value, bool) else value}"))
        return [word for option, value in options if value for word in (option, value)]
