"""Real parts that a test needs."""

import os
import shutil

import pytest


def missing(reason):
    """Skip the test, except in CI, where nothing may go untested."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI must run this test, but {reason}")
    pytest.skip(reason)


def program(name):
    return shutil.which(name) or missing(f"{name} is not on the PATH")
