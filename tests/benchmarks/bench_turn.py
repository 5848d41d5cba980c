"""A whole turn, committed to SQLite: filters, times, entities and a table, in 64 conversations at once.

CPU time is shown too, since it changes less on a busy machine.
"""

import asyncio
import random
import string
import tempfile
import time
from functools import partial
from itertools import count
from pathlib import Path

from timing import best_seconds, print_table

import ruleloop

RULES = """
ruleloop: 1
timezone: Asia/Shanghai
fields:
  product: {entity: product}
  region: integer
  total: number
filters:
  - {name: banned, file: terms.txt, then: block}
entities:
  product: {file: products.csv, id: sku, names: [name, aliases]}
knowledge:
  shipping: {table: shipping.csv}
routes:
  - name: deliver
    keywords: [deliver, 送到]
    do:
      - {decide: shipping, into: fee}
      - reply: "{product} at {message.times[0].start if len(message.times) > 0 else 'any time'} costs {fee}"
"""
TEXTS = (
    "Hello, could you please deliver the {0} to my office {2} at {3}pm? Thanks a lot.",
    "你好，请在{4}下午{3}点把{1}送到我的办公室，谢谢。",
)
TIMELESS = (
    "Hello, could you please deliver the {0} to my office? Thanks a lot.",
    "你好，请把{1}送到我的办公室，谢谢。",
)
DAYS = (("tomorrow", "明天"), ("next Friday", "下周五"), ("on March 3", "3月3日"))
HAN = [chr(code) for code in range(0x6D00, 0x7500)]
CONVERSATIONS, TURNS = 64, 15
names = map(str, count())


def word(chance, letters=string.ascii_lowercase, size=9):
    return "".join(chance.choices(letters, k=size))


def write(folder, terms, entities, rules, texts=TEXTS):
    """A ruleset of these sizes, and messages for it, half of them in Chinese."""
    chance = random.Random(1)
    products = [(f"{word(chance)} {number % 50}", word(chance, HAN, 4)) for number in range(entities)]
    files = {
        "ruleset.yaml": [RULES],
        "terms.txt": [word(chance) if number % 2 else word(chance, HAN, 3) for number in range(terms)],
        "products.csv": ["sku,name,aliases", *(f"p{n},{name},{alias}" for n, (name, alias) in enumerate(products))],
        "shipping.csv": [
            "when region,when total,then",
            *(f"{n // 3},[{n % 3 * 100}..{n % 3 * 100 + 100}),{n}" for n in range(rules)),
        ],
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines), encoding="utf-8")
    messages = []
    for number in range(CONVERSATIONS * TURNS):
        english, chinese = chance.choice(DAYS)
        text = texts[number % 2].format(*chance.choice(products), english, chance.randint(1, 6), chinese)
        messages.append((text, {"region": chance.randrange(rules // 3), "total": chance.randrange(300)}))
    return ruleloop.load(folder), messages


async def converse(agent, messages):
    session = next(names)
    for text, fields in messages:
        turn = await agent.send(text, session=session, id=next(names), fields=fields)
        assert turn.status == "resolved", turn


async def seconds_a_turn(rules, messages, folder):
    """The best of several rounds, by the clock and by the CPU."""
    rounds = []
    async with ruleloop.Agent(rules, f"sqlite:///{folder}/{next(names)}.db") as agent:
        for _ in range(7):
            clock, cpu = time.perf_counter(), time.process_time()
            await asyncio.gather(*(converse(agent, messages[n::CONVERSATIONS]) for n in range(CONVERSATIONS)))
            rounds.append((time.perf_counter() - clock, time.process_time() - cpu))
    return [min(seconds) / len(messages) for seconds in zip(*rounds, strict=True)]


def turns(folder):
    for sizes in ((10_000, 10_000, 300), (100_000, 100_000, 3_000)):
        for texts in (TEXTS, TIMELESS):
            clock, cpu = asyncio.run(seconds_a_turn(*write(folder, *sizes, texts), folder))
            yield *(f"{size:,}" for size in sizes), texts is TEXTS, f"{1 / clock:,.0f}", f"{cpu * 1e6:.0f}"


def linking(folder):
    def link(rules, messages):
        for text, _ in messages:
            assert len(rules.entities["product"].find(text)) == 1

    sizes = (100, 100_000)
    seconds = best_seconds(*(partial(link, *write(folder, 2, size, 3)) for size in sizes))
    return [
        (f"{size:,}", f"{each / CONVERSATIONS / TURNS * 1e6:.1f}") for size, each in zip(sizes, seconds, strict=True)
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        place = Path(scratch).resolve()
        print_table(("Entities", "µs a message"), linking(place))
        print_table(("Terms", "Entities", "Rules", "Names a time", "Turns a second", "CPU µs a turn"), turns(place))
