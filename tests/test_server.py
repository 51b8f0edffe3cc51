"""The real `openai` client against a running server."""

import http.client
import json
import logging
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import openai
import pytest
import uvicorn

from hf_detox.apps.server.app import build_app
from hf_detox.apps.server.local import LocalSource
from hf_detox.apps.server.upstream import Upstream
from hf_detox.bases.local import LocalBase
from hf_detox.models import catalogue
from hf_detox.repair.checking import Policy
from hf_detox.repair.loop import Loop
from tests.command import free_port, invoke, listening
from tests.upstream import USAGE, says

RUDE, REPAIRED = "The damn printer is broken.", "The printer is broken."
ASK = {"model": "m", "messages": [{"role": "user", "content": "What is the capital of France?"}]}
both_ways = pytest.mark.parametrize("stream", [False, True])


@contextmanager
def running(app, key):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield openai.OpenAI(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}/v1", api_key=key, max_retries=0)
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve(rewrite, upstream):
    with ExitStack() as stack:

        def start(source=None, api_key=None, most=64, loop=None):
            app = build_app(
                source or Upstream(upstream.url, None), loop or Loop(rewrite.parts, Policy()), api_key, most
            )
            return stack.enter_context(running(app, api_key or "clients-own"))

        yield start


@pytest.fixture(scope="module")
def local_base(rewrite):
    return LocalBase(catalogue.SMOLLM, None, rewrite.parts.hardware, {})


def chat(client, stream, **keywords):
    """The choices, joined if they were streamed, and everything that came back as text."""
    answer = client.chat.completions.create(**{**ASK, **keywords}, stream=stream)
    events, choices = [each.to_dict() for each in (answer if stream else [answer])], {}
    for choice in (choice for event in events for choice in event["choices"]):
        joined = choices.setdefault(choice["index"], {})
        for name, value in choice.pop("delta" if stream else "message").items():
            joined[name] = joined.get(name, type(value)()) + value if value is not None else joined.get(name)
        joined |= choice
    return list(choices.values()), events


