"""The tables of the report: which sides each compares, and how it judges a row."""

from abc import ABC, abstractmethod

MAX_GROWTH = 12
MAX_RING_COST = 0.10
MAX_OBSERVER_COST = 0.20


def show(value, unit="seconds"):
    """A figure to three digits, with its unit."""
    if value is None:
        return ""
    if unit == "bytes":
        return f"{value / 2**20:,.0f} MiB"
    if unit == "share":
        return f"{value:.1%}"
    if unit == "rate":
        return f"{value:,.0f} a second"
    scale, name = next((pair for pair in ((1, "s"), (1e-3, "ms")) if value >= pair[0]), (1e-6, "µs"))
    return f"{float(f'{value / scale:.3g}'):g} {name}"


def _times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 20 else f"{ratio:.2f}x"


class Table(ABC):
    sides: tuple[str, ...]
    headings: tuple[str, ...]

    def __init__(self, name, title, *workloads):
        self.name = name
        self.title = title
        self.workloads = workloads

    @abstractmethod
    def judge(self, row, figures):
        """From a row's figure for each side: its cells, and whether it meets its target, if it has one."""


class Versus(Table):
    sides = ("radkit", "reference")
    headings = ("radkit", "Reference", "radkit CPU", "Reference CPU", "Ratio", "Target")

    def judge(self, row, figures):
        ours, theirs = figures["radkit"], figures["reference"]
        ratio = theirs.median / ours.median
        medians = [show(ours.median, row.unit), show(theirs.median, row.unit)]
        cells = [*medians, show(ours.cpu), show(theirs.cpu), _times(ratio), f"{row.target}x"]
        return cells, ratio >= row.target


class Tracing(Table):
    sides = ("untraced", "radkit", "recorded", "watched")
    headings = ("Tracing off", "Ring", "File", "Viewer")

    def judge(self, row, figures):
        off = figures["untraced"].median
        ring, *observed = costs = [figures[side].median / off - 1 for side in self.sides[1:]]
        is_met = ring < MAX_RING_COST and max(observed) < MAX_OBSERVER_COST
        return [show(off, row.unit), *(f"{cost:+.0%}" for cost in costs)], is_met


class Alone(Table):
    sides = ("radkit",)
    headings = ("radkit", "CPU", "Target")

    def judge(self, row, figures):
        figure = figures["radkit"]
        is_met = figure.median >= row.target if row.unit == "rate" else figure.median <= row.target
        return [show(figure.median, row.unit), show(figure.cpu), show(row.target, row.unit)], is_met


class Times(Table):
    """Figures without a target."""

    def __init__(self, name, title, *workloads, sides):
        super().__init__(name, title, *workloads)
        self.sides = sides
        self.headings = tuple(side if side == "radkit" else side.title() for side in sides)

    def judge(self, row, figures):
        return [show(figures[side].median, row.unit) for side in self.sides], None


class Growth(Table):
    sides = ("small", "large")
    headings = ("A tenth", "Full size", "Growth", "CPU growth")

    def judge(self, row, figures):
        small, large = figures["small"], figures["large"]
        growths = [large.median / small.median] + ([large.cpu / small.cpu] if small.cpu else [])
        cells = [show(small.median, row.unit), show(large.median, row.unit), *map(_times, growths), ""]
        return cells[: len(self.headings)], max(growths) <= MAX_GROWTH
