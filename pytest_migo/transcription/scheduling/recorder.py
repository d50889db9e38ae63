"""Writes the outcomes of tasks to the cache, and resolves their futures."""

from collections.abc import Mapping

from pytest_migo.core.errors import CaseError, MigoError
from pytest_migo.transcription.caching.fingerprints import AudioHasher
from pytest_migo.transcription.caching.input_chain import ROOT_NODE_ID
from pytest_migo.transcription.caching.transcript_cache import Outcome, TranscriptCache
from pytest_migo.transcription.models import Model
from pytest_migo.transcription.scheduling.task_queue import PendingTask
from pytest_migo.transcription.transcript import Transcription, TranscriptionJob
from pytest_migo.transcription.worker.protocol import TaskCompleted
from pytest_migo.transcription.worker_messages import FilesAccessed


class OutcomeRecorder:
    def __init__(self, model: Model, cache: TranscriptCache, hasher: AudioHasher) -> None:
        self._model = model
        self._cache = cache
        self._hasher = hasher
        self._file_states = model.file_states
        self._environment_states: Mapping[str, object] = {}
        self._input_node_id = ROOT_NODE_ID  # covers the reads of all workers so far
        self._has_completed_task = False

    @property
    def has_transcript(self) -> bool:
        """Whether any task has succeeded, in a worker or from the cache."""
        return self._has_completed_task or self._cache.has_hit

    def record_file_access(self, task: PendingTask, event: FilesAccessed) -> None:
        if snapshot := self._model.snapshot:
            self._input_node_id = self._cache.input_chain.append_reads(
                self._input_node_id, event.reads, is_reusable=self._model.is_reusable
            )
            task.has_verified_dependencies = event.dependency_digest == snapshot.digest

    def record_success(self, task: PendingTask, event: TaskCompleted) -> None:
        self._has_completed_task = True
        input_digests = self._cache.input_chain.get_digests(self._input_node_id)
        assert input_digests is not None  # The nodes that this process appended are in memory.
        transcription = Transcription(
            transcript=event.transcript,
            audio_sha256=task.fingerprint.audio_sha256 if task.fingerprint else None,
            audio_seconds=event.audio_seconds,
            inference_seconds=event.inference_seconds,
            fresh=True,
            input_digests=input_digests,
        )
        task.set_outcome(self._store_outcome(task, transcription))

    def record_failure(self, task: PendingTask, message: str) -> None:
        task.set_outcome(self._store_outcome(task, CaseError(message)))

    def _store_outcome(self, task: PendingTask, outcome: Outcome) -> Outcome:
        """Cache `outcome`, unless the audio, weights or packages no longer match the key."""
        self._file_states = self._model.verify_checkpoint(self._file_states)
        self._environment_states = self._model.verify_environment(self._environment_states)
        job, fingerprint = task.task.source, task.fingerprint
        if not (fingerprint and isinstance(job, TranscriptionJob)):
            return outcome
        try:
            is_unchanged = self._hasher.compute_fingerprint(job) == fingerprint
        except MigoError:
            is_unchanged = False
        if not is_unchanged:
            return CaseError(f"{job.audio}: the audio file changed during the run. Run again.")
        if isinstance(outcome, CaseError):
            self._cache.write_failure(fingerprint, job.audio, outcome)
        else:
            is_reusable = not self._model.snapshot or task.has_verified_dependencies
            self._cache.write_transcription(
                fingerprint, outcome, self._input_node_id, is_reusable=is_reusable
            )
        return outcome
