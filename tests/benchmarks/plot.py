"""Draws docs/benchmarks.svg from the first table of docs/benchmarks.md."""

import re
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

PAGE = Path(__file__).parents[2] / "docs/benchmarks.md"
ROW = re.compile(r"^\| ([^|]+) \|[^|]+\|[^|]+\| ([^|]+) \| ([\d.]+) \|$", re.MULTILINE)

rows = ROW.findall(PAGE.read_text("utf-8").partition("### ")[0])
ratios = [float(ratio) for *_, ratio in rows]
figure = Figure(figsize=(9, 5.5), layout="constrained")
axes = figure.subplots()
bars = axes.barh(
    [f"{work} ({peer})" for work, peer, _ in rows],
    [ratio - 1 for ratio in ratios],
    left=1,
    color=["#4f52d9" if ratio >= 1 else "#c2410c" for ratio in ratios],
)
axes.bar_label(bars, [f"{ratio:g}" for ratio in ratios], padding=3)
axes.set(xscale="log", xlim=(0.5, 40), xlabel="times as fast as the peer")
axes.set_xticks([0.5, 1, 2, 5, 10, 20], ["0.5", "1", "2", "5", "10", "20"])
axes.axvline(1, color="black", linewidth=0.8)
axes.invert_yaxis()
axes.spines[["top", "right"]].set_visible(False)
with rc_context({"svg.fonttype": "none", "svg.hashsalt": "ruleloop"}):
    figure.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None})
