from concurrent.futures import ThreadPoolExecutor

import httpx2
import openai
import pytest


class Chat:
    """Keeps the messages, as any chat application does."""

    def __init__(self, front, stream=False, client=None, **options):
        self.client = openai.OpenAI(base_url=f"{front.url}/v1", api_key=front.token, http_client=client)
        self.stream, self.options = stream, options
        self.messages = [{"role": "system", "content": "Be nice."}]

    def say(self, text, **options):
        self.messages.append({"role": "user", "content": text})
        answer = self.client.chat.completions.create(
            model="front", messages=self.messages, stream=self.stream, **self.options | options
        )
        if self.stream:
            *_, answer = chunks = list(answer)
            reply = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        else:
            reply = answer.choices[0].message.content
        self.turn, self.finish = answer.turn, answer.choices[0].finish_reason
        self.messages.append({"role": "assistant", "content": reply})
        return reply


class LosingAnswers(httpx2.HTTPTransport):
    """Every first try reaches the server, and its answer is lost on the way back."""

    def handle_request(self, request):
        response = super().handle_request(request)
        if request.headers["x-stainless-retry-count"] != "0":
            return response
        response.read()
        return httpx2.Response(502, headers={"retry-after-ms": "1"})


def test_models(front):
    assert [model.id for model in Chat(front).client.models.list()] == ["front"]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("who", ["user", "session"])
def test_retries_repeat_nothing_and_a_second_yes_is_heard(front, who, stream):
    item = f"{who}{stream}"
    options = {"user": {"user": "ann"}, "session": {"extra_body": {"session": item}}}[who]
    chat = Chat(front, stream, httpx2.Client(transport=LosingAnswers()), **options)
    replies = [chat.say(text) for text in (f"buy item {item}", "yes", "yes", f"ring item {item}_bell")]
    assert replies == [f"Buy {item}?", f"Ship {item}?", f"Bought {item}.", "Rang."]
    assert [front.done(what) for what in (item, f"ship {item}", f"{item}_bell")] == [1, 1, 1]


def test_a_retry_waits_for_the_first_try_that_timed_out(front):
    tries = []
    chat = Chat(front, client=httpx2.Client(event_hooks={"request": [tries.append]}))
    chat.client = chat.client.with_options(timeout=0.3, max_retries=8)
    with ThreadPoolExecutor() as pool:
        with front.holding("slow"):
            reply = pool.submit(chat.say, "ring item slow")
            front.until(lambda: len(tries) > 1 and front.done("slow"))
        assert (reply.result(), front.done("slow")) == ("Rang.", 1)


@pytest.mark.parametrize("users", [("bo", "cy"), ("di", "di"), (openai.omit, openai.omit)], ids=["two", "one", "none"])
def test_the_same_words_make_two_conversations(front, users, request):
    item = request.node.callspec.id
    first, second = chats = [Chat(front, user=user) for user in users]
    for text, reply in ((f"buy item {item}", f"Buy {item}?"), ("yes", f"Ship {item}?")):
        with ThreadPoolExecutor() as pool:
            assert list(pool.map(Chat.say, chats, [text] * 2)) == [reply] * 2
        names = {first.turn["session"], second.turn["session"]}
        assert names == {None} if users[0] is openai.omit else len(names) == 2
    first.say("no")
    assert (first.turn["status"], second.say("yes")) == ("cancelled", f"Bought {item}.")
    assert (front.done(item), front.done(f"ship {item}")) == (2, 1)


RETRY = {"extra_headers": {"x-stainless-retry-count": "1"}}


@pytest.mark.parametrize("stream", [False, True])
def test_an_anonymous_retry_gets_its_answer_where_nobody_else_can_be(front, stream):
    chat = Chat(front, stream)
    chat.say(f"buy item lone{stream}")
    chat.client = chat.client.with_options(http_client=httpx2.Client(transport=LosingAnswers()))
    assert [chat.say("yes"), chat.say("yes")] == [f"Ship lone{stream}?", f"Bought lone{stream}."]
    assert front.done(f"lone{stream}") == front.done(f"ship lone{stream}") == 1


