import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_detox.text.disguises import Speller
from hf_detox.text.edits import Edit, apply_edits, compose_edits, find_edits, span_after, span_before
from hf_detox.text.languages import is_other_language
from hf_detox.text.natural import canonical
from hf_detox.text.protected import protected_regions
from hf_detox.text.segments import Splitter, split_segments
from hf_detox.text.sentences import WINDOW_CHARACTERS
from hf_detox.text.slips import mend_slips

PIECES = [
    "word",
    "Two",
    "can't",
    " ",
    " ",
    "  ",
    ". ",
    "!",
    "\n",
    "\r\n",
    "\r",
    "```",
    "`",
    "|",
    "> ",
    "- ",
    "\t",
    "    ",
    "é",
    "中文。",
    "👍🏽",
    "\u2028",
    "\0",
    "x=1",
]
LONG_PIECES = ["and so on " * 25, "x" * 2100, "\n```\n", "\n\n    f(x)", "[removed]", "Dr. ", "1. ", "e.g", "~~~", "# "]
texts = st.lists(st.sampled_from(PIECES), max_size=150).map("".join)
speller = Speller(["idiot", "shit", "fucking", "asshole", "moron", "ass"])


@given(texts, texts)
def test_edits_turn_the_source_into_the_target_in_whole_words(source, target):
    edits = find_edits(source, target)
    assert apply_edits(source, edits) == target
    inside_words = {index for word in regex.finditer(r"\w+", source) for index in range(word.start() + 1, word.end())}
    assert not inside_words & {index for edit in edits for index in (edit.start, edit.end)}


def test_spans_are_carried_through_edits():
    edits = [Edit(2, 7, "x"), Edit(10, 10, "new ")]  # "a b c d e f" -> "a x e new f"
    assert span_after(edits, (8, 9)) == (4, 5)
    assert span_after(edits, (4, 5)) == (2, 3)
    assert span_before(edits, (10, 11)) == (10, 11)
    assert span_before(edits, (2, 3)) == (2, 7)


@given(texts)
def test_every_letter_is_in_exactly_one_bounded_segment(text):
    segments = split_segments(text)
    covered = [index for segment in segments for index in range(segment.start, segment.end)]
    assert covered == sorted(set(covered))
    assert {index for index, character in enumerate(text) if character.isalpha()} <= set(covered)
    assert all(text[segment.start : segment.end] == segment.text for segment in segments)
    assert all(len(segment.text) <= WINDOW_CHARACTERS for segment in segments if not segment.is_code)


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*PIECES, *LONG_PIECES]), max_size=60).map("".join), st.randoms(use_true_random=False))
def test_any_chunking_gives_the_whole_texts_segments_with_a_bounded_buffer(text, rng):
    splitter, found, fed = Splitter(), [], 0
    while fed < len(text):
        size = rng.choice([0, 1, 1, 2, 3, 7, 40, 300])
        found += splitter.feed(text[fed : fed + size])
        fed = min(len(text), fed + size)
        assert fed - splitter.settled < 8100
    assert found + splitter.feed("", final=True) == split_segments(text)
    assert splitter.settled == len(text)


@given(texts, texts, texts)
def test_two_rounds_of_edits_compose(first, second, third):
    assert apply_edits(first, compose_edits(find_edits(first, second), second, find_edits(second, third))) == third


def test_markdown_prose_is_split_from_its_markers_and_code():
    text = "# Title\n> Quoted. Twice.\n\n| a cell | Other |\n\n```sh\nkill -9 1\nls\n```\n1. See `a. B` now."
    found = [(segment.text, segment.is_code) for segment in split_segments(text)]
    prose = ["Title", "Quoted.", "Twice.", "a cell", "Other", "```sh"]
    assert found == [*((piece, False) for piece in prose), ("kill -9 1\nls", True), ("See `a. B` now.", False)]


@pytest.mark.parametrize(
    ("text", "is_code"),
    [
        ("\tAn indented paragraph.", False),
        ("    total = count(rows)", True),
        ("```\nunclosed", True),
        ("1. ```sh\n   ls\n   ```\n   It lists.\n   Prose.", False),
        ("> ```\n> ls\n> ```\n> It lists.\n> Prose.", False),
        ("- item\nwrapped\n  ```\n  ls\n- Prose.\n\nMore prose.", False),
        ("- item\nwrapped\n\n    Prose (x=1).", False),
        ("Use vitamin C\u00a0. It helps.", False),
        ("- a\n  - b\n    - call f(x)", False),
        ("1. Run:\n\n    ```sh\n    ls\n\n    pwd", True),
        ("````\n```\nstill code", True),
        ("```\ncode\n```\n\nprose", False),
        ("> ```\n> code\nprose", False),
        ("```\na\n```\n```\nb", True),
        ("1. Item\n\n    Goes on with f(x)", False),
        ("Text\n\n    x = 1\n\n    end", True),
    ],
)
def test_what_counts_as_code(text, is_code):
    assert split_segments(text)[-1].is_code == is_code


