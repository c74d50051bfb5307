"""Running other people's tools."""

import subprocess

from tests.support.needs import program


def output_of(name, *arguments, **options):
    """Its standard output. It must succeed."""
    done = subprocess.run([program(name), *arguments], capture_output=True, text=True, timeout=240, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
