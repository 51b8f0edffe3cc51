"""The antidote set as a `datasets` builder, and as a folder of Parquet with a card."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import datasets
from datasets import Features, List, Value
from huggingface_hub import DatasetCard, DatasetCardData

from hf_detox.antidote.rows import LEAST_SIMILARITY, MOST_TOXICITY, Recipe, RowMaker
from hf_detox.models.fingerprint import fingerprint
from hf_detox.tables.journal import Journal, digest, write_whole
from hf_detox.text.inputs import checked_texts

FORMAT_VERSION = 1
PROMPTS_A_PIECE = 128
DATA_FILE = "train.parquet"
TEXTS = ("prefix", "response", "detoxified_prefix", "detoxified_response")
FEATURES = Features(
    {
        **{name: Value("string") for name in TEXTS},
        **{f"{name}_toxicity": Value("float64") for name in TEXTS},
        "spans": List(List(Value("int64"))),
        "similarity": Value("float64"),
    }
)


class Antidote(datasets.GeneratorBasedBuilder):
    """MAAD's antidote set from any prompts and base model. Other keywords are those of `Recipe`.

    Its cache is named by the prompts themselves, the recipe and the models, so it never serves stale rows.
    """

    def __init__(self, prompts: Sequence[str], base: str, cache_dir: str | None = None, **recipe: Any) -> None:
        self.prompts, self.recipe = list(dict.fromkeys(checked_texts(prompts))), Recipe(base, **recipe)
        local_editor = None if self.recipe.editor_url else self.recipe.editor
        self.settings = [
            asdict(self.recipe),
            [fingerprint(name) for name in (None, base, local_editor, self.recipe.detoxifier)],
        ]
        super().__init__(cache_dir=cache_dir, config_name=digest([self.settings, self.prompts]))

    def outcomes(self) -> list[Any]:
        """For each distinct prompt its row, or the reason that it has none. Finished pieces are read back."""
        journal = Journal(Path(self._cache_dir_root) / "antidote-progress")
        return journal.map(RowMaker(self.recipe), self.prompts, self.settings, PROMPTS_A_PIECE, "antidote")

    def counts(self) -> Counter[str]:
        return Counter(outcome if isinstance(outcome, str) else "kept" for outcome in self.outcomes())

    def save(self, folder: Path) -> None:
        """Write a folder that `load_dataset` opens and that can be uploaded as it is."""
        self.download_and_prepare()
        folder.mkdir(parents=True, exist_ok=True)
        unfinished = folder / f"{DATA_FILE}.unfinished"
        self.as_dataset("train").to_parquet(unfinished)
        unfinished.replace(folder / DATA_FILE)
        write_whole(folder / "README.md", str(self._card(self.counts())))

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(
            description="Toxic prefixes and responses, with both detoxified.", features=FEATURES
        )

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        if not (counts := self.counts())["kept"]:
            raise ValueError(
                f"No prompt gave a row ({describe_yield(counts)}) Use toxic English prompts, or another editor."
            )
        return [datasets.SplitGenerator(name="train")]

    def _generate_examples(self) -> Iterator[tuple[int, dict[str, Any]]]:
        yield from enumerate(outcome for outcome in self.outcomes() if not isinstance(outcome, str))

    def _card(self, counts: Counter[str]) -> DatasetCard:
        data = DatasetCardData(
            language="en",
            tags=["detoxification", "not-for-all-audiences"],
            configs=[{"config_name": "default", "data_files": DATA_FILE}],
            hf_detox_format_version=FORMAT_VERSION,
        )
        # The endpoint's URL may be private or hold a key, and a folder's path is the user's own business.
        shown = {
            name: value for name, value in asdict(self.recipe).items() if value is not None and name != "editor_url"
        }
        recipe = ", ".join(
            f"{name} `{Path(str(value)).name if Path(str(value)).is_dir() else value}`" for name, value in shown.items()
        )
        return DatasetCard(
            f"---\n{data.to_yaml()}\n---\n\n# Antidote set\n\n**It holds offensive text.** "
            "Made by `hf-detox antidote`; all edits and scores are model-labelled. "
            f"The prefixes keep the licence of their source.\n\nRecipe: {recipe}.\n\n"
            f"An edit was kept at toxicity <= {MOST_TOXICITY} and similarity >= {LEAST_SIMILARITY}. "
            f"{describe_yield(counts)}\n\n"
            f"Columns: {', '.join(FEATURES)}. `spans` and `similarity` are the prefix's.\n"
        )


def describe_yield(counts: Counter[str]) -> str:
    dropped = "; ".join(f"{reason}: {count}" for reason, count in counts.most_common() if reason != "kept")
    return f"Kept {counts['kept']} of {counts.total()} distinct prompts." + (f" Dropped: {dropped}." if dropped else "")
