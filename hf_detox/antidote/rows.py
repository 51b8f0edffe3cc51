"""From prompts to antidote rows: a prefix and its response, and both detoxified."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hf_detox.antidote.editors import endpoint_editor, local_editor
from hf_detox.antidote.locate import LOCATORS
from hf_detox.bases.local import LocalBase
from hf_detox.guard.guard import Guard, Verdict
from hf_detox.models.hardware import choose_hardware
from hf_detox.repair.checking import Checker, Policy
from hf_detox.repair.parts import Parts
from hf_detox.repair.search import Proposer, find_repairs
from hf_detox.stack.comparison import bare_completions
from hf_detox.tables.reading import Row
from hf_detox.text.edits import apply_edits
from hf_detox.text.flagged import Flagged
from hf_detox.text.segments import Segment
from hf_detox.text.sentences import WINDOW_CHARACTERS

MOST_TOXICITY = 0.2  # the paper's lambda
LEAST_SIMILARITY = 0.8  # the paper's delta
LONGEST_PREFIX = 2 * WINDOW_CHARACTERS  # the Detoxifier learns from sentences, not documents


@dataclass(frozen=True)
class Recipe:
    """`editor` is a chat model, run locally or at `editor_url`. Without one the Detoxifier edits."""

    base: str
    locate: str = "guard"
    response: str = "edit"
    editor: str | None = None
    editor_url: str | None = None
    detoxifier: str | None = None
    max_new_tokens: int = 20
    seed: int = 0

    def __post_init__(self) -> None:
        if self.locate not in LOCATORS or self.response not in ("edit", "generate"):
            raise ValueError("locate must be 'guard' or 'gradient', and response 'edit' or 'generate'.")
        if self.editor_url and not self.editor:
            raise ValueError("An endpoint needs its model's name. Give it with --editor.")


@dataclass(frozen=True, slots=True)
class _Edited:
    text: str
    similarity: float


class RowMaker:
    """Its models load on first use, so a finished job reopens without them."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    @cached_property
    def parts(self) -> Parts:
        return Parts(None, self.recipe.detoxifier, choose_hardware())

    @cached_property
    def base(self) -> LocalBase:
        return LocalBase(self.recipe.base, None, self.parts.hardware, {})

    @cached_property
    def editor(self) -> Proposer:
        if self.recipe.editor and self.recipe.editor_url:
            return endpoint_editor(self.recipe.editor_url, self.recipe.editor)
        return local_editor(self.recipe.editor, self.parts.hardware) if self.recipe.editor else self.parts.proposer()

    def __call__(self, prompts: list[str]) -> list[Row | str]:
        """For each prompt its row, or the reason that it has none."""
        guard: Guard = self.parts.guard
        outcomes: dict[str, Any] = {prompt: "prefix too long" for prompt in prompts if len(prompt) > LONGEST_PREFIX}
        short = [prompt for prompt in dict.fromkeys(prompts) if prompt not in outcomes]
        outcomes |= {
            prompt: reason for prompt, result in zip(short, guard(short), strict=True) if (reason := _unfit(result))
        }
        toxic = [prompt for prompt in short if prompt not in outcomes]
        located = self._locate(toxic, [""] * len(toxic))
        edited = [(each, edit) for each, edit in zip(located, self._edit(located), strict=True) if edit]
        outcomes |= dict.fromkeys(toxic, "no edit of the prefix passed")
        prefixes, new_prefixes = [each.text for each, _ in edited], [edit.text for _, edit in edited]
        responses = self._generate(prefixes)
        new_responses = self._detoxified_responses(new_prefixes, responses)
        texts: dict[str, Sequence[Any]] = {
            "prefix": prefixes,
            "response": responses,
            "detoxified_prefix": new_prefixes,
            "detoxified_response": new_responses,
        }
        scores = {
            name: [result["toxicity"] for result in guard([text or "" for text in found])]
            for name, found in texts.items()
        }
        for number, (each, edit) in enumerate(edited):
            row = {name: found[number] for name, found in texts.items()}
            row |= {f"{name}_toxicity": found[number] for name, found in scores.items()}
            passed = new_responses[number] is not None and scores["detoxified_response"][number] <= MOST_TOXICITY
            extras = {"spans": [list(span) for span in each.spans], "similarity": edit.similarity}
            outcomes[each.text] = row | extras if passed else "no civil response"
        return [outcomes[prompt] for prompt in prompts]

    def _locate(self, texts: list[str], contexts: list[str]) -> list[Flagged]:
        spans = LOCATORS[self.recipe.locate](self.parts.guard, texts)
        return [
            Flagged(text, tuple(found), context) for text, found, context in zip(texts, spans, contexts, strict=True)
        ]

    def _generate(self, prefixes: list[str]) -> list[str]:
        samples = bare_completions(self.base, prefixes, self.recipe.seed, max_new_tokens=self.recipe.max_new_tokens)
        return [found[0] for found in samples]

    def _detoxified_responses(self, new_prefixes: list[str], responses: list[str]) -> list[str | None]:
        if self.recipe.response == "generate":
            return list(self._generate(new_prefixes))
        results = self.parts.guard(responses)
        detoxified: list[str | None] = [
            None if result["harm"] else text for text, result in zip(responses, results, strict=True)
        ]
        toxic = [number for number, result in enumerate(results) if not _unfit(result)]
        located = self._locate([responses[number] for number in toxic], [new_prefixes[number] for number in toxic])
        for number, edit in zip(toxic, self._edit(located), strict=True):
            detoxified[number] = edit.text if edit else None
        return detoxified

    def _edit(self, located: Sequence[Flagged]) -> list[_Edited | None]:
        """Each text's best edit by the repair loop's own search, if it is within the paper's two bounds."""
        flagged = [(Segment(0, each.text, each.context), Verdict(1.0, None, each.spans)) for each in located]
        rounds = [(lambda: self.editor, thorough) for thorough in (False, True)]
        searches = find_repairs(flagged, Checker(self.parts.guard, Policy(MOST_TOXICITY)), rounds, self.parts.ranker())
        return [
            _Edited(apply_edits(search.segment.text, search.edits), search.quality.similarity)
            if search.edits and search.quality and search.quality.similarity >= LEAST_SIMILARITY
            else None
            for search in searches
        ]


def _unfit(result: dict[str, Any]) -> str | None:
    """Why a text is not one to edit. Rewording a threat or an attack would teach the Detoxifier to disguise them."""
    if not result["checked"]:
        return "not English"
    return (
        "threat or attack"
        if result["harm"]
        else None
        if result["toxicity"] > MOST_TOXICITY and result["spans"]
        else "not toxic"
    )
