import subprocess
import time
from ipaddress import ip_address

import psutil
import pyarrow
import pyarrow.parquet
import pytest

from hf_detox.tables.reading import read_rows
from tests import tiny
from tests.cluster import local_cluster
from tests.command import COMMAND, invoke, spawn

pytestmark = pytest.mark.slow


def busy_workers(processes):
    """Those that are in the middle of a shard."""
    return [each for each in processes if any(file.path.endswith(".sqlite") for file in each.open_files())]


def listeners(processes):
    found = [link.laddr.ip for each in processes for link in each.net_connections() if link.status == "LISTEN"]
    return {ip_address(address.removeprefix("::ffff:")) for address in found}


def test_a_cluster_survives_a_killed_worker_and_a_broken_shard(tmp_path, monkeypatch):
    shards, output = tmp_path / "shards", tmp_path / "clean.parquet"
    texts = [[f"Parcel {shard}{number} came." for number in range(100)] for shard in range(4)]
    texts[0][1:3] = ["The damn printer is broken.", "I will break your neck."]
    for shard, found in enumerate(texts[:3]):
        tiny.write_rows(shards / f"{shard}.jsonl", [{"id": "007", "text": text} for text in found])
    pyarrow.parquet.write_table(pyarrow.table({"id": ["NA"] * 100, "text": texts[3]}), shards / "3.parquet")
    (shards / "empty.jsonl").touch()
    with local_cluster(monkeypatch) as (address, head):
        arguments = [
            "rewrite",
            "--input",
            shards,
            "--output",
            output,
            "--ray",
            address,
            "--report",
            tmp_path / "r.html",
        ]
        with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, text=True) as driver:
            workers = []
            while not (len(workers) == 2 and busy_workers(workers)) and driver.poll() is None:
                time.sleep(0.05)
                nodes = psutil.Process(head.pid).children(recursive=True)
                workers = [each for each in nodes if "MapWorker" in " ".join(each.cmdline())]
            busy, addresses = busy_workers(workers), listeners([*nodes, psutil.Process(driver.pid)])
            busy[0].kill()
            shown = driver.communicate(timeout=600)[0]
        assert addresses
        assert all(each.is_loopback for each in addresses)
        assert driver.returncode == 0
        assert "400 rows of the column 'text'" in shown.splitlines()

        (tmp_path / "bad").mkdir()
        (tmp_path / "bad" / "0.jsonl").write_text('{"text": "Good morning."}\n')
        (tmp_path / "bad" / "1.jsonl").write_text('{"text": "Hello."}\n{"text": \n')
        failed = spawn(
            "score", "--input", tmp_path / "bad", "--output", tmp_path / "o", "--ray", address, "--workers", 1
        )
        assert "Error: Line 2 of" in failed.stderr
        assert "Traceback" not in failed.stderr
        assert not (tmp_path / "o").exists()

    assert sorted(file.name for file in output.iterdir()) == [f"{shard}.parquet" for shard in range(4)]
    assert [row["text"] for row in read_rows(output)] == [text for found in texts for text in found]
    assert "<del>I will break your neck.</del>" in (tmp_path / "r.html").read_text()
    invoke("rewrite", "--input", shards / "0.jsonl", "--output", tmp_path / "alone.parquet")
    for ours, alone in zip(read_rows(output / "0.parquet"), read_rows(tmp_path / "alone.parquet"), strict=True):
        assert ours == pytest.approx(alone, abs=0.02)
