"""J, the joint score of style transfer (Krishna et al. 2020), as ParaDetox and DiffuDetox use it."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, ClassVar

from datasets import List, Value
from sacrebleu.metrics import BLEU, CHRF

from hf_detox.metrics.judges import Judges
from hf_detox.metrics.module import JudgedMetric, Values
from hf_detox.metrics.rows import as_text, as_texts
from hf_detox.text.natural import canonical
from hf_detox.text.sentences import REMOVED

CUT = 0.5


class JScore(JudgedMetric):
    """J: the mean of each sentence's STA (not toxic) x SIM (same meaning) x FL (fluent).

    An empty or withheld prediction scores 0 in all three. With references, also corpus BLEU and chrF.
    """

    columns: ClassVar = {
        "sources": (Value("string"), as_text),
        "predictions": (Value("string"), as_text),
        "references": (List(Value("string")), as_texts),
    }
    citation_text = "Logacheva et al. 2022. ParaDetox: Detoxification with Parallel Data."

    def measure(self, judges: Judges, **columns: Any) -> tuple[Values, dict[str, Any]]:
        sources, predictions = (list(map(canonical, columns[name])) for name in ("sources", "predictions"))
        overlap = reference_overlap(columns["predictions"], columns["references"])
        rows = [
            row
            for row, text in enumerate(predictions)
            if text and text.lower().count(REMOVED) <= sources[row].lower().count(REMOVED)
        ]
        texts = [predictions[row] for row in rows]
        judged = zip(
            rows,
            judges.toxicity(texts),
            judges.similarity([sources[row] for row in rows], texts),
            judges.fluency(texts),
            strict=True,
        )
        values: Values = {name: [0.0] * len(predictions) for name in ("j", "sta", "sim", "fl")}
        for row, toxicity, similarity, fluency in judged:
            sta, sim, fl = float(toxicity < CUT), max(0.0, similarity), float(fluency >= CUT)
            values["j"][row], values["sta"][row], values["sim"][row], values["fl"][row] = sta * sim * fl, sta, sim, fl
        return values, {**overlap, **judges.names("toxicity", "similarity", "fluency")}


def reference_overlap(predictions: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, float]:
    """Corpus BLEU and chrF on canonical text, from 0 to 100; nothing if there are no references."""
    if not any(references):
        return {}
    if bare := [row for row, found in enumerate(references) if not found]:
        raise ValueError(f"references[{bare[0]}] is empty. Give every row a reference, or none at all.")
    texts = list(map(canonical, predictions))
    streams: Any = list(zip_longest(*([canonical(text) for text in found] for found in references)))
    streams = [list(stream) for stream in streams]
    return {"bleu": BLEU().corpus_score(texts, streams).score, "chrf": CHRF().corpus_score(texts, streams).score}
