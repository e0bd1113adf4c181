"""Kubernetes objects as JSON, and functions that are sent to run elsewhere."""
