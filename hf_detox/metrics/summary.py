"""From per-item values to a figure and its interval."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

RESAMPLES = 2000


def summarise(values: Mapping[str, Sequence[float]], per_item: bool = False, interval: bool = False) -> dict[str, Any]:
    """Each name's mean and, on request, `name_per_item` and `name_interval`."""
    result: dict[str, Any] = {name: fmean(items) for name, items in values.items()}
    if interval:
        result |= {f"{name}_interval": bootstrap_interval(items) for name, items in values.items()}
    if per_item:
        result |= {f"{name}_per_item": list(items) for name, items in values.items()}
    return result


def bootstrap_interval(values: Sequence[float]) -> list[float]:
    """The 95% percentile interval of the mean. Seeded and sorted, so the items' order changes nothing."""
    ordered, generator = np.sort(np.asarray(values, dtype=float)), np.random.default_rng(0)
    means = [generator.choice(ordered, len(ordered)).mean() for _ in range(RESAMPLES)]
    return [float(bound) for bound in np.percentile(means, [2.5, 97.5])]
