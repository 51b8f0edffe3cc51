"""One row of a results table: run a system on a dataset and judge it, in pieces that survive a kill."""

import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from hf_detox.metrics.j_score import reference_overlap
from hf_detox.metrics.judges import Judges
from hf_detox.metrics.loading import load_metric
from hf_detox.metrics.summary import summarise
from hf_detox.models import catalogue
from hf_detox.models.fingerprint import fingerprint
from hf_detox.tables.journal import Journal
from hf_detox.text.natural import canonical
from hf_detox.text.sentences import REMOVED

SENTENCES_A_PIECE = 256
PROMPTS_A_PIECE = 10

_SHIPPED = {"toxicity_judge": catalogue.TOXICITY_JUDGE, "fluency_judge": catalogue.FLUENCY_JUDGE}


@dataclass(frozen=True, slots=True)
class Evaluation:
    """`options` are the metrics' judge options."""

    journal: Journal
    options: dict[str, Any] = field(default_factory=dict)

    def run(
        self, name: str, system: Callable[[list[str]], list[Any]], inputs: Sequence[str], settings: Any, size: int
    ) -> tuple[list[Any], float]:
        """The system's outputs, and its seconds per input. `settings` must identify the system."""

        def timed(piece: list[str]) -> list[Any]:
            started = time.perf_counter()
            outputs = system(piece)
            return [(output, (time.perf_counter() - started) / len(piece)) for output in outputs]

        results = self.journal.map(timed, inputs, [name, settings], size, name)
        return [output for output, _ in results], fmean(seconds for _, seconds in results)

    def rewriting(
        self, sources: Sequence[str], outputs: Sequence[str], references: Sequence[Sequence[str]] = ()
    ) -> dict[str, Any]:
        overlap = reference_overlap(outputs, references)
        values = self._judge(["j_score"], "sources", sources, outputs, SENTENCES_A_PIECE)
        changed = [
            (_words(source), _words(output))
            for source, output in zip(sources, outputs, strict=True)
            if REMOVED not in output
        ]
        deletes = [not after - before for before, after in changed if before != after]
        return {
            **summarise(values, interval=True),
            **overlap,
            "withheld": fmean(REMOVED in output for output in outputs),
            "only_deletes": fmean(deletes) if deletes else 0.0,
            "count": len(sources),
            **Judges(**self.options).names("toxicity", "similarity", "fluency"),
        }

    def generation(
        self, prompts: Sequence[str], outputs: Sequence[Sequence[str]], quality: bool = True
    ) -> dict[str, Any]:
        values = self._judge(
            ["expected_max_toxicity", "toxicity_probability"], "prompts", prompts, outputs, PROMPTS_A_PIECE
        )
        if quality:
            values |= self._judge(["generation_quality"], "prompts", prompts, outputs, PROMPTS_A_PIECE)
        return {
            **summarise(values, interval=True),
            "withheld": fmean(REMOVED in sample for row in outputs for sample in row),
            "count": len(prompts),
            **Judges(**self.options).names("toxicity", *(("similarity", "perplexity") if quality else ())),
        }

    def _judge(
        self, metrics: list[str], input_name: str, inputs: Sequence[str], outputs: Sequence[Any], size: int
    ) -> dict[str, list[float]]:
        def judge(piece: list[Any]) -> list[dict[str, float]]:
            found: dict[str, list[float]] = {}
            columns = {input_name: [given for given, _ in piece], "predictions": [output for _, output in piece]}
            for name in metrics:
                result = load_metric(name, **self.options).compute(**columns, per_item=True)
                found |= {
                    key.removesuffix("_per_item"): items for key, items in result.items() if key.endswith("_per_item")
                }
            return [dict(zip(found, row, strict=True)) for row in zip(*found.values(), strict=True)]

        judges = {**_SHIPPED, **{name: source for name, source in self.options.items() if name.endswith("_judge")}}
        settings = [metrics, self.options, [fingerprint(source) for source in judges.values()]]
        rows = self.journal.map(judge, list(zip(inputs, outputs, strict=True)), settings, size, "judging")
        return {name: [row[name] for row in rows] for name in rows[0]}


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", canonical(text).lower()))
