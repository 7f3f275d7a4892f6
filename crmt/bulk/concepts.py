"""The concepts that an export asks for, from the hierarchies that `batch` left in its output."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from crmt.bulk.output import concept_file, read_table
from crmt.errors import CrmtError
from crmt.ids import base_id, mirrored_id, to_curie
from crmt.sets import rules_of
from crmt.storage.folder import Folder


def choose_concepts(
    out: Folder, sets: Sequence[str], concepts: Sequence[str], *, descendants: bool
) -> dict[str, pa.Array]:
    """For each set, the ids that `concepts` stand for there."""
    chosen = {}
    unknown = dict.fromkeys(concepts)
    for set_name in sets:
        table = read_table(out, concept_file(set_name), ["id", "parents"])
        children = table["id"].take(pc.list_parent_indices(table["parents"]))
        parents = pc.list_flatten(table["parents"])
        roots = set()
        for concept in concepts:
            spellings = pa.array(_spellings(concept, set_name), pa.string())
            known = pc.or_(pc.is_in(spellings, table["id"]), pc.is_in(spellings, parents))
            if found := spellings.filter(known).to_pylist():
                roots.update(found)
                unknown.pop(concept, None)
        ids = level = pa.array(sorted(roots), pa.string())
        while descendants and len(level):
            level = pc.unique(children.filter(pc.is_in(parents, level))).cast(pa.string())
            level = level.filter(pc.invert(pc.is_in(level, ids)))
            ids = pa.concat_arrays([ids, level])
        chosen[set_name] = ids
    if unknown:
        raise CrmtError(
            f"{out}: the model that made it has no concept {next(iter(unknown))!r} in "
            f"{', '.join(sets)}. Give a current id, such as CL:0000540."
        )
    return chosen


def _spellings(concept: str, set_name: str) -> list[str]:
    curie = to_curie(concept.strip())
    return [curie, base_id(curie), mirrored_id(curie)] if rules_of(set_name).mirrors else [curie]
