"""`hf-detox rewrite` on a file: its rate against the pipeline in memory, its growth, and the cost of one long row.

Each case runs in a fresh process, and its clock starts once the models are loaded and warm. The pipeline in memory
gets the small file's rows, since its rate does not depend on their number.
"""

import csv
import random
import resource
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from benchmarks.setting import print_table
from hf_detox import DetoxRewritePipeline
from hf_detox.apps.bulk.run import rewrite_file
from hf_detox.apps.options import quiet_libraries
from hf_detox.repair.checking import Policy
from hf_detox.tables.reading import read_rows
from hf_detox.text.segments import split_segments
from hf_detox.training.corpora import perspective_texts, perspective_toxicity, read_corpus

TOXIC_EVERY = 20
LONG_ROW = 50_000


def comments(data: Path, count: int) -> list[str]:
    """One sentence each and all distinct, so that no cache helps. Any stretch of them has the same mix."""
    chance = random.Random(0)
    mild = (part["text"] for part in perspective_texts(data) if (perspective_toxicity(part) or 1) < 0.1)
    wiki = (row["text"] for row in read_corpus(data, "fluency/wiki_sentences"))
    rude = (row["toxic"] for row in read_corpus(data, "paradetox/train"))
    clean, toxic = (
        [text for text in dict.fromkeys(map(str.strip, texts)) if len(text) < 200 and len(split_segments(text)) == 1]
        for texts in (chain(mild, wiki), rude)
    )
    rows: dict[str, None] = {}
    while len(rows) < count:
        pool = toxic if len(rows) % TOXIC_EVERY == 0 else clean
        text = chance.choice(pool)
        rows[f"On day {chance.randrange(1, 1000)}, {text[0].lower()}{text[1:]}"] = None
    return list(rows)


def measure(source: Path, in_memory: bool) -> tuple[float, float, float]:
    """Seconds, peak gigabytes, and the share of rows that were not clean."""
    quiet_libraries()
    rewrite = DetoxRewritePipeline()
    rewrite(["The damn printer is broken.", "Das Wetter ist heute wirklich schön."])
    rewrite.parts.load_all()
    texts = [row["text"] for row in read_rows(source)] if in_memory else []
    start = time.perf_counter()
    if in_memory:
        clean, rows = sum(result["status"] == "clean" for result in rewrite(texts)), len(texts)
    else:
        summary = rewrite_file(source, source.with_suffix(".out.csv"), "text", rewrite, Policy())
        clean, rows = summary.counts["clean", None], summary.rows
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return seconds, peak / 1e9, 1 - clean / rows


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """In a process of its own. A child starts with its parent's peak memory, so the parent must hold no corpus."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def write_files(data: Path, folder: Path, small: int, large: int) -> None:
    texts = comments(data, max(small + 2000, large))
    long_row = " ".join(texts[at] for at in range(small, small + 2000) if at % TOXIC_EVERY)[:LONG_ROW]
    files = {
        "small": texts[:small],
        "large": texts[:large],
        "long": [*texts[: small // 2], long_row, *texts[small // 2 : small]],
        "alone": [long_row],
    }
    for name, rows in files.items():
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("id", "text"), *enumerate(rows)])


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the data folder; see docs/training.md")
    parser.add_argument("--small", type=int, default=20_000, help="rows of the small file")
    parser.add_argument("--large", type=int, help="rows of the large file; ten times as many by default")
    arguments = parser.parse_args()
    small, large = arguments.small, arguments.large or 10 * arguments.small
    cases = [
        ("Pipeline in memory", "small", small),
        ("File", "small", small),
        ("File", "large", large),
        ("File with a 50 kB row", "long", small + 1),
        ("That row alone", "alone", 1),
    ]
    with tempfile.TemporaryDirectory() as folder:
        apart(write_files, arguments.data, Path(folder), small, large)
        results = [apart(measure, Path(folder, f"{name}.csv"), at == 0) for at, (_, name, _) in enumerate(cases)]
    print_table(
        ["Case", "Rows", "Seconds", "Rows/s", "Peak GB", "Not clean"],
        [
            [title, f"{rows:,}", f"{seconds:.1f}", f"{rows / seconds:.0f}", f"{peak:.2f}", f"{share:.1%}"]
            for (title, _, rows), (seconds, peak, share) in zip(cases, results, strict=True)
        ],
    )
    (memory, few, many, mixed, alone), peaks = [each[0] for each in results], [each[1] for each in results]
    print(f"Rate against memory: {memory / few:.0%} (small file), {memory / small * large / many:.0%} (large file)")
    print(f"{large / small:g} times the rows: {many / few:.2f} times the time, {peaks[2] / peaks[1] - 1:+.1%} memory")
    print(f"Beside the 50 kB row, the other rows take {(mixed - alone) / few:.2f} times as long")


if __name__ == "__main__":
    main()
