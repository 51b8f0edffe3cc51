"""Cards for saved models. The shipped weights' data and figures go only on files that are those weights."""

import filecmp
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard, ModelCardData

from hf_detox.models.catalogue import DOCS

CARD_FILE = "README.md"
MARK = "<!-- hf_detox writes this card at each save. Delete this line to keep your own edits. -->"
INSTALL = "It needs the `hf_detox` package, which is not on PyPI: run `pip install .` in its checkout."

_LINK = re.compile(r"\[([^\]]+)\]\((?:\.\./)+docs/([\w.]+)(?:#([\w-]+))?\)")
_RELATIVE_LINK = re.compile(r"\[([^\]]+)\]\((?!https?:)[^)]*\)")


@dataclass(frozen=True, slots=True)
class Card:
    """`usage` is Markdown in which `"REPO"` stands for the repo's id or the folder."""

    data: dict[str, Any]
    text: str
    usage: str

    def render(self, name: str) -> str:
        data = ModelCardData(**{"language": "en", "tags": ["hf_detox", "detoxification"], **self.data})
        usage = self.usage.replace('"REPO"', f'"{name}"')
        text, heading, sections = self.text.strip().partition("\n## ")
        return f"---\n{data.to_yaml()}\n---\n{MARK}\n\n{text}\n\n## Use\n\n{INSTALL}\n\n{usage}\n{heading}{sections}\n"


def weights_card(folder: Path, shipped: Path | None, title: str, backbone: str | None, limits: str, usage: str) -> Card:
    """The card of `shipped` if the weights in `folder` are exactly its own, and otherwise one that claims nothing."""
    if shipped and _same_weights(folder, shipped):
        return shipped_card(shipped, usage)
    data = {"base_model": backbone} if backbone and not Path(backbone).is_dir() else {}
    text = (
        f"# {title}\n\nIts weights are not, or not only, those that hf_detox ships.\n\n"
        "- **Data and licences:** not recorded. Its author should name them here.\n"
        f"- **Figures:** none were measured. `hf-detox evaluate` measures some.\n- **Limits:** {limits}"
    )
    return Card(data, text, usage)


def shipped_card(folder: Path, usage: str) -> Card:
    card = ModelCard((folder / CARD_FILE).read_text(encoding="utf-8"))
    return Card(card.data.to_dict(), standalone(card.text), usage)


def standalone(text: str) -> str:
    """Links into docs/ lead nowhere on the Hub, so the sections with figures and limits are copied in."""
    bullets = re.findall(r"^- \*\*(Figures|Limits):\*\*(.*(?:\n  .*)*)", text, re.MULTILINE)
    sections = [
        f"\n\n## {title}: {page}#{anchor}\n\n{section}"
        for title, bullet in bullets
        for _, page, anchor in _LINK.findall(bullet)
        if (section := _section(DOCS / page, anchor))
    ]
    return _RELATIVE_LINK.sub(r"\1", _LINK.sub(r"\1 (hf_detox's `docs/\2`)", text.rstrip()) + "".join(sections)) + "\n"


def is_ours(card: str) -> bool:
    """Whether a card may be written over. A new repo's has only metadata."""
    return MARK in card or not re.sub(r"\A---.*?\n---", "", card, flags=re.DOTALL).strip()


def read_page(page: Path) -> str:
    """A page of `DOCS`. Where git makes no symlinks, as on Windows, the file holds only the path of the page."""
    text = page.read_text(encoding="utf-8") if page.is_file() else ""
    return read_page(page.parent / text.strip()) if re.fullmatch(r"\.\./\S+\s*", text) else text


def _section(page: Path, anchor: str) -> str | None:
    text = read_page(page)
    for _, title, body in re.findall(r"^(?=(#{2,3}) (.*)\n((?:(?!#{1,2} |\1 ).*\n)*))", text, re.MULTILINE):
        if re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") == anchor:
            return str(body).strip()
    return None


def _same_weights(folder: Path, shipped: Path) -> bool:
    ours, theirs = ({file.relative_to(top) for file in top.rglob("*.safetensors")} for top in (shipped, folder))
    return ours == theirs and all(filecmp.cmp(shipped / name, folder / name, shallow=False) for name in ours)
