"""Drawing the commonest concepts: as bars, or as lines over the years."""

from typing import IO

import pyarrow as pa

SUFFIXES = (".png", ".svg", ".pdf")
_BARS, _LINES = 25, 10


def draw_counts(counts: pa.Table, file: IO[bytes], suffix: str) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    frame = counts.to_pandas()
    names = frame["label"].fillna("").str.slice(0, 45) + " (" + frame["concept"] + ")"
    # The same id can be in two sets. A $ would start a formula.
    frame["name"] = (frame["set"] + ": " + names).str.replace("$", r"\$", regex=False)
    totals = frame.groupby("name")["documents"].sum().sort_values(ascending=False, kind="stable")
    figure = Figure(figsize=(10, 6), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    if "year" in frame:
        dated = frame.dropna(subset="year").astype({"year": int})
        years = range(min(dated["year"], default=0), max(dated["year"], default=0) + 1)
        for name in totals.index[:_LINES]:
            own = dated[dated["name"] == name].set_index("year")["documents"]
            axes.plot(years, own.reindex(years, fill_value=0), marker=".", label=name)
        axes.set(xlabel="Year", ylabel="Documents", ylim=(0, None))
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        if len(totals):
            figure.legend(loc="outside lower center", ncols=2, frameon=False)
    else:
        top = totals[:_BARS][::-1]
        axes.bar_label(axes.barh(top.index, top), fmt="{:,.0f}", padding=3)
        axes.set(xlabel="Documents")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.savefig(file, format=suffix.removeprefix("."), dpi=120)
