"""Reports as text: the tables that people read, and the official scorer's per-document file."""

from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal
from statistics import fmean

from crmt.scoring.diagnostics import calibration_error, f1_interval
from crmt.scoring.linking import LinkingReport
from crmt.scoring.metric import Counts
from crmt.scoring.report import SetReport

OFFICIAL_HEADER = (
    "#document-id\tsubstitutions\tinsertions\tdeletions\tmatches\tref-count\tprediction-count"
    "\tSER\tprecision\trecall\tF1-score"
)
_SCORES = ("precision", "recall", "f1", "ser")


def summary_table(reports: Sequence[SetReport]) -> str:
    """A row for each set, and for several sets their unweighted mean."""
    rows = [["Set", "Gold", "Predicted", "Precision", "Recall", "F1", "SER", "F1, 95% interval"]]
    for report in reports:
        total = report.total
        scores = [_decimals(getattr(total, name)) for name in _SCORES]
        sizes = [str(total.gold), str(total.predicted)]
        rows.append([report.name, *sizes, *scores, _range(report.f1_interval)])
    if len(reports) > 1:
        means = [fmean(getattr(report.total, name) for report in reports) for name in _SCORES]
        interval = f1_interval([report.rows for report in reports])
        rows.append(["mean", "", "", *map(_decimals, means), _range(interval)])
    return aligned(rows)


def details_table(reports: Sequence[SetReport]) -> str:
    """The diagnostic figures. They are pooled, since some sets have too few cases for a mean."""
    rows = [
        ["", "Spans", "Discontinuous", "", "", "Unseen", "", "", "Calibration"],
        ["Set", "F1", "gold", "span F1", "F1", "gold", "precision", "recall", "error"],
    ]
    for report in reports:
        rows.append([report.name, *_details([report]), _decimals(report.calibration_error)])
    if len(reports) > 1:
        pooled = calibration_error([each for report in reports for each in report.outcomes])
        rows.append(["pooled", *_details(reports), _decimals(pooled)])
    return aligned(rows)


def linking_table(reports: Sequence[LinkingReport]) -> str:
    """A row for each set, and for several sets the unweighted mean of those that have a figure."""
    rows = [
        ["", "All", "", "", "Seen", "", "", "Unseen", "", "", "", "Non-existent,"],
        ["Set", *["mentions", "ids", "characters"] * 3, "Unanswered", "of errors"],
    ]
    figures = [_linking_figures(report) for report in reports]
    for report, row in zip(reports, figures, strict=True):
        rows.append([report.name, *(str(x) if isinstance(x, int) else _decimals(x) for x in row)])
    if len(reports) > 1:
        shares = ([x for x in each if isinstance(x, float)] for each in zip(*figures, strict=True))
        rows.append(["mean", *(_decimals(fmean(each)) if each else "" for each in shares)])
    return aligned(rows)


def official_tsv(report: SetReport) -> str:
    scored = [(name, counts) for name, counts in report.by_document.items() if counts]
    lines = [OFFICIAL_HEADER]
    for name, counts in [*scored, ("TOTAL", report.total)]:
        errors = [_decimals(counts.substitutions), str(counts.insertions), str(counts.deletions)]
        sizes = [_decimals(counts.matches), str(counts.gold), str(counts.predicted)]
        scores = map(_decimals, (counts.ser, counts.precision, counts.recall, counts.f1))
        lines.append("\t".join([name, *errors, *sizes, *scores]))
    return "\n".join(lines) + "\n"


def _linking_figures(report: LinkingReport) -> list[float | None]:
    figures = report.to_dict()
    groups = (figures, figures["seen"] or {}, figures["unseen"] or {})
    names = ("mentions", "accuracy", "character_accuracy")
    accuracies = [group.get(name) for group in groups for name in names]
    return [*accuracies, figures["unanswered"], figures["nonexistent"]]


def _details(reports: Sequence[SetReport]) -> list[str]:
    spans, broken_spans, broken, unseen = (
        sum((getattr(report, name) or Counts() for report in reports), Counts())
        for name in ("spans", "discontinuous_spans", "discontinuous", "unseen")
    )
    return [
        _f1(spans),
        str(broken.gold),
        _f1(broken_spans),
        _f1(broken),
        str(unseen.gold) if any(report.unseen for report in reports) else "-",
        _decimals(unseen.precision if unseen.predicted else None),
        _decimals(unseen.recall if unseen.gold else None),
    ]


def _f1(counts: Counts) -> str:
    return _decimals(counts.f1 if counts.gold or counts.predicted else None)


def _decimals(value: float | None) -> str:
    if value is None:
        return "-"
    # The official scorer rounds halves up, where Python rounds them to even.
    return str(Decimal(repr(value)).quantize(Decimal("0.0001"), ROUND_HALF_UP))


def _range(interval: tuple[float, float]) -> str:
    return f"{interval[0]:.3f} to {interval[1]:.3f}"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = (
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows
    )
    return "\n".join(line.rstrip() for line in lines)
