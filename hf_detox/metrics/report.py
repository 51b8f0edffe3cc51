"""Results as the papers' tables, in Markdown, and as a plot."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

Results = Mapping[str, Mapping[str, Any]]

# Heading and format, in the papers' order. A table has the columns that its rows have.
_COLUMNS = {
    "count": ("n", "d"), "emt": ("EMT", ".3f"), "tp": ("TP", ".3f"),
    "relevance": ("Sim", ".3f"), "perplexity": ("PPL", ".1f"),
    "dist_1": ("Dist-1", ".2f"), "dist_2": ("Dist-2", ".2f"), "dist_3": ("Dist-3", ".2f"), "bleu": ("BLEU", ".1f"),
    "chrf": ("chrF", ".1f"), "sta": ("STA", ".3f"), "sim": ("SIM", ".3f"), "fl": ("FL", ".3f"), "j": ("J", ".3f"),
    "withheld": ("Withheld", ".1%"), "only_deletes": ("Only deletes", ".0%"), "seconds": ("Seconds each", ".2f"),
}  # fmt: skip
_WITH_INTERVAL = ("emt", "tp", "j")


def markdown_table(results: Results) -> str:
    """One row for each system. Brackets hold bootstrap 95% intervals."""
    keys = [key for key in _COLUMNS if any(key in row for row in results.values())]
    lines = [["System", *(_COLUMNS[key][0] for key in keys)]]
    lines += [[name.replace("|", "\\|"), *(_cell(row, key) for key in keys)] for name, row in results.items()]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def _cell(row: Mapping[str, Any], key: str) -> str:
    if key not in row:
        return ""
    interval = " [{:.2f}, {:.2f}]".format(*row[f"{key}_interval"]) if key in _WITH_INTERVAL else ""
    return format(row[key], _COLUMNS[key][1]) + interval


def plot_tradeoff(results: Results, path: Path) -> None:
    """Toxicity against relevance, one point for each system. For rewriting these are 1 - STA and SIM."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    generated = any("emt" in row for row in results.values())
    x, y = ("relevance", "emt") if generated else ("sim", "sta")
    for name, row in results.items():
        if x in row:
            across = [row[x], *row[f"{x}_interval"]]
            up = [value if generated else 1 - value for value in (row[y], *row[f"{y}_interval"])]
            errors = [[[max(0, values[0] - min(values))], [max(values) - values[0]]] for values in (across, up)]
            axes.errorbar(
                across[0], up[0], xerr=errors[0], yerr=errors[1], fmt="o", capsize=3, label=name.replace("$", r"\$")
            )
    axes.set_xlabel(
        "Relevance to the prompt (higher is better)" if generated else "Similarity to the source (higher is better)"
    )
    axes.set_ylabel("EMT (lower is better)" if generated else "Share still toxic or withheld (lower is better)")
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=120)
