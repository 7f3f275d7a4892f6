"""What older versions of a model left unsaid. No other module knows them."""

from collections.abc import Iterable, Mapping
from typing import Any

_COUNTS_1 = "spelling stems concept before after head missing extra swap next opening pattern"
_FEATURES_1 = """
    probability least_coverage first_coverage last_coverage coverage_before coverage_after words
    letters first_case glue is_trimmed is_ragged gap_size gap_words gap_link gap_brackets
    gap_first_coverage gap_last_coverage first_size role other_form_coverage name_fit memory_fit
    other_form_name_fit other_form_memory_fit scope name_is_lower missing_is_used has_children
    is_qualified rivals rival_is_parent rival_is_child name_lead memory_lead other_form_lead
    longer_name best_named_overlap first_alone last_alone last_shared name_beyond same_concept
    wording_best wording_mean wording_count concept_elsewhere
    {counts} rate_lead head_whole head_start head_end head_coverage head_document_coverage head_gap
    head_concept head_other_concept
""".format(counts=" ".join(f"{count}_rate {count}_weight" for count in _COUNTS_1.split()))
_WORD_FEATURES_1 = """
    stem shape ending vocabulary headword partner folded cased core short_ending long_ending opening
"""
# Version 1 knew features by position, and had its constants in the code.
_LEARNED_1: dict[str, dict[str, Any]] = {
    "ranker": {
        "features": _FEATURES_1.split(),
        "counts": _COUNTS_1.split(),
        "limits": {
            "most_candidates": 20,
            "most_candidates_to_guess": 20,
            "most_words_to_guess": 6,
            "least_probability_to_guess": 0.05,
            "least_anchor_probability": 0.1,
            "longest_piece": 4,
            "widest_gap": 10,
            "most_spaces_unlinked": 4,
            "farthest_neighbour": 8,
            "rate_steps": 20,
            "most_weight": 12,
            "most_repeats": 3,
            "prior_hits": 0.2,
            "prior_weight": 0.5,
            "least_probability_to_split": 2.0,
            "guesses_when_partial": True,
            "every_name": False,
            "name_probability": 0.0,
            "nested": False,
            "gaps_in_lists_only": False,
            "second_concept": 2.0,
            "closes_brackets": False,
            "follows_definitions": False,
            "follows_lists": False,
            "describes_words": False,
            "unseen_floor": 0.0,
            "name_floor": 0.0,
        },
    },
    "chain": {
        "features": _WORD_FEATURES_1.split(),
        "channels": ["glue", "names", "memory", "abbreviation", "echo"],
        "limits": {"least_probability": 0.01, "longest_span": 24, "name_probability": 0.0},
    },
    "matches": {
        "short_name": 3,
        "long_word": 9,
        "long_name": 13,
        "familiar": (3, 20, 200),
        "longest_name": 12,
    },
    "lookup": {"least_probability": 0.1, "longest_name": 12},
}


def upgrade_manifest(content: dict[str, Any]) -> dict[str, Any]:
    """A manifest in today's form. The parts' files stay as they are, and so does their version."""
    if content.get("format_version") != 1 or not isinstance(content.get("sets"), dict):
        return content
    entries = [entry for entry in content["sets"].values() if isinstance(entry, dict)]
    for part in (part for entry in entries for part in entry.values() if isinstance(part, dict)):
        part["part_version"] = 1
        if "selection" in part:
            part["inline"] = {"selection": part.pop("selection")}
    return content


def implied_records(learned_version: int) -> Mapping[str, Mapping[str, Any]]:
    """The records that a learned part of this version has no files for."""
    return _LEARNED_1 if learned_version == 1 else {}


def mends_text(learned_versions: Iterable[int]) -> bool:
    """A model's sets share their tokens, so one of version 1 keeps all to the text as written."""
    return 1 not in learned_versions
