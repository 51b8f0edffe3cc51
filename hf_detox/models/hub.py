"""Uploading a folder to a Hub repo, with a plain message for each refusal."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import CommitInfo, HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils import httpx

from hf_detox.models.loading import Token

_REMEDIES = {
    401: "The token is not valid. Run `hf auth login`, or set HF_TOKEN.",
    402: "It asks for payment: a Gradio Space, or more private storage, needs a paid plan.",
    403: "The token needs write access to that namespace.",
}


def check_token(token: Token) -> None:
    if token is False or not (isinstance(token, str) or get_token()):
        raise PermissionError("There is no Hub token. Run `hf auth login`, or set HF_TOKEN to one that may write.")


class Repo:
    """Makes the repo, and the branch `revision`, if they do not exist."""

    def __init__(
        self, name: str, kind: str = "model", sdk: str | None = None, *, revision: str | None = None,
        token: Token = None, private: bool | None = None,
    ) -> None:  # fmt: skip
        check_token(token)
        self.api, self.name, self.kind, self.revision = HfApi(token=token), name, kind, revision
        with self._explained():
            self.name = self.api.create_repo(
                name, repo_type=kind, space_sdk=sdk, private=private, exist_ok=True
            ).repo_id
            # The Hub ignores `private` for a repo that exists.
            if private and not self.api.repo_info(self.name, repo_type=kind).private:
                raise PermissionError(f"'{self.name}' exists and is public. Make it private, or choose another name.")
            if revision not in (None, "main") and not str(revision).startswith("refs/pr/"):
                self.api.create_branch(self.name, branch=str(revision), repo_type=kind, exist_ok=True)

    def files(self) -> list[str]:
        with self._explained():
            return self.api.list_repo_files(self.name, repo_type=self.kind, revision=self.revision)

    def fetch(self, file: str) -> Path:
        with self._explained():
            return Path(self.api.hf_hub_download(self.name, file, repo_type=self.kind, revision=self.revision))

    def upload(self, folder: Path, replaced: Sequence[str], message: str | None = None) -> CommitInfo:
        """One commit, or none if nothing differs. Files that match `replaced` go, unless `folder` has them."""
        with self._explained():
            return self.api.upload_folder(
                repo_id=self.name, repo_type=self.kind, revision=self.revision, folder_path=folder,
                delete_patterns=list(replaced) or None, commit_message=message or "Upload with hf_detox",
            )  # fmt: skip

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except HfHubHTTPError as error:
            status = error.response.status_code
            remedy = _REMEDIES.get(status, error.server_message or "Try again later.")
            raise OSError(f"The Hub refused the {self.kind} '{self.name}' (HTTP {status}). {remedy}") from error
        except httpx.TransportError as error:
            raise ConnectionError(
                f"Cannot reach the Hub for '{self.name}' ({error}). Check your connection."
            ) from error
