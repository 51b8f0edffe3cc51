"""Running `hf-detox`: in this process, which is quick, or as a user would."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from typer.testing import CliRunner

from hf_detox.apps.cli import app

COMMAND = [sys.executable, "-m", "hf_detox"]


def invoke(*arguments, stdin=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def spawn(*arguments, **keywords):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **keywords)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def listening(arguments, port, log):
    """Runs a server's command, and gives its base URL and its process once it listens."""
    with subprocess.Popen([*arguments, "--host", "127.0.0.1", "--port", str(port)], stdout=log, stderr=log) as child:
        try:
            while child.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1", child
        finally:
            child.kill()
