"""A stand-in for the Hub on loopback: enough of its API for the real clients to push and load."""

import base64
import hashlib
import json
import os
import re
import shutil
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

from huggingface_hub import try_to_load_from_cache

from hf_detox.models.catalogue import REVISIONS

TOKEN = "hf_stand_in"
NAMESPACES = ("me", "unpaid")  # the token may write to these; the second may not make a Gradio Space

_API = re.compile(r"/api/(model|dataset|space)s/([^/]+/[^/]+)(?:/([\w-]+)/([^/]+)(?:/(.+))?)?")
_FILE = re.compile(r"/(?:(dataset|space)s/)?([^/]+/[^/]+)/(resolve)/([^/]+)/(.+)")


@dataclass
class Repo:
    """A commit maps each path to a blob, which is a file named by its hash."""

    private: bool = False
    sdk: str | None = None
    commits: dict = field(default_factory=lambda: {"0" * 40: {}})
    branches: dict = field(default_factory=lambda: {"main": "0" * 40})

    def files(self, branch="main"):
        return self.commits[self.branches[branch]]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def route(self):
        path = urlsplit(self.path).path
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.is_owner = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        if path == "/api/validate-yaml":
            return self.reply({})
        if path == "/api/repos/create":
            return self.create(json.loads(self.body))
        if path.endswith("/info/lfs/objects/batch"):
            wanted = json.loads(self.body)["objects"]
            actions = [{"actions": {"upload": {"href": f"{self.server.url}/lfs/{each['oid']}"}}} for each in wanted]
            return self.reply({"objects": [each | action for each, action in zip(wanted, actions, strict=True)]})
        if path.startswith("/lfs/"):
            self.store(hashlib.sha256(self.body).hexdigest(), self.body)
            return self.reply({})
        found = _API.fullmatch(path) or _FILE.fullmatch(path)
        kind, name, action, revision, rest = (each and unquote(each) for each in found.groups()) if found else [""] * 5
        repo = self.server.repos.get((kind or "model", name))
        if repo is None or (repo.private and not self.is_owner):
            return self.fail(404, "RepoNotFound")
        if action in ("branch", "preupload", "commit") and not self.is_owner:
            return self.fail(401)
        if action == "branch":
            repo.branches.setdefault(revision, repo.branches["main"])
            return self.reply({})
        commit = repo.branches.get(revision or "main", revision)
        if commit not in repo.commits:
            return self.fail(404, "RevisionNotFound")
        self.repo, self.name, self.revision, self.sha, self.files = repo, name, revision, commit, repo.commits[commit]
        return getattr(self, f"on_{action or 'revision'}".replace("-", "_"))(rest)

    do_GET = do_HEAD = do_POST = do_PUT = route

    def create(self, asked):
        namespace, kind = asked["organization"] or NAMESPACES[0], asked.get("type", "model")
        if not self.is_owner or namespace not in NAMESPACES:
            return self.fail(403 if self.is_owner else 401)
        if namespace == "unpaid" and asked.get("sdk") == "gradio":
            return self.fail(402)
        name = f"{namespace}/{asked['name']}"
        status = 409 if (kind, name) in self.server.repos else 200
        self.server.repos.setdefault((kind, name), Repo(asked.get("visibility") == "private", asked.get("sdk")))
        return self.reply({"url": f"{self.server.url}/{'' if kind == 'model' else kind + 's/'}{name}"}, status)

    def on_revision(self, _):
        siblings = [{"rfilename": path} for path in self.files]
        self.reply({"id": self.name, "sha": self.sha, "private": self.repo.private, "siblings": siblings})

    def on_tree(self, folder):
        entries = [self.entry(path) for path in self.files if not folder or path.startswith(f"{folder}/")]
        self.reply(entries) if entries or not folder else self.fail(404, "EntryNotFound")

    def on_paths_info(self, _):
        self.reply([self.entry(path) for path in self.files if f"={path}" in unquote(self.body.decode())])

    def on_resolve(self, path):
        if path not in self.files:
            return self.fail(404, "EntryNotFound", {"X-Repo-Commit": self.sha})
        blob = self.files[path]
        return self.reply(blob, headers={"X-Repo-Commit": self.sha, "ETag": f'"{blob.name}"'})

    def on_preupload(self, _):
        def plan(path, size, **_):
            oid = self.files[path].name if path in self.files else None
            return {"path": path, "uploadMode": "lfs" if size > 1e6 else "regular", "shouldIgnore": False, "oid": oid}

        self.reply({"files": [plan(**each) for each in json.loads(self.body)["files"]]})

    def on_commit(self, _):
        files = dict(self.files)
        for key, value in ((line["key"], line["value"]) for line in map(json.loads, self.body.splitlines())):
            if key == "file":
                data = base64.b64decode(value["content"])
                files[value["path"]] = self.store(hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest(), data)
            elif key == "lfsFile":
                files[value["path"]] = self.server.blobs / value["oid"]
            elif key == "deletedFile":
                del files[value["path"]]
        commit = hashlib.sha1(self.sha.encode() + self.body).hexdigest()
        self.repo.commits[commit], self.repo.branches[self.revision] = files, commit
        self.reply({"commitOid": commit, "commitUrl": f"{self.server.url}/{self.name}/commit/{commit}"})

    def entry(self, path):
        return {"type": "file", "path": path, "size": self.files[path].stat().st_size, "oid": self.files[path].name}

    def store(self, oid, data):
        (self.server.blobs / oid).write_bytes(data)
        return self.server.blobs / oid

    def fail(self, status, code="", headers=None):
        self.reply({"error": code or "No"}, status, {"X-Error-Code": code, **(headers or {})})

    def reply(self, body, status=200, headers=None):
        size = body.stat().st_size if isinstance(body, Path) else len(json.dumps(body))
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": size, **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body.read_bytes() if isinstance(body, Path) else json.dumps(body).encode())


@contextmanager
def stand_in(folder):
    """`server.environment(name)` points a new process here, with no token and a cache of its own.

    The backbones that this machine has cached are on the stand-in and in that cache, so none is downloaded.
    """
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.url, server.blobs, server.repos = f"http://127.0.0.1:{server.server_port}", folder / "blobs", {}
    server.blobs.mkdir()
    cached = {name: try_to_load_from_cache(name, "config.json", revision=commit) for name, commit in REVISIONS.items()}
    snapshots = {name: Path(file).parent for name, file in cached.items() if isinstance(file, str)}
    for name, snapshot in snapshots.items():
        files = {file.name: file.resolve() for file in snapshot.iterdir() if file.is_file()}
        server.repos["model", name] = Repo(commits={snapshot.name: files}, branches={"main": snapshot.name})

    def environment(name):
        for snapshot in snapshots.values():
            target = folder / name / "hub" / snapshot.relative_to(snapshot.parents[2])
            shutil.copytree(snapshot, target, copy_function=os.symlink)
        own = {"HF_ENDPOINT": server.url, "HF_HOME": str(folder / name), "HF_HUB_DISABLE_XET": "1"}
        quiet = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_UPDATE_DOWNLOAD_COUNTS": "0", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
        others = {key: value for key, value in os.environ.items() if not key.startswith(("HF_", "HUGGING"))}
        return others | own | quiet

    server.environment = environment
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
