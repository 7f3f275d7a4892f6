"""Documents from a CSV, TSV or Excel table, one a row."""

import logging
from collections.abc import Iterator

from crmt.document import Document
from crmt.formats._io.columns import ColumnChoice
from crmt.formats._io.rows import table_in
from crmt.formats._io.source import Source

logger = logging.getLogger(__name__)


def read(source: Source, choice: ColumnChoice) -> Iterator[Document]:
    with table_in(source, choice.expected) as table:
        if table.name != source.name:
            logger.warning("reading only %s. Save other sheets as files of their own.", table.name)
        columns = choice.among(table.columns, table.name)
        for count, row in enumerate(table.rows, 1):
            yield columns.document(row.cells, f"{source.stem}-{count}", table.name)
