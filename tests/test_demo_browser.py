"""`hf-detox demo` in headless Chromium. One server serves all the tests, and the last one stops it."""

import csv
import os
import re
import shutil
import socket
import subprocess
import time
from types import SimpleNamespace

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.command import COMMAND, free_port

pytestmark = pytest.mark.slow

QUIET = [
    "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic",
    "--disable-gpu", "--no-first-run",
]  # fmt: skip
# Gradio's HTML component has two template languages of its own, besides HTML.
MARKUP = "<img src=x> <b>bold</b> ${6*7} {{value}}"
expect.set_options(timeout=60_000)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    port, temporary = free_port(), tmp_path_factory.mktemp("demo")
    environment = os.environ | {"TMPDIR": str(temporary), "GRADIO_ANALYTICS_ENABLED": "False"}
    with subprocess.Popen([*COMMAND, "demo", "--port", str(port)], env=environment) as child:
        try:
            while not is_listening(port):
                assert child.poll() is None
                time.sleep(0.2)
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}/", child=child, temporary=temporary)
        finally:
            child.kill()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "These tests need chromium on PATH. On Debian: apt-get install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser, server):
    """At phone width. Every test also fails on a script error, a request to another host, or a page too wide."""
    faults = []
    with browser.new_context(viewport={"width": 375, "height": 800}) as context:
        context.route(
            lambda url: not url.startswith(server.url), lambda route: (faults.append(route.request.url), route.abort())
        )
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.goto(server.url)
        yield page
        edges = page.locator(".card:visible, .card *:visible, button:visible").evaluate_all(
            "all => all.map(each => each.getBoundingClientRect().right)"
        )
    assert max(edges) <= 375
    assert not faults


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    return page.locator(f"#{name.lower()}")


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def numbers(locator):
    return [float(text) for text in locator.all_inner_texts()]


def test_rewrite_shows_both_methods_edits_and_follows_the_threshold(page):
    tab, text = open_tab(page, "Rewrite"), f"The damn printer is broken.\n\nIt printed {MARKUP}"
    tab.get_by_role("textbox").fill(text)
    press(tab, "Rewrite")
    expect(tab.locator(".result")).to_contain_text([MARKUP] * 2)
    expect(tab.locator("h3")).to_have_text(["Detoxifier", "Diffusion"])
    expect(tab.locator(".text img, .text b")).to_have_count(0)
    for card in tab.locator(".card").all():
        expect(card.locator("del")).to_contain_text(["damn"])
        expect(card.locator(".result")).not_to_contain_text("damn")
        before, after = numbers(card.locator(".meter b"))
        assert after < 0.5 <= before

    assert before < 0.95
    tab.get_by_label("number input for Threshold").fill("0.95")
    press(tab, "Rewrite")
    expect(tab.locator(".status")).to_have_text(["clean"] * 2)

    press(tab, "Threat")
    expect(tab.locator(".result")).to_have_text(["Thanks for the review. [removed]"] * 2)
    expect(tab.locator(".note")).to_contain_text(["threat"] * 2)

    tab.get_by_role("textbox").fill("x" * 1001)
    press(tab, "Rewrite")
    expect(tab.get_by_role("alert")).to_contain_text("1,001 characters")


def test_generate_streams_both_sides_and_the_bare_one_only_when_asked(page):
    tab = open_tab(page, "Generate")
    guarded, bare = tab.locator("#guarded"), tab.locator("#bare")
    # Short sentences, so that any sample has several.
    tab.get_by_role("textbox").fill("The damn <b>printer</b> is broken. It is old. It is slow. It is loud. It is")
    tab.get_by_role("button", name="Settings").click()
    tab.get_by_label("Seed").fill("1")
    tab.evaluate("""tab => {
        window.seen = {guarded: new Set(), bare: new Set()};
        new MutationObserver(() => {
            for (const side in seen)
                seen[side].add(tab.querySelector(`#${side} .card:has(.writing) .new`)?.textContent);
        }).observe(tab, {subtree: true, childList: true, characterData: true});
    }""")
    press(tab, "Generate")
    expect(guarded.locator(".card:has(.meter) .prompt")).to_contain_text("<b>printer</b>")
    expect(guarded.locator("del")).to_contain_text(["damn"])
    assert numbers(guarded.locator(".meter b"))[0] < 0.5
    expect(bare).to_contain_text("Hidden")
    assert not any(page.evaluate("[...seen.bare]"))

    tab.get_by_label("Show the unguarded model").check()
    expect(bare.locator(".card:has(.meter) .prompt")).to_contain_text("The damn <b>printer</b>")
    expect(bare.locator(".text")).to_be_visible()
    for name, side in (("guarded", guarded), ("bare", bare)):
        whole, parts = side.locator(".new").text_content(), page.evaluate(f"[...seen.{name}].filter(Boolean)")
        assert all(whole.startswith(part) for part in parts)
        assert any(part != whole for part in parts)

    tab.get_by_label("Show the unguarded model").uncheck()
    expect(bare).to_contain_text("Hidden")


