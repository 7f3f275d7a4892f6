"""The ranker's features. A stored ranker knows them by name, so new ones may go anywhere.

Each has the sign of its effect, where that is certain. A token's coverage is the detector's
probability that it lies in some mention. A fit is how closely the text matches a name.
"""

import numpy as np

# The count features: how often the candidates that share this were right in training.
COUNTS = (
    "spelling",  # the concept, spelled so
    "stems",  # the concept, with these stems
    "concept",  # the concept, with this closeness of fit
    "before",  # the concept and stems, after this word
    "after",  # the concept and stems, before this word
    "head",  # any concept, where the span ends in this word
    "missing",  # any concept whose name has this word more than the text
    "extra",  # any concept whose name lacks this word of the text
    "swap",  # any concept whose name has the one word in place of the other
    "next",  # any concept, before this word
    "opening",  # any span with a gap that starts with this word
    "pattern",  # any gap with these stop words and signs
    "category",  # any concept of this category, such as a rank or a branch of MeSH
)
FEATURES = {
    # The detector's view of the span
    "probability": 1,  # that exactly this span is a mention
    "least_coverage": 0,  # the lowest of its tokens'
    "first_coverage": 0,  # of its first token, or first piece
    "last_coverage": 0,  # of its last token, or last piece
    "coverage_before": 0,  # of the token before it
    "coverage_after": 0,  # of the token after it
    # Its form
    "words": 0,  # how many, without stop words and signs
    "letters": 0,  # how many characters, without spaces
    "first_case": 0,  # the letter case of its first word
    "glue": 0,  # whether it starts (1) or ends (2) inside a word
    "is_trimmed": 0,  # whether it leaves a prefix out
    "is_ragged": 0,  # whether a bracket stays open, or a sign or stop word is at an end
    "gap_size": 0,  # the tokens in its gap
    "gap_words": 0,  # the words in the gap, outside brackets
    "gap_link": 0,  # what joins the pieces: a preposition, a comma or a conjunction
    "gap_brackets": 0,  # whether the gap has brackets that close (1) or do not (-1)
    "gap_first_coverage": 0,  # of the gap's first token
    "gap_last_coverage": 0,  # of the gap's last token
    "first_size": 0,  # the tokens before the gap
    "role": 0,  # whether it is an abbreviation's short form, long form, or part of one
    "other_form_coverage": 0,  # of that abbreviation's other form
    "is_part": 0,  # whether it is one item of a detected list
    "frequency": 0,  # how common its rarest word is in PubMed, in lower case
    "own_frequency": 0,  # and as it is written
    # With no corpus: how many of the vocabulary's names, on a scale of 0 to 4, ...
    "head_endings": 0,  # end in its last word
    "head_uses": 0,  # have that word
    "uses_before": 0,  # have the word before it
    "endings_after": 0,  # end in the word after it
    "ending": 0,  # whether its last word looks like an adjective (1), participle (2) or plural (3)
    "kind_before": 0,  # the kind of token before it: a word, a stop word or some sign
    "kind_after": 0,  # and after it
    # How it fits the concept
    "name_fit": 1,  # to a name in the vocabulary
    "memory_fit": 1,  # to a wording from training
    "other_form_name_fit": 1,  # to a name, with abbreviations in their other form
    "other_form_memory_fit": 1,  # to a wording, with abbreviations in their other form
    "name_votes": 0,  # how many of its names the span leads to
    "memory_votes": 1,  # and how many of its wordings from training
    "scope": 0,  # the kind of name, from a related synonym to the preferred one
    "name_is_lower": 0,  # whether the name has no capitals
    "missing_is_used": 1,  # whether the document has the name's word that the span lacks
    "has_children": 0,  # whether any concept lies below this one
    "is_qualified": 0,  # whether its name ends in brackets
    # Its rivals
    "rivals": 0,  # the span's other candidates
    "rival_is_parent": 0,  # whether the concept's parent is among them
    "rival_is_child": 0,  # how many of its children are
    "name_lead": 1,  # its fit and scope, less the best rival's
    "memory_lead": 1,  # the same for wordings from training
    "other_form_lead": 1,  # and for an abbreviation's other form
    "longer_name": 0,  # how many more words the longest overlapping name has
    "best_named_overlap": 0,  # how much likelier the likeliest overlapping name is
    # For a span with a gap: the probability of an unbroken name that ...
    "first_alone": 0,  # is its first piece
    "last_alone": 0,  # is its last piece
    "last_shared": 0,  # starts in the gap and ends with it
    "name_beyond": 0,  # overlaps it and reaches further
    "same_concept": 0,  # overlaps it and has its concept
    # The rest of the document
    "wording_best": 1,  # the highest probability of a span that is spelled the same
    "wording_mean": 1,  # their mean probability
    "wording_count": 0,  # their number
    "concept_elsewhere": 1,  # the highest probability of the concept in other words
    "concept_support": 1,  # the summed probability of all the spans that name the concept
    "species_share": 1,  # for a gene: of the species mentioned, the share that have it
    "has_prior_species": 0,  # whether the prior species has it
    "is_foreign": -1,  # whether neither that nor any species mentioned has it
    "other_set": -1,  # the score of a mention over all of it, in a set that this one reads
    # The training documents: for each count, the share of hits and how much it rests on
    **{f"{count}_{part}": sign for count in COUNTS for part, sign in (("rate", 1), ("weight", 0))},
    "rate_lead": 1,  # `stems_rate`, less the best among the span's candidates
}
FEATURE_ROW = np.dtype([(name, "f4") for name in FEATURES])
# With a transformer: its heads' probabilities that ...
HEAD_FEATURES = (
    "head_whole",  # the span is exactly a mention
    "head_start",  # one starts at its first token
    "head_end",  # one ends at its last token
    "head_coverage",  # its tokens lie in one
    "head_document_coverage",  # their stems do, throughout the document
    "head_gap",  # its gap is a gap
    "head_concept",  # its tokens have this concept
    "head_other_concept",  # they have another, negated
)
COLUMNS = (*FEATURES, *HEAD_FEATURES)
