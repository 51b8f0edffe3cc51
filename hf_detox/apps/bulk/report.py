"""One page for reviewing a run. It shows original texts, and loads nothing from elsewhere."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from hf_detox.apps.bulk.job import Job
from hf_detox.apps.bulk.summary import BINS, Doubtful, Summary
from hf_detox.apps.terminal import printable

CONTEXT = 200  # characters shown on either side of an edit


def report_page(summary: Summary, job: Job) -> str:
    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(source)
    bins = [summary.histogram[number] for number in range(BINS)]
    page = template.render(
        summary=summary,
        name=Path(job.source).name,
        is_rewrite=job.task.name == "rewrite",
        bins=[(number / BINS, rows) for number, rows in enumerate(bins)],
        tallest=max(*bins, 1),
        scored=max(sum(bins), 1),
        thresholds=[(number / BINS, sum(bins[number:])) for number in range(2, BINS, 2)],
        doubtful=[(each, _pieces(each)) for each in summary.doubtful],
    )
    return printable(page)


def _pieces(doubtful: Doubtful) -> list[dict[str, Any]]:
    """The text as stretches that are kept, each followed by what goes and what comes."""
    text, result = doubtful.text, doubtful.result
    edits = result.get("edits") or [{"start": a, "end": b, "replacement": ""} for a, b in result.get("spans", [])]
    pieces, position = [], 0
    end: dict[str, Any] = {"start": len(text), "end": len(text), "replacement": ""}
    for edit in [*edits, end]:
        kept = text[position : edit["start"]]
        shown = kept if len(kept) <= 3 * CONTEXT else f"{kept[:CONTEXT]} […] {kept[-CONTEXT:]}"
        pieces.append({"kept": shown, "old": text[edit["start"] : edit["end"]], "new": edit["replacement"]})
        position = edit["end"]
    return pieces
