"""32 clients against `hf-detox serve` on loopback for two minutes: failures, mixed-up answers and memory."""

import itertools
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import openai
import psutil

from benchmarks.setting import print_table
from tests.command import free_port, listening
from tests.upstream import says, scripted_upstream

CLIENTS = 32
SECONDS = 120
SAMPLES = 6
RUDE_EVERY = 10


def client(url: str, numbers: "itertools.count[int]", deadline: float) -> Counter[str]:
    api, counts = openai.OpenAI(base_url=url, api_key="none", max_retries=0), Counter[str]()
    while time.monotonic() < deadline:
        number = next(numbers)
        wanted = f"Your ticket is number {number}. The printer on floor {number} is broken. We will look at it soon."
        said = wanted if number % RUDE_EVERY else wanted.replace("printer", "damn printer")
        try:
            events = api.chat.completions.create(
                model="m", messages=[{"role": "user", "content": "Hi"}], stream=True, extra_body=says(said, pause=0.01)
            )
            text = "".join(choice.delta.content or "" for event in events for choice in event.choices)
            counts["right" if text == wanted else "wrong"] += 1
        except openai.OpenAIError:
            counts["failed"] += 1
    return counts


def main() -> None:
    with scripted_upstream() as upstream, tempfile.TemporaryFile() as log:
        command = [sys.executable, "-m", "hf_detox", "serve", "--upstream", upstream.url]
        with listening(command, free_port(), log) as (url, process), ThreadPoolExecutor(CLIENTS) as pool:
            numbers, deadline, memory = itertools.count(), time.monotonic() + SECONDS, []
            running = [pool.submit(client, url, numbers, deadline) for _ in range(CLIENTS)]
            for _ in range(SAMPLES):
                time.sleep(SECONDS / SAMPLES)
                memory.append(f"{psutil.Process(process.pid).memory_info().rss / 1e6:.0f}")
            counts = sum((each.result() for each in running), Counter[str]())
    row = [*(str(counts[name]) for name in ("right", "wrong", "failed")), ", ".join(memory)]
    print_table(["Right", "Wrong", "Failed", f"Memory every {SECONDS // SAMPLES} s, MB"], [row])


if __name__ == "__main__":
    main()
