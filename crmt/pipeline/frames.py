"""pandas in and out."""

from collections.abc import Callable, Sequence

import pandas as pd
import pyarrow as pa

from crmt.errors import CrmtError
from crmt.formats._io.columns import ColumnChoice


def annotate_frame(
    data: pd.DataFrame | pd.Series,
    column: str | Sequence[str] | None,
    annotate: Callable[[Sequence[str]], pa.Table],
) -> pd.DataFrame:
    """A row for each mention, under the index label of the row whose text it is in."""
    table = annotate(_texts(data, column))
    frame = table.drop_columns("document").to_pandas()
    spans = [tuple(map(tuple, each)) for each in table["spans"].to_pylist()]
    frame["spans"] = pd.Series(spans, dtype=object)
    at = frame.columns.get_loc("spans")
    frame.insert(at, "end", pd.Series([each[-1][1] for each in spans], dtype="int64"))
    frame.insert(at, "start", pd.Series([each[0][0] for each in spans], dtype="int64"))
    if "mapped" in frame:
        frame["mapped"] = frame["mapped"].map(tuple)
    return frame.set_axis(data.index.take(table["document"].to_numpy()))


def _texts(data: pd.DataFrame | pd.Series, column: str | Sequence[str] | None) -> list[str]:
    """Each row's text. That of several columns is joined, one a line."""
    if isinstance(data, pd.Series):
        columns = [data]
    elif not isinstance(data, pd.DataFrame):
        raise TypeError(f"annotate_frame takes a DataFrame or a Series, not {type(data).__name__}")
    elif column is None and data.shape[1] == 1:
        columns = [data.iloc[:, 0]]
    else:
        columns = [data.iloc[:, at] for at in _positions(list(data.columns), column)]
    cells = [each.astype(object).where(each.notna(), "").map(str).tolist() for each in columns]
    return ["\n".join(filter(None, row)) for row in zip(*cells, strict=True)]


def _positions(names: list[object], column: str | Sequence[str] | None) -> Sequence[int]:
    choices = ", ".join(map(repr, names[:40]))
    if column is None:
        try:
            return ColumnChoice().among([*map(str, names)], "the DataFrame").text
        except CrmtError:
            raise CrmtError(f"say which column holds the text: {choices}.") from None
    wanted = list(column) if isinstance(column, list) else [column]
    if missing := [name for name in wanted if name not in names]:
        raise CrmtError(f"the DataFrame has no column {missing[0]!r}, only {choices}.")
    return [names.index(name) for name in wanted]
