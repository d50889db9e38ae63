"""The history's SQLite file: its schema, migrations, transactions and blobs."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from pytest_migo.core.errors import MigoError, UsageError
from pytest_migo.results.files import parse_results
from pytest_migo.results.schema import RunRecord
from pytest_migo.support.filesystem import ensure_directory
from pytest_migo.support.hashing import hash_bytes

APPLICATION_ID = int.from_bytes(b"MiGo")
SCHEMA_VERSION = 2
LOCK_TIMEOUT_SECONDS = 120

_VERSION_1_TABLES = (
    """CREATE TABLE runs (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL,
        time TEXT NOT NULL,
        git_commit TEXT,
        passed INTEGER,
        outline INTEGER NOT NULL REFERENCES blobs
    )""",
    """CREATE TABLE models (
        number INTEGER PRIMARY KEY,
        run INTEGER NOT NULL REFERENCES runs,
        plan TEXT NOT NULL,
        plan_digest TEXT NOT NULL,
        model TEXT NOT NULL,
        role TEXT NOT NULL,
        identity TEXT NOT NULL,
        partial INTEGER NOT NULL,
        errors INTEGER NOT NULL,
        words INTEGER NOT NULL,
        case_set INTEGER NOT NULL REFERENCES case_sets,
        case_fields TEXT NOT NULL
    )""",
    """CREATE TABLE categories (
        model INTEGER NOT NULL REFERENCES models,
        position INTEGER NOT NULL,
        category TEXT NOT NULL,
        errors INTEGER NOT NULL,
        words INTEGER NOT NULL,
        PRIMARY KEY (model, position)
    ) WITHOUT ROWID""",
    "CREATE TABLE case_sets (number INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE)",
    """CREATE TABLE cases (
        case_set INTEGER NOT NULL REFERENCES case_sets,
        position INTEGER NOT NULL,
        category TEXT NOT NULL,
        condition TEXT,
        id TEXT NOT NULL,
        status TEXT NOT NULL,
        words INTEGER NOT NULL,
        substitutions INTEGER NOT NULL,
        deletions INTEGER NOT NULL,
        insertions INTEGER NOT NULL,
        PRIMARY KEY (case_set, position)
    ) WITHOUT ROWID""",
    """CREATE TABLE blobs (
        number INTEGER PRIMARY KEY,
        digest BLOB NOT NULL UNIQUE,
        content BLOB NOT NULL
    )""",
)
_METRIC_VALUES_TABLE = """CREATE TABLE metric_values (
    model INTEGER NOT NULL REFERENCES models,
    category TEXT,
    metric TEXT NOT NULL,
    value REAL NOT NULL
)"""


class DamagedHistoryError(Exception):
    """The tables are inconsistent."""


@contextmanager
def open_for_writing(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction, which includes any migration. Other writers wait for its lock."""
    with _translate_errors(path, "write"):
        ensure_directory(path.parent)
        with closing(_connect_database(path, "rwc")) as database, database:
            database.execute("BEGIN IMMEDIATE")
            _migrate_schema(database, _read_schema_version(database, path))
            yield database


@contextmanager
def open_for_reading(path: Path) -> Iterator[sqlite3.Connection | None]:
    """Yields None if no run is recorded yet. It neither creates nor migrates the file."""
    with _translate_errors(path, "read"):
        if not path.exists():
            yield None
            return
        # Not read-only: SQLite must be able to roll back the transaction of a killed writer.
        with closing(_connect_database(path, "rw")) as database:
            database.execute("BEGIN")
            yield None if _read_schema_version(database, path) is None else database


def check_history(path: Path) -> None:
    """Raise if `path` exists and is not a history of a supported version."""
    with open_for_reading(path):
        pass


def compact_database(path: Path) -> None:
    """Shrink the file, which also erases the content of deleted rows."""
    with _translate_errors(path, "compact"), closing(_connect_database(path, "rw")) as database:
        database.execute("VACUUM")


def insert_row(database: sqlite3.Connection, table: str, **values: object) -> int:
    placeholders = ", ".join("?" * len(values))
    statement = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({placeholders})"
    return database.execute(statement, tuple(values.values())).lastrowid or 0


def insert_metric_values(database: sqlite3.Connection, model_number: int, run: RunRecord) -> None:
    database.executemany(
        "INSERT INTO metric_values VALUES (?, ?, ?, ?)",
        (
            (model_number, category, metric, value)
            for category, aggregate in ((None, run.overall), *run.categories.items())
            for metric, value in aggregate.metrics.items()
        ),
    )


def find_by_digest(database: sqlite3.Connection, table: str, digest: bytes) -> int | None:
    row = database.execute(f"SELECT number FROM {table} WHERE digest = ?", (digest,)).fetchone()
    return int(row[0]) if row else None


def store_blob(database: sqlite3.Connection, content: bytes) -> int:
    """The number of the blob with this content, which is inserted if it is new."""
    digest = bytes.fromhex(hash_bytes(content))
    return find_by_digest(database, "blobs", digest) or insert_row(
        database, "blobs", digest=digest, content=zlib.compress(content, level=1)
    )


def read_blob(database: sqlite3.Connection, number: int) -> bytes:
    row = database.execute("SELECT content FROM blobs WHERE number = ?", (number,)).fetchone()
    if row is None:
        raise DamagedHistoryError(f"blob {number} is missing")
    return zlib.decompress(row[0])


def _migrate_schema(database: sqlite3.Connection, version: int | None) -> None:
    if version is None:
        for statement in _VERSION_1_TABLES:
            database.execute(statement)
        database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    if (version or 0) < 2:
        database.execute(_METRIC_VALUES_TABLE)
        _backfill_metric_values(database)
        database.execute("PRAGMA user_version = 2")


def _backfill_metric_values(database: sqlite3.Connection) -> None:
    for run_number, outline in database.execute("SELECT number, outline FROM runs").fetchall():
        models = database.execute(
            "SELECT number FROM models WHERE run = ? ORDER BY number", (run_number,)
        ).fetchall()
        # One damaged past run must not prevent the recording of new ones.
        with suppress(UsageError, DamagedHistoryError, zlib.error):
            results = parse_results(read_blob(database, outline), f"Run {run_number}")
            for (model_number,), run in zip(models, results.runs, strict=False):
                insert_metric_values(database, model_number, run)


def _connect_database(path: Path, mode: str) -> sqlite3.Connection:
    # The default journal, unlike WAL, works on network file systems and leaves a single file.
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(uri, uri=True, timeout=LOCK_TIMEOUT_SECONDS, isolation_level=None)


def _read_schema_version(database: sqlite3.Connection, path: Path) -> int | None:
    """None if the database is empty."""
    if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
        return None
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise UsageError(f"{path} is another program's database. Pass another history file.")
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > SCHEMA_VERSION:
        raise UsageError(
            f"{path} has schema version {version}, but this pytest-migo supports versions up to "
            f"{SCHEMA_VERSION}. Upgrade pytest-migo, or pass another history file."
        )
    return version


@contextmanager
def _translate_errors(path: Path, action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MigoError(f"Cannot {action} the history {path}: {error.strerror}.") from error
    except (sqlite3.Error, zlib.error, DamagedHistoryError) as error:
        is_missing_table = getattr(error, "sqlite_errorname", "") == "SQLITE_ERROR"
        if isinstance(error, sqlite3.OperationalError) and not is_missing_table:
            raise MigoError(f"Cannot {action} the history {path}: {error}.") from error
        raise UsageError(
            f"{path} is damaged or is not a history ({error}). "
            "Restore it from a backup, or move it to start a new history."
        ) from error
