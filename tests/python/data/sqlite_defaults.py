"""A new connection has SQLite's usual settings, whatever the bundled build chose."""

import sqlite3

connection = sqlite3.connect(":memory:")
connection.executescript("""
    CREATE TABLE author (id INTEGER PRIMARY KEY);
    CREATE TABLE book (author REFERENCES author ON DELETE CASCADE);
    INSERT INTO author VALUES (1);
    INSERT INTO book VALUES (1);
    DROP TABLE author;
""")
assert connection.execute("SELECT count(*), sqrt(16) FROM book").fetchall() == [(1, 4.0)]
connection.close()
