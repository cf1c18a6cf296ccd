"""Text to results. Nothing here knows of Spark."""
