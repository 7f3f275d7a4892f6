"""Walks over `is_a` links. A file with a cycle in them does no harm."""

from collections import defaultdict
from collections.abc import Iterable

from crmt.ontology.terms import Ontology


class Hierarchy:
    def __init__(self, ontology: Ontology) -> None:
        self._terms = ontology.terms

    def __contains__(self, concept: str) -> bool:
        return concept in self._terms

    def ancestors(self, concept: str) -> dict[str, int]:
        """The shortest distance to each ancestor, and 0 to the concept itself, known or not."""
        distances = {concept: 0}
        queue = [concept]
        for child in queue:
            term = self._terms.get(child)
            for parent in term.parents if term else ():
                if parent not in distances:
                    distances[parent] = distances[child] + 1
                    queue.append(parent)
        return distances

    def subtrees(self, roots: Iterable[str]) -> set[str]:
        """The roots and all their descendants."""
        found = set(roots)
        if not found:
            return found
        children = defaultdict(list)
        for term in self._terms.values():
            for parent in term.parents:
                children[parent].append(term.id)
        queue = list(found)
        for parent in queue:
            new = set(children.get(parent, ())) - found
            found |= new
            queue.extend(new)
        return found