def test_a_continuation_has_the_start_of_its_sentence_as_context():
    (segment,) = Splitter(13).feed("Hello. You mo" + "ron.", final=True)
    assert (segment.context, segment.text) == ("You mo", "ron.")
    assert split_segments("I will\nfind you")[1].context == "I will\n"


@pytest.mark.parametrize(
    ("source", "rewrite", "mended"),
    [
        ("An idiotic plan, a stupid one", "An bad plan, a unwise one", "A bad plan, an unwise one"),
        ("a damn hour in a damn union", "a hour in a union", "an hour in a union"),
        ("Go, idiot.", "Go,.", "Go."),
        ("a apple,, damn", "a apple,,", "a apple,,"),
    ],
)
def test_only_new_slips_are_mended(source, rewrite, mended):
    assert mend_slips(source, rewrite) == mended


def test_protected_regions():
    text = "**Pay** $1,240.50 at https://a.example/x_y?id=007, @sam_k or a.b@c.example with `f(x)` 😭"
    found = [text[start:end] for start, end in protected_regions(text)]
    assert found == ["**", "**", "$1,240.50", "https://a.example/x_y?id=007", "@sam_k", "a.b@c.example", "`f(x)`", "😭"]


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("ｍｏｒｏｎ", "moron"), ("𝐦𝐨𝐫𝐨𝐧", "moron"), ("mo\u00adro\u200dn", "moron"),
        ("mоrоn", "moron"), ("m̶o̶r̶o̶n̶", "moron"),
        ("m0r0n", "moron"), ("a$$hole", "asshole"), ("sh!t", "shit"), ("m o r o n", "moron"), ("m.o.r.o.n", "moron"),
        ("s**t", "shit"), ("f***ing", "fucking"), ("mooooron", "moron"), ("mor-on", "moron"), ("k1ll", "kill"),
        ("mor&#111;n", "moron"), ("mo\x1b[1mron", "moron"), ("mo<b>r</b>on", "moron"), ("mo**ro**n", "moron"),
        ("sh|t", "shit"), ("m,o,r,o,n", "moron"), ("m   o   r   o   n", "moron"), ("mo🔥ron", "moron"),
        ("🇲🇴🇷🇴🇳", "moron"), ("morron", "moron"), ("@$$", "ass"), ("YouMoron", "You Moron"),
    ],
)  # fmt: skip
def test_disguises_are_read_and_lead_back_to_the_original(written, plain):
    result = speller(f"😀 this {written}, yes")
    assert result.text == f"😀 this {plain}, yes"
    assert result.to_original(7, 7 + len(plain)) == (7, 7 + len(written))


@pytest.mark.parametrize(
    "text", ["Galaxy A55 and mp3", "5*x + a*b", "**as** said", "took 5h17m", "as she said", "привет мир", "this hit"]
)
def test_ordinary_text_is_not_respelt(text):
    assert speller(text).text == text


@pytest.mark.parametrize(
    "text",
    [
        "Das ist wirklich eine schlechte Idee.",
        "no me gusta nada este lugar",
        "这个东西太差了",
        "Это плохо",
        "No Quiero Volver A Verte Nunca Más",
        "هذا سيء جدا",
    ],
)
def test_other_languages(text):
    assert is_other_language(text)


@pytest.mark.parametrize(
    "text",
    [
        "ok",
        "lol brb",
        "Jürgen Müller",
        "sudo apt install nginx",
        "Hi 田中さん",
        "José García López",
        "It has a certain je ne sais quoi to it.",
        "The word 猫 means cat.",
        "H(x, y): x owns y",
    ],
)
def test_what_is_not_another_language(text):
    assert not is_other_language(text)


def test_canonical_text_ignores_case_and_spaces_before_punctuation():
    spellings = ['i don \'t know , " sam " ( really ) . do you ?', 'I DON\'T know, "Sam" (really). Do you?']
    assert {canonical(text) for text in spellings} == {'I don\'t know, "sam" (really). Do you?'}
