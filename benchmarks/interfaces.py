"""Each command from a cold start, on one short text and on a large input, and the server's rewrite route."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from urllib.request import Request, urlopen

from benchmarks.peers import TOXIC_BERT
from benchmarks.setting import parse, print_table
from hf_detox.models.catalogue import GPT2
from hf_detox.training.corpora import read_corpus
from tests.command import COMMAND, free_port, listening

RUDE = "The damn printer is broken."
PEER = f"import sys, transformers; transformers.pipeline('text-classification', {TOXIC_BERT!r})(sys.argv[1])"
FEW_ROWS, ROWS = 8, 64


def seconds(*arguments: object, text: str = "", program: Sequence[str] = COMMAND) -> str:
    started = time.perf_counter()
    subprocess.run([*program, *map(str, arguments)], input=text, text=True, capture_output=True, check=True)
    return f"{time.perf_counter() - started:.1f}"


def served(texts: list[str]) -> list[str]:
    """The median time of a request for each text, once the server is warm."""

    def ask(url: str, text: str) -> float:
        request = Request(f"{url}/rewrite", json.dumps({"text": text}).encode(), {"Content-Type": "application/json"})
        started = time.perf_counter()
        urlopen(request).read()
        return time.perf_counter() - started

    command = [*COMMAND, "serve", "--upstream", f"http://127.0.0.1:{free_port()}/v1"]
    with listening(command, free_port(), subprocess.DEVNULL) as (url, _):
        return [f"{median(ask(url, text) for _ in range(3)):.2f}" for text in texts]


def main() -> None:
    arguments, _ = parse(__doc__)
    answers = "\n\n".join(row["text"] for row in read_corpus(arguments.data, "benign/chat_answers")[-60:])[:50_000]
    pairs = read_corpus(arguments.data, "paradetox/test")[:ROWS]
    with tempfile.TemporaryDirectory() as folder:
        tables = [Path(folder, f"{count}.jsonl") for count in (FEW_ROWS, ROWS)]
        for table in tables:
            table.write_text("".join(json.dumps(row) + "\n" for row in pairs[: int(table.stem)]), encoding="utf-8")
        large = f"{RUDE}\n\n{answers}"
        on_tables: dict[str, list[object]] = {
            "evaluate": ["--predictions", "bart_base_detox"],
            "antidote": ["--column", "toxic", "--base", GPT2, "--overwrite", "--output", Path(folder, "set")],
        }
        rows = [
            ["--help", seconds("--help"), ""],
            ["toxic-bert in transformers' pipeline", seconds(PEER, RUDE, program=[sys.executable, "-c"]), ""],
            *([name, seconds(name, RUDE), seconds(name, text=large)] for name in ("score", "rewrite")),
            ["generate", *(seconds("generate", "--base", GPT2, "--max-new-tokens", n, RUDE) for n in (20, 256))],
            *([name, *(seconds(name, table, *more) for table in tables)] for name, more in on_tables.items()),
            ["/v1/rewrite, warm", *served([RUDE, large])],
        ]
    print_table(["Interface", "Short, s", "Large, s"], rows)


if __name__ == "__main__":
    main()
