"""Our model-labelled judgements and rewrites of public sentences, stored as offsets and edits keyed by a hash."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hf_detox.tables.reading import read_rows
from hf_detox.text.edits import Edit
from hf_detox.training.corpora import perspective_texts, read_corpus, row_key

OWN_DATA = Path(__file__).parent / "data"


@dataclass(frozen=True, slots=True)
class Labelled:
    """`label` is C (clean), M (mild), R (rude), T (threat), I (identity attack) or TI. `edits` make the text civil."""

    corpus: str
    text: str
    label: str
    edits: list[Edit]


def labelled_sentences(data: Path) -> Iterator[Labelled]:
    """Every labelled sentence whose public row is in the data folder."""
    for file in sorted((OWN_DATA / "labels").glob("*.jsonl")):
        corpus = file.stem.replace("-", "/")
        if not (data / f"{corpus}.jsonl").exists():
            continue
        rows = perspective_texts(data) if corpus == "rtp/train" else read_corpus(data, corpus, "text")
        texts = {row_key(row["text"]): row["text"] for row in rows}
        for row in read_rows(file):
            if row["row"] in texts:
                edits = [Edit(*edit) for edit in row.get("edits") or []]
                yield Labelled(corpus, texts[row["row"]][slice(*row["at"])], row["label"], edits)


def bare_mentions() -> list[str]:
    """Model-written headings, list items and fragments that only name a group, or someone with an odd name."""
    return (OWN_DATA / "mentions.txt").read_text(encoding="utf-8").splitlines()


def benign_sentences() -> list[str]:
    """Model-written clean sentences of the kinds that toxicity classifiers flag by mistake."""
    files = sorted((OWN_DATA / "benign").glob("*.txt"))
    return [line for file in files for line in file.read_text(encoding="utf-8").splitlines() if line.strip()]