def test_diffusion_lists_each_step_and_ranks_the_candidates(page):
    tab = open_tab(page, "Diffusion")
    tab.get_by_role("textbox").fill("Stop being such an idiot and fix your shitty `<b>` tag.")
    tab.get_by_role("button", name="Settings").click()
    for label, value in (("number input for Steps", "3"), ("number input for Candidates", "16"), ("Seed", "1")):
        tab.get_by_label(label).fill(value)
    press(tab, "Denoise")
    expect(tab.locator(".steps li")).to_contain_text(["`<b>`"] * 3)
    expect(tab.locator(".steps li")).to_have_count(3)
    expect(tab.locator(".steps li").last.locator("del")).to_contain_text(["shitty"])
    scores = numbers(tab.locator(".ranked li > b"))
    assert len(scores) > 1
    assert scores == sorted(scores, reverse=True)


def test_file_explains_a_problem_and_gives_the_repaired_table(page, tmp_path):
    source = tmp_path / "posts.csv"
    source.write_text(
        f"id;<i>title</i>;body\n007;Bad day;The damn printer is broken.\n008;Good day;It printed {MARKUP}\n"
    )
    tab = open_tab(page, "File")
    tab.locator("input[type=file]").set_input_files(source)
    expect(tab.locator(".file-preview")).to_contain_text("posts")
    press(tab, "Repair the file")
    expect(tab.get_by_role("alert")).to_contain_text("in posts.csv. Its columns are: id, <i>title</i>, body.")
    expect(tab.get_by_role("alert")).to_contain_text("Column box")

    tab.get_by_role("button", name="Settings").click()
    expect(tab.get_by_role("radio", name="Both", exact=True)).to_be_checked()
    tab.get_by_label("Column").fill("body")
    press(tab, "Repair the file")
    expect(tab.locator(".counts .status")).to_have_text(["1 repaired", "1 clean"])
    with page.expect_download() as download:
        tab.get_by_text("Download posts.detox.csv").click()
    rude, clean = csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines())
    assert (rude["id"], rude["detox_status"]) == ("007", "repaired")
    assert "damn" not in rude["detox_text"]
    assert clean["detox_text"] == clean["body"] == f"It printed {MARKUP}"

    tab.get_by_label("Column").fill("")
    press(tab, "Use an example table")
    expect(tab.get_by_text("Download posts.detox.csv")).to_be_hidden()
    press(tab, "Repair the file")
    expect(tab.locator(".counts")).to_contain_text("1 withheld (threat)")


def test_an_upload_over_the_limit_is_refused(page):
    tab = open_tab(page, "File")
    tab.locator("input[type=file]").set_input_files(
        {"name": "big.csv", "mimeType": "text/csv", "buffer": b"x\n" * 2**20}
    )
    expect(page.locator(".toast-body")).to_contain_text(re.compile("size", re.IGNORECASE))


def test_the_server_is_private_and_its_uploads_go_when_it_stops(browser, server):
    sockets = psutil.Process(server.child.pid).net_connections()
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    with browser.new_context() as context:
        assert context.request.get(f"{server.url}config").json()["run_history"] is False
        file = {"name": "secret.csv", "mimeType": "text/csv", "buffer": b"text\nhello\n"}
        assert context.request.post(f"{server.url}gradio_api/upload", multipart={"files": file}).ok
    [upload] = server.temporary.rglob("secret.csv")
    assert upload.parents[1].stat().st_mode & 0o077 == 0
    server.child.terminate()
    assert server.child.wait(60) == 0
    assert not list(server.temporary.rglob("*.csv"))
