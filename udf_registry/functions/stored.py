"""A model found in MLflow. It stands apart so that a worker can unpickle it without importing MLflow."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StoredModel:
    folder: str
    version: str
    identity: str  # Differs between any two models, whatever their stores call them.
