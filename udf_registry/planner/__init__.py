"""Inferring once: a query's calls become joins to the inference cache, which is filled first."""
