"""How long a long table takes to open in the studio, in Chromium, and how it then scrolls and answers.

Opening runs from a fresh page's first request to its drawn rows. Starting the command loads the ruleset, with nothing
cached. Usage: python tests/benchmarks/bench_studio.py [RULES]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from timing import print_table

sys.path.append(str(Path(__file__).parents[1]))

from studio_kit import chromium, studio_command

HEAD = "ruleloop: 1\nfields: {region: string, weight: number}\nknowledge:\n  fees:\n"
SCROLL = """async (grid) => {
  const frames = [];
  for (let last = await new Promise(requestAnimationFrame); frames.length < 200; ) {
    grid.scrollTop += 120;
    const now = await new Promise(requestAnimationFrame);
    frames.push(now - last);
    last = now;
  }
  return frames.sort((a, b) => a - b);
}"""


def write(folder, kind, rules):
    cases = [(f"r{at // 10}", at % 10, at) for at in range(rules)]
    if kind == "CSV":
        rows = "".join(f"{region},[{low}..{low + 1}),{fee}\n" for region, low, fee in cases)
        (folder / "fees.csv").write_text(f"when region,when weight,then fee\n{rows}")
        table = "    table: fees.csv\n"
    else:
        table = "    rules:\n" + "".join(
            f'      - when: region = "{region}" AND {low} <= weight < {low + 1}\n        then: {{fee: {fee}}}\n'
            for region, low, fee in cases
        )
    (folder / "ruleset.yaml").write_text(HEAD + table)


def laps():
    last = time.perf_counter()

    def lap():
        nonlocal last
        started, last = last, time.perf_counter()
        return f"{last - started:.2f}"

    return lap


def measure(browser, folder, rules):
    page, lap = browser.new_page(viewport={"width": 1360, "height": 820}), laps()
    page.set_default_timeout(300_000)
    with studio_command(folder) as link:
        yield lap()
        page.goto(f"{link}#tables")
        page.wait_for_selector('[data-row="10"]')
        yield lap()
        page.wait_for_selector("aside .notice")
        yield lap()
        frames = page.get_by_role("grid").evaluate(SCROLL)
        yield f"{frames[100]:.0f} / {frames[190]:.0f}"
        lap()
        page.get_by_label("region").fill(f"r{(rules - 1) // 10}")
        page.get_by_label("weight").fill("0")
        page.wait_for_selector(".is-yes")
        yield lap()
        page.get_by_role("button", name="Clear").click()
        page.locator(".cell.when").nth(20).dblclick()
        lap()
        page.get_by_label("Cell", exact=True).fill("<")
        page.wait_for_selector(".problem")
        yield lap()
        page.keyboard.press("Enter")
        page.wait_for_selector(".draft .primary")
        yield lap()
        page.close()


def main(rules=10_000):
    results = []
    with chromium() as browser:
        for kind in ("CSV", "YAML"):
            with tempfile.TemporaryDirectory() as folder:
                os.environ["RULELOOP_CACHE"] = str(Path(folder, "cache"))
                write(Path(folder), kind, rules)
                results.append([f"{rules:,} in {kind}", *measure(browser, folder, rules)])
    header = ["Rules", "Start, s", "Open, s", "Then marks, s", "Frame, median / 95%, ms", "Try the last rules, s"]
    print_table([*header, "Check a cell, s", "Edit a cell, s"], results)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
