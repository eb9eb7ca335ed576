import sqlite3
import sys
import tempfile
import threading
from contextlib import closing


def fails(kind, action, *arguments):
    try:
        action(*arguments)
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}")


class Total:
    total = 0

    def step(self, number):
        self.total += number

    def inverse(self, number):
        self.total -= number

    def value(self):
        return self.total

    finalize = value


with closing(sqlite3.connect(":memory:", detect_types=sqlite3.PARSE_COLNAMES)) as db:
    values = (None, -(2**63), 1.5, "é\0", "", b"\xff", b"")
    assert db.execute("select ?, ?, ?, ?, ?, ?, ?", values).fetchall() == [values]
    sqlite3.register_adapter(complex, str)
    sqlite3.register_converter("complex", lambda data: complex(data.decode()))
    db.row_factory = sqlite3.Row
    assert dict(db.execute('select :z as "z [complex]"', {"z": 1j}).fetchone()) == {"z": 1j}
    db.row_factory = None
    db.execute("create table t(n unique)")
    assert db.executemany("insert into t values(?)", [(1,), (2,), (3,)]).rowcount == 3
    error = fails(sqlite3.IntegrityError, db.execute, "insert into t values(1)")
    assert error.sqlite_errorname == "SQLITE_CONSTRAINT_UNIQUE"
    query = "select n from t"
    assert len([(a, b) for a in db.execute(query) for b in db.execute(query)]) == 9
    db.create_window_function("running", 1, Total)
    assert db.execute("select running(n) over (rows 1 preceding) from t").fetchall() == [(1,), (3,), (5,)]
    db.create_collation("backwards", lambda a, b: (a < b) - (a > b))
    assert db.execute("select n || '' from t order by 1 collate backwards").fetchone() == ("3",)
    with db.blobopen("t", "n", db.execute("update t set n = zeroblob(4) where n = 3").lastrowid, readonly=True) as blob:
        assert (blob.read(3), blob[::2]) == (bytes(3), bytes(2))
    cursor = db.cursor()
    db.create_function("reuse", 0, lambda: str(fails(sqlite3.ProgrammingError, cursor.close)))
    assert cursor.execute("select reuse()").fetchone() == ("Recursive use of cursors not allowed.",)

with tempfile.TemporaryDirectory() as folder:
    path = f"{folder}/data.db"
    for mode, kept in [(sqlite3.LEGACY_TRANSACTION_CONTROL, 1), (False, 1), (True, 2)]:
        with closing(sqlite3.connect(path, autocommit=mode)) as db:
            db.executescript("drop table if exists t; create table t(n)")
            with db:
                db.execute("insert into t values(1)")
            db.execute("insert into t values(2)")
        with closing(sqlite3.connect(path)) as db:
            assert db.execute("select count(*) from t").fetchone() == (kept,)

    # A writer that waits for a lock lets its holder run, with or without callbacks.
    for has_callbacks in (False, True):
        with closing(sqlite3.connect(path, check_same_thread=False)) as holder, closing(sqlite3.connect(path)) as db:
            if has_callbacks:
                db.create_function("same", 1, lambda n: n)
            holder.execute("insert into t values(3)")
            release = threading.Timer(0.05, holder.commit)
            release.start()
            assert db.execute("delete from t where n = 3").rowcount == 1
            release.join()
            db.commit()

# Closing from a callback waits for the running statement.
db = sqlite3.connect(":memory:")
db.create_function("shut", 0, db.close)
if "scoria" in sys.version.lower():  # CPython can crash here.
    fails(sqlite3.ProgrammingError, lambda: db.execute("select shut() union all select shut()").fetchall())
db.close()

quoted = sqlite3.connect(":memory:")
quoted.executescript("""create table "it's" (x); insert into "it's" values (1);""")
assert """INSERT INTO "it's" VALUES(1);""" in list(quoted.iterdump())
quoted.close()


class Total:
    value = 0

    def step(self, number):
        self.value += number

    def finalize(self):
        return self.value


def write_totals(database):
    for _ in range(20):
        database.execute("insert into totals select total_of(double(column1)) from (values (1), (2), (3))")
        database.commit()


# A statement that writes runs without the GIL, which each of its callbacks takes back.
with closing(sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)) as shared:
    traced = []
    shared.execute("create table totals (value)")
    shared.create_function("double", 1, lambda number: 2 * number)
    shared.create_aggregate("total_of", 1, Total)
    shared.set_trace_callback(traced.append)
    writers = [threading.Thread(target=write_totals, args=[shared]) for _ in range(3)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert len(traced) == 60
    assert shared.execute("select count(*), sum(double(value)) from totals").fetchone() == (60, 60 * 24)