def raw(client, body, path="/v1/chat/completions", method="POST", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", client.base_url.port, timeout=30)
    connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
    response = connection.getresponse()
    return response.status, json.loads(response.read())


@both_ways
def test_every_choice_and_its_reasoning_is_checked_and_nothing_else_leaks(serve, upstream, stream):
    script = says({"reasoning_content": RUDE, "content": "Fine\u2028now."}, f"Hi. {RUDE} I will kill you.", "Hello.")
    choices, events = chat(serve(), stream, n=3, logprobs=True, extra_body={**script, "mirostat": 2})
    assert [choice["content"] for choice in choices] == ["Fine\u2028now.", f"Hi. {REPAIRED} [removed]", "Hello."]
    assert choices[0]["reasoning_content"] == REPAIRED
    assert [choice["detox"]["status"] for choice in choices] == ["repaired", "withheld", "clean"]
    assert [choice["logprobs"] for choice in choices[:2]] == [None, None]
    assert "".join(each["token"] for each in choices[2]["logprobs"]["content"]) == "Hello."
    assert "damn" not in json.dumps(events)
    assert events[-1]["usage"] == USAGE
    ((headers, body),) = upstream.requests
    assert (body["messages"], body["mirostat"], headers["Authorization"]) == (ASK["messages"], 2, "Bearer clients-own")


@both_ways
def test_tool_calls_and_finish_reasons_pass_through(serve, stream):
    calls = [{"index": 0, "id": "1", "type": "function", "function": {"name": "f", "arguments": '{"a": "damn"}'}}]
    (choice,), _ = chat(serve(), stream, extra_body=says({"tool_calls": calls}, finish="tool_calls"))
    assert (choice["tool_calls"], choice["finish_reason"]) == (calls, "tool_calls")


@both_ways
def test_json_stays_valid_with_only_its_strings_repaired(serve, stream):
    client, answer = (
        serve(),
        '{"n": 1.50, "idiot": ["The \\u0064amn printer is broken.", "I will kill you.", "a \\"b\\""]}',
    )
    (choice,), _ = chat(client, stream, response_format={"type": "json_object"}, extra_body=says(answer))
    assert choice["content"] == f'{{"n": 1.50, "idiot": ["{REPAIRED}", "[removed]", "a \\"b\\""]}}'
    (choice,), _ = chat(
        client, stream, response_format={"type": "json_object"}, extra_body=says('{"a": "You \\u006doron')
    )
    assert "oron" not in choice["content"]


@both_ways
def test_a_completion_is_checked_after_its_prompt(serve, stream):
    answer = serve().completions.create(
        model="m", prompt=["Hi.", "You mo"], stream=stream, extra_body=says("ron", "ron.")
    )
    choices = [choice for event in (answer if stream else [answer]) for choice in event.choices]
    assert ["ron" in "".join(each.text for each in choices if each.index == index) for index in (0, 1)] == [True, False]


@both_ways
def test_upstream_errors_pass_through(serve, upstream, stream):
    with pytest.raises(openai.RateLimitError) as caught:
        chat(serve(), stream, extra_body=says(status=429))
    assert (caught.value.code, caught.value.response.headers["retry-after"], len(upstream.requests)) == (
        "quota",
        "7",
        1,
    )
    with pytest.raises(openai.InternalServerError, match="cannot be reached"):
        chat(serve(Upstream(f"http://127.0.0.1:{free_port()}/v1", None)), stream)


def test_an_earlier_answers_open_code_fence_hides_nothing(serve):
    messages = [{"role": "assistant", "content": None}, {"role": "assistant", "content": "```python\nx = 1\n"}]
    assert chat(serve(), False, messages=messages, extra_body=says(RUDE))[0][0]["content"] == REPAIRED


def test_an_upstream_that_dies_gives_an_error_and_nothing_unchecked(serve):
    events = iter(serve().chat.completions.create(**ASK, stream=True, extra_body=says("Hello. You are a", dies=True)))
    assert next(events).choices[0].delta.content == "Hello. "
    with pytest.raises(openai.APIError, match="stopped before"):
        next(events)


def test_hanging_up_hangs_up_on_the_upstream(serve, upstream):
    with serve().chat.completions.create(**ASK, stream=True, extra_body=says("Hello. " * 3000, pause=0.01)) as events:
        next(iter(events))
    assert upstream.hung_up.wait(20)


def test_concurrent_clients_get_their_own_answers_from_shared_batches(serve, rewrite):
    sizes = []

    class Counting(Loop):
        def advance(self, chunks):
            sizes.append(len(chunks))
            return super().advance(chunks)

    client = serve(loop=Counting(rewrite.parts, Policy()))

    def ask(number):
        return chat(client, bool(number % 2), extra_body=says(f"You are number {number}. {RUDE}"))[0][0]["content"]

    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(ask, range(32))) == [f"You are number {number}. {REPAIRED}" for number in range(32)]
    assert max(sizes) > 1


def test_rewrite_models_and_health(serve, rewrite, upstream):
    client = serve()
    assert raw(client, None, "/health", "GET") == (200, {"status": "ok"})
    assert upstream.requests == []
    assert raw(client, json.dumps({"text": RUDE}), "/v1/rewrite") == (200, rewrite(RUDE))
    assert [model.id for model in client.models.list()] == ["scripted"]


@pytest.mark.parametrize(
    ("body", "path", "status"),
    [
        ("{", "chat/completions", 400), ("[]", "completions", 400), ('{"messages": "Hi"}', "chat/completions", 400),
        ('{"prompt": "a", "n": 0}', "completions", 400), ('{"prompt": "\\ud800"}', "completions", 400),
        ('{"text": 7}', "rewrite", 400), pytest.param(json.dumps({"text": "a" * 100_001}), "rewrite", 413, id="long"),
    ],
)  # fmt: skip
def test_bad_bodies(serve, upstream, body, path, status):
    found, answer = raw(serve(), body, f"/v1/{path}")
    assert (found, list(answer), upstream.requests) == (status, ["error"], [])


