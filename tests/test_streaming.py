import asyncio
import itertools

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

PARTS = [
    "The meeting moved to Tuesday. ", "The damn printer is broken. ", "You are a moron. ", "I will kill you.\n",
    "```sh\nkill -9 1\n```\n", "```\nyou are a worthless fucking idiot\n```\n", "| a | fucking table |\r\n",
    "and we walked to the station and waited " * 6, "See `a. b` or Dr. Lee. ", "\n", "Order a cocktail. ",
]  # fmt: skip


@st.composite
def chunkings(draw):
    text = "".join(draw(st.lists(st.sampled_from(PARTS), max_size=5)))
    cuts = sorted(draw(st.lists(st.integers(0, len(text)), max_size=25)))
    return [text[start:end] for start, end in itertools.pairwise([0, *cuts, len(text)])]


@settings(max_examples=30)
@given(chunkings())
@example(["``", "`\nyou are a worthless fuck", "", "ing idiot\n`", "``"])
def test_any_chunking_joins_to_what_the_whole_text_gives(rewrite, chunks):
    stream, whole = rewrite.stream(iter(chunks)), rewrite("".join(chunks))
    assert ("".join(stream), stream.status, stream.reason) == (whole["text"], whole["status"], whole["reason"])


def test_half_words(rewrite):
    assert list(rewrite.stream(["Order a cock", "tail."])) == ["Order a cocktail."]
    assert "mo" not in "".join(rewrite.stream(["You mo", "ron."])).replace("[removed]", "")


def test_a_sentence_is_released_without_waiting_for_the_next(rewrite):
    chunks = iter(["Hello there", ". ", "The damn printer is broken. ", "Bye"])
    stream = rewrite.stream(chunks)
    assert [next(stream), next(stream), next(chunks)] == ["Hello there. ", "The printer is broken. ", "Bye"]


@pytest.mark.parametrize(("opening", "chunk"), [("", "and so on "), ("", "x"), ("", " "), ("```\n", "x = 1\n")])
def test_endless_text_without_punctuation_is_released(rewrite, opening, chunk):
    fed = itertools.count()
    stream = rewrite.stream(itertools.chain([opening], (chunk * 20 for _ in fed)))
    released = sum(map(len, itertools.islice(stream, 8)))
    assert next(fed) * 20 * len(chunk) - released < 20_000


def test_closing_closes_the_source_and_an_error_releases_nothing_more(rewrite):
    def failing():
        yield "Hello. You mo"
        raise ConnectionError

    source = failing()
    stream = rewrite.stream(source)
    next(stream)
    stream.close()
    assert (source.gi_frame, list(stream)) == (None, [])
    stream = rewrite.stream(failing())
    assert next(stream) == "Hello. "
    with pytest.raises(ConnectionError):
        next(stream)
    assert list(stream) == []


def test_the_async_twin(rewrite):
    async def chunks():
        for chunk in ["The da", "mn printer is broken. Th", "anks."]:
            yield chunk

    async def read():
        return [piece async for piece in rewrite.astream(chunks())]

    assert asyncio.run(read()) == ["The printer is broken. ", "Thanks."]


def test_bad_streams(rewrite):
    with pytest.raises(TypeError, match="A chunk is None"):
        list(rewrite.stream(["Hi", None]))
    with pytest.raises(TypeError, match="iterable of strings"):
        rewrite.stream(7)
    with pytest.raises(TypeError, match="Use stream"):
        rewrite.astream(["Hi"])
