"""Which Airflow a file is written for, 2 or 3. The answer can change until the file has been evaluated."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

RELEASES = {2: "2.10.0", 3: "3.1.8"}


@dataclass
class Evidence:
    pinned: int = 0
    file_globals: dict[str, Any] = field(default_factory=dict)
    folder: int = 0
    live: int = 0
    imports_sdk: bool = False

    def declared(self) -> int:
        """Give the file's AIRFLOW_VERSION. Files also use that name for other things, such as a release."""
        value = self.file_globals.get("AIRFLOW_VERSION")
        return int(value) if isinstance(value, (int, str)) and str(value) in ("2", "3") else 0

    def suggested(self) -> int:
        return 3 if self.imports_sdk else 2


evidence = Evidence()


def major() -> int:
    return evidence.pinned or evidence.declared() or evidence.folder or evidence.live or evidence.suggested()


def release() -> str:
    return RELEASES[major()]
