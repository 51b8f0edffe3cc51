"""What the four `evaluate` modules share: checked input, judges as options, and intervals."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Any, ClassVar

import evaluate
from datasets import Features

from hf_detox.metrics.judges import Judges
from hf_detox.metrics.rows import as_list
from hf_detox.metrics.summary import summarise

Values = dict[str, list[float]]
Column = tuple[Any, Callable[[Any, str], Any]]  # how it is stored, and how one row's value is checked

OPTIONS = ("per_item", "interval", *(field.name for field in fields(Judges)))
_ALL_INPUTS = ("predictions", "references", "sources", "prompts")  # `combine` hands each module all of them


class JudgedMetric(evaluate.Metric):
    """Options go to `load` or to `compute`. All four modules take the same ones, so that `combine` works."""

    columns: ClassVar[dict[str, Column]]
    citation_text: ClassVar[str]

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        stock = inspect.signature(evaluate.EvaluationModule.__init__).parameters
        self.options = _checked_options({name: value for name, value in keywords.items() if name not in stock})
        self.rows_added = 0
        # In memory, two instances cannot collide on one cache file. Several processes need the file.
        keywords["keep_in_memory"] = keywords.get("num_process", 1) == 1
        super().__init__(*arguments, **{name: value for name, value in keywords.items() if name in stock})

    def measure(self, judges: Judges, **columns: Any) -> tuple[Values, dict[str, Any]]:
        """Each figure's per-item values, and whatever else belongs in the result."""
        raise NotImplementedError

    def add(self, *, prediction: Any = None, reference: Any = None, **others: Any) -> None:
        """Add one row."""
        row = {"predictions": prediction, "references": reference, **others}
        self.add_batch(**{name: [value] for name, value in row.items() if value is not None or name == "predictions"})

    def add_batch(self, *, predictions: Any = None, references: Any = None, **others: Any) -> None:
        """Add rows. If one is bad, none is added."""
        if unknown := sorted(others.keys() - set(_ALL_INPUTS)):
            raise TypeError(f"{self.name} has no input '{unknown[0]}'. Its inputs are: {', '.join(self.columns)}.")
        count = len(predictions := as_list(predictions, "predictions", "rows"))
        given = {"predictions": predictions, "references": [[]] * count if references is None else references, **others}
        checked = {}
        for name, (_, check) in self.columns.items():
            values = as_list(given.get(name), name, "rows, one for each prediction")
            if len(values) != count:
                raise ValueError(
                    f"There are {count} predictions and {len(values)} {name}, "
                    f"so row {min(count, len(values))} has no partner. Give lists of equal length."
                )
            checked[name] = [check(value, f"{name}[{row}]") for row, value in enumerate(values)]
        if count:
            super().add_batch(**checked)
            self.rows_added += count

    def compute(self, *, predictions: Any = None, references: Any = None, **keywords: Any) -> Any:
        """Score the rows given here and those added before."""
        options = _checked_options({name: value for name, value in keywords.items() if name not in _ALL_INPUTS})
        inputs = {name: value for name, value in keywords.items() if name in _ALL_INPUTS and value is not None}
        if predictions is not None or references is not None or inputs:
            self.add_batch(predictions=predictions, references=references, **inputs)
        if not self.rows_added:
            raise ValueError(f"{self.name} has no rows to score. Pass predictions, or call add_batch first.")
        self.rows_added = 0
        return super().compute(**options)

    def _compute(self, **keywords: Any) -> dict[str, Any]:
        columns = {name: keywords.pop(name) for name in self.columns}
        options = {**self.options, **keywords}
        per_item, interval = options.pop("per_item", False), options.pop("interval", False)
        values, others = self.measure(Judges(**options), **columns)
        return {**summarise(values, per_item, interval), **others}

    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description=inspect.getdoc(self) or "",
            citation=self.citation_text,
            inputs_description=f"\nInputs: {', '.join(self.columns)}. Options: {', '.join(OPTIONS)}.",
            features=Features({name: feature for name, (feature, _) in self.columns.items()}),
        )


def _checked_options(options: dict[str, Any]) -> dict[str, Any]:
    if unknown := sorted(options.keys() - set(OPTIONS)):
        raise TypeError(f"The metric has no option '{unknown[0]}'. Its options are: {', '.join(OPTIONS)}.")
    return options
