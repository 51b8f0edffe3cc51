import os
import pty
import resource
import signal
import subprocess
import termios
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import datasets
import pyarrow
import pyarrow.parquet
import pytest
from typer.testing import CliRunner

from hf_detox.apps.bulk import cluster
from hf_detox.apps.bulk.job import Job
from hf_detox.apps.bulk.run import FIRST_ROWS, rewrite_file, run
from hf_detox.apps.bulk.summary import Summary
from hf_detox.apps.bulk.task import COLUMNS, Task
from hf_detox.apps.cli import app
from hf_detox.repair.checking import Policy
from hf_detox.tables.reading import read_rows
from hf_detox.text.inputs import MAX_CHARACTERS
from tests import tiny
from tests.command import COMMAND, invoke

RUDE, THREAT = "The damn printer is broken.", "I will break your neck."
GERMAN = "Heute ist das Wetter wirklich schön."
ADDED = list(COLUMNS["rewrite"].values())


@pytest.fixture(autouse=True)
def judged(monkeypatch, rewrite, tmp_path):
    """Runs share the loaded models. Gives the texts that reached them."""
    texts, load = [], Task.load

    def spying(task):
        judge = task.using(rewrite) if task.name == "rewrite" else load(task)
        return lambda batch: texts.extend(batch) or judge(batch)

    monkeypatch.setattr(Task, "load", spying)
    monkeypatch.chdir(tmp_path)
    return texts


def comments(folder, texts):
    return tiny.write_rows(folder / "in.jsonl", [{"id": number, "text": text} for number, text in enumerate(texts)])


def numbered(count):
    return [f"Parcel {number} came." for number in range(count)]


def test_an_export_keeps_every_cell_and_gains_the_results(tmp_path, rewrite, judged):
    lines = [
        "Export;",
        "id; Comment ",
        f"007;{RUDE}",
        f"NA;{THREAT}",
        "3;=1+1",
        f"4;{RUDE}",
        '5;"Café\r\nau lait"',
        "6;",
    ]
    (tmp_path / "in.csv").write_bytes("\r\n".join(lines).encode("cp1252"))
    shown = invoke("rewrite", "--input", "in.csv", "--column", "comment", "--output", "out.csv").stdout
    rows = read_rows("out.csv")
    assert list(rows[0]) == ["id", " Comment ", *ADDED]
    assert [row["id"] for row in rows] == ["007", "NA", "3", "4", "5", "6"]
    repaired = rewrite(RUDE)["text"]
    assert [row["detox_text"] for row in rows] == [repaired, "[removed]", "'=1+1", repaired, "Café\r\nau lait", ""]
    assert (rows[0][" Comment "], rows[1]["detox_status"], rows[1]["detox_reason"]) == (RUDE, "withheld", "threat")
    assert judged.count(RUDE) == 1
    assert all(part in shown for part in ("2  33.3%  repaired", "1  16.7%  withheld (threat)", "runs them: 2."))
    assert sorted(os.listdir()) == ["in.csv", "out.csv"]
    invoke("rewrite", "--input", "in.csv", "--output", "out.csv", "--overwrite", "--no-escape-formulas")
    assert read_rows("out.csv")[2]["detox_text"] == "=1+1"


def test_parquet_is_exact(tmp_path):
    table = pyarrow.table({
        "text": pyarrow.array(["=1+1", None], pyarrow.large_string()),
        "at": pyarrow.array([datetime(2024, 1, 2, tzinfo=UTC), None], pyarrow.timestamp("ns", "UTC")),
        "price": [Decimal("1.10"), None], "small": pyarrow.array([1, None], pyarrow.int8()),
        "tags": [[{"a": b"\xff"}], []], "kind": pyarrow.array(["a", "b"]).dictionary_encode(),
    })  # fmt: skip
    pyarrow.parquet.write_table(table, "in.parquet")
    for output in ("out.parquet", "out.jsonl", "out.xlsx"):
        invoke("rewrite", "--input", "in.parquet", "--column", "text", "--output", output)
        first, null = read_rows(output)
        assert (first["detox_text"], {null[name] for name in ADDED}) == ("=1+1", {None})
    assert pyarrow.parquet.read_table("out.parquet", columns=table.column_names) == pyarrow.parquet.read_table(
        "in.parquet"
    )


