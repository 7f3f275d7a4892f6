"""How strictly the dictionary matches the names of each set."""

from pathlib import Path
from typing import Literal

import numpy as np
import yaml
from pydantic import Field

from crmt.baselines.furrer.names import BY_STEMS, EXACTLY, LOOSELY
from crmt.jit.types import Ints, Mask, Records
from crmt.ontology.lexicon import DERIVED, EXACT
from crmt.sets import value_for
from crmt.settings import Settings
from crmt.text.batch import Batch
from crmt.text.tokens import GLUED
from crmt.text.words import CAPITALISED, LOWER, NUMBER, STOP

SET_DEFAULTS = yaml.safe_load(Path(__file__).with_name("sets.yaml").read_bytes())

# In characters. Short words share stems by chance, as "test" and "testis" do, and together
# they spell symbols, as "is a" spells "ISA".
_SHORTEST_STEMMED = 7
_LONG_WORD = 4


class Rules(Settings):
    """One set's matching rules, which docs/joint.md explains."""

    stemming: bool = True
    synonyms: Literal["exact", "all"] = "exact"
    shortest: int = Field(default=3, ge=1)
    cased_up_to: int = Field(default=4, ge=0)
    whole_words: bool = True
    implied: str = Field(default="", pattern=r"^\w*$")
    stop_words: tuple[str, ...] = ()
    nested: bool = False
    learn_wordings_of: int = Field(default=0, ge=0)

    def allow(self, batch: Batch, hits: Records) -> Mask:
        """Which HIT records are matches."""
        tokens, starts, ends, fits = batch.tokens, hits["start"], hits["end"], hits["fit"]
        first, last = tokens[starts], tokens[ends - 1]
        lengths = last["end"] - first["start"]
        spaces = np.cumsum(tokens["gap"] != GLUED)
        is_spaced = spaces[ends - 1] > spaces[starts]
        has_long_word = (
            np.maximum(*(end["end"] - end["start"] for end in (first, last))) >= _LONG_WORD
        )
        allowed: Mask = (
            (lengths >= self.shortest)
            & (np.maximum(first["kind"], last["kind"]) <= NUMBER)
            & ((fits > BY_STEMS) | (lengths >= _SHORTEST_STEMMED))
            & ((fits == EXACTLY) | ~is_spaced | has_long_word)
            & self._suits_case(hits, batch.words["case"][first["word"]], lengths)
        )
        if self.synonyms == "exact":
            allowed &= (hits["scope"] >= EXACT) | (hits["scope"] == DERIVED)
        if self.whole_words:
            is_word, is_inner = tokens["kind"] <= STOP, np.zeros(len(tokens) + 1, bool)
            is_inner[1:-1] = is_word[:-1] & is_word[1:] & (tokens["gap"][1:] == GLUED)
            allowed &= ~is_inner[starts] & ~is_inner[ends]
        return allowed

    def _suits_case(self, hits: Records, case: Ints, lengths: Ints) -> Mask:
        is_single = hits["end"] - hits["start"] == 1
        is_plain = is_single & ((case == LOWER) | (case == CAPITALISED))
        has_case = (hits["fit"] == EXACTLY) | hits["is_lower"] & is_plain
        # Neither small letters nor a variant stand for a symbol: "mouse" is not "MICE".
        is_doubtful = is_single & ((case == LOWER) | (hits["fit"] <= LOOSELY))
        suits: Mask = has_case | ~(is_doubtful | (lengths <= self.cased_up_to))
        return suits


def default_rules(set_name: str) -> Rules:
    by_set = {n: v for names, v in SET_DEFAULTS["dictionary"].items() for n in names.split(", ")}
    return Rules.model_validate(value_for(set_name, by_set, {}))
