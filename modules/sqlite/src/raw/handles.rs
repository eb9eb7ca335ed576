//! Prepared statements and open blobs.

use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::rc::Rc;

use libsqlite3_sys as ffi;
use scoria_builtins_text::codecs::c_string;
use scoria_object::prelude::*;

use super::{Database, Datum, blob_of, owned_text, text_of};

pub struct Statement {
    /// Null for SQL that is only blanks and comments, which SQLite treats as a statement with nothing in it.
    raw: *mut ffi::sqlite3_stmt,
    pub database: Rc<Database>,
    pub changes_rows: bool,
    pub parameter_names: Vec<Option<Ref<Str>>>,
}

fn skip_blanks(mut sql: &str) -> &str {
    loop {
        sql = sql.trim_ascii_start();
        let Some((comment, end)) = sql.strip_prefix("--").zip(Some("\n")).or(sql.strip_prefix("/*").zip(Some("*/")))
        else {
            return sql;
        };
        sql = comment.split_once(end).map_or("", |(_, rest)| rest);
    }
}

impl Statement {
    pub fn prepare(vm: &Vm, database: Rc<Database>, sql: &str) -> PyResult<Self> {
        use crate::errors::Kind::{DataError, ProgrammingError};
        if sql.len() > database.limit(ffi::SQLITE_LIMIT_SQL_LENGTH, -1) as usize {
            return DataError.raise(vm, "query string is too large");
        }
        if sql.contains('\0') {
            return ProgrammingError.raise(vm, "the query contains a null character");
        }
        // The cache keeps another copy.
        vm.ensure_room(2 * sql.len())?;
        let text = c_string(vm, sql)?;
        let start = skip_blanks(sql);
        let changes_rows = ["insert", "update", "delete", "replace"]
            .iter()
            .any(|verb| start.get(..verb.len()).is_some_and(|word| word.eq_ignore_ascii_case(verb)));
        let (mut raw, mut tail) = (null_mut(), null());
        // SAFETY: on success, `tail` points into `text`, and the names are C strings or null.
        let (end, parameter_names) = unsafe {
            database.run(vm, || ffi::sqlite3_prepare_v2(database.raw, text.as_ptr(), -1, &mut raw, &mut tail))?;
            let name = |index| owned_text(ffi::sqlite3_bind_parameter_name(raw, index)).map(|name| Str::new(&name));
            (tail.offset_from_unsigned(text.as_ptr()), (1..=ffi::sqlite3_bind_parameter_count(raw)).map(name).collect())
        };
        let statement = Self { raw, database, changes_rows, parameter_names };
        if !skip_blanks(sql.get(end..).unwrap_or_default()).is_empty() {
            return ProgrammingError.raise(vm, "You can only execute one statement at a time.");
        }
        Ok(statement)
    }

    /// Whether there is a row. The cursor that owns the statement keeps callbacks from reaching it.
    pub fn step(&self, vm: &Vm) -> PyResult<bool> {
        vm.check_stack(" while running an SQL statement")?;
        if self.raw.is_null() {
            return Ok(false);
        }
        // SAFETY: the statement is live.
        let step = || unsafe { ffi::sqlite3_step(self.raw) };
        // SQLite calls `COMMIT` read-only too, but that has no columns.
        let only_reads = self.is_read_only() && self.column_count() > 0;
        let code = if only_reads { self.database.run_reading(vm, step) } else { self.database.run(vm, step) };
        Ok(code? == ffi::SQLITE_ROW)
    }

    pub fn reset(&self) {
        let _lock = self.database.lock();
        // SAFETY: the statement is live or null. One that has finished does no I/O.
        unsafe {
            if ffi::sqlite3_stmt_busy(self.raw) == 0 {
                ffi::sqlite3_reset(self.raw);
            } else {
                self.database.blocking(|| ffi::sqlite3_reset(self.raw));
            }
        }
    }

    pub fn is_read_only(&self) -> bool {
        // SAFETY: the statement is live or null.
        unsafe { ffi::sqlite3_stmt_readonly(self.raw) != 0 }
    }

