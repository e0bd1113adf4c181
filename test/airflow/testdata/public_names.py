"""Writes the public names of the installed Airflow and the defaults of its settings to a file, as JSON."""

import importlib
import inspect
import json
import pkgutil
import re
import sys
import warnings
from pathlib import Path

# Nothing imports these from a DAG file, and some of them start servers or want a database.
LEFT_OUT = ("airflow.example_dags", "airflow.migrations", "airflow.providers", "airflow.providers.standard.example_dags")
# The built-in runtime refuses these packages whole, so their tops stand for them.
SERVERS = ("api", "api_connexion", "api_fastapi", "cli", "www")

NOT_MADE_BY_FILES = ("LoggingMixin", "MappedOperator", "OperatorPartial", "TriggerEvent")
MEDUSAS_OWN = ("auth_manager", "executor", "load_examples", "log_format", "simple_auth_manager_users")


def module_names(package):
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        last = found.name.rpartition(".")[2]
        if last.startswith("_") or found.name in LEFT_OUT:
            continue
        try:
            module = importlib.import_module(found.name)
        except Exception:
            continue  # It needs a library that this installation lacks.
        yield found.name, module
        if found.ispkg and found.name.removeprefix("airflow.") not in SERVERS:
            yield from module_names(module)


def is_airflows(name, value):
    """Leave out what a module has only imported from the standard library or from another library."""
    if inspect.ismodule(value):
        return False
    origin = value if inspect.isclass(value) or inspect.isroutine(value) else type(value)
    is_constant = isinstance(value, (str, int, float, dict, list, tuple, set, frozenset)) and name != "TYPE_CHECKING"
    return is_constant or str(getattr(origin, "__module__", "")).startswith("airflow")


def public_names(module):
    names = {name for name, value in vars(module).items() if is_airflows(name, value)}
    declared = [*vars(module).get("__all__", ()), *vars(module).get("__lazy_imports", ())]
    names.update(name for name in declared if hasattr(module, name))
    return sorted(name for name in names if not name.startswith("_"))


def argument_names(value):
    """Give the arguments of a function, or of a class and the bases to which it passes the rest on."""
    functions = [value]
    if inspect.isclass(value):
        functions = [vars(base).get("__init__") for base in value.__mro__ if base.__name__ not in NOT_MADE_BY_FILES]
    names = set()
    for function in filter(inspect.isfunction, functions):
        parameters = inspect.signature(function).parameters.values()
        names.update(each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY))
        if all(each.kind is not each.VAR_KEYWORD for each in parameters):
            break
    return sorted(name for name in names - {"self"} if not name.startswith("_"))


def plain_defaults():
    """Give the settings whose defaults are single words, which leaves out keys, paths and log formats."""
    from airflow.configuration import retrieve_configuration_description

    for section, described in retrieve_configuration_description(include_providers=False).items():
        for key, option in described["options"].items():
            value = option["default"]
            if value is not None and not re.search(r"[\s%{]", value) and key not in MEDUSAS_OWN:
                yield section, key, value


def main():
    warnings.simplefilter("ignore")
    import airflow

    modules = {"airflow": airflow, **dict(module_names(airflow))}
    if airflow.__version__.startswith("3."):
        modules.update(module_names(importlib.import_module("airflow.providers.standard")))
    names = {name: public_names(module) for name, module in modules.items()}
    arguments = {
        f"{module}.{name}": argument_names(getattr(modules[module], name)) for module in names for name in names[module]
    }
    Path(sys.argv[1]).write_text(json.dumps({"modules": names, "arguments": arguments, "settings": list(plain_defaults())}))


main()
