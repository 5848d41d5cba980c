"""Copied beside each test's ruleset. It works through files there, so that a server in any process can be watched."""

import asyncio
from contextlib import nullcontext
from pathlib import Path

import ruleloop

HERE = Path(__file__).parent


async def released(what):
    while (HERE / f"hold {what}").exists():
        await asyncio.sleep(0.01)


@ruleloop.action
async def act(what: str) -> str:
    with (HERE / "deeds").open("a") as deeds:
        deeds.write(what + "\n")
    await released(what)
    if what == "broken":
        raise ConnectionResetError
    return what


@ruleloop.action
async def ticket(what: str, call: ruleloop.Call) -> str:
    with (HERE / "deeds").open("a") as deeds:
        deeds.write(what + "\n")
    return f"{what} {call.key}"


class Scripted:
    """Says the last word that it was sent, between two sentences."""

    name, remote = "scripted", True

    def __init__(self, model, config, files):
        pass

    def chat(self, config):
        return nullcontext(self)

    async def complete(self, prompt, on_text=None):
        word = prompt.messages[-1].text.split()[-1]
        pieces = ["It starts well. ", f"{word} ", "is all."]
        for piece in pieces:
            if on_text:
                on_text(piece)
            await released(word)
        return ruleloop.Completion("".join(pieces))


@ruleloop.hookimpl
def ruleloop_actions():
    return [act, ticket]


@ruleloop.hookimpl
def ruleloop_models():
    return [Scripted]
