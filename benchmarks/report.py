"""The table of medians, with each row's goal and whether Agent Code meets it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import median

from benchmarks.measures import AtLeast
from benchmarks.products import CODEX, GEMINI_PEERS, OURS, PIPE, Product


@dataclass
class Results:
    samples: dict[tuple[Product, str], list[float]] = field(default_factory=dict)
    failed: set[tuple[Product, str]] = field(default_factory=set)  # by the name of the measure

    def value(self, product: Product, row: "Row") -> float | None:
        """A measure that failed even once has no figure."""
        values = self.samples.get((product, row.figure))
        return median(values) if values and (product, row.measure) not in self.failed else None


@dataclass(frozen=True)
class Goal:
    words: str
    limit: Callable[[Results, "Row"], float | None]  # None when what it refers to was not measured


@dataclass(frozen=True)
class Row:
    title: str
    measure: str
    figure: str
    decimals: int
    goals: tuple[Goal, ...] = ()

    def number(self, value: float) -> str:
        return f"{value:,.{self.decimals}f}"


def _share(words: str, share: float, products: Sequence[Product], of: Row | None = None) -> Goal:
    """A share of the lowest figure among some products, in the goal's own row or another."""

    def limit(results: Results, row: Row) -> float | None:
        values = [value for product in products if (value := results.value(product, of or row)) is not None]
        return share * min(values) if len(values) == len(products) else None

    return Goal(words, limit)


def _at_most(limit: float) -> Goal:
    return Goal("at most", lambda results, row: limit)


_SDK = Row("Bare SDK: import and client, s", "steps", "sdk", 3)
_HALF = _share("half the best Gemini peer", 1 / 2, GEMINI_PEERS)
_THIRD = _share("a third of the best Gemini peer", 1 / 3, GEMINI_PEERS)
_NEAR_SDK = _share("1.2 × the bare SDK", 1.2, [PIPE], _SDK)
_AS_CODEX = _share("no slower than Codex", 1, [CODEX])
_LEAN = _at_most(85)
_MEMORY = Row("Peak memory, MiB", "memory", "memory", 0, (_HALF, _LEAN))
_HALF_USUAL = _share("half the best Gemini peer's usual peak", 1 / 2, GEMINI_PEERS, _MEMORY)

ROWS = (
    Row("Prompt takes input, s", "prompt", "prompt", 3, (_HALF,)),
    Row("Launch to first request, s", "steps", "launch", 3, (_THIRD, _NEAR_SDK)),
    _SDK,
    Row("`--help`, s", "help", "help", 3, (_AS_CODEX,)),
    Row("`--version`, s", "help", "version", 3, (_AS_CODEX,)),
    Row("Reply to next request: read, ms", "steps", "read", 1),
    Row("Reply to next request: shell command, ms", "steps", "shell", 1),
    Row("Reply to next request: mean of the two, ms", "steps", "step", 1, (_HALF,)),
    Row("Reply to next request: slowest step, ms", "steps", "slowest", 0),
    _MEMORY,
    Row("Peak memory with 200 MB of output, MiB", "output-memory", "output memory", 0, (_HALF_USUAL, _LEAN)),
    Row("200 MB of output, s", "output", "output", 2, (_AS_CODEX,)),
    Row("First request, characters", "steps", "characters", 0, (_at_most(6000),)),
    Row("Bug fix in a named file, requests", "fix", "requests", 0, (_at_most(2),)),
    Row("Bug fix in a named file, KB sent", "fix", "sent", 1, (_at_most(15),)),
)


def table(results: Results, products: Sequence[Product]) -> str:
    lines = [
        ["Measure", *(product.title for product in products), "Goal", "Met"],
        ["---", *["---:"] * len(products), "---", "---"],
    ]
    for row in ROWS:
        cells = [_cell(results, product, row) for product in products]
        if any(cells):
            lines.append([row.title, *cells, *_verdict(results, row)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(results: Results, product: Product, row: Row) -> str:
    if (product, row.measure) in results.failed:
        return "failed"
    value = results.value(product, row)
    if value is None:
        return ""
    samples = results.samples[product, row.figure]
    most = max(len(values) for (_, figure), values in results.samples.items() if figure == row.figure)
    over = "over " if any(isinstance(sample, AtLeast) for sample in samples) else ""
    return over + row.number(value) + (f" (n={len(samples)})" if len(samples) < most else "")


def _verdict(results: Results, row: Row) -> tuple[str, str]:
    """The goals with their limits in this run, and the answer for the worse of Agent Code's columns."""
    values = [value for product in OURS if (value := results.value(product, row)) is not None]
    failed = any((product, row.measure) in results.failed for product in OURS)
    words, answers = [], []
    for goal in row.goals:
        limit = goal.limit(results, row)
        words.append(goal.words if limit is None else f"{goal.words}: {row.number(limit)}")
        if failed:
            answers.append("no")
        elif limit is None or not values:
            answers.append("not compared")
        else:
            answers.append("yes" if max(values) <= limit else "no")
    return "; ".join(words), "; ".join(answers)
