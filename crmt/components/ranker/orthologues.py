"""For genes: one candidate for each group of orthologues, and how it suits the text's species."""

import numpy as np

from crmt.components.ranker.candidates import NAME, OTHER_NAME
from crmt.components.taxa import PRIOR, Taxa
from crmt.jit.compiler import kernel
from crmt.jit.types import Ints, Records
from crmt.text.batch import Batch


@kernel
def merge_orthologues(candidates: Records, first_orthologue: Ints) -> Records:
    """Each group has the best of its members' fits, so that one species' names serve all."""
    merged = np.empty_like(candidates)
    start = count = 0
    for candidate in candidates:
        if count and merged[count - 1]["span"] != candidate["span"]:
            start = count
        concept, k = first_orthologue[candidate["concept"]], start
        while k < count and merged[k]["concept"] != concept:
            k += 1
        if k == count:
            merged[k] = candidate
            count += 1
        group, fits = merged[k], candidate["fits"]
        group["concept"] = concept
        group["is_attested"] |= candidate["is_attested"]
        own, best = (
            max(fits[NAME], fits[OTHER_NAME]),
            max(group["fits"][NAME], group["fits"][OTHER_NAME]),
        )
        if (own, candidate["scope"]) > (best, group["scope"]):
            group["scope"], group["is_lower"] = candidate["scope"], candidate["is_lower"]
        if candidate["fit"] > group["fit"]:
            group["fit"], group["missing"] = candidate["fit"], candidate["missing"]
            group["extra"] = candidate["extra"]
        for route in range(2):
            group["votes"][route] = max(group["votes"][route], candidate["votes"][route])
        for route in range(len(fits)):
            group["fits"][route] = max(group["fits"][route], fits[route])
    return merged[:count]


def describe_species(
    batch: Batch, taxa: Taxa, documents: Ints, genes: Ints, features: Records
) -> None:
    counts = taxa.counts(batch)
    counts[counts.sum(1) == 0, PRIOR] = 1
    shares = counts / counts.sum(1, keepdims=True)
    owners, members = taxa.orthologues(genes)
    species = taxa.of_gene[members]
    found = np.bincount(owners, shares[documents[owners], species], len(genes))
    features["species_share"] = found.clip(max=1)
    features["has_prior_species"] = np.bincount(owners, species == PRIOR, len(genes)) > 0
    features["is_foreign"] = features["species_share"] + features["has_prior_species"] == 0