def test_odd_cells_do_not_stop_a_run(tmp_path, rewrite):
    source = comments(tmp_path, ["a" * (MAX_CHARACTERS + 1), "Cut short \ud83d", 42, float("nan"), "Fine."])
    calls = []
    summary = rewrite_file(source, "out.jsonl", None, rewrite, Policy(), lambda *call: calls.append(call))
    rows = read_rows("out.jsonl")
    assert [row["detox_text"] for row in rows] == ["[removed]", "Cut short \ud83d", "42", None, "Fine."]
    assert summary.counts == {("withheld", "too_long"): 1, ("clean", None): 3, ("null", None): 1}
    assert calls == [(0, 5), (5, 5)]


def test_replace_asks_before_it_loses_other_languages(tmp_path, judged):
    arguments = ["rewrite", "--input", comments(tmp_path, [THREAT, GERMAN, GERMAN]), "--replace", "--output"]
    with pytest.raises(ValueError, match=r"2 of 3 rows .* --other-languages"):
        invoke(*arguments, "out.parquet")
    assert not (tmp_path / "out.parquet").exists()
    invoke(*arguments, "out.parquet", "--other-languages", "withhold")
    assert judged == [THREAT, GERMAN]
    assert {row["text"] for row in read_rows("out.parquet")} == {"[removed]"}
    invoke(*arguments, "out.csv", "--other-languages", "pass")
    rows = read_rows("out.csv")
    assert (list(rows[0]), rows[1]["text"], rows[1]["detox_status"]) == (
        ["id", "text", *ADDED[1:]],
        GERMAN,
        "unchecked",
    )


def test_plain_lines(tmp_path):
    (tmp_path / "in.txt").write_text(f"Hello.\n\n{THREAT}\n")
    invoke("rewrite", "--input", "in.txt", "--output", "out.txt")
    assert (tmp_path / "out.txt").read_text() == "Hello.\n\n[removed]\n"


def test_a_hub_dataset(tmp_path, monkeypatch):
    tiny.write_rows(tmp_path / "repo" / "test.jsonl", [{"id": 1, "text": THREAT}])
    load = datasets.load_dataset
    repos = {"someone/comments": str(tmp_path / "repo")}
    monkeypatch.setattr(
        datasets, "load_dataset", lambda name, *rest, **more: load(repos[name], *rest, **more, cache_dir="cache")
    )
    invoke("rewrite", "--input", "someone/comments", "--split", "test", "--output", "out.parquet")
    assert [(row["id"], row["detox_reason"]) for row in read_rows("out.parquet")] == [(1, "threat")]


def test_score_and_then_rewrite(tmp_path):
    source = comments(tmp_path, ["Good morning.", "That is a stupid plan.", THREAT, GERMAN])
    invoke("score", "--input", source, "--output", "scores.parquet", "--report", "scores.html")
    rows = read_rows("scores.parquet")
    assert [row["toxicity_status"] for row in rows] == ["clean", "toxic", "toxic", "unchecked"]
    assert (rows[1]["toxicity_spans"], rows[2]["toxicity_reason"]) == ([[10, 16]], "threat")
    assert "<mark>stupid</mark>" in (tmp_path / "scores.html").read_text()
    invoke("rewrite", "--input", "scores.parquet", "--output", "out.jsonl")
    before = [row["toxicity_before"] for row in read_rows("out.jsonl")]
    assert before == pytest.approx([row["toxicity_score"] for row in rows], abs=0.02)


def test_the_report_and_the_terminal_get_only_text(tmp_path):
    name, text = "<i>\x1b[2J", f"<script>alert(1)</script>\x1b[2J\n\n{THREAT}"
    source = tiny.write_rows(tmp_path / "in.jsonl", [{name: text}, {name: "Good morning."}])
    shown = invoke("rewrite", "--input", source, "--output", "out.jsonl", "--report", "r.html").stdout
    page = (tmp_path / "r.html").read_text()
    assert all(part in page for part in ("&lt;script&gt;", f"<del>{THREAT}</del>", "<ins>[removed]</ins>"))
    assert '0.5 (this run)<td class="number">1<td class="number">50.0%' in page
    assert not any(part in page for part in ("<script", "<i>", "\x1b"))
    assert "\x1b" not in shown


