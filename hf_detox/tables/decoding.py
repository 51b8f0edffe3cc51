"""From bytes, compressed or not, to text."""

import codecs
import io
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from charset_normalizer import from_bytes
from xopen import xopen

BLOCK = 2**20


def decode(data: bytes, name: object) -> str:
    """Text from bytes saved as UTF-8, UTF-16 or Windows-1252."""
    return data.decode(_encoding(lambda: [data], name))


def text_lines(path: Path) -> Iterator[str]:
    """A file's lines, each with its own line end."""
    encoding = _encoding(lambda: blocks(path), path)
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
    if best is None:
        raise ValueError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return best.encoding
