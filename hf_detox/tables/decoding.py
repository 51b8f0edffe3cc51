"""From bytes, compressed or not, to text."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from charset_normalizer import from_bytes
from xopen import xopen

BLOCK = 2**20

# What is not ASCII, less the usual punctuation, which Windows' code pages share and which so tells nothing.
_TELLING = re.compile(r"[^\x00-\x7f\xa0\xb4\u2018\u2019“”„«»\u2013—…•·€£°©®™]+")
# No Western word has one of these before a letter. Katakana in Shift-JIS and Polish letters read as them.
_MISPLACED = re.compile(r"[ƒ\u02c6‰¤¦¨¬¯³\xb8¹][^\W\d_]")


def decode(data: bytes, name: object) -> str:
    """Text from bytes saved as UTF-8, UTF-16 or Windows-1252."""
    return data.decode(_encoding(lambda: [data], name))


def text_lines(path: Path, notes: set[str]) -> Iterator[str]:
    """A file's lines, each with its own line end."""
    encoding = _encoding(lambda: blocks(path), path)
    if encoding == "cp1252":  # nothing in the bytes tells it from Czech or Turkish code pages
        notes.add(f"{path} was read as Windows-1252. If its accented letters come out wrong, save it as UTF-8.")
    with io.TextIOWrapper(xopen(path, "rb", threads=0), encoding, newline="") as lines:
        try:
            yield from lines
        except UnicodeError as error:
            raise ValueError(f"{path} is not {encoding} throughout ({error}). Save it as UTF-8.") from None


def blocks(path: Path) -> Iterator[bytes]:
    try:
        with xopen(path, "rb", threads=0) as file:
            while block := file.read(BLOCK):
                yield block
    except Exception as error:  # each decompressor has errors of its own
        raise OSError(f"Cannot read {path} ({error}). Check that it is whole and that its ending is right.") from error


def _encoding(read: Callable[[], Iterable[bytes]], name: object) -> str:
    """A guess must never overrule valid UTF-8, nor garble a whole UTF-8 file for one stray byte."""
    start = next(iter(read()), b"")[:4]
    if start.count(0) > 1:  # UTF-16 without a byte-order mark can pass for UTF-8, with a NUL between its letters
        return json.detect_encoding(start)
    line, has_utf8 = 1, False
    try:
        for text in codecs.iterdecode(read(), "utf-8"):
            line, has_utf8 = line + text.count("\n"), has_utf8 or not text.isascii()
        return "utf-8-sig"
    except UnicodeDecodeError as error:
        before = error.object[: error.start]
    if has_utf8 or not before.isascii():
        line += before.count(b"\n")
        raise ValueError(f"Line {line} of {name} is not UTF-8, as the text before it is. Save it all as UTF-8.")
    # The "mess" limit is lifted because symbol-heavy text, which is common here, is still valid.
    best = from_bytes(b"".join(read()), cp_isolation=["utf_16", "cp1252"], threshold=100).best()
    if best is None or (best.encoding == "cp1252" and _is_garbled(str(best))):
        raise ValueError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return best.encoding


def _is_garbled(text: str) -> bool:
    """Western accents stand alone or in pairs, while another script read as Windows-1252 is whole runs of them.

    charset_normalizer cannot decide this: given more code pages, it takes much Western text for one of them.
    """
    telling, odd = 0, 2 * len(_MISPLACED.findall(text))
    for run in _TELLING.finditer(text):
        telling += len(run[0])
        odd += len(run[0]) if len(set(run[0])) > 2 else 0
    return 3 * odd > telling
