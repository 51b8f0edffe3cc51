import pytest

from hf_detox.repair.faithfulness import edit_sets, fault
from hf_detox.text.edits import apply_edits, find_edits
from hf_detox.text.flagged import Flagged


def flagged(marked):
    """The toxic span stands between braces."""
    return Flagged(marked.replace("{", "").replace("}", ""), ((marked.index("{"), marked.index("}") - 1),))


@pytest.mark.parametrize(
    ("marked", "proposal", "broken"),
    [
        ("I can't stand this {shitty} phone.", "I can't stand this phone.", None),
        ("He is an {idiot}.", "He is wrong.", None),
        ("This {f***ing} phone", "This phone", None),
        ("I can't stand this {shitty} phone.", "I can stand this phone.", "a negation changed"),
        ("i can t forgive this {shit}", "i can forgive this", "a negation changed"),
        ("It is {damn} good.", "It is not good.", "a negation changed"),
        ("this {shit} is not good, it is bad", "this is good, it is not bad", "a negation changed"),
        ("Tell Will this {shit} is late", "Tell this is late", "a name was lost"),
        ("The {damn} thing is five dollars", "The thing is dollars", "a number changed"),
        ("he is a {shithead}", "he is the problem", None),
        ("this is {**fucking**} bad", "this is bad", None),
        ("this is {**shitty**}", "this is **bad**", None),
        ("Amy, this is {damn} late.", "This is late.", "a name was lost"),
        ("Stop being a {weasel}.", "Stop being a weas.", "a word was cut"),
        ("His {dull}-witted lies.", "His witted lies.", "a word was cut"),
        ("You are {F}..ing your country.", "You are ing your country.", "a word was cut"),
        ("His {dull}-witted, slow-witted lies.", "His witted lies.", "a word was cut"),
        ("His {dull}-witted lies.", "His lies.", None),
        ("His {dull}-witted lies.", "His slow-witted lies.", None),
        ("A {fucking}-awesome day.", "An awesome day.", None),
        ("A {shitty} phone.", "A blorfy phone.", "a word was invented"),
        ("The {damn} bill is $40.", "The bill is $400.", "protected text changed"),
        ("The {damn} bill 😭", "The bill", "protected text changed"),
        ("A **{damn}** bill", "A bill", "protected text changed"),
        ("A {shitty} phone.", "A bad phone that was stolen from my house.", "a claim was added"),
        ("when we got there at last it was {shit}", "it was bad", "too much was lost"),
        ("It is a {shitty} idea.", "It is a idea.", "the grammar broke"),
        ("He is an {idiot}.", "He is an.", "the grammar broke"),
        ('They are "{scum}" now.', 'They are bad" now.', "the grammar broke"),
        ("It ({shit}) is late.", "It is late.", None),
        ("It is unwise or {stupid}.", "It is unwise or unwise.", "the grammar broke"),
        ("An unwise, {stupid} plan.", "An unwise, unwise plan.", "the grammar broke"),
        ("A very, very {stupid} plan.", "A very, very bad plan.", None),
        ("{Idiot}.", ".", "nothing is left"),
    ],
)
def test_faults(marked, proposal, broken):
    sentence = flagged(marked)
    assert fault(sentence, find_edits(sentence.text, proposal)) == broken


def test_a_miscopy_far_from_the_toxic_span_is_undone():
    sentence = flagged("The {damn} invoice that we sent is at https://example.com/a1 for Mr  McKay")
    proposal = "The invoice that we sent is at https://example.com/a7 for Mr Mckay"
    assert [apply_edits(sentence.text, edits) for edits in edit_sets(sentence, proposal)] == [
        sentence.text.replace("damn ", "")
    ]
