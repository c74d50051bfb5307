"""Release 0.1.0, from this repository's history."""

import subprocess
import sys
from pathlib import Path

RELEASE = "0651860"


def released_nbstream(folder):
    """Its command, or None if this checkout lacks the history."""
    root = Path(__file__).parents[2]
    archive = subprocess.run(["git", "-C", root, "archive", RELEASE, "nbstream"], capture_output=True)
    if archive.returncode:
        return None
    if not folder.exists():
        folder.mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return [sys.executable, "-c", f"import sys; sys.path.insert(0, '{folder}'); import nbstream.cli as it; it.main()"]
