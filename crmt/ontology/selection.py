"""Which of a file's classes an annotation set uses, and under which ids."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from crmt.errors import CrmtError
from crmt.ids import mirrored_id, prefix, to_curie
from crmt.ontology.hierarchy import Hierarchy
from crmt.ontology.terms import Ontology, Synonym, Term, collector_paused


@dataclass(frozen=True)
class Selection:
    """Rules, not a list of classes, so that they also fit a newer release of the ontology."""

    prefixes: tuple[str, ...] = ()
    """The set's own id prefixes. None means the file's main prefix, and `all` every one."""
    namespace: str = ""
    """The one namespace to keep, as for the three parts of GO. Classes without any stay."""
    extensions: bool = False
    """Whether to keep extension classes too, whose prefixes end in `_EXT`."""
    excluded_subtrees: tuple[str, ...] = ()
    substitutes: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    """Unused classes, each with the classes that are used in its place, if any."""
    mirror_all: bool = False
    """Whether every other class of the set's own prefixes goes by its mirrored id."""
    subtrees: tuple[str, ...] = ()
    """The only subtrees to keep, if any are named."""
    capitalised: bool = False
    """Whether its names give ordinary words a capital, which then says nothing."""
    variants: bool = False
    """Whether to index the names that `variants` derives too."""
    adaptive: bool = False
    """Whether its names decide those two, as for an ontology that crmt knows nothing of."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "prefixes": list(self.prefixes),
            "namespace": self.namespace,
            "extensions": self.extensions,
            "excluded_subtrees": list(self.excluded_subtrees),
            "substitutes": {unused: list(used) for unused, used in self.substitutes.items()},
            "mirror_all": self.mirror_all,
            # Absent by default, so that the fingerprints of earlier searches still hold.
            **({"subtrees": list(self.subtrees)} if self.subtrees else {}),
            **({"capitalised": True} if self.capitalised else {}),
            **({"variants": True} if self.variants else {}),
            **({"adaptive": True} if self.adaptive else {}),
        }

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Selection":
        return cls(
            prefixes=tuple(record["prefixes"]),
            namespace=record["namespace"],
            extensions=record["extensions"],
            excluded_subtrees=tuple(record["excluded_subtrees"]),
            substitutes={unused: tuple(used) for unused, used in record["substitutes"].items()},
            mirror_all=record["mirror_all"],
            subtrees=tuple(record.get("subtrees", ())),
            capitalised=record.get("capitalised", False),
            variants=record.get("variants", False),
            adaptive=record.get("adaptive", False),
        )

    def apply(self, ontology: Ontology) -> Ontology:
        """The set's own, current, usable classes, with their ids as the corpus writes them.

        Every parent is one of these classes. Unchanged terms are shared with `ontology`.
        """
        with collector_paused():
            terms, renamed = self._choose(ontology)
            _add_substituted(terms, renamed, ontology)
            _add_obsolete_ids(terms, renamed, ontology)
            for term in terms.values():
                for parent in term.parents:
                    if parent not in terms:
                        parents = _usable_parents(term, terms, renamed, ontology)
                        terms[term.id] = replace(term, parents=parents)
                        break
        return replace(ontology, terms=terms)

    def _choose(self, ontology: Ontology) -> tuple[dict[str, Term], dict[str, tuple[str, ...]]]:
        """The classes that keep their ids, and the new ids of the others."""
        own = set(self.prefixes or main_prefixes(ontology))
        own = set(map(prefix, ontology.terms)) if own == {"all"} else own
        excluded = Hierarchy(ontology).subtrees(self.excluded_subtrees)
        if self.subtrees:
            roots = _roots(ontology, self.subtrees)
            excluded |= ontology.terms.keys() - Hierarchy(ontology).subtrees(roots)
        kept: dict[str, Term] = {}
        renamed: dict[str, tuple[str, ...]] = {}
        for concept, term in ontology.terms.items():
            if term.obsolete or concept in excluded:
                continue
            name = prefix(concept)
            if name in own:
                if self.namespace and term.namespace not in (self.namespace, ""):
                    continue
            elif not (self.extensions and name.endswith("_EXT")):
                continue
            if concept in self.substitutes:
                renamed[concept] = self.substitutes[concept]
            elif self.mirror_all and name in own:
                renamed[concept] = (mirrored_id(concept),)
            else:
                kept[concept] = term
        return kept, renamed


def _roots(ontology: Ontology, given: Iterable[str]) -> list[str]:
    """The classes with these ids or IRIs, in any letter case, and with `_` or `:`."""

    def loose(concept: str) -> str:
        return concept.lower().replace("_", ":")

    terms = ontology.terms.values()
    known = {loose(each): each for term in terms for each in (term.id, *term.parents)}
    roots = []
    for each in given:
        root = each if each in ontology.terms else known.get(loose(to_curie(each)))
        if not root:
            raise CrmtError(
                f"the ontology has no class {each}, the root of one of the set's subtrees. "
                "Give `crmt ontology add` another --subtree, or --subtree all."
            )
        roots.append(root)
    return roots


def main_prefixes(ontology: Ontology) -> tuple[str, ...]:
    """The prefixes that a file declares as its own, else its commonest. The rest are imports.

    Prefixes such as `EDAM_data` and `EDAM_topic` belong together.
    """
    counts = Counter(map(prefix, ontology.terms))
    declared = {name.lower() for name in ontology.prefixes}
    family = {name: name if name.endswith("_EXT") else name.partition("_")[0] for name in counts}
    own = tuple(name for name in counts if {name.lower(), family[name].lower()} & declared)
    commonest = [family[name] for name, _ in counts.most_common(1)]
    return own or tuple(name for name in counts if family[name] in commonest)


def _add_substituted(
    terms: dict[str, Term], renamed: Mapping[str, tuple[str, ...]], ontology: Ontology
) -> None:
    replaced = Counter(target for targets in renamed.values() for target in targets)
    for concept, targets in renamed.items():
        source = ontology.terms[concept]
        for target in targets:
            term = terms.get(target) or Term(target, source.name, namespace=source.namespace)
            names = source.synonyms
            if source.name and source.name != term.name:
                names = (Synonym(source.name), *names)
            aliases = (concept, *source.aliases)
            if len(targets) > 1:
                # Only context tells which substitute the old names and ids mean.
                names, aliases = tuple(name._replace(scope="RELATED") for name in names), ()
            # A class that merges several could otherwise become its own ancestor.
            parents = source.parents if replaced[target] == 1 else ()
            terms[target] = replace(
                term,
                name=term.name or source.name,
                synonyms=tuple(dict.fromkeys(term.synonyms + names)),
                parents=tuple(dict.fromkeys(term.parents + parents)),
                aliases=term.aliases + aliases,
            )


def _add_obsolete_ids(
    terms: dict[str, Term], renamed: Mapping[str, tuple[str, ...]], ontology: Ontology
) -> None:
    for old in ontology.terms.values():
        if not (old.obsolete and old.replaced_by):
            continue
        current, seen = old, set()
        while current.obsolete and current.replaced_by in ontology.terms and current.id not in seen:
            seen.add(current.id)
            current = ontology.terms[current.replaced_by]
        targets = renamed.get(current.id, (current.id,))
        if len(targets) == 1 and (term := terms.get(targets[0])):
            aliases = dict.fromkeys((*term.aliases, old.id, *old.aliases))
            terms[term.id] = replace(term, aliases=tuple(aliases))


def _usable_parents(
    term: Term,
    terms: Mapping[str, Term],
    renamed: Mapping[str, Iterable[str]],
    ontology: Ontology,
) -> tuple[str, ...]:
    """The parents under their new ids. A parent that is left out gives way to its own parents."""
    found: list[str] = []
    queue = list(term.parents)
    for parent in queue:
        if parent in terms:
            found.append(parent)
        elif targets := renamed.get(parent):
            found.extend(targets)
        elif parent in ontology.terms:
            queue.extend(above for above in ontology.terms[parent].parents if above not in queue)
    return tuple(parent for parent in dict.fromkeys(found) if parent != term.id)
