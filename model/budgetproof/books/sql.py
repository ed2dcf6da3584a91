"""Books that several processes share, in SQLite or PostgreSQL.

The database only puts entries in order. In its turn a process takes the write lock, applies the
entries that it has not seen to its own keeper, decides, and appends. No rule is written in SQL.
"""

import os
import secrets
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from budgetproof.books import Books, BooksError
from budgetproof.books.entries import Alive, Dead, Entry, Limits
from budgetproof.books.seats import Seat
from budgetproof.books.state import State
from budgetproof.keeper import Keeper
from budgetproof.vocabulary import InputError

T = TypeVar("T")

VERSION = 1
_PATIENCE = 10
"""The most seconds to wait for a connection, or for another process's turn."""
_ENTRIES_PER_SNAPSHOT = 2_000

_TABLES = sa.MetaData()
_SEQ = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_SCHEMA = sa.Table("budgetproof_schema", _TABLES, sa.Column("version", sa.Integer, nullable=False))
_ENTRIES = sa.Table(
    "budgetproof_entries",
    _TABLES,
    sa.Column("seq", _SEQ, primary_key=True, autoincrement=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("holder", sa.Text, nullable=False),
    sa.Column("entry", sa.Text, nullable=False),
)
_SNAPSHOTS = sa.Table(
    "budgetproof_snapshots",
    _TABLES,
    sa.Column("seq", _SEQ, primary_key=True, autoincrement=False),
    sa.Column("state", sa.Text, nullable=False),
)
_AFTER = sa.select(_ENTRIES).where(_ENTRIES.c.seq > sa.bindparam("seq")).order_by(_ENTRIES.c.seq)
_AFTER = _AFTER.limit(5 * _ENTRIES_PER_SNAPSHOT)
_APPEND = sa.insert(_ENTRIES)
_decode: Callable[[str], Entry] = msgspec.json.Decoder(Entry).decode


class _Snapshot(msgspec.Struct):
    keeper: str
    limits: Limits | None
    seats: dict[str, Seat]
    periods: dict[str, float]
    holders: dict[str, tuple[float, float]]


class SharedBooks(Books):
    shared = True

    def __init__(self, url: str, lease: float) -> None:
        if not (isinstance(lease, int | float) and 0 < lease < 10**6):
            raise InputError(f"lease must be a number of seconds above 0, not {lease!r}")
        super().__init__()
        self.holder, self.queue.poll = f"{secrets.token_hex(6)}-", 0.05
        self._lease, self._database = lease, Database(url)
        self._connection: sa.Connection | None = None
        self._rows: list[dict[str, Any]] = []
        self._seq = self._snapshot_seq = 0
        self._torn, self._failed_at = True, 0.0
        self._database.create()
        self.turn(lambda state: None)
        _OPEN.add(self)
        threading.Thread(target=_keep_alive, args=(weakref.ref(self), lease), daemon=True).start()

    def turn(self, decide: Callable[[State], T]) -> T:
        with self.lock:
            try:
                return super().turn(decide)
            except SQLAlchemyError as error:
                self._failed_at = time.time()
                self.close()
                raise self._database.unreachable(error) from None

    def write(self, entry: Entry) -> None:
        if self.holder not in self.state.holders and not isinstance(entry, Alive):
            super().write(Alive(lease=self._lease))
        super().write(entry)

    def close(self) -> None:
        """The next turn connects again."""
        with self.lock, suppress(SQLAlchemyError):
            connection, self._connection = self._connection, None
            if connection:
                connection.close()

    def _begin(self) -> None:
        if self._rows:  # The last turn was not committed, or we cannot know that it was.
            self._rows, self._torn = [], True
        connection = self._locked()
        if self._torn:
            self._load_snapshot(connection)
        self._torn = True
        while rows := connection.execute(_AFTER, {"seq": self._seq}).all():
            for seq, at, holder, entry in rows:
                self.state.apply(self._database.read(seq, entry), at, holder)
            self._seq = seq
            self.queue.changed()
            if len(rows) < 5 * _ENTRIES_PER_SNAPSHOT:
                break
        self._torn = False
        now = time.time()
        for holder, (seen, lease) in list(self.state.holders.items()):
            # While the database was away, nobody could say that they were alive.
            if max(seen, self._failed_at) + lease < now and holder != self.holder:
                self.write(Dead(holder=holder))

    def _locked(self) -> sa.Connection:
        """A connection that was lost while it was idle is replaced at once."""
        if self._connection:
            try:
                return self._database.lock(self._connection)
            except DBAPIError as error:
                if not error.connection_invalidated:
                    raise
                self._failed_at = time.time()
                self.close()
        self._connection = self._database.engine.connect()
        return self._database.lock(self._connection)

    def _load_snapshot(self, connection: sa.Connection) -> None:
        latest = connection.execute(sa.select(_SNAPSHOTS).order_by(_SNAPSHOTS.c.seq.desc())).first()
        saved = _Snapshot(Keeper().to_json(), None, {}, {}, {})
        if latest:
            saved = self._database.read(latest.seq, latest.state, _read_snapshot)
        rest = msgspec.structs.asdict(saved)
        keeper = Keeper.from_json(rest.pop("keeper"), source=self._database.name)
        self.state.restore(keeper._machine, rest)
        self._seq = self._snapshot_seq = latest.seq if latest else 0

    def _record(self, entry: Entry, at: float) -> None:
        self._seq += 1
        text = msgspec.json.encode(entry).decode()
        self._rows.append({"seq": self._seq, "at": at, "holder": self.holder, "entry": text})

    def _commit(self) -> None:
        assert self._connection
        if self._rows:
            self._connection.execute(_APPEND, self._rows)
            if self._seq - self._snapshot_seq > self._snapshot_interval():
                self._save_snapshot(self._connection)
        self._connection.commit()
        self._rows = []

    def _snapshot_interval(self) -> int:
        """A larger state is slower to save, so it is saved less often."""
        return _ENTRIES_PER_SNAPSHOT + 4 * len(self.state.machine.accounts)

    def _save_snapshot(self, connection: sa.Connection) -> None:
        self._snapshot_seq = connection.scalar(sa.select(sa.func.max(_SNAPSHOTS.c.seq))) or 0
        if self._seq - self._snapshot_seq <= self._snapshot_interval():
            return  # Another process has made one.
        state = self.state
        saved = _Snapshot(
            state.keeper.to_json(), state.limits, state.seats, state.periods, state.holders
        )
        connection.execute(sa.delete(_SNAPSHOTS))
        text = msgspec.json.encode(saved).decode()
        connection.execute(sa.insert(_SNAPSHOTS), {"seq": self._seq, "state": text})
        self._snapshot_seq = self._seq

    def _release(self) -> None:
        if self._connection and self._connection.in_transaction():
            with suppress(SQLAlchemyError):
                self._connection.rollback()

    def _beat(self) -> None:
        """Say that this process is alive, if its death would change anything."""
        with self.lock:
            holds = any(
                self.holder in (seat.holder, *(call.holder for call in seat.flights.values()))
                for seat in self.state.seats.values()
            )
            if holds or self._unwritten:
                with suppress(BooksError):
                    self.turn(lambda state: self.write(Alive(lease=self._lease)))


def _read_snapshot(text: str) -> _Snapshot:
    return msgspec.json.decode(text, type=_Snapshot)


def _keep_alive(books: "weakref.ref[SharedBooks]", lease: float) -> None:
    while True:
        time.sleep(lease / 4)
        if (alive := books()) is None:
            return
        alive._beat()
        del alive


class Database:
    """The tables, and what differs between SQLite and PostgreSQL."""

    def __init__(self, url: str) -> None:
        try:
            parsed = sa.make_url(url)
        except (ArgumentError, ValueError):
            parsed = sa.make_url("none://")
        self._sqlite = parsed.drivername == "sqlite"
        self.name = parsed.set(query={}).render_as_string(hide_password=True)
        self.file: Path | None = None
        options: dict[str, Any]
        if self._sqlite and parsed.database not in (None, "", ":memory:"):
            self.file = Path(str(parsed.database)).expanduser().absolute()
            parsed = parsed.set(database=str(self.file))
            options = {"timeout": _PATIENCE, "check_same_thread": False, "isolation_level": None}
        elif parsed.get_backend_name() in ("postgresql", "postgres"):
            parsed = parsed.set(drivername="postgresql+psycopg")
            options = {"connect_timeout": _PATIENCE, "tcp_user_timeout": 2_000 * _PATIENCE}
        else:
            raise InputError(
                "books must be a URL such as sqlite:///books.db or postgresql://host/db"
            )
        try:
            self.engine = sa.create_engine(parsed, poolclass=sa.NullPool, connect_args=options)
        except ImportError as error:
            raise InputError("PostgreSQL needs `pip install 'budgetproof[postgresql]'`") from error
        sa.event.listen(self.engine, "connect", self._set_up)

    def _set_up(self, connection: Any, _: object) -> None:
        if self._sqlite:
            connection.execute("PRAGMA synchronous = FULL")
            return
        # A process that hangs in its turn must not hold the others up for ever.
        connection.execute(f"SET lock_timeout = '{_PATIENCE}s'")
        connection.execute(f"SET idle_in_transaction_session_timeout = '{_PATIENCE}s'")
        connection.execute("SET synchronous_commit = on")
        connection.commit()

    def lock(self, connection: sa.Connection) -> sa.Connection:
        if self._sqlite:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.exec_driver_sql(f"LOCK TABLE {_SCHEMA.name} IN EXCLUSIVE MODE")
        return connection

    def create(self) -> None:
        """Make the tables, unless they are there. Books of another version are not touched."""
        try:
            with self.engine.connect() as connection:
                if not self._has_books(connection):
                    first = (
                        "BEGIN IMMEDIATE" if self._sqlite else "SELECT pg_advisory_xact_lock(27)"
                    )
                    connection.exec_driver_sql(first)
                    if not self._has_books(connection):
                        _TABLES.create_all(connection)
                        connection.execute(sa.insert(_SCHEMA), {"version": VERSION})
                connection.commit()
                if self._sqlite:
                    with suppress(DBAPIError):  # Another process is doing the same.
                        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        except SQLAlchemyError as error:
            raise self.unreachable(error) from None

    def entries(self) -> Iterator[tuple[float, Entry]]:
        """All that the books hold, with the time of each. This writes nothing."""
        if self.file and not self.file.is_file():
            raise InputError(f"{self.name}: no such file")
        try:
            with self.engine.connect() as connection:
                if not self._has_books(connection):
                    raise InputError(f"{self.name}: it holds no books of budgetproof")
                seq = 0
                while rows := connection.execute(_AFTER, {"seq": seq}).all():
                    for seq, at, _, entry in rows:
                        yield at, self.read(seq, entry)
        except SQLAlchemyError as error:
            raise InputError(str(self.unreachable(error))) from None

    def read(self, seq: int, text: str, decode: Callable[[str], Any] = _decode) -> Any:
        try:
            return decode(text)
        except msgspec.MsgspecError as error:
            raise InputError(f"{self.name}: entry {seq} is damaged: {error}") from None

    def unreachable(self, error: SQLAlchemyError) -> BooksError:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        return BooksError(f"{self.name}: the books cannot be reached: {cause}")

    def _has_books(self, connection: sa.Connection) -> bool:
        if not sa.inspect(connection).has_table(_SCHEMA.name):
            return False
        if (version := connection.scalar(sa.select(_SCHEMA.c.version))) != VERSION:
            raise InputError(
                f"{self.name}: these books are of version {version!r:.20}, and this budgetproof "
                f"reads only {VERSION}"
            )
        return True


_OPEN: "weakref.WeakSet[SharedBooks]" = weakref.WeakSet()
_FORKING = threading.local()


def _before_fork() -> None:
    """A connection that is carried across a fork can corrupt SQLite's locks."""
    _FORKING.held = sorted(_OPEN, key=id)
    for books in _FORKING.held:
        books.lock.acquire()
        books.close()


def _after_fork() -> None:
    for books in vars(_FORKING).pop("held", ()):
        books.lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
