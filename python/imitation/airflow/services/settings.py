"""What airflow.settings says of the site. The folders are filled in when a file is imported."""

import json
import os

from airflow.services import timezone
from airflow.services.setting_defaults import AIRFLOW_HOME

__all__ = ["DAGS_FOLDER", "LOGGING_LEVEL", "PLUGINS_FOLDER", "TIMEZONE", "WEB_COLORS", "json"]

DAGS_FOLDER = os.path.join(AIRFLOW_HOME, "dags")
PLUGINS_FOLDER = os.path.join(AIRFLOW_HOME, "plugins")
LOGGING_LEVEL = 20
WEB_COLORS = {"LIGHTBLUE": "#4d9de0", "LIGHTORANGE": "#FF9933"}
TIMEZONE = timezone.default_zone()
