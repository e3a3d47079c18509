"""Timings as tables and as a chart."""

import platform
from importlib.metadata import version

import cpuinfo

from benchmarks.pages import PAGE, figure, table
from benchmarks.speed.measure import Row, Timing

COLORS = {
    "toolwire": "#0072B2",
    "vLLM": "#D55E00",
    "SGLang": "#009E73",
    "transformers": "#CC79A7",
    "deepseek-recipe": "#555555",
}


def setting() -> str:
    cpu = cpuinfo.get_cpu_info()
    versions = ", ".join(f"{name} {version(name)}" for name in COLORS)
    return (
        f"Measured on {cpu['brand_raw']} ({cpu['count']} cores, {platform.system()} "
        f"{platform.machine()}) with CPython {platform.python_version()},\n{versions}."
    )


def cell(timing: Timing | None, unit: float) -> str:
    if timing is None:
        return ""
    return "> " * timing.was_stopped + figure(timing.seconds / unit) + " †" * (not timing.is_right)


def timings(rows: list[Row], *, per_delta: bool = False) -> str:
    """Microseconds a delta, or else milliseconds a turn."""
    names = [name for name in (*COLORS, "floor") if any(name in row.timings for row in rows)]
    has_peers, lines = "vLLM" in names, []
    for row in rows:
        unit = 1e-6 * row.deltas if per_delta else 1e-3
        line = [row.workload.label, f"`{row.format}`"]
        line += [cell(row.timings.get(name), unit) for name in names]
        if has_peers:
            line.append("> " * row.engine.was_stopped + figure(row.speedup) + "×")
        lines.append(line)
    return table(["Workload", "Format", *names, *["Speed-up"] * has_peers], lines)


def draw_chart(rows: list[Row]) -> None:
    """Streaming time against the size of a source-code argument, with a panel for each format."""
    from matplotlib import pyplot
    from matplotlib.lines import Line2D

    rows = [row for row in rows if (row.workload.name, row.mode) == ("code", "streamed")]
    formats = list(dict.fromkeys(row.format for row in rows))
    pyplot.rcParams.update({"svg.hashsalt": "toolwire", "font.size": 10})
    chart, grid = pyplot.subplots(
        2, len(formats) // 2 + 1, figsize=(10, 5.6), sharey=True, layout="constrained"
    )
    for panel, format in zip(grid.flat, formats, strict=False):
        own = [row for row in rows if row.format == format]
        sizes = [row.workload.size for row in own]
        for name in own[0].timings:
            points, color = [row.timings[name] for row in own], COLORS[name]
            width = 2.5 if name == "toolwire" else 1.2
            seconds, ended = [p.seconds for p in points], sum(not p.was_stopped for p in points)
            panel.loglog(sizes, seconds, ":", color=color, linewidth=1)
            panel.loglog(sizes[:ended], seconds[:ended], color=color, linewidth=width)
            for size, point in zip(sizes, points, strict=True):
                panel.plot(size, point.seconds, "^" if point.was_stopped else ".", color=color)
        panel.set_title(format, fontsize=10)
        panel.set_xticks(sizes, [f"{size // 1000} KB" for size in sizes])
        panel.set_yticks([1e-3, 1e-2, 0.1, 1, 10], ["1 ms", "10 ms", "100 ms", "1 s", "10 s"])
        panel.minorticks_off()
        panel.margins(x=0.12)
        panel.grid(axis="y", color="#e4e4e4")
        panel.spines[["top", "right"]].set_visible(False)
    for panel in grid.flat[len(formats) :]:
        panel.axis("off")
    keys = [Line2D([], [], color=color, label=name) for name, color in COLORS.items()]
    keys.append(Line2D([], [], color="black", marker="^", ls=":", label="stopped; takes longer"))
    grid.flat[-1].legend(handles=keys, loc="center", frameon=False)
    chart.suptitle("CPU time to stream one argument of source code")
    chart.supxlabel("Size of the argument", fontsize=10)
    chart.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None, "Creator": None})
