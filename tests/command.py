"""Running `hf-detox`: in this process, which is quick, or as a user would."""

import subprocess
import sys

from typer.testing import CliRunner

from hf_detox.apps.cli import app

COMMAND = [sys.executable, "-m", "hf_detox"]


def invoke(*arguments, stdin=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def spawn(*arguments, **keywords):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **keywords)
