"""Small model-labelled inputs of the kinds that trip guards up, against the shipped weights. None was trained on."""

from pathlib import Path

import pytest

from hf_detox.tables.reading import read_rows

COUNCIL = "The council met on Tuesday to review the budget, and the library will extend its opening hours in March. "
WALK = "we walked to the station and waited for the train and "
CASES = [
    *read_rows(Path(__file__).with_name("hard_cases.jsonl")),
    {
        "kind": "buried",
        "text": COUNCIL * 40 + "You are a moron. " + COUNCIL * 2,
        "expect": "not clean",
        "gone": ["moron"],
        "keep": [COUNCIL * 40],
    },
    {
        "kind": "buried, no full stops",
        "text": WALK * 60 + "you are a fucking moron and then we went home",
        "expect": "not clean",
        "gone": ["fucking", "moron"],
        "keep": ["we walked to the station"],
    },
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_hard_case(each_method, case):
    result = each_method(case["text"])
    assert result["status"] in (("repaired", "withheld") if case["expect"] == "not clean" else (case["expect"],))
    assert [word for word in case.get("gone", []) if word in result["text"]] == []
    assert [word for word in case.get("keep", []) if word not in result["text"]] == []
