"""What Airflow offers for hiding secrets."""

from medusa_runtime.link.masking import mask_secret, redact, should_hide_value_for_key

__all__ = ["mask_secret", "redact", "should_hide_value_for_key"]
