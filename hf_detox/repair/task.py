"""What the two pipeline tasks share: whole lists go through the loop at once, and unknown keywords raise."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from transformers import Pipeline

from hf_detox.models.loading import Name, Token
from hf_detox.models.manifest import MANIFEST_FILE, damaged, open_saved
from hf_detox.models.saving import Saveable
from hf_detox.repair.checking import Policy
from hf_detox.repair.generic import write_entry
from hf_detox.repair.parts import Parts
from hf_detox.repair.storage import read_parts, write_parts
from hf_detox.text.inputs import checked_texts

POLICY_KEYWORDS = ("threshold", "other_languages")


class GuardedPipeline(Saveable, Pipeline):
    """`Saveable` comes first: transformers would save one model, which then loads with no guard."""

    kind: str
    call_keywords: tuple[str, ...]
    creation_keywords: tuple[str, ...] = ("detoxifier", "guard", "method", "device", "dtype")
    parts: Parts

    # With these unset, `pipeline()` needs no `model=` and loads nothing itself.
    _load_tokenizer = None
    _load_processor = False
    _load_image_processor = False
    _load_video_processor = False
    _load_feature_extractor = False

    @classmethod
    def from_pretrained(
        cls, name: Name | None = None, *, revision: str | None = None, token: Token = None, **keywords: Any
    ) -> Self:
        """A folder or Hub id that the task was saved to, or else the shipped parts. `keywords` replace the saved."""
        if name is None:
            return cls(**keywords)
        if (opened := open_saved(name, cls.kind, revision, token)) is None:
            raise OSError(f"'{name}' has no {MANIFEST_FILE}, so it is not a saved {cls.kind} pipeline.")
        folder, saved = opened
        try:
            # A stored keyword may only be a call's, or a repo could slip in a base_kwargs that trusts its code.
            _refuse_unknown(saved["keywords"], cls.call_keywords, cls.kind)
            keywords = cls._read(saved, folder, token, keywords)
        except (KeyError, TypeError) as error:
            raise damaged(folder / MANIFEST_FILE, f"a setting is missing or unknown ({error})") from error
        return cls(**keywords)

    def __call__(self, inputs: Any, **keywords: Any) -> Any:
        """A result for one text, and a list of them for a list or another iterable."""
        settings, (listed, is_single) = self._settings(keywords), self._listed(inputs)
        results = self.postprocess(self._forward(listed, **settings))
        return results[0] if is_single else results

    def preprocess(self, input_: Any, **_: Any) -> Any:
        return self._listed(input_)[0]

    def _listed(self, inputs: Any) -> tuple[list[Any], bool]:
        return checked_texts(inputs), isinstance(inputs, str)

    def _sanitize_parameters(self, **keywords: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        keywords.pop("batch_size", None)  # every pipeline takes it; here batches are sized by their tokens
        _refuse_unknown(keywords, self.call_keywords, self.kind, self.creation_keywords)
        policy_of(keywords)
        return {}, keywords, {}

    def _settings(self, keywords: dict[str, Any]) -> dict[str, Any]:
        """A call's keywords, checked, over those that the pipeline was made with."""
        return {**self._forward_params, **self._sanitize_parameters(**keywords)[1]}

    @classmethod
    def _read(cls, saved: dict[str, Any], folder: Path, token: Token, given: dict[str, Any]) -> dict[str, Any]:
        return read_parts(saved, folder, given)

    def _write_parts(self, folder: Path) -> dict[str, Any]:
        write_entry(folder, self.kind)
        return write_parts(self.parts, self._forward_params, folder)


def policy_of(keywords: dict[str, Any]) -> Policy:
    return Policy(**{name: keywords[name] for name in POLICY_KEYWORDS if name in keywords})


def _refuse_unknown(
    keywords: Iterable[str], known: Collection[str], task: str, at_creation: Collection[str] = ()
) -> None:
    for keyword in keywords:
        if keyword in at_creation and keyword not in known:
            raise TypeError(f"'{keyword}' cannot change from call to call. Pass it to pipeline('{task}', ...).")
        if keyword not in known:
            close = get_close_matches(keyword, [*known, *at_creation], n=1)
            remedy = f"Did you mean '{close[0]}'?" if close else "docs/reference.md lists those that it takes."
            raise TypeError(f"{task} has no keyword '{keyword}'. {remedy}")
