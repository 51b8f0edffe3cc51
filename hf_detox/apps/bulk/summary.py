"""What a run did, in a size that does not grow with the file."""

import json
from collections import Counter
from dataclasses import asdict, dataclass, field
from heapq import nlargest

from hf_detox.apps.bulk.task import Result

BINS = 20
MOST_DOUBTFUL = 50
LONGEST_DOUBTFUL = 100_000


@dataclass(frozen=True, slots=True)
class Doubtful:
    doubt: float
    place: str
    text: str
    result: Result


@dataclass(slots=True)
class Summary:
    """`counts` are by status and reason; a null cell has the status "null". `str()` gives it all in words."""

    threshold: float
    column: str = ""
    counts: Counter[tuple[str, str | None]] = field(default_factory=Counter)
    histogram: Counter[int] = field(default_factory=Counter)
    doubtful: list[Doubtful] = field(default_factory=list)
    escaped: int = 0
    resumed: int = 0
    notes: set[str] = field(default_factory=set)

    @property
    def rows(self) -> int:
        return self.counts.total()

    def count(self, place: str, text: str | None, result: Result) -> None:
        self.counts[result.get("status", "null"), result.get("reason")] += 1
        # The score of a text that the guard cannot read means nothing.
        if text is None or result["status"] == "unchecked" or result["reason"] in ("too_long", "unsupported_language"):
            return
        self.histogram[min(BINS - 1, int(result["toxicity_before"] * BINS))] += 1
        if (doubt := self._doubt(text, result)) > 0 and len(text) <= LONGEST_DOUBTFUL:
            self._keep([Doubtful(doubt, place, text, result)])

    def merge(self, other: "Summary") -> None:
        self.counts += other.counts
        self.histogram += other.histogram
        self.escaped += other.escaped
        self.resumed += other.resumed
        self.notes |= other.notes
        self._keep(other.doubtful)

    def to_json(self) -> str:
        tallies = [list(self.counts.items()), list(self.histogram.items()), list(map(asdict, self.doubtful))]
        return json.dumps([self.threshold, self.column, *tallies, self.escaped, self.resumed, list(self.notes)])

    @classmethod
    def from_json(cls, text: str) -> "Summary":
        threshold, column, counts, histogram, doubtful, escaped, resumed, notes = json.loads(text)
        counts, doubtful = {tuple(key): rows for key, rows in counts}, [Doubtful(**each) for each in doubtful]
        return cls(threshold, column, Counter(counts), Counter(dict(histogram)), doubtful, escaped, resumed, set(notes))

    def outcomes(self) -> list[tuple[str, int]]:
        """Each status with its reason, and its number of rows, the commonest first."""
        return [(status + f" ({reason})" * bool(reason), rows) for (status, reason), rows in self.counts.most_common()]

    def __str__(self) -> str:
        lines = [f"{self.rows:,} rows of the column '{self.column}'"]
        lines += [f"{rows:>12,} {rows / self.rows:>6.1%}  {outcome}" for outcome, rows in self.outcomes()]
        if self.resumed:
            lines.append(f"Resumed: an earlier run had done {self.resumed:,} rows.")
        if self.escaped:
            lines.append(
                f"Cells given a leading apostrophe, so that no spreadsheet runs them: {self.escaped:,}. "
                "--no-escape-formulas turns this off."
            )
        return "\n".join([*lines, *sorted(self.notes)])

    def _doubt(self, text: str, result: Result) -> float:
        """From 0 to 1: a close call, a repair that barely passed, or one that changed most of the text."""
        close_call = 1 - abs(result["toxicity_before"] - self.threshold) / max(self.threshold, 1 - self.threshold)
        if "spans" in result:
            return float(close_call)
        if result["status"] != "repaired":
            return float(close_call) if result["edits"] else 0.0
        changed = sum(edit["end"] - edit["start"] for edit in result["edits"]) / len(text)
        return float(max(close_call, result["toxicity_after"] / self.threshold, changed))

    def _keep(self, found: list[Doubtful]) -> None:
        is_full = len(self.doubtful) == MOST_DOUBTFUL
        new = [each for each in found if not is_full or each.doubt > self.doubtful[-1].doubt]
        if new:
            known = {each.text for each in self.doubtful}
            candidates = self.doubtful + [each for each in new if each.text not in known]
            self.doubtful = nlargest(MOST_DOUBTFUL, candidates, key=lambda each: each.doubt)
