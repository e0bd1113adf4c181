# An Airflow DAG file for the built-in runtime. It tries each name that public_names.py has written, and fails if any is missing.
import importlib
import inspect
import json
import os

from airflow.configuration import conf
from airflow.models import BaseOperator


def unknown_arguments(imitation, names):
    is_class = issubclass(type(imitation), type)
    if is_class and issubclass(imitation, BaseOperator):
        known = imitation.argument_names()
        return [] if known is None else sorted(set(names) - known)
    function = imitation.__init__ if is_class else imitation
    if type(function) is not type(unknown_arguments):
        return []
    parameters = inspect.signature(function).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return [] if takes_any else sorted(set(names) - set(parameters))


real = json.load(open(os.environ["PUBLIC_NAMES"]))
faults = []
for module, names in real["modules"].items():
    for name in names:
        try:
            found = getattr(importlib.import_module(module), name)
            # A module in the place of a class or a function would fail later, with a TypeError that names nothing.
            assert not issubclass(type(found), type(os)) or f"{module}.{name}" in real["modules"]
            faults += [f"{module}.{name}({each}=)" for each in unknown_arguments(found, real["arguments"].get(f"{module}.{name}", ()))]
        except (ImportError, AttributeError, TypeError, AssertionError) as error:
            faults.append(f"{module}.{name} ({type(error).__name__})")
for section, key, value in real["settings"]:
    if conf.get(section, key, fallback=None) != value:
        faults.append(f"[{section}] {key}={value}")
assert not faults, f"add these to the tables in python/imitation/airflow: {', '.join(faults)}"
