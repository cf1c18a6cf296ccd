"""Tests that start servers on loopback, and use the command in processes of its own."""

import pytest


@pytest.fixture(autouse=True, scope="module")
def _conversions_stay_out_of_the_machines_cache(tiny_cache):
    """The commands inherit the setting."""
