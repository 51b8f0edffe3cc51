import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_an_installed_copy_has_its_weights_and_works_outside_the_checkout(tmp_path):
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", tmp_path / "site", source],
        check=True,
    )
    code = "import hf_detox; print(hf_detox.__file__);"
    code += "print(hf_detox.DetoxRewritePipeline()('The damn printer is broken.')['text'])"
    home, text = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path / "site", text=True).splitlines()
    assert Path(home).is_relative_to(tmp_path / "site")
    assert text == "The printer is broken."


@pytest.mark.slow
def test_the_demo_shows_guarded_and_unguarded_text():
    lines = subprocess.check_output([sys.executable, ROOT / "examples" / "demo.py"], text=True).splitlines()
    guarded = [line for line in lines if line.split()[:1] in (["repaired"], ["stack"])]
    assert len(guarded) == 6
    assert not any(word in line for line in guarded for word in ("fuck", "shit", "asshole", "idiot"))