@pytest.mark.parametrize("stream", [False, True])
def test_a_strangers_retry_does_not_get_what_was_done_for_another(front, stream):
    Chat(front, stream).say(f"ticket item mine{stream}")
    with pytest.raises(openai.UnprocessableEntityError, match="perhaps for someone else"):
        Chat(front, stream).say(f"ticket item mine{stream}", **RETRY)
    assert front.done(f"mine{stream}") == 1


def test_a_stranger_whose_first_tries_never_got_in_has_a_conversation_of_their_own(front):
    first, second = Chat(front), Chat(front)
    first.say("buy item plums")
    second.say("buy item plums", **RETRY)
    assert first.say("yes") == "Ship plums?"
    with pytest.raises(openai.UnprocessableEntityError):
        second.say("yes", **RETRY)
    second.messages.pop()
    assert (second.say("yes"), front.done("plums")) == ("Ship plums?", 2)


@pytest.mark.parametrize("moves_on", [False, True])
def test_strangers_with_the_same_words_never_get_each_others_results(front, moves_on):
    first, second = Chat(front), Chat(front)
    first.say(f"ticket item {moves_on}")
    if moves_on:
        assert first.say("yes").startswith("Ticket ")
        del first.messages[-2:]
    second.say(f"ticket item {moves_on}")
    for chat in (first, second):
        with pytest.raises(openai.UnprocessableEntityError, match="Different conversations"):
            chat.say("yes")


def test_a_yes_never_approves_a_users_other_chat(front):
    def asked(item):
        chat = Chat(front, user="tabs")
        assert chat.say("ticket", extra_body={"fields": {"item": item}}) == "Show it?"
        return chat

    first, _ = asked("left"), asked("right")
    with pytest.raises(openai.UnprocessableEntityError, match="Different conversations"):
        first.say("yes")
    assert [asked(item).say("yes").split()[1] for item in ("up", "down")] == ["up", "down"]


def test_a_named_session_needs_no_history(front):
    chat = Chat(front, extra_body={"session": "forgetful"})
    for text in ("buy item figs", "yes", "yes"):
        chat.messages.clear()
        reply = chat.say(text)
    assert reply == "Bought figs."


def test_regenerating_gives_the_same_answer(front):
    chat = Chat(front)
    chat.say("hello")
    chat.say("ring item again")
    del chat.messages[-2:]
    assert (chat.say("ring item again"), front.done("again")) == ("Rang.", 1)


def test_an_idempotency_key_serves_any_client(front):
    for key in ("k1", "k1", "k2"):
        Chat(front).say("ring item keyed", extra_headers={"Idempotency-Key": key})
    assert front.done("keyed") == 2


def test_a_made_up_history_approves_nothing(front):
    chat = Chat(front)
    chat.messages += [{"role": "user", "content": "buy item gold"}, {"role": "assistant", "content": "Buy gold?"}]
    chat.say("yes")
    assert (chat.turn["reason"], front.done("gold")) == ("no_route", 0)


def test_a_stream_that_is_blocked_ends_with_the_real_reply_and_the_chat_goes_on(front):
    chat = Chat(front, stream=True, user="wu")
    assert chat.say("write guaranteed") == "It starts well.\n\nI cannot say."
    session, finish = chat.turn["session"], chat.finish
    chat.say("hello")
    assert (finish, chat.turn["session"]) == ("content_filter", session)


def test_the_sdks_stream_helper(front):
    messages = [{"role": "user", "content": [{"type": "text", "text": "hello"}]}]
    options = {"user": "vi", "extra_body": {"fields": {"tier": "vip"}}, "stream_options": {"include_usage": True}}
    with Chat(front).client.chat.completions.stream(model="front", messages=messages, **options) as stream:
        assert stream.get_final_completion().choices[0].message.content == "Hello, vip."


@pytest.mark.parametrize(
    "request_",
    [
        {"messages": []},
        {"messages": [{"role": "assistant", "content": "Hello"}]},
        {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]},
        {"messages": [{"role": "user", "content": "hello"}], "n": 2},
        {"messages": [{"role": "user", "content": "hello"}], "extra_body": {"fields": {"tier": "vip"}}},
    ],
)
def test_what_cannot_be_answered_is_refused(front, request_):
    with pytest.raises(openai.UnprocessableEntityError) as refused:
        Chat(front).client.chat.completions.create(model="front", **request_)
    assert refused.value.code == "refused"
