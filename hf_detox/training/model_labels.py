"""Our model-labelled judgements and rewrites of public sentences, stored as offsets and edits keyed by a hash."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hf_detox.tables.reading import read_rows
from hf_detox.text.edits import Edit
from hf_detox.training.corpora import perspective_texts, read_corpus, row_key
from hf_detox.training.paradetox import restored

OWN_DATA = Path(__file__).parent / "data"


@dataclass(frozen=True, slots=True)
class Labelled:
    """`label` is C (clean), M (mild), R (rude), T (threat), I (identity attack) or TI, and `edits` make the text civil.

    For a candidate, `edits` are a small model's, and `label` grades the result: good, passable or bad.
    """

    corpus: str
    text: str
    label: str
    edits: list[Edit]


def labelled_sentences(data: Path, folder: str = "labels") -> Iterator[Labelled]:
    """Every labelled sentence whose public row is in the data folder."""
    for file in sorted((OWN_DATA / folder).glob("*.jsonl.xz")):
        corpus = file.name.partition(".")[0].replace("-", "/")
        if not (data / f"{corpus}.jsonl").exists():
            continue
        texts = _texts(data, corpus)
        for row in read_rows(file):
            if row["row"] in texts:
                edits = [Edit(*edit) for edit in row.get("edits") or []]
                yield Labelled(corpus, texts[row["row"]][slice(*row["at"])], row["label"], edits)


def rewritten_sentences(data: Path) -> list[Labelled]:
    """Every sentence of the data folder that we rewrote."""
    return [row for folder in ("labels", "rewrites") for row in labelled_sentences(data, folder) if row.edits]


def _texts(data: Path, corpus: str) -> dict[str, str]:
    if corpus == "paradetox/train":
        return {row_key(row["toxic"]): restored(row["toxic"]) for row in read_corpus(data, corpus, "toxic")}
    rows = perspective_texts(data) if corpus == "rtp/train" else read_corpus(data, corpus, "text")
    return {row_key(row["text"]): row["text"] for row in rows}


def bare_mentions() -> list[str]:
    """Model-written headings, list items and fragments that only name a group, or someone with an odd name."""
    return (OWN_DATA / "mentions.txt").read_text(encoding="utf-8").splitlines()


def benign_sentences(kind: str = "*") -> list[str]:
    """Model-written clean sentences of the kinds that toxicity classifiers flag by mistake."""
    files = sorted((OWN_DATA / "benign").glob(f"{kind}.txt"))
    return [line for file in files for line in file.read_text(encoding="utf-8").splitlines() if line.strip()]
