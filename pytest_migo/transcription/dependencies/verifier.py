"""Decides from a worker's file activity whether its model still has the hashed dependencies."""

from pathlib import Path

from pytest_migo.transcription.backend import Dependencies
from pytest_migo.transcription.dependencies.snapshot import OutputRecords, take_snapshot
from pytest_migo.transcription.worker.files import stat_files
from pytest_migo.transcription.worker.protocol import FileActivity, LogOpened
from pytest_migo.transcription.worker_messages import FilesAccessed


class DependencyVerifier:
    """Must be created before the model is loaded."""

    def __init__(self, dependencies: Dependencies, cache_directory: Path) -> None:
        # The states precede the digests, so that an edit between them is detected.
        self.initial_states = stat_files(dict.fromkeys(dependencies.paths), cache_directory)
        self.snapshot = take_snapshot(dependencies, cache_directory)
        self._output_records = OutputRecords(cache_directory)

    def record_log(self, event: LogOpened) -> None:
        self._output_records.record_log(event.path)

    def verify_activity(self, activity: FileActivity) -> FilesAccessed:
        digest: str | None = self.snapshot.digest
        records = self._output_records
        for path, state, is_output, is_modified_by_every_task in activity.changes:
            if is_output or (is_modified_by_every_task and records.has_record(path)):
                records.record_write(path, state, self.snapshot.file_digests.get(path))
            else:
                digest = None
        return FilesAccessed(activity.task_id, digest, activity.reads)
