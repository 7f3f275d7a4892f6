"""Reading an overrides file: a curator's table of wordings and concepts to block or to link."""

from pathlib import Path
from typing import NamedTuple

from crmt.errors import CrmtError
from crmt.formats._io.rows import column_key, open_table

COLUMNS = ("action", "text", "concept", "set")
MOST_RULES = 1_000_000
_LONGEST_TEXT = 300
_MOST_FAULTS_SHOWN = 10


class Rule(NamedTuple):
    action: str
    text: str
    concept: str
    set: str
    file: str
    row: int

    def __str__(self) -> str:
        what = [repr(self.text)] * bool(self.text) + [self.concept] * bool(self.concept)
        joined = (" to " if self.action == "link" else " as ").join(what)
        return f"{self.file}, row {self.row}: {self.action} {joined}"


def read_rules(path: str | Path) -> tuple[Rule, ...]:
    """The rows of a CSV, TSV or Excel table. Ids and sets are not yet checked against a model."""
    rules, faults = [], []
    with open_table(Path(path), COLUMNS) as table:
        keys = [column_key(name) for name in table.columns]
        if "action" not in keys or {"text", "concept"}.isdisjoint(keys):
            raise CrmtError(
                f"{table.name}: an overrides file needs a header with the columns action, text, "
                f"concept and set, but this has {', '.join(map(repr, table.columns[:8]))}."
            )
        if repeated := [name for name in COLUMNS if keys.count(name) > 1]:
            raise CrmtError(f"{table.name}: several columns are named {repeated[0]}. Keep one.")
        for number, cells in table.rows:
            row = dict(zip(keys, cells, strict=True))
            action, text, concept, name = (" ".join(row.get(key, "").split()) for key in COLUMNS)
            if action.startswith("#") or not (action or text or concept):
                continue
            # What a spreadsheet would take for a formula is saved behind an apostrophe.
            text = text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text
            rules.append(Rule(action.lower(), text, concept, name, table.name, number))
            if fault := _fault(rules[-1]):
                faults.append((rules[-1], fault))
            if len(rules) > MOST_RULES:
                raise CrmtError(
                    f"{table.name}: this has over {MOST_RULES:,} rules. Add so many names as a "
                    "vocabulary, with `crmt ontology add`."
                )
    refuse(faults)
    return tuple(rules)


def _fault(rule: Rule) -> str:
    if rule.action not in ("block", "link"):
        return f"the action is {rule.action[:40]!r}, but must be block or link"
    if rule.action == "link" and not (any(map(str.isalnum, rule.text)) and rule.concept):
        return "link needs a text with a word in it, and a concept"
    if not (rule.text or rule.concept):
        return "block needs a text, a concept or both"
    return f"the text is over {_LONGEST_TEXT} characters" if len(rule.text) > _LONGEST_TEXT else ""


def refuse(faults: list[tuple[Rule, str]]) -> None:
    """Raise one error that names the rows at fault, if there are any."""
    by_row = dict(sorted((rule.row, fault) for rule, fault in faults))
    if lines := [f"row {row}: {fault}" for row, fault in by_row.items()]:
        more = len(lines) - _MOST_FAULTS_SHOWN
        lines[_MOST_FAULTS_SHOWN:] = [f"and {more:,} more rows"] * (more > 0)
        raise CrmtError(f"{faults[0][0].file}, {'; '.join(lines)}.")
