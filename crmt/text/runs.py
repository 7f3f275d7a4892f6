"""Where a name of several words may lie, whatever the lexicon."""

import numpy as np

from crmt.jit.compiler import kernel, step
from crmt.jit.types import Records
from crmt.text.tokens import GLUED, Tokens
from crmt.text.words import HYPHEN, PERIOD, STOP

# From a word, as far as a name that starts with it could reach.
RUN = np.dtype(
    [
        ("start", "i4"),
        ("limit", "i4"),
        ("first_word", "i4"),
        ("second_word", "i4"),  # skipping stop words and punctuation
        ("is_glued", "?"),  # whether no space lies between those two
    ],
    align=True,
)
USUAL_NAME = 12
"""In tokens. A longer name has few spaces, as the systematic names of chemicals do."""
_LONGEST_NAME = 48
_FEW_SPACES = 3


@step
def _ends_names(arrays: Tokens, start: int, i: int, limit: int) -> bool:
    """Punctuation ends a name, unless it is a hyphen, inside a word, or after an initial."""
    tokens = arrays.tokens
    kind = tokens[i]["kind"]
    if kind <= STOP or kind == HYPHEN:
        return False
    if i + 1 < limit and tokens[i]["gap"] == tokens[i + 1]["gap"] == GLUED:
        return False
    is_initial = i == start + 1 and arrays.words[tokens[start]["word"]]["length"] == 1
    return not (kind == PERIOD and is_initial)


@kernel
def find_runs(arrays: Tokens) -> Records:
    tokens = arrays.tokens
    runs = np.empty(len(tokens), RUN)
    count = 0
    for start in range(len(tokens)):
        if tokens[start]["kind"] >= STOP:
            continue
        run, second, is_glued = runs[count], -1, True
        end, limit = start + 1, arrays.sentences[tokens[start]["sentence"] + 1]
        spaces = 0
        while end < min(limit, start + _LONGEST_NAME):
            is_usual = end < start + USUAL_NAME
            spaces += tokens[end]["gap"] != GLUED
            if _ends_names(arrays, start, end, limit) or not (is_usual or spaces <= _FEW_SPACES):
                break
            if second < 0:
                is_glued &= tokens[end]["gap"] == GLUED
                second = tokens[end]["word"] if tokens[end]["kind"] < STOP else -1
            end += 1
        run["start"], run["limit"], run["is_glued"] = start, end, is_glued
        run["first_word"], run["second_word"] = tokens[start]["word"], second
        count += second >= 0
    return runs[:count]