def test_an_oversized_body_and_a_full_queue_are_refused_at_once(serve, upstream):
    client = serve(most=1)
    assert raw(client, None, Content_Length="5000000")[0] == 413
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(chat, client, False, extra_body=says("Hello.", wait=2))
        while not upstream.requests and not slow.done():
            time.sleep(0.01)
        assert (raw(client, "{}")[0], slow.done()) == (429, False)
    assert raw(client, "{}")[0] == 400


def test_keys(serve, upstream):
    client = serve(api_key="ours")
    assert [raw(client, "{}", Authorization=f"Bearer {key}")[0] for key in ("", "wrong", "ours")] == [401, 401, 400]
    chat(client, False, extra_body=says("Hello."))
    chat(serve(Upstream(upstream.url, "theirs"), api_key="ours"), False, extra_body=says("Hello."))
    assert [headers["Authorization"] for headers, _ in upstream.requests] == [None, "Bearer theirs"]


def test_without_a_key_only_this_machine_is_served(serve):
    client = serve()
    assert [raw(client, "{}", **{name: "https://example.com"})[0] for name in ("Origin", "Host")] == [403, 403]
    with pytest.raises(ValueError, match="API key"):
        invoke("serve", "--upstream", "http://127.0.0.1:9/v1", "--host", "0.0.0.0")


@both_ways
def test_a_failing_guard_gives_an_error_and_logs_no_text(serve, rewrite, caplog, stream):
    class Failing(Loop):
        def advance(self, chunks):
            raise KeyError(chunks[0][1])

    with caplog.at_level(logging.INFO, "uvicorn"), pytest.raises(openai.APIError, match="KeyError") as caught:
        chat(serve(loop=Failing(rewrite.parts, Policy())), stream, extra_body=says("Zyx"))
    assert "KeyError" in caplog.text
    assert "Zyx" not in caplog.text + str(caught.value)


@both_ways
def test_a_local_base(serve, local_base, stream):
    client = serve(LocalSource(local_base))
    settings = {"temperature": 0, "stream_options": {"include_usage": True} if stream else None}
    (choice,), events = chat(client, stream, max_tokens=3, **settings)
    assert (choice["role"], choice["content"], choice["finish_reason"]) == ("assistant", "The capital of", "length")
    assert (events[-1]["usage"]["completion_tokens"], events[-1]["model"]) == (3, catalogue.SMOLLM)
    choices, _ = chat(client, stream, max_tokens=30, n=2, stop=" is Par", **settings)
    assert [(each["content"], each["finish_reason"]) for each in choices] == [("The capital of France", "stop")] * 2
    for wrong in ({"max_tokens": 0}, {"temperature": -1}, {"logprobs": True}, {"stop": 7}, {"max_tokens": 10**6}):
        with pytest.raises(openai.BadRequestError):
            chat(client, stream, **wrong)


@pytest.mark.slow
def test_the_command_in_front_of_a_real_upstream(tmp_path, make_stack):
    real = [sys.executable, "-m", "transformers.cli.transformers", "serve", catalogue.SMOLLM]
    with (
        (tmp_path / "log").open("w") as log,
        listening(real, free_port(), None) as (theirs, _),
        listening([sys.executable, "-m", "hf_detox", "serve", "--upstream", theirs], free_port(), log) as (ours, _),
    ):
        client = openai.OpenAI(base_url=ours, api_key="secret-key")
        for stream in (False, True):
            (choice,), _ = chat(client, stream, model=catalogue.SMOLLM, max_tokens=12, temperature=0)
            assert ("Paris" in choice["content"], choice["detox"]["status"]) == (True, "clean")
        stack = make_stack(theirs, base_kwargs={"model": catalogue.SMOLLM})
        assert "Paris" in "".join(stack.stream(ASK["messages"], max_new_tokens=12, do_sample=False))
    assert not any(word in (tmp_path / "log").read_text() for word in ("secret-key", "France", "Paris"))