def stop_after_one_batch(done, _):
    if done:
        raise KeyboardInterrupt


@pytest.mark.parametrize("change", [None, "input", "threshold"])
def test_only_the_same_job_is_resumed(tmp_path, judged, change):
    texts = numbered(FIRST_ROWS + 3)
    job = Job(comments(tmp_path, texts * 2), tmp_path / "out.csv", Task("rewrite"))
    with pytest.raises(KeyboardInterrupt):
        run(job, stop_after_one_batch)
    assert not job.output.exists()
    judged.clear()
    if change == "input":
        comments(tmp_path, texts)
    summary = run(replace(job, task=Task("rewrite", 0.4)) if change == "threshold" else job)
    assert judged == (texts if change else texts[FIRST_ROWS:])
    assert ("started from the beginning" in str(summary)) == bool(change)
    assert Summary.from_json(summary.to_json()) == summary


@contextmanager
def file_size_limit(size):
    """Writes fail past `size`, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_loses_nothing(tmp_path):
    source = tiny.write_rows(tmp_path / "in.jsonl", [{"text": text, "more": "x" * 2000} for text in numbered(130)])
    job = Job(source, tmp_path / "out.csv", Task("rewrite"))
    run(replace(job, output=tmp_path / "unbroken.csv"))
    for size, message in ((30_000, "Cannot keep the progress"), (200_000, "too large")):
        with file_size_limit(size), pytest.raises(OSError, match=message):
            run(job)
        assert not job.output.exists()
    assert run(job).resumed == 130
    assert job.output.read_bytes() == (tmp_path / "unbroken.csv").read_bytes()


def test_a_killed_run_carries_on(tmp_path):
    arguments = ["score", "--input", comments(tmp_path, numbered(1500)), "--output"]
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    with subprocess.Popen([*COMMAND, *arguments, "out.csv"], stderr=theirs) as child:
        os.close(theirs)
        bar = b""
        while b"<00:" not in bar:  # the time left, which needs a finished batch
            bar += os.read(ours, 4096)
        child.send_signal(signal.SIGKILL)
    assert not (tmp_path / "out.csv").exists()
    assert "Resumed" in invoke(*arguments, "out.csv").stdout
    invoke(*arguments, "unbroken.csv")
    assert (tmp_path / "out.csv").read_bytes() == (tmp_path / "unbroken.csv").read_bytes()


def test_shards_resume_and_share_one_load(tmp_path, monkeypatch, judged):
    """With a plain loop for the stage. test_ray.py has the real one."""
    loads, load = [], Task.load
    monkeypatch.setattr(Task, "load", lambda task: loads.append(task) or load(task))
    monkeypatch.setattr(cluster, "_stage", lambda worker, shards, *_: map(worker, shards))
    texts = numbered(3)
    for name, text in zip(("a/0.jsonl", "b/0.jsonl", "b/1.jsonl"), texts, strict=True):
        tiny.write_rows(tmp_path / "in" / name, [{"text": text}])
    job = Job("in", tmp_path / "out", Task("rewrite"), overwrite=True)
    with pytest.raises(KeyboardInterrupt):
        cluster.run_on_ray(job, "auto", None, stop_after_one_batch)
    assert not job.output.exists()
    tiny.write_rows(job.output / "stale.jsonl", [{"text": "Old."}])
    assert (cluster.run_on_ray(job, "auto", None, print).resumed, judged, len(loads)) == (1, texts, 2)
    assert [row["detox_text"] for row in read_rows(job.output)] == texts
    (job.output / "notes.doc").touch()
    with pytest.raises(FileExistsError, match="not an earlier output"):
        cluster.run_on_ray(job, "auto", None, print)


def test_a_second_run_and_a_changing_input_are_refused(tmp_path):
    job = Job(comments(tmp_path, ["Hello."]), tmp_path / "out.csv", Task("rewrite"))
    with pytest.raises(RuntimeError, match="Another run"):
        run(job, lambda *_: run(job))
    with pytest.raises(RuntimeError, match="changed during the run"):
        run(job, lambda done, _: done and comments(tmp_path, ["Hello.", "Hello."]))
    assert not job.output.exists()


@pytest.mark.parametrize(
    ("row", "arguments", "message"),
    [
        ({}, ["--output", "in.jsonl", "--overwrite"], "the input"),
        ({}, ["--output", "link.jsonl", "--overwrite"], "the input"),
        ({}, ["--output", "old.csv"], "--overwrite"),
        ({}, ["--output", "o.csv", "--report", "old.csv"], "--overwrite"),
        ({}, ["--output", "o.csv", "--report", "o.csv"], "place of the output"),
        ({}, ["--output", "o.doc"], "End it in one of"),
        ({}, ["--output", "o.csv", "--column", "txt"], "Its columns are: text"),
        ({}, ["--output", "o.csv", "--threshold", 2], "threshold is 2"),
        ({}, ["--output", "o.csv", "--ray", "auto"], "Parquet or JSON Lines"),
        ({}, ["--output", "o", "--ray", "local"], "starts none"),
        ({"title": "Two words"}, ["--output", "o.csv"], "not clear which column"),
        ({"text": None, "You are all idiots": "Me too"}, ["--output", "o.csv"], "looks like a text"),
        ({"text": ["a"]}, ["--output", "o.csv", "--column", "text"], "Row 1 .* a list"),
        ({"detox_text": 1}, ["--output", "o.csv"], "already has a column 'detox_text'"),
        ({"id": 1}, ["--output", "o.txt"], "one column"),
        ({"text": "a" * 40_000}, ["--output", "o.xlsx"], "Row 1 .* over xlsx's limit"),
        ({"text": "idiot", "author": "Two Words"}, ["--output", "o.csv"], "not clear which column"),
        ({"meta": {}}, ["--output", "o.parquet"], "one type for each column"),
        ({"tags": [1, "a"]}, ["--output", "o.parquet"], "one type for each column"),
    ],
)
def test_refusals_come_first_and_touch_nothing(tmp_path, judged, row, arguments, message):
    os.link(tiny.write_rows(tmp_path / "in.jsonl", [{"text": "Good morning.", **row}]), "link.jsonl")
    (tmp_path / "old.csv").write_text("old")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises((ValueError, OSError), match=message):
        invoke("rewrite", "--input", "in.jsonl", *arguments)
    assert ({path: path.read_bytes() for path in tmp_path.iterdir()}, judged) == (before, [])


@pytest.mark.parametrize(
    "arguments", [["--input", "a.csv"], ["Hi", "--replace"], ["Hi", "--input", "a", "--output", "b"]]
)
def test_options_that_would_do_nothing_are_refused(arguments):
    assert CliRunner().invoke(app, ["rewrite", *arguments]).exit_code == 2


def test_a_short_insult_is_not_taken_for_a_header(tmp_path):
    (tmp_path / "in.csv").write_text("1,damn you\n2,Good morning.\n")
    with pytest.raises(ValueError, match="looks like a text"):
        invoke("rewrite", "--input", "in.csv", "--output", "out.csv", "--replace")
    assert not (tmp_path / "out.csv").exists()


def test_times_are_not_running_text(tmp_path):
    (tmp_path / "in.csv").write_text("sent,body\n1/2/2024 3:00 PM,Good morning.\n")
    assert run(Job("in.csv", tmp_path / "out.csv", Task("rewrite"))).column == "body"


def test_a_key_in_two_spellings_hides_no_text(tmp_path):
    source = tiny.write_rows(tmp_path / "in.jsonl", [{"text": "Hello."}, {"Text": RUDE}])
    with pytest.raises(ValueError, match=r"Row 2 .* 'Text' in place of 'text'"):
        run(Job(source, tmp_path / "out.jsonl", Task("rewrite"), "text", replace=True))


def test_the_report_never_replaces_a_shard_of_the_input(tmp_path):
    shard = tmp_path / "in" / "0.jsonl"
    tiny.write_rows(shard, [{"text": "Hello."}])
    with pytest.raises(ValueError, match="overlaps the input"):
        run(Job("in", tmp_path / "out.csv", Task("rewrite"), overwrite=True, report=shard))
