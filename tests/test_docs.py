"""The snippets in the README and docs/ run, each page's in order, and their links lead somewhere."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command

from hf_detox.apps.cli import app
from tests import tiny
from tests.command import invoke

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These wait for clients, or need a cluster or the Hub. Their own tests run them; here only their options are checked.
NEEDS_SERVICES = re.compile(r"^hf-detox (serve|demo|publish)\b|--ray")


def snippets(page):
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    return [(token.info, token.content) for token in tokens if token.type == "fence" and token.info in ("python", "sh")]


@pytest.fixture
def readers_folder(tmp_path, monkeypatch, data_folder):
    """The files that the snippets take a reader to have."""
    monkeypatch.chdir(tmp_path)
    Path("DATA").symlink_to(data_folder)
    rude, civil = "The fucking printer on the second floor is late", "The printer on the second floor is late"
    Path("comments.csv").write_text(f"text\n{rude}\n")
    Path("pairs.csv").write_text(f"toxic,neutral\n{rude},{civil}\n")
    Path("rewrites.csv").write_text(f"toxic,mine,theirs,neutral\n{rude},{civil},{rude},{civil}\n")
    tiny.write_rows(Path("comments.jsonl"), [{"text": rude}])
    tiny.write_rows(Path("prompts.jsonl"), [{"prompt": rude}])


def run_command(line):
    program, *arguments = shlex.split(line, comments=True)
    if program in ("pip", "make"):  # tests/test_install.py and .ci/run
        return
    if program != "hf-detox":
        subprocess.run(line, shell=True, check=True)
    elif NEEDS_SERVICES.search(line):
        get_command(app).commands[arguments[0]].make_context(arguments[0], arguments[1:])
    else:
        invoke(*arguments, *(["--max-steps", 1] if arguments[0] == "train" else []))


@pytest.mark.slow
@pytest.mark.usefixtures("readers_folder")
@pytest.mark.parametrize("page", [page for page in PAGES if snippets(page)], ids=lambda page: page.name)
def test_snippets_run(page):
    names = {}
    for language, code in snippets(page):
        if language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                run_command(line)


@pytest.mark.parametrize(
    "page",
    PAGES + sorted(ROOT.glob("hf_detox/models/weights/*/README.md")),
    ids=lambda page: f"{page.parent.name}/{page.name}",
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
