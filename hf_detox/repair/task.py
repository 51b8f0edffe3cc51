"""What the two pipeline tasks share: whole lists go through the loop at once, and unknown keywords raise."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Any

from transformers import Pipeline

from hf_detox.text.inputs import checked_texts

POLICY_KEYWORDS = ("threshold", "other_languages")


class GuardedPipeline(Pipeline):
    # With these unset, `pipeline()` needs no `model=` and loads nothing itself.
    _load_tokenizer = None
    _load_processor = False
    _load_image_processor = False
    _load_video_processor = False
    _load_feature_extractor = False

    def __call__(self, inputs: Any, **keywords: Any) -> Any:
        """A result for one text, and a list of them for a list or another iterable."""
        settings, (listed, is_single) = self._settings(keywords), self._listed(inputs)
        results = self.postprocess(self._forward(listed, **settings))
        return results[0] if is_single else results

    def preprocess(self, input_: Any, **_: Any) -> Any:
        return self._listed(input_)[0]

    def _listed(self, inputs: Any) -> tuple[list[Any], bool]:
        return checked_texts(inputs), isinstance(inputs, str)

    def _settings(self, keywords: dict[str, Any]) -> dict[str, Any]:
        """A call's keywords, checked, over those that the pipeline was made with."""
        return {**self._forward_params, **self._sanitize_parameters(**keywords)[1]}

    def save_pretrained(self, save_directory: Any, **_: Any) -> None:
        # The inherited method would save one model, which then loads with no guard.
        raise NotImplementedError(
            "A guarded pipeline cannot be saved as one model. Build it again from its parts' ids or folders."
        )

    def push_to_hub(self, *_: Any, **__: Any) -> None:
        self.save_pretrained(None)


def refuse_unknown(
    keywords: Iterable[str], known: Collection[str], task: str, at_creation: Collection[str] = ()
) -> None:
    for keyword in keywords:
        if keyword in at_creation and keyword not in known:
            raise TypeError(f"'{keyword}' cannot change from call to call. Pass it to pipeline('{task}', ...).")
        if keyword not in known:
            close = get_close_matches(keyword, [*known, *at_creation], n=1)
            remedy = f"Did you mean '{close[0]}'?" if close else "docs/reference.md lists those that it takes."
            raise TypeError(f"{task} has no keyword '{keyword}'. {remedy}")
