"""The demo's views and checks, without a browser."""

from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_detox.apps.demo.controls import check_text
from hf_detox.apps.demo.file_tab import MOST_CHARACTERS, MOST_ROWS, check_size
from hf_detox.apps.demo.models import BOTH, load_models
from hf_detox.apps.demo.views import show
from hf_detox.text.edits import find_edits

WORDS = ["damn", "it", " ", "  ", "\n", ",", "😭", "<b>", "</del>", "&amp;", '"', "{{ 1 }}"]
texts = st.lists(st.sampled_from(WORDS), max_size=12).map("".join)


class Marks(HTMLParser):
    """The text of some HTML, by the tag that each piece stands in."""

    def __init__(self, html):
        super().__init__()
        self.pieces, self.tag = [], None
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attrs):
        assert tag in ("del", "ins")
        self.tag = tag

    def handle_endtag(self, tag):
        self.tag = None

    def handle_data(self, data):
        self.pieces.append((self.tag, data))

    def without(self, tag):
        return "".join(data for own, data in self.pieces if own != tag)


@given(texts, texts)
def test_marked_text_holds_the_original_and_the_rewrite_and_no_markup_of_theirs(source, target):
    marks = Marks(str(show.marked(source, find_edits(source, target))))
    assert marks.without("ins") == source
    assert "".join(marks.without("del").split()) == "".join(target.split())


def test_text_is_refused_when_empty_or_one_over_the_limit():
    check_text("x" * 10, 10)
    for text, message in ((None, "no text"), (" \n", "no text"), ("x" * 11, "11 characters.* limit of 10")):
        with pytest.raises(ValueError, match=message):
            check_text(text, 10)


@pytest.mark.parametrize(
    ("at_limit", "more"), [("hello\n" * MOST_ROWS, "hello"), ("x" * MOST_CHARACTERS, "x")], ids=["rows", "characters"]
)
def test_a_table_is_refused_just_over_a_limit(tmp_path, at_limit, more):
    source, output = tmp_path / "lines.txt", tmp_path / "out.csv"
    source.write_text(at_limit)
    check_size(source, output, None)
    source.write_text(at_limit + more)
    with pytest.raises(ValueError, match=r"lines\.txt is over the demo's limit"):
        check_size(source, output, None)


def test_the_stack_uses_both_methods_and_each_rewriter_is_loaded_once(guard, tiny_lm):
    models = load_models(tiny_lm, guard)
    parts = {name: task.parts for name, task in models.rewriters.items()}
    assert [name for name, each in parts.items() if each.method == "both"] == [BOTH]
    assert models.stack.parts is parts[BOTH]
    assert parts["Detoxifier"].proposer() is parts[BOTH].proposer()
    assert parts["Diffusion"].proposer().pipeline is parts[BOTH].denoiser().pipeline is models.diffusion
