"""Calls Ray's workers with the sources. Ray places the workers, and tells when one has died."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, RayActorError, RayTaskError

from clnn.cluster.job import Camera, File, Job, Source
from clnn.cluster.worker import Worker
from clnn.errors import Error

log = logging.getLogger("clnn")

# A file or a model that crashes its process would otherwise go round for ever.
ATTEMPTS = 3
# For the other workers once the first is ready, so that it does not take every source.
START_SECONDS = 30
STOP_SECONDS = 20
# The wait before a failed camera starts again doubles up to this.
LONGEST_RETRY_SECONDS = 10


@dataclass(order=True)
class Slot:
    """Room for a stream. The lowest number is on the worker with the fewest streams."""

    number: int
    worker: Any = field(compare=False)


class Pool:
    def __init__(self, job: Job, workers: int, streams: int, resources: dict[str, float]) -> None:
        self._job, self._streams = job, streams
        self._actor = ray.remote(Worker).options(
            # The streams' calls, and the two that report and stop.
            max_concurrency=streams + 2,
            scheduling_strategy="SPREAD",
            **resources,
        )
        self._ready = [asyncio.Event() for _ in range(workers)]
        self._living: set[Any] = set()
        self._free: asyncio.PriorityQueue[Slot] = asyncio.PriorityQueue()
        self.failed: set[str] = set()  # Also cameras that have come back, as they lost results.

    async def run(self, sources: Sequence[Source]) -> None:
        """Returns when each file is done or has failed. Raises Error if no worker can start."""
        try:
            async with asyncio.TaskGroup() as group:
                keepers = [group.create_task(self._keep_worker(each)) for each in self._ready]
                ready = [group.create_task(each.wait()) for each in self._ready]
                await asyncio.wait(ready, return_when=asyncio.FIRST_COMPLETED)
                await asyncio.wait(ready, timeout=START_SECONDS)
                await asyncio.gather(*map(self._process, sources))
                for task in keepers + ready:
                    task.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    def stop_cameras(self) -> None:
        """Blocks while their last results are delivered."""
        calls = [worker.stop_cameras.remote() for worker in self._living]
        if calls:
            ray.wait(calls, num_returns=len(calls), timeout=STOP_SECONDS)
        unfinished = 0
        for call in calls:
            try:
                for key, cause in ray.get(call, timeout=1).items():
                    self._note_failure(key, cause)
            except (GetTimeoutError, RayActorError):
                unfinished += 1
        if unfinished:
            raise Error(f"{unfinished} workers did not deliver their last results in time")

    async def _keep_worker(self, ready: asyncio.Event) -> None:
        while True:
            try:
                worker = await self._start_worker()
            except Error as error:
                # Once the job has worked, one node is at fault, and must not end the others' work.
                if not any(each.is_set() for each in self._ready):
                    raise
                log.error("%s", error)
                await asyncio.sleep(START_SECONDS)
                continue
            self._living.add(worker)
            for number in range(self._streams):
                self._free.put_nowait(Slot(number, worker))
            ready.set()
            try:
                await worker.report_for_ever.remote()
            except RayActorError:
                log.warning("A worker was lost. Another starts as soon as Ray has a device for it")
            self._retire(worker)

    async def _start_worker(self) -> Any:
        for _ in range(ATTEMPTS):
            worker = self._actor.remote(self._job)
            try:
                log.info("A worker is ready on %s", await worker.load.remote())
                return worker
            except RayTaskError as error:
                ray.kill(worker)
                raise Error(f"A worker cannot start: {error.cause}") from None
            except RayActorError as error:
                cause = error
                ray.kill(worker)
        raise Error(f"A worker cannot start: {cause}")

    def _retire(self, worker: Any) -> None:
        self._living.discard(worker)
        # One that is merely out of reach must not go on with streams that have moved.
        ray.kill(worker)

    async def _process(self, source: Source) -> None:
        wait_seconds = 1
        while True:
            try:
                frames = await self._process_on_any_worker(source)
                log.info("%s: %d frames", source.key, frames)
            except (Error, RayTaskError) as error:
                self._note_failure(source.key, getattr(error, "cause", error))
            if not isinstance(source, Camera):
                return
            log.info("%s starts again in %d s", source.key, wait_seconds)
            await asyncio.sleep(wait_seconds)
            wait_seconds = min(2 * wait_seconds, LONGEST_RETRY_SECONDS)

    def _note_failure(self, key: str, cause: object) -> None:
        self.failed.add(key)
        log.error("%s failed: %s", key, cause)

    async def _process_on_any_worker(self, source: Source) -> int:
        losses = 0
        while losses < ATTEMPTS or not isinstance(source, File):
            slot = await self._free.get()
            if slot.worker not in self._living:
                continue
            try:
                return await slot.worker.process.remote(source)
            except RayActorError:
                self._retire(slot.worker)
                losses += 1
                log.warning("%s lost its worker, and moves to another", source.key)
            finally:
                self._free.put_nowait(slot)
        raise Error(f"{ATTEMPTS} workers died with it")
