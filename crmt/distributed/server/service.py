"""One replica's model, and the batching of requests for it."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

from ray import serve

from crmt.document import Document
from crmt.ontology.index import Concept
from crmt.pipeline.annotator import Annotator, load
from crmt.pipeline.finish import MinScore
from crmt.pipeline.grounding.grounder import Grounding
from crmt.stages.override_file import Rule

Result = TypeVar("Result")

REQUESTS_PER_REPLICA = 64


@dataclass(frozen=True)
class ModelChoice:
    path: str | None
    sets: str | None
    min_score: MinScore
    overrides: Sequence[Rule] = ()
    """Read already, so that no other node needs the file."""
    negation: bool = False

    def load(self) -> Annotator:
        return load(
            self.path,
            sets=self.sets,
            min_score=self.min_score,
            overrides=self.overrides,
            negation=self.negation,
        )


@dataclass(frozen=True)
class Job:
    """What one request asks for."""

    documents: Sequence[Document]
    sets: Sequence[str]
    min_score: float | None


class Service:
    def __init__(self, model: ModelChoice) -> None:
        self._annotator = model.load()
        # A request may ask for less certain mentions than the server gives by default.
        self._unfiltered = self._annotator.with_min_score(0.0)
        self._annotator.annotate("Compile the kernels before the first request.")
        self.sets = self._annotator.sets
        self.fingerprint = self._annotator.fingerprint
        # The annotator serves one caller at a time, and must not hold up the event loop.
        self._thread = ThreadPoolExecutor(1)

    async def concept(self, identifier: str) -> Concept | None:
        return await self._in_turn(lambda: self._annotator.concept(identifier))

    async def search(self, name: str, limit: int) -> list[Concept]:
        return await self._in_turn(lambda: self._annotator.search(name, limit=limit))

    async def relatives(self, identifier: str, kind: str) -> list[str]:
        find = self._annotator.ancestors if kind == "ancestors" else self._annotator.descendants
        return await self._in_turn(lambda: [concept.id for concept in find(identifier)])

    async def ground(
        self, names: list[str], context: str | None, sets: Sequence[str], top: int
    ) -> list[list[Grounding]]:
        contexts = [context] * len(names)
        return await self._in_turn(
            lambda: list(self._annotator.ground_many(names, contexts, top=top, sets=sets))
        )

    async def annotate(self, job: Job) -> list[Document]:
        outcome = await self._annotate_batch(job)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    # No request waits for company: a batch is whatever arrived during the one before.
    @serve.batch(max_batch_size=REQUESTS_PER_REPLICA, batch_wait_timeout_s=0)
    async def _annotate_batch(self, jobs: list[Job]) -> list[list[Document] | Exception]:
        return await self._in_turn(lambda: self._outcomes(jobs))

    async def _in_turn(self, work: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def _outcomes(self, jobs: list[Job]) -> list[list[Document] | Exception]:
        try:
            return [*self._annotate_together(jobs)]
        except Exception as error:
            # One bad text must not fail other people's requests.
            return [error] if len(jobs) == 1 else [self._outcomes([job])[0] for job in jobs]

    def _annotate_together(self, jobs: list[Job]) -> list[list[Document]]:
        usual = [d for job in jobs if job.min_score is None for d in job.documents]
        special = [d for job in jobs if job.min_score is not None for d in job.documents]
        annotated = self._annotator.annotate_many(usual), self._unfiltered.annotate_many(special)
        return [
            [_narrowed(next(annotated[job.min_score is not None]), job) for _ in job.documents]
            for job in jobs
        ]


def _narrowed(document: Document, job: Job) -> Document:
    least = job.min_score or 0
    mentions = tuple(m for m in document.mentions if m.set in job.sets and m.score >= least)
    return replace(document, mentions=mentions)
