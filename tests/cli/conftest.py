import sys

import pytest

from nbstream.cli import main


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs a command in this process, in an empty folder. Returns its status, output and messages."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, **files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        monkeypatch.setattr(sys, "argv", ["nbstream", *arguments])
        with pytest.raises(SystemExit) as ending:
            main()
        output, messages = capsys.readouterr()
        status = ending.value.code
        return (1, output, messages + status) if isinstance(status, str) else (status, output, messages)

    return run
