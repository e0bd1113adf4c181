"""Older providers ask, as they are imported, which languages Airflow's UI can highlight."""


def get_attr_renderer() -> dict[str, object]:
    return {}
