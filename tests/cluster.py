"""A real Ray cluster with two CPUs, which listens on 127.0.0.1 and talks to nobody else."""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def local_cluster(monkeypatch):
    """Gives its address and its first process."""
    from huggingface_hub.constants import HF_HUB_CACHE

    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    with tempfile.TemporaryDirectory() as home:
        # Without a cluster file, Ray asks the clouds' metadata services where it runs, even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        settings = {
            "HOME": home,
            "RAY_TMPDIR": home,
            "HF_HUB_CACHE": HF_HUB_CACHE,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback only
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, __file__], env=os.environ | settings, **pipes) as head:
            yield head.stdout.readline().strip(), head


if __name__ == "__main__":
    import ray

    # `ray start` would send one report to say that statistics are off. This sends none.
    with ray.init("local", num_cpus=2, num_gpus=0, include_dashboard=False, object_store_memory=2**27) as cluster:
        print(cluster.address_info["gcs_address"], flush=True)
        sys.stdin.read()