    pub fn bind(&self, vm: &Vm, position: usize, datum: &Datum) -> PyResult<()> {
        let (_lock, raw, index, copy) = (self.database.lock(), self.raw, position as i32, ffi::SQLITE_TRANSIENT());
        // SAFETY: SQLite checks the index and copies the contents.
        let code = unsafe {
            match datum {
                Datum::Null => ffi::sqlite3_bind_null(raw, index),
                Datum::Integer(int) => ffi::sqlite3_bind_int64(raw, index, *int),
                Datum::Real(real) => ffi::sqlite3_bind_double(raw, index, *real),
                Datum::Text(text) => {
                    let (start, length) = (text.as_ptr().cast(), text.len() as u64);
                    ffi::sqlite3_bind_text64(raw, index, start, length, copy, ffi::SQLITE_UTF8 as u8)
                }
                Datum::Blob(blob) => {
                    ffi::sqlite3_bind_blob64(raw, index, blob.as_ptr().cast(), blob.len() as u64, copy)
                }
            }
        };
        self.database.check(vm, code).map(drop)
    }

    pub fn column_count(&self) -> i32 {
        // SAFETY: the statement is live or null.
        unsafe { ffi::sqlite3_column_count(self.raw) }
    }

    pub fn column_name(&self, column: i32) -> String {
        let _lock = self.database.lock();
        // SAFETY: SQLite checks the column, and the name is copied at once.
        unsafe { owned_text(ffi::sqlite3_column_name(self.raw, column)) }.unwrap_or_default()
    }

    pub fn declared_type(&self, column: i32) -> Option<String> {
        let _lock = self.database.lock();
        // SAFETY: SQLite checks the column, and the name is copied at once.
        unsafe { owned_text(ffi::sqlite3_column_decltype(self.raw, column)) }
    }

    /// A column of the current row. Text comes from `make_text`; with `as_bytes`, all but NULL comes as bytes.
    pub fn column(&self, vm: &Vm, column: i32, as_bytes: bool, make_text: impl FnOnce(&[u8]) -> PyResult) -> PyResult {
        let (_lock, raw) = (self.database.lock(), self.raw);
        // SAFETY: the contents last until the statement moves, which its cursor prevents during a fetch. The lock
        // protects the value, so reading it directly spares SQLite locking again for each call.
        unsafe {
            let value = ffi::sqlite3_column_value(raw, column);

            Ok(match ffi::sqlite3_value_type(value) {
                ffi::SQLITE_NULL => Value::none(),
                ffi::SQLITE_INTEGER if !as_bytes => Value::int(ffi::sqlite3_value_int64(value)),
                ffi::SQLITE_FLOAT if !as_bytes => Value::float(ffi::sqlite3_value_double(value)),
                ffi::SQLITE_TEXT if !as_bytes => make_text(text_of(vm, value)?)?,
                _ => blob_of(vm, value)?.try_into_value(vm)?,
            })
        }
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        let _lock = self.database.lock();
        // SAFETY: this is the only owner.
        unsafe { ffi::sqlite3_finalize(self.raw) };
    }
}

pub struct BlobHandle {
    raw: *mut ffi::sqlite3_blob,
    database: Rc<Database>,
}

impl BlobHandle {
    /// `place` names the schema, table and column.
    pub fn open(vm: &Vm, database: Rc<Database>, place: [&CStr; 3], row: i64, is_writable: bool) -> PyResult<Self> {
        let ([schema, table, column], mut raw) = (place.map(CStr::as_ptr), null_mut());
        // SAFETY: the names are C strings.
        database.run(vm, || unsafe {
            ffi::sqlite3_blob_open(database.raw, schema, table, column, row, is_writable.into(), &mut raw)
        })?;
        Ok(Self { raw, database })
    }

    pub fn size(&self) -> usize {
        // SAFETY: the blob is open.
        unsafe { ffi::sqlite3_blob_bytes(self.raw) as usize }
    }

    pub fn read(&self, vm: &Vm, offset: usize, length: usize) -> PyResult<Vec<u8>> {
        vm.ensure_room(length)?;
        let (mut data, raw) = (vec![0; length], self.raw);
        // SAFETY: `data` has room, and SQLite checks the range.
        let read = || unsafe { ffi::sqlite3_blob_read(raw, data.as_mut_ptr().cast(), length as i32, offset as i32) };
        self.database.run(vm, read)?;
        Ok(data)
    }

    pub fn write(&self, vm: &Vm, offset: usize, data: &[u8]) -> PyResult<()> {
        let raw = self.raw;
        // SAFETY: it reads at most `data`, and SQLite checks the range.
        let write = || unsafe { ffi::sqlite3_blob_write(raw, data.as_ptr().cast(), data.len() as i32, offset as i32) };
        self.database.run(vm, write).map(drop)
    }
}

impl Drop for BlobHandle {
    fn drop(&mut self) {
        let (_lock, raw) = (self.database.lock(), self.raw);
        // SAFETY: this is the only owner.
        self.database.blocking(|| unsafe { ffi::sqlite3_blob_close(raw) });
    }
}
