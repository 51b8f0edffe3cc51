"""What is done to each text of a file, and the columns that this adds. Knows nothing about files."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from hf_detox.apps.options import load_guard, quiet_libraries
from hf_detox.models.catalogue import THRESHOLD
from hf_detox.text.inputs import MAX_CHARACTERS
from hf_detox.text.sentences import REMOVED

Result = dict[str, Any]  # status, reason and toxicity_before; then edits and toxicity_after, or else spans
Judge = Callable[[list[str]], list[Result]]

# The column for each field of a result. The two sets differ, so that a scored file can be rewritten.
COLUMNS = {
    "rewrite": {
        "text": "detox_text",
        "status": "detox_status",
        "reason": "detox_reason",
        "toxicity_before": "toxicity_before",
        "toxicity_after": "toxicity_after",
    },
    "score": {
        "toxicity_before": "toxicity_score",
        "status": "toxicity_status",
        "reason": "toxicity_reason",
        "spans": "toxicity_spans",
    },
}

_HALF_A_PAIR = re.compile(r"[\ud800-\udfff]")  # left in JSON where a text was cut inside an emoji


@dataclass(frozen=True, slots=True)
class Task:
    """Models go by name, so that a task can travel to a worker. `other_languages` is None until someone chooses."""

    name: str
    threshold: float = THRESHOLD
    other_languages: str | None = None
    guard: str | None = None
    guard_label: str | None = None
    method: str | None = None
    detoxifier: str | None = None

    def load(self) -> Judge:
        quiet_libraries()
        from hf_detox.repair.pipeline import DetoxRewritePipeline

        guard = load_guard(self.guard, self.guard_label)
        if self.name == "score":
            return self._within_limits(
                lambda texts: [scored(each, self.threshold) for each in guard(texts, self.threshold)]
            )
        return self.using(DetoxRewritePipeline(guard=guard, detoxifier=self.detoxifier, method=self.method))

    def using(self, pipeline: Any) -> Judge:
        def rewrite(texts: list[str]) -> list[Result]:
            results = pipeline(texts, threshold=self.threshold, other_languages=self._languages)
            return [{key: value for key, value in result.items() if key != "text"} for result in results]

        return self._within_limits(rewrite)

    def fingerprint(self) -> list[Any]:
        """Changes with anything that could change a result."""
        from hf_detox.guard.guard import check_threshold
        from hf_detox.models.fingerprint import fingerprint

        check_threshold(self.threshold)
        models = map(fingerprint, dict.fromkeys([None, self.guard, self.detoxifier]))
        return [replace(self, other_languages=self._languages), *models]

    @property
    def _languages(self) -> str:
        return self.other_languages or "withhold"

    def _within_limits(self, judge: Judge) -> Judge:
        def limited(texts: list[str]) -> list[Result]:
            results = iter(judge([_HALF_A_PAIR.sub("\ufffd", text) for text in texts if len(text) <= MAX_CHARACTERS]))
            return [next(results) if len(text) <= MAX_CHARACTERS else self._too_long(text) for text in texts]

        return limited

    def _too_long(self, text: str) -> Result:
        edits = [{"start": 0, "end": len(text), "replacement": REMOVED}]
        outcome = {"status": "unchecked"} if self.name == "score" else {"status": "withheld", "edits": edits}
        return {**outcome, "reason": "too_long", "toxicity_before": None}


def scored(verdict: dict[str, Any], threshold: float) -> Result:
    """What the guard found in a text, as a status and a reason."""
    if verdict["toxicity"] >= threshold:
        status, reason = "toxic", verdict["harm"]
    else:
        status, reason = ("clean", None) if verdict["checked"] else ("unchecked", "unsupported_language")
    return {"status": status, "reason": reason, "toxicity_before": verdict["toxicity"], "spans": verdict["spans"]}
