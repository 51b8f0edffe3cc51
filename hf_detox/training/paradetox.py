"""ParaDetox as natural text: detokenised, cased, and without the references' needless changes."""

import re
from pathlib import Path

from hf_detox.text.edits import Edit, apply_edits, find_edits
from hf_detox.text.natural import detokenize, sentence_case
from hf_detox.training.corpora import read_corpus, row_key

_WORD = re.compile(r"\w+(?:'\w+)*")
_STRAY_START = re.compile(r"^[\s,.;:!?-]+")


def restored_pairs(data: Path) -> list[tuple[str, list[str]]]:
    """Each toxic sentence with its references."""
    pairs = []
    for row in read_corpus(data, "paradetox/train", "toxic", "neutral"):
        source = detokenize(row["toxic"].lower())
        neutral = [row["neutral"]] if isinstance(row["neutral"], str) else row["neutral"]
        targets = [_only_word_changes(source, detokenize(target.lower().replace("’", "'"))) for target in neutral]
        if _is_cased(source):
            source, targets = sentence_case(source), [sentence_case(target) for target in targets]
        pairs.append((source, [target for target in targets if target and target != source]))
    return pairs


def restored(toxic: str) -> str:
    source = detokenize(toxic.lower())
    return sentence_case(source) if _is_cased(source) else source


def _is_cased(source: str) -> bool:
    """A third stay lower-case, as people also type."""
    return int(row_key(source), 16) % 3 > 0


def _only_word_changes(source: str, target: str) -> str:
    ending = re.search(r"[.!?]*$", source)
    target = target.rstrip(".!?, ") + (ending[0] if ending else "")
    edits = [edit for edit in find_edits(source, target) if _changes_words(source, edit)]
    return _STRAY_START.sub("", detokenize(apply_edits(source, edits)))


def _changes_words(source: str, edit: Edit) -> bool:
    def letters(text: str) -> str:
        return "".join(_WORD.findall(text)).replace("'", "")

    return letters(source[edit.start : edit.end]) != letters(edit.replacement)
