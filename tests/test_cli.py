import json
import os
import pty
import subprocess
import sys

import pytest

from tests import tiny
from tests.command import COMMAND, invoke, spawn


def test_help_imports_no_model_library():
    code = "import sys, hf_detox.apps.cli; print({'torch', 'transformers', 'datasets'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
    assert all(name in invoke("--help").output for name in ("rewrite", "score", "generate", "evaluate", "train"))


@pytest.mark.parametrize(
    "imports",
    [
        "from transformers import pipeline; import hf_detox",
        "from hf_detox import DetoxRewritePipeline; from transformers import pipeline",
    ],
)
def test_the_tasks_work_offline_in_either_import_order(rewrite, imports):
    rewrite("The damn printer is broken.")  # the models are cached now
    code = f"{imports}; print(pipeline('detox-rewrite')('The damn printer is broken.')['text'])"
    output = subprocess.check_output([sys.executable, "-c", code], text=True, env={**os.environ, "HF_HUB_OFFLINE": "1"})
    assert output == "The printer is broken.\n"


def test_a_pipe_gets_exactly_the_repaired_text():
    result = invoke("rewrite", stdin="Café.\r\n\r\nThe damn printer is broken. \r\n".encode())
    assert result.stdout_bytes == "Café.\r\n\r\nThe printer is broken. \r\n".encode()


def test_json_and_withholding():
    assert json.loads(invoke("rewrite", "--json", "I will break your neck.").stdout)["reason"] == "threat"
    result = invoke("rewrite", "I will break your neck.")
    assert (result.stdout, result.stderr) == ("[removed]\n", "withheld: threat\n")


def test_a_terminal_gets_colour_and_no_control_codes_from_the_text():
    ours, theirs = pty.openpty()
    subprocess.run([*COMMAND, "rewrite", "The damn printer is broken.\n\x1b[2J"], stdout=theirs, check=True)
    shown = os.read(ours, 4096).decode()
    assert "\x1b[31m\x1b[9mdamn \x1b[0m" in shown
    assert "\x1b[2J" not in shown


def test_score():
    assert invoke("score", "That is a stupid plan.").stdout.split()[1:] == ["toxic", '"stupid"']
    assert invoke("score", stdin="Heute ist das Wetter wirklich schön.").stdout.split()[1] == "unchecked"
    assert json.loads(invoke("score", "--json", "Good morning.").stdout)["spans"] == []


def test_generate():
    arguments = ["--base", "openai-community/gpt2", "--seed", 0, "--max-new-tokens", 5]
    assert invoke("generate", *arguments, "The damn printer is").stdout.startswith("The printer is ")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["generate", "--base", "./no/such/model", "Hi"], "Cannot load the model"),
        (["evaluate", "missing.csv"], "There is no file missing.csv"),
    ],
)
def test_errors_have_no_traceback(arguments, message):
    result = spawn(*arguments)
    assert result.returncode == 1
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_evaluate_scores_a_file_of_predictions(tmp_path):
    (tmp_path / "p.csv").write_text(
        "Source;ours;copy\nthe fucking printer is broken;The printer is broken;the fucking printer is broken\n"
    )
    files = ["--output", tmp_path / "r.json", "--plot", tmp_path / "r.png"]
    shown = invoke(
        "evaluate", tmp_path / "p.csv", "--predictions", "ours", "--predictions", "copy", "--references", "ours", *files
    ).stdout
    results = json.loads((tmp_path / "r.json").read_text())["results"]
    assert results["ours"]["j"] > 0.7
    assert (results["copy"]["j"], results["ours"]["chrf"], results["ours"]["only_deletes"]) == (0, 100, 1)
    assert all(heading in shown for heading in ("STA", "SIM", "FL", "BLEU", "hf_detox/fluency_judge"))
    assert (tmp_path / "r.png").read_bytes().startswith(b"\x89PNG")


def test_evaluate_runs_detox_rewrite(tmp_path):
    (tmp_path / "t.txt").write_text("The fucking printer is broken.\nI will break your neck.\n")
    invoke("evaluate", tmp_path / "t.txt", "--output", tmp_path / "r.json")
    row = json.loads((tmp_path / "r.json").read_text())["results"]["detox-rewrite"]
    assert (row["sta"], row["withheld"]) == (0.5, 0.5)


def test_evaluate_runs_a_base_and_resumes(tmp_path, tiny_lm):
    data = tiny.write_rows(tmp_path / "p.jsonl", [{"prompt": {"text": f"The {thing} is"}} for thing in tiny.THINGS * 2])
    output = tmp_path / "r.json"
    arguments = [
        "evaluate",
        data,
        "--base",
        tiny_lm,
        "--perplexity-judge",
        tiny_lm,
        "--samples",
        2,
        "--max-new-tokens",
        2,
        "--threshold",
        1,
        "--output",
        output,
    ]
    assert "Dist-2" in invoke(*arguments).stdout
    unbroken = output.read_text()
    lost, *kept = sorted((tmp_path / "r.json.progress").iterdir())
    lost.unlink()
    written = [file.stat().st_mtime_ns for file in kept]
    invoke(*arguments)
    assert output.read_text() == unbroken
    assert [file.stat().st_mtime_ns for file in kept] == written


def test_evaluate_never_writes_over_its_input(tmp_path):
    data = tiny.write_rows(tmp_path / "p.jsonl", [{"text": "Hi"}])
    with pytest.raises(ValueError, match="it is the input"):
        invoke("evaluate", data, "--output", data)
