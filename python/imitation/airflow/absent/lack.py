"""What is missing, and the errors that name it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NoReturn

from airflow.absent import callers
from airflow.basics.exceptions import AirflowException, UnsupportedFeature

from medusa_runtime.files import source
from medusa_runtime.link import host


class PlaceholderError(AirflowException):
    """A file asked a placeholder for something that only the real thing can tell."""

    def __init__(self, missing: Lack, path: str, use: str, kind: str) -> None:
        super().__init__(
            f"{path} is {use} while the file loads, but the {kind} {missing.name} is not installed; "
            "install it in the Python that loads DAGs, or move this into a task"
        )
        self.missing = missing
        self.path = path
        self.use = use


# Placeholders are pliant only while the DAG file is imported.
importing = False
_misuse: list[Exception] = []


@contextlib.contextmanager
def tolerating() -> Iterator[None]:
    """Let placeholders stand in. A misuse counts even if the file catches it, as its fallback would then decide."""
    global importing
    importing = True
    try:
        yield
    except Exception:
        if not _misuse:
            raise
    finally:
        importing = False
    if _misuse:
        raise _misuse[0]
    host.raise_failure()


def forgive(misuse: Exception) -> None:
    _misuse.remove(misuse)
    host.forgive(misuse)


@dataclass(frozen=True)
class Lack:
    name: str

    def when_run(self, path: str) -> Exception:
        raise NotImplementedError

    def when_loaded(self, path: str, use: str) -> Exception:
        raise NotImplementedError

    def on_call(self, path: str) -> None:
        """Called when the file, as it loads, calls something that is missing."""
        if callers.discards_result(callers.caller()):
            self.warn(f"the call of {path} does nothing while the file loads")

    def on_attribute(self, path: str) -> None:
        if importing and callers.is_probing(callers.caller()):
            self.refuse(path, "looked for")

    def warn(self, doubt: str) -> None:
        source.warn(
            f"{doubt}, as {self.name} is not installed; if a DAG depends on that, install it in the Python that loads DAGs"
        )

    def refuse(self, path: str, use: str) -> NoReturn:
        if not importing:
            raise self.when_run(path)
        _misuse.append(self.when_loaded(path, use))
        raise _misuse[-1]


class Library(Lack):
    def when_run(self, path: str) -> Exception:
        advice = "install it in the Python that loads DAGs, or use it only within Python tasks"
        return ModuleNotFoundError(f"{path} needs the module {self.name}; {advice}", name=self.name)

    def when_loaded(self, path: str, use: str) -> Exception:
        return PlaceholderError(self, path, use, "module")


class Provider(Lack):
    """Its name is that of its package."""

    def when_run(self, path: str) -> Exception:
        return ModuleNotFoundError(
            f"{path} needs the provider {self.name}, in a release that has it; install that in the task's image, "
            "or in Medusa's Python if tasks run as local processes",
            name=path,
        )

    def when_loaded(self, path: str, use: str) -> Exception:
        return PlaceholderError(self, path, use, "provider")


@dataclass(frozen=True)
class Feature(Lack):
    advice: str

    def note(self, path: str) -> None:
        host.transport.note("unsupported", path)

    def on_attribute(self, path: str) -> None:
        """Airflow's own names are taken to exist."""

    def on_call(self, path: str) -> None:
        source.warn(f"{path} is called while the file loads, but has no effect in Medusa; {self.advice}")

    def when_run(self, path: str) -> Exception:
        return UnsupportedFeature(path, self.advice)

    def when_loaded(self, path: str, use: str) -> Exception:
        return self.when_run(path)
