"""Answers COUNT messages in each session, and writes each side effect and answer to a file: worker.py FOLDER COUNT."""

import asyncio
import json
import os
import sys
from pathlib import Path

import ruleloop

RULES = """
ruleloop: 1
fields:
  count: {type: integer, default: 0, keep: session}
tools:
  pay: {action: pay}
routes:
  - name: pay
    keywords: [pay]
    do:
      - set: {count: "{count + 1}"}
      - for_each: [1, 2, 3]
        as: part
        do: [{call: pay, with: {label: "{task.text} {part}"}}]
      - reply: "{count}"
"""
SESSIONS = 4


def append(name, line):
    descriptor = os.open(Path(sys.argv[1], name), os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(descriptor, f"{line}\n".encode())
    os.close(descriptor)


@ruleloop.action
async def pay(label: str) -> None:
    append("effects", label)
    await asyncio.sleep(0.001)


@ruleloop.hookimpl
def ruleloop_actions():
    return [pay]


async def converse(agent, session, numbers):
    for number in numbers:
        turn = await agent.send(f"pay {session} {number}", session=session, id=number)
        append("answers", json.dumps([session, number, turn.status, turn.reason, turn.reply]))


async def main(folder, count):
    rules = ruleloop.load(folder / "rules.yaml", plugins=[sys.modules[__name__]])
    async with ruleloop.Agent(rules, f"sqlite:///{folder}/store.db") as agent:
        print("ready", flush=True)
        await asyncio.gather(*(converse(agent, f"s{session}", range(count)) for session in range(SESSIONS)))


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2])))
