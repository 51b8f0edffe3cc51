"""`save_pretrained` and `push_to_hub` for everything that has them. Knows nothing about any one model's files."""

import filecmp
import json
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from huggingface_hub import CommitInfo

from hf_detox.models.cards import CARD_FILE, Card, is_ours
from hf_detox.models.hub import Repo, check_token
from hf_detox.models.loading import Name, Token
from hf_detox.models.manifest import MANIFEST_FILE, Manifest, files_in, inside, write_json, write_manifest
from hf_detox.models.origin import copy_stored, origin_of

# Each file that marks a folder as a model's, and its key for the backbone.
_CONFIGS = {
    "adapter_config.json": "base_model_name_or_path",
    "guard_config.json": "backbone",
    "config.json": "backbone",
}


class Contents(NamedTuple):
    kind: str
    settings: dict[str, Any]
    card: Card


class Saveable:
    __slots__ = ()

    def _write(self, folder: Path) -> Contents:
        """Put the model's own files in an empty folder."""
        raise NotImplementedError

    def save_pretrained(self, save_directory: Name) -> None:
        """Write safetensors, JSON and a card. An earlier save of the same kind is replaced, and other files stay."""
        target = Path(save_directory)
        target.mkdir(parents=True, exist_ok=True)
        present = [file.name for file in target.iterdir()]
        # Everything is written aside first, so that a failure leaves the earlier save whole.
        with TemporaryDirectory(dir=target, prefix=".unfinished-") as aside:
            staged = Path(aside)
            stale = _fit(staged, self.stage(staged), ".", str(target), present, target.joinpath)
            for name in stale:
                (target / name).unlink(missing_ok=True)
            for name in sorted(files_in(staged), key=lambda name: name == MANIFEST_FILE):
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                # An equal file stays, so that a model loaded from here still recognises it.
                if not (target / name).is_file() or not filecmp.cmp(staged / name, target / name, shallow=False):
                    (staged / name).replace(target / name)

    def push_to_hub(
        self, repo_id: str, *, revision: str | None = None, token: Token = None, private: bool | None = None,
        commit_message: str | None = None,
    ) -> CommitInfo:  # fmt: skip
        """As `save_pretrained`, in one commit to a repo and a branch that are made if need be."""
        check_token(token)
        with TemporaryDirectory() as aside:
            staged = Path(aside)
            contents = self.stage(staged)
            _refuse_local_backbones(staged)
            repo = Repo(repo_id, revision=revision, token=token, private=private)
            stale = _fit(staged, contents, repo.name, repo.name, repo.files(), repo.fetch)
            return repo.upload(staged, stale, commit_message)

    def stage(self, folder: Path) -> Contents:
        """Write all but the card to a new folder."""
        folder.mkdir(parents=True, exist_ok=True)
        contents = self._write(folder)
        (folder / CARD_FILE).unlink(missing_ok=True)  # peft writes a blank one
        _drop_load_paths(folder)
        write_manifest(folder, contents.kind, contents.settings)
        return contents


def store_model(model: Any, folder: Path) -> dict[str, str]:
    """A Hub model's id and commit. Any other transformers model is written to `folder`, and that is named."""
    if (origin := origin_of(model)) and origin.repo:
        return {"id": origin.repo, "revision": origin.commit}
    # transformers knows which files a model's own code needs.
    if getattr(model, "_auto_class", None) or not copy_stored(model, folder):
        model.save_pretrained(folder)
    return {"folder": folder.name}


def stored_model(entry: dict[str, str], folder: Path) -> tuple[Name, str | None]:
    """The name and revision that load what `store_model` described."""
    return (entry["id"], entry["revision"]) if "id" in entry else (inside(folder, entry["folder"]), None)


def _fit(
    staged: Path, contents: Contents, name: str, place: str, present: Collection[str], fetch: Callable[[str], Path]
) -> list[str]:
    """Check that `place` can take the save, add the card unless it has its own, and list the files left over."""
    ours = files_in(staged)
    earlier = None
    if MANIFEST_FILE in present:
        manifest = fetch(MANIFEST_FILE)
        with suppress(OSError):  # saving again is the remedy for a damaged one
            earlier = Manifest.read(manifest)
    # Any transformers model has a config.json, so that one is never taken for an earlier one of ours.
    others = [file for file in _CONFIGS if file in present and (file not in ours or file == "config.json")]
    if (earlier.kind != contents.kind) if earlier else others:
        raise FileExistsError(f"'{place}' holds another kind of model, which saving would spoil. Choose a new place.")
    if CARD_FILE not in present or is_ours(fetch(CARD_FILE).read_text(encoding="utf-8", errors="replace")):
        (staged / CARD_FILE).write_text(contents.card.render(name), encoding="utf-8")
    return [file for file in (earlier.files if earlier else ()) if file not in ours]


def _drop_load_paths(folder: Path) -> None:
    """diffusers, and older transformers, note in a config the folder that its model was loaded from."""
    for file in folder.rglob("config.json"):
        config = json.loads(file.read_text(encoding="utf-8"))
        if config.pop("_name_or_path", None) is not None:
            write_json(file, config)


def _refuse_local_backbones(staged: Path) -> None:
    for file in (file for name in _CONFIGS for file in staged.rglob(name)):
        backbone = json.loads(file.read_text(encoding="utf-8")).get(_CONFIGS[file.name])
        if isinstance(backbone, str) and Path(backbone).is_dir():
            raise ValueError(
                f"The model stands on the folder '{backbone}', which nobody else has. Push that first, "
                f"and put its Hub id in the model's {file.name}."
            )
