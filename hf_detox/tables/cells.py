"""A value of any type as the text of a cell, and keeping that text from running as a formula."""

import base64
import json
import re
from typing import Any

# Spreadsheets skip a leading tab or line end, and then see the sign.
_FORMULA = re.compile(r"[\t\r\n]*[=+@-]")
_INNER_FORMULA = re.compile(r"[;\t][=+@-]")
_NUMBER = re.compile(r"[+-][.,]?[0-9][0-9.,]*([eE][+-]?[0-9]+)?%?")


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=cell_text)


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool | list | dict):
        return as_json(value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return "" if value is None else str(value)


def could_run(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def could_run_if_split(text: str) -> bool:
    """An apostrophe is no remedy here: it would have to go inside ordinary text, such as ";-)" or "&gt;=5"."""
    return bool(_INNER_FORMULA.search(text))
