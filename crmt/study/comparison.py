"""Recipes beside each other and beside the published systems, as Markdown and as a plot."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from pathlib import Path
from statistics import fmean

from crmt.scoring.published import counterpart, published_f1
from crmt.sets import CORE, EXTENSIONS
from crmt.storage.atomic import atomic_file
from crmt.study.results import CHARACTERS_AN_ABSTRACT, Result, read_results

TABLE, PLOT = "results.md", "results.png"
Rows = dict[str, list[Result]]
"""Each recipe's results."""

_BASES = {
    "characters": f"the test articles, at {CHARACTERS_AN_ABSTRACT:,} characters to an abstract",
    "abstracts": "real abstracts",
}
_SCORES = {
    "F1": "f1",
    "Official F1": "official_f1",
    "SER": "ser",
    "Span F1": "span_f1",
    "Discontinuous F1": "discontinuous_f1",
    "Unseen precision": "unseen_precision",
    "Unseen recall": "unseen_recall",
}


def write_comparison(folder: Path) -> bool:
    """Write the table and the plot of all the results in a folder, if it has any."""
    results = list(read_results(folder).values())
    groups = {
        "Core sets": [each for each in results if each.set not in EXTENSIONS],
        "Extension sets": [each for each in results if each.set in EXTENSIONS],
    }
    sections = {title: _by_recipe(group) for title, group in groups.items() if group}
    if not sections:
        return False
    text = "\n\n".join(_section(title, rows) for title, rows in sections.items())
    with atomic_file(folder / TABLE) as scratch:
        scratch.write_text(f"{text}\n\n![F1 beside the published F1]({PLOT})\n", encoding="utf-8")
    with atomic_file(folder / PLOT) as scratch:
        _plot(sections, scratch)
    return True


def _by_recipe(results: Iterable[Result]) -> Rows:
    """The best recipe first."""
    rows: Rows = defaultdict(list)
    for result in results:
        rows[result.recipe].append(result)
    return dict(sorted(rows.items(), key=lambda row: -fmean(each.scores.f1 for each in row[1])))


def _section(title: str, rows: Rows) -> str:
    bases = {each.speed.basis for results in rows.values() for each in results}
    blocks = [
        f"## {title}",
        "Means over the sets that each recipe has. Scores are strict unless they are called "
        "official. The published F1 is official, and for the same sets.",
        _markdown(
            ["Recipe", "Sets", *_SCORES, "Published F1", "Published system"],
            [_scores_row(name, results) for name, results in rows.items()],
        ),
        "### Cost",
        "Time and speed are for all of a recipe's sets, as if in one process. A network that "
        "several recipes share counts for the one that trained it. Speed was measured on "
        f"{' or on '.join(_BASES[basis] for basis in sorted(bases))}.",
        _markdown(
            [
                "Recipe",
                "Training, s",
                "Training, CPU s",
                "Peak memory, GiB",
                "Abstracts/s",
                "Abstracts/CPU s",
                "Device",
                "Encoder",
            ],
            [_cost_row(name, results) for name, results in rows.items()],
        ),
        "### Official F1, with the published in brackets",
        _by_set(rows, _beside_published),
        "### Strict F1",
        _by_set(rows, lambda result: _figure(result.scores.f1)),
        "### Strict SER",
        _by_set(rows, lambda result: _figure(result.scores.ser)),
    ]
    return "\n\n".join(blocks)


def _scores_row(recipe: str, results: Sequence[Result]) -> list[str]:
    columns = ([getattr(each.scores, name) for each in results] for name in _SCORES.values())
    known = ([figure for figure in column if figure is not None] for column in columns)
    means = [fmean(column) if column else None for column in known]
    figures = map(_figure, [*means, _published_mean(results)])
    return [f"`{recipe}`", str(len(results)), *figures, counterpart(recipe)]


def _cost_row(recipe: str, results: Sequence[Result]) -> list[str]:
    costs = [each.training for each in results if each.training]
    training = ["-"] * 3
    if len(costs) == len(results):
        peak = max(cost.peak_memory for cost in costs)
        times = map(sum, zip(*((cost.seconds, cost.cpu_seconds) for cost in costs), strict=True))
        training = [*(f"{seconds:,.0f}" for seconds in times), f"{peak / 2**30:.1f}"]
    # A pass that served several sets counts once.
    speeds = (
        1 / sum(1 / (rate(each.speed) * each.speed.sets) for each in results)
        for rate in map(attrgetter, ("abstracts_per_second", "abstracts_per_cpu_second"))
    )
    rates = (f"{speed:,.{0 if speed >= 100 else 1}f}" for speed in speeds)
    labels = (
        ", ".join(sorted({label(each) or "-" for each in results}))
        for label in map(attrgetter, ("device", "encoder"))
    )
    return [f"`{recipe}`", *training, *rates, *labels]


def _by_set(rows: Rows, cell: Callable[[Result], str]) -> str:
    present = {each.set for results in rows.values() for each in results}
    sets = [
        name for name in dict.fromkeys([*CORE, *EXTENSIONS, *sorted(present)]) if name in present
    ]
    cells = {recipe: {each.set: cell(each) for each in rows[recipe]} for recipe in rows}
    body = [[f"`{recipe}`", *(cells[recipe].get(name, "") for name in sets)] for recipe in rows]
    return _markdown(["Recipe", *sets], body)


def _beside_published(result: Result) -> str:
    return f"{_figure(result.scores.official_f1)} ({_figure(_published_mean([result]))})"


def _published_mean(results: Sequence[Result]) -> float | None:
    figures = [published_f1(counterpart(each.recipe), each.set) for each in results]
    known = [figure for figure in figures if figure is not None]
    return fmean(known) if len(known) == len(figures) else None


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _plot(sections: dict[str, Rows], path: Path) -> None:
    from matplotlib.figure import Figure

    heights = [len(rows) + 2 for rows in sections.values()]
    figure = Figure(figsize=(8, 0.6 + 0.35 * sum(heights)), layout="constrained")
    panels = figure.subplots(len(sections), squeeze=False, sharex=True, height_ratios=heights)
    for axes, (title, rows) in zip(panels[:, 0], sections.items(), strict=True):
        labels = [f"{recipe} ({len(results)})" for recipe, results in rows.items()]
        ours = [fmean(each.scores.official_f1 for each in results) for results in rows.values()]
        theirs = [_published_mean(results) or float("nan") for results in rows.values()]
        bars = axes.barh(labels, ours, height=0.6, color="#9ecae1", label="crmt")
        axes.bar_label(bars, fmt="%.3f", label_type="center")
        axes.scatter(theirs, labels, marker="D", color="black", label="published", zorder=3)
        axes.set(title=title, xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5))
        axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Mean official F1 (the number of sets is in brackets)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    figure.savefig(path, format="png", dpi=120)
