"""Tells a file that cannot leave a trace in its process, so that the process may load another.

A fork costs more than loading most files. A plain file imports only what builds DAGs, and calls only methods that
change nothing but its own objects. This guards against accidents, and is no wall: its author can run any code anyway.
"""

from __future__ import annotations

import builtins
import dis
import re
import sys
from types import CodeType

from airflow import _aliases
from airflow.core import assets, edition, scope, source

_LIBRARIES = frozenset("__future__ datetime pendulum textwrap typing".split())
_IMPORTED = frozenset(
    """DAG dag task task_group TaskGroup Label Param TriggerRule Asset Dataset chain chain_linear cross_downstream days_ago
    BashOperator PythonOperator BranchPythonOperator ShortCircuitOperator EmptyOperator DummyOperator ExternalTaskSensor
    TriggerDagRunOperator LatestOnlyOperator KJobOperator Upstream
    annotations Any Optional date datetime dedent duration timedelta timezone""".split()
)
_BUILTINS = frozenset(
    """__doc__ __name__ __file__ abs all any bool dict enumerate float int isinstance len list max min print range reversed
    round set sorted str sum tuple zip Exception ValueError""".split()
)
_ATTRIBUTES = frozenset(
    """append bash branch date datetime dedent duration expand expand_kwargs extend format get items join keys lower output
    override partial replace set_downstream set_upstream split strftime strip task_id timedelta timezone upper utc UTC
    values""".split()
)
_ENUM_MEMBER = re.compile(r"(ALL|ONE|NONE)_[A-Z_]+")

_USES = {dis.opmap[name]: name for name in dis.opname if name in dis.opmap and dis.opmap[name] in dis.hasname}
_ON_OWN_NAMES = ("LOAD_NAME", "LOAD_GLOBAL", "STORE_NAME", "STORE_GLOBAL")
_MAKES_A_CLASS = dis.opmap["LOAD_BUILD_CLASS"]
# From 3.12 the lowest bit of its argument is a flag.
_ATTRIBUTE_SHIFT = int(sys.version_info >= (3, 12))


def _is_harmless(use: str, names: tuple[str, ...], argument: int) -> bool:
    if use in ("LOAD_ATTR", "LOAD_METHOD"):
        name = names[argument >> _ATTRIBUTE_SHIFT]
        return name in _ATTRIBUTES or bool(_ENUM_MEMBER.fullmatch(name))
    if use == "IMPORT_NAME":
        module = names[argument]
        return module in _LIBRARIES or module == "medusa" or bool(_aliases.SOURCES.get(module))
    return use in _ON_OWN_NAMES or use == "IMPORT_FROM" and names[argument] in _IMPORTED


def is_plain(code: CodeType) -> bool:
    if ("*",) in code.co_consts or not _BUILTINS.issuperset(vars(builtins).keys() & code.co_names):
        return False
    extension, instructions = 0, code.co_code
    for operation, low in zip(instructions[::2], instructions[1::2]):
        argument = extension | low
        extension = argument << 8 if operation == dis.EXTENDED_ARG else 0
        if (
            operation == _MAKES_A_CLASS
            or operation in _USES
            and not _is_harmless(_USES[operation], code.co_names, argument)
        ):
            return False
    return all(is_plain(each) for each in code.co_consts if isinstance(each, CodeType))


# The modules that there were before a plain file ran. None means that no file has, or that it was not plain.
_modules_before: set[str] | None = None


def note_start() -> None:
    global _modules_before
    _modules_before = set(sys.modules)


def wipe() -> bool:
    """Undo what a plain file has done, and say whether the process is then as good as new."""
    global _modules_before
    before, _modules_before = _modules_before, None
    if before is None:
        return False
    added = sys.modules.keys() - before
    # To import airflow.sdk is to choose Airflow 3, so the next file must import it anew.
    if not all(name.startswith(("dag_file_", "airflow.sdk")) for name in added):
        return False
    for name in added:
        del sys.modules[name]
    vars(sys.modules["airflow"]).pop("sdk", None)
    for registry in (scope.registered, assets.known, source.warnings, source.clocks):
        registry.clear()
    edition.evidence, source.path = edition.Evidence(), ""
    return not (scope.dags or scope.groups)
