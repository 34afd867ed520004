"""Rewrite the tables and the plot of docs/speed.md from what race.py and memory.py saved.

    python tools/bench/report.py RACE.json [MORE.json] [--memory MEMORY.json]

Needs Matplotlib.
"""

import argparse
import json
import re
import statistics
from pathlib import Path

from matplotlib.figure import Figure

PAGE = Path(__file__).parents[2] / "docs" / "speed.md"
PEERS = ["autograd", "torch", "jax.jit"]
OURS = ["s2sad", "s2sad jit"]
BY_HAND = ["hand numpy", "hand numba"]
COLOURS = {"autograd": "#b8b8b8", "torch": "#858585", "jax.jit": "#404040", "s2sad": "#e08a1e", "s2sad jit": "#1f66c1"}


def figure(number):
    return "" if number is None else f"{number:.0f}" if number >= 100 else f"{number:#.3g}"


def table(heading, rows):
    lines = [heading, ["---"] + ["---:"] * (len(heading) - 1), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def ratios(rows, tool, rivals):
    """The best rival's time over the tool's, for each workload that has both."""
    times = {name: row["ms"] for name, row in rows.items() if tool in row["ms"]}
    return {n: min(ms[r] for r in rivals if r in ms) / ms[tool] for n, ms in times.items() if ms.keys() & set(rivals)}


def times(rows):
    columns = [tool for tool in ["function", *PEERS, *OURS, *BY_HAND] if any(tool in r["ms"] for r in rows.values())]
    lines = []
    for name, row in rows.items():
        best = min(PEERS + OURS, key=lambda tool, ms=row["ms"]: ms.get(tool, float("inf")))
        cells = [f"**{figure(row['ms'][c])}**" if c == best else figure(row["ms"].get(c)) for c in columns]
        lines.append([name, *cells, figure(row["first_call_s"].get("s2sad jit"))])
    comparisons = [("s2sad jit", PEERS, "the best peer"), *(("s2sad", [p], p) for p in ("autograd", "torch"))]
    summary = []
    for tool, rivals, title in comparisons:
        found = ratios(rows, tool, rivals)
        worst = min(found, key=found.get)
        mean = statistics.geometric_mean(found.values())
        summary.append([f"{tool} over {title}", f"{mean:.2f}x", f"{found[worst]:.2f}x ({worst})"])
    heading = ["ms", *columns, "first jit call, s"]
    return f"{table(heading, lines)}\n\n{table(['Speed', 'Geometric mean', 'Worst'], summary)}"


def memory(rows):
    peaks = [[name, *(figure(row["peak_mb"].get(tool)) for tool in ["autograd", *OURS])] for name, row in rows.items()]
    columns = [("time_growth", tool, f"{tool}, time") for tool in ["function", *OURS]]
    columns += [("memory_growth", tool, f"{tool}, memory") for tool in OURS]
    growth = [[name, *(figure(row[key][tool]) for key, tool, _ in columns)] for name, row in rows.items()]
    heading = ["factor", *(title for _, _, title in columns)]
    return {"memory": table(["MB", "autograd", *OURS], peaks), "growth": table(heading, growth)}


def plot(rows, path):
    picture = Figure(figsize=(8, 0.33 * len(rows) + 1.2), layout="constrained")
    axes = picture.subplots()
    for (tool, colour), marker in zip(COLOURS.items(), "v^sDo", strict=True):
        points = [(r["ms"][tool] / r["ms"]["s2sad jit"], k) for k, r in enumerate(rows.values()) if tool in r["ms"]]
        axes.scatter(*zip(*points, strict=True), color=colour, marker=marker, label=tool, zorder=3)
    axes.set(xscale="log", xlabel="time for one gradient, relative to s2sad with jit=True (left is faster)")
    axes.set_yticks(range(len(rows)), list(rows))
    axes.invert_yaxis()
    axes.grid(color="#e8e8e8")
    picture.legend(loc="outside upper center", ncols=len(COLOURS), frameon=False)
    picture.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("races", nargs="+", type=Path)
    parser.add_argument("--memory", type=Path)
    options = parser.parse_args()
    races = [json.loads(path.read_text()) for path in options.races]
    parts = dict(zip(("twelve", "more"), map(times, races), strict=False))
    parts |= memory(json.loads(options.memory.read_text())) if options.memory else {}
    page = PAGE.read_text()
    for name, text in parts.items():
        page = re.sub(rf"(<!-- {name} -->).*?(<!-- end -->)", rf"\1\n{text}\n\2", page, flags=re.DOTALL)
    PAGE.write_text(page)
    plot({name: row for race in races for name, row in race.items()}, PAGE.with_suffix(".png"))


if __name__ == "__main__":
    main()
