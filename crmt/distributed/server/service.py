"""One replica's model, and the batching of requests for it."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from ray import serve

from crmt.document import Document
from crmt.formats.json_columns import json_documents
from crmt.ontology.index import Concept
from crmt.pipeline.annotator import Annotator, load
from crmt.pipeline.finish import MinScore
from crmt.pipeline.grounding.grounder import Grounding
from crmt.stages.override_file import Rule

Result = TypeVar("Result")

REQUESTS_PER_REPLICA = 64
_LARGE_CHARACTERS = 30_000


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
        # Annotation must not hold up the event loop, nor a large request the small ones.
        self._thread = ThreadPoolExecutor(1)
        self._slow_lane = ThreadPoolExecutor(1) if self._annotator.is_thread_safe else self._thread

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

    async def annotate(self, job: Job) -> list[str]:
        """Each document with its mentions, as JSON."""
        if sum(len(document.text) for document in job.documents) > _LARGE_CHARACTERS:
            loop = asyncio.get_running_loop()
            return (await loop.run_in_executor(self._slow_lane, self._annotate_together, [job]))[0]
        outcome = await self._annotate_batch(job)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    # No request waits for company: a batch is whatever arrived during the one before.
    @serve.batch(max_batch_size=REQUESTS_PER_REPLICA, batch_wait_timeout_s=0)
    async def _annotate_batch(self, jobs: list[Job]) -> list[list[str] | Exception]:
        return await self._in_turn(lambda: self._outcomes(jobs))

    async def _in_turn(self, work: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def _outcomes(self, jobs: list[Job]) -> list[list[str] | Exception]:
        try:
            return [*self._annotate_together(jobs)]
        except Exception as error:
            # One bad text must not fail other people's requests.
            return [error] if len(jobs) == 1 else [self._outcomes([job])[0] for job in jobs]

    def _annotate_together(self, jobs: list[Job]) -> list[list[str]]:
        usual = _answers(self._annotator, [job for job in jobs if job.min_score is None])
        special = _answers(self._unfiltered, [job for job in jobs if job.min_score is not None])
        return [
            list(islice(usual if job.min_score is None else special, len(job.documents)))
            for job in jobs
        ]


def _answers(annotator: Annotator, jobs: Sequence[Job]) -> Iterator[str]:
    """The jobs' documents, each with the mentions that its job asks for."""
    documents = [document for job in jobs for document in job.documents]
    mentions = annotator.annotate_table([document.text for document in documents])
    owners = np.arange(len(jobs)).repeat([len(job.documents) for job in jobs])
    owners = owners[mentions["document"].to_numpy()]
    sets = pc.index_in(mentions["set"], pa.array(annotator.sets)).to_numpy()
    is_wanted = np.array([[name in job.sets for name in annotator.sets] for job in jobs])
    least = np.array([job.min_score or 0 for job in jobs])
    kept = is_wanted[owners, sets] & (mentions["score"].to_numpy() >= least[owners])
    yield from json_documents(documents, mentions.filter(kept))
