"""What a search leaves for people: a table, a plot, and the best recipes."""

import csv
import io
import logging
from collections.abc import Sequence
from typing import Any

import yaml

from crmt.storage.folder import Folder
from crmt.study.tuning.distributions import Distribution
from crmt.study.tuning.space import Space, Values, change
from crmt.study.tuning.trials import Outcome

logger = logging.getLogger(__name__)

BEST = "best.yaml"
_STYLES = {"finished": ("o", "tab:blue"), "stopped": ("x", "tab:gray"), "best": ("*", "tab:red")}


def best_of(outcomes: Sequence[Outcome], metric: str) -> Outcome | None:
    """The best trial. A finished one beats any that was stopped; of equals, the first."""
    scored = [outcome for outcome in outcomes if outcome.scores]
    return max(scored, key=lambda o: (o.status == "finished", o.scores[metric]), default=None)


def describe(values: Values) -> str:
    return " ".join(f"{path.partition('.')[2]}={value}" for path, value in values.items())


def write_table(folder: Folder, name: str, space: Space, outcomes: Sequence[Outcome]) -> None:
    metrics = ["micro_f1", "macro_f1", "span_f1", *["concept_f1"] * space.links]
    rows = [
        {"trial": outcome.trial, **outcome.values, "status": outcome.status}
        | {metric: outcome.scores.get(metric) for metric in metrics}
        | {"seconds": outcome.seconds, "cpu_seconds": outcome.cpu_seconds}
        | {"peak_memory_mib": outcome.peak_memory >> 20, "steps": max(outcome.steps, default=0)}
        | {"gpus": outcome.gpus, "error": outcome.error}
        for outcome in outcomes
    ]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    folder.write(f"{name}/trials.csv", text.getvalue().encode())


def write_recipes(folder: Folder, name: str, space: Space, outcomes: Sequence[Outcome]) -> None:
    wanted: dict[str, tuple[Values, Values]] = {BEST: ({}, {})}
    wanted |= {f"best-{key}.yaml": (each.among, each.set) for key, each in space.variants.items()}
    for file, (among, changes) in wanted.items():
        best = best_of([o for o in outcomes if among.items() <= o.values.items()], space.metric)
        if not best:
            logger.warning("%s: no trial has a result for %s", name, file)
            continue
        fields = change(space.recipe, best.values | changes).model_dump(mode="json")
        heading = (
            f"# From trial {best.trial} on {name}: {space.metric} {best.scores[space.metric]:.4f} "
            f"with {space.validation}.\n"
        )
        if changes:
            heading += f"# Not tried with this change: {', '.join(changes)}.\n"
        sections = {key: value for key, value in fields.items() if value is not None}
        body = yaml.safe_dump(sections, sort_keys=False)
        folder.write(f"{name}/{file}", (heading + body).encode())


def write_plot(folder: Folder, name: str, space: Space, outcomes: Sequence[Outcome]) -> None:
    """The metric against each setting that varies, and against the cost."""
    from matplotlib.figure import Figure

    best = best_of(outcomes, space.metric)
    scored = [outcome for outcome in outcomes if outcome.scores]
    columns: dict[str, list[Any]] = {path: [o.values[path] for o in scored] for path in space.vary}
    figure = Figure(figsize=(3.2 * (len(columns) + 1), 3.6), layout="constrained")
    *panels, cost = figure.subplots(1, len(columns) + 1, sharey=True, squeeze=False)[0]
    for panel, (path, variation) in zip(panels, space.vary.items(), strict=True):
        if not isinstance(variation, Distribution) or variation.choice:
            labels = list(dict.fromkeys(map(str, columns[path])))
            columns[path] = [labels.index(str(value)) for value in columns[path]]
            panel.set_xticks(range(len(labels)), labels)
            panel.margins(x=0.2)
        elif variation.is_skewed:
            panel.set_xscale("log")
    columns["CPU seconds"] = [outcome.cpu_seconds for outcome in scored]
    for panel, (label, column) in zip([*panels, cost], columns.items(), strict=True):
        panel.set_xlabel(label)
        for kind, (marker, colour) in _STYLES.items():
            points = [
                (x, outcome.scores[space.metric])
                for x, outcome in zip(column, scored, strict=True)
                if kind == ("best" if outcome is best else outcome.status)
            ]
            if points:
                xs, ys = zip(*points, strict=True)
                panel.scatter(
                    xs, ys, 120 if kind == "best" else 25, colour, marker=marker, label=kind
                )
    panels[0].set_ylabel(space.metric)
    cost.legend()
    figure.suptitle(f"{name}: {len(scored)} trials, with {space.validation}")
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    folder.write(f"{name}/trials.png", image.getvalue())
