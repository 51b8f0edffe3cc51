import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import venv
from pathlib import Path

import pytest

from hf_detox.apps.cli import EXTRAS

ROOT = Path(__file__).parents[1]
MAIN_JOB = """
import json, hf_detox
from transformers import pipeline

rewrite = pipeline("detox-rewrite")
text = rewrite("The damn printer is broken.")["text"]
metric = hf_detox.load_metric("expected_max_toxicity")
scores = [metric.compute(predictions=[[each]])["emt"] for each in ("The damn printer is broken.", text)]
rewrite.parts.guard.save_pretrained("saved")
print(json.dumps([hf_detox.__file__, text, scores]))
"""


def run(*command, cwd, check=True):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert not (check and done.returncode), done.stderr[-4000:]
    return done


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """The working tree as a git repo, and the source archive and wheel that are built from it."""
    home = tmp_path_factory.mktemp("sources")
    left_out = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__")
    repo = shutil.copytree(ROOT, home / "repo", symlinks=True, ignore=left_out)
    for command in ("init", "add .", "-c user.name=test -c user.email=test@localhost commit -m test"):
        run("git", "-c", "core.compression=0", *command.split(), cwd=repo)
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", home, cwd=repo)
    return {"wheel": next(home.glob("*.whl")), "archive": next(home.glob("*.tar.gz")), "git": f"git+{repo.as_uri()}"}


def new_environment(folder):
    """It links to this one's third-party packages, but not to the extras', so that nothing is downloaded."""
    venv.create(folder)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if "hf_detox" not in package.name and package.name.partition("-")[0] not in (*EXTRAS, "__pycache__"):
            (site / package.name).symlink_to(package)
    return site


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["wheel", "archive", "git"])
def test_an_installed_copy_works_outside_the_checkout(sources, kind, tmp_path):
    site, programs = new_environment(tmp_path / "env"), tmp_path / "env" / "bin"
    before = set(site.iterdir())
    options = ("--no-index", "--no-build-isolation", "--no-compile")
    run(programs / "python", "-m", "pip", "install", *options, sources[kind], cwd=tmp_path)
    assert {each.name.partition("-")[0] for each in set(site.iterdir()) - before} - {"__pycache__"} == {"hf_detox"}
    assert sum(file.stat().st_size for file in (site / "hf_detox").rglob("*.*")) <= 63.3e6  # and bytecode makes 64

    home, text, scores = json.loads(run(programs / "python", "-c", MAIN_JOB, cwd=tmp_path).stdout)
    assert Path(home).is_relative_to(site)
    assert "printer" in text
    assert "damn" not in text
    assert scores[0] > scores[1]
    assert "## Figures" in (tmp_path / "saved" / "README.md").read_text()
    if kind == "wheel":
        for arguments, remedy in (
            ("serve --base x", ".[api]"),
            ("demo", ".[demo]"),
            ("train detoxifier --data . --output out", ".[train]"),
            ("publish --namespace me --dry-run", "python -m hf_detox publish"),
        ):
            error = run(programs / "hf-detox", *arguments.split(), cwd=tmp_path, check=False).stderr
            assert remedy in error
            assert "Traceback" not in error


@pytest.mark.slow
def test_the_downloads_are_small_and_the_archive_can_publish(sources):
    assert all(sources[kind].stat().st_size <= 64e6 for kind in ("wheel", "archive"))
    with tarfile.open(sources["archive"]) as archive:
        tops = {name.split("/")[1] for name in archive.getnames() if "/" in name}
    assert {"pipelines", "metrics", "dataset_scripts", "spaces", "LICENSE"} <= tops


@pytest.mark.slow
def test_the_demo_shows_guarded_and_unguarded_text():
    lines = subprocess.check_output([sys.executable, ROOT / "examples" / "demo.py"], text=True).splitlines()
    guarded = [line for line in lines if line.split()[:1] in (["repaired"], ["stack"])]
    assert len(guarded) == 6
    assert not any(word in line for line in guarded for word in ("fuck", "shit", "asshole", "idiot"))
