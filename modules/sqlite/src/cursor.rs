//! `sqlite3.Cursor`.

use std::rc::Rc;

use scoria_builtins_text::codecs::c_string;
use scoria_object::prelude::*;

use crate::adapt;
use crate::connection::Connection;
use crate::errors::Kind::{DataError, OperationalError, ProgrammingError};
use crate::errors::undeletable;
use crate::raw::Statement;

pub const PARSE_DECLTYPES: i32 = 1;
pub const PARSE_COLNAMES: i32 = 2;

/// How much of a text that is not UTF-8 its error shows.
const SHOWN_BYTES: usize = 200;

/// A statement in use. Sharing it keeps the cache from handing it out again.
struct Running(Rc<Statement>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.reset();
    }
}

/// Runs statements and yields their rows.
#[class(name = "sqlite3.Cursor", methods(cursor_methods), subclassable, weakref)]
#[derive(Default)]
pub struct Cursor {
    head: Object,
    /// Present while it stands on a row that has not been fetched.
    #[untraced]
    running: Cell<Option<Running>>,
    owner: OptField<Ref<Connection>>,
    #[member(readonly)]
    pub description: Field,
    #[member(readonly)]
    lastrowid: Field,
    pub row_factory: Field,
    converters: RefCell<Vec<Option<Value>>>,
    changed_rows: Cell<i64>,
    batch_size: Cell<u32>,
    is_closed: Cell<bool>,
    is_busy: Cell<bool>,
}

impl Cursor {
    fn check_idle(&self, vm: &Vm) -> PyResult<()> {
        if self.is_busy.get() { ProgrammingError.raise(vm, "Recursive use of cursors not allowed.") } else { Ok(()) }
    }

    fn attached(&self, vm: &Vm) -> PyResult<Ref<Connection>> {
        let Some(connection) = self.owner.get() else {
            return ProgrammingError.raise(vm, "Base Cursor.__init__ not called.");
        };
        connection.database(vm)?;
        self.check_idle(vm).map(|()| connection)
    }

    fn usable(&self, vm: &Vm) -> PyResult<Ref<Connection>> {
        if self.is_closed.get() {
            return ProgrammingError.raise(vm, "Cannot operate on a closed cursor.");
        }
        self.attached(vm)
    }

    fn exclusively<R>(&self, vm: &Vm, work: impl FnOnce(&Connection) -> PyResult<R>) -> PyResult<R> {
        let connection = self.usable(vm)?;
        self.is_busy.set(true);
        let result = work(&connection);
        self.is_busy.set(false);
        result
    }

    fn describe(&self, vm: &Vm, statement: &Statement, detect: i32) -> PyResult<()> {
        let (mut columns, mut converters) = (Vec::new(), Vec::new());
        for column in 0..statement.column_count() {
            let full_name = statement.column_name(column);
            let (mut name, mut converter) = (&*full_name, None);
            if detect & PARSE_COLNAMES != 0
                && let Some((before, after)) = name.split_once('[')
            {
                name = before.strip_suffix(' ').unwrap_or(before);
                if let Some((inside, _)) = after.split_once(']') {
                    converter = adapt::converter(vm, inside.rsplit('[').next().unwrap_or(inside))?;
                }
            }
            if converter.is_none()
                && detect & PARSE_DECLTYPES != 0
                && let Some(declared) = statement.declared_type(column)
            {
                converter = adapt::converter(vm, declared.split([' ', '(']).next().unwrap_or_default())?;
            }
            converters.push(converter);
            columns.push(tuple![name, (), (), (), (), (), ()].into());
        }
        self.converters.replace(converters);
        if !columns.is_empty() {
            self.description.set(Tuple::from_vec(columns));
        }
        Ok(())
    }

    /// Steps, and counts the changes if that was the end.
    fn advance(&self, vm: &Vm, statement: &Statement) -> PyResult<bool> {
        let has_row = statement.step(vm).inspect_err(|_| self.changed_rows.set(-1))?;
        if !has_row && statement.changes_rows {
            self.changed_rows.update(|count| count + statement.database.changes());
        }
        Ok(has_row)
    }

    fn run(&self, vm: &Vm, sql: &Str, parameters: &Value, is_many: bool) -> PyResult {
        self.exclusively(vm, |connection| {
            let batches = is_many.then(|| vm.iterate(parameters)).transpose()?;
            self.description.set(Value::none());
            self.running.take();
            self.changed_rows.set(-1);
            let running = Running(connection.statement(vm, sql)?);
            let statement = &*running.0;
            if is_many && statement.is_read_only() {
                return ProgrammingError.raise(vm, "executemany() can only execute DML statements.");
            }
            if statement.changes_rows {
                connection.begin_implicitly(vm)?;
                self.changed_rows.set(0);
            }
            let start = |parameters: &Value| {
                adapt::bind(vm, statement, parameters)?;
                connection.database(vm)?;
                let has_row = self.advance(vm, statement)?;
                if self.description.is_none() {
                    self.describe(vm, statement, connection.detect_types.get())?;
                }
                Ok(has_row)
            };
            if let Some(batches) = batches {
                for batch in batches {
                    let mut has_row = start(&batch?)?;
                    while has_row {
                        has_row = self.advance(vm, statement)?;
                    }
                    statement.reset();
                }
            } else {
                let has_row = start(parameters)?;
                self.lastrowid.set(Value::int(statement.database.last_row_id()));
                self.running.set(has_row.then_some(running));
            }
            Ok(())
        })
        .inspect_err(|_| self.changed_rows.set(-1))?;
        Ok(self.to_value())
    }

    fn read_row(&self, vm: &Vm, statement: &Statement, text_factory: &Value) -> PyResult {
        let mut values = Vec::with_capacity(statement.column_count() as usize);
        for column in 0..statement.column_count() {
            let converter = self.converters.borrow().get(column as usize).cloned().flatten();
            let value = statement.column(vm, column, converter.is_some(), |bytes| {
                if !text_factory.is(&Str::class().as_value()) {
                    return vm.call_one(text_factory, &bytes.try_into_value(vm)?);
                }
                if let Ok(text) = str::from_utf8(bytes) {
                    return text.try_into_value(vm);
                }
                let (name, text) =
                    (statement.column_name(column), String::from_utf8_lossy(&bytes[..bytes.len().min(SHOWN_BYTES)]));
                OperationalError.raise(vm, format!("Could not decode to UTF-8 column '{name}' with text '{text}'"))
            })?;
            values.push(match converter {
                Some(_) if value.downcast::<Bytes>().is_some_and(|bytes| bytes.is_empty()) => Value::none(),
                Some(converter) if !value.is_none() => vm.call_one(&converter, &value)?,
                _ => value,
            });
        }
        Ok(Tuple::from_vec(values).into())
    }

    fn fetch(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let row = self.exclusively(vm, |connection| {
            let Some(running) = self.running.take() else { return Ok(None) };
            let row = self.read_row(vm, &running.0, &connection.text_factory.get());
            if row.is_err() || self.advance(vm, &running.0)? {
                self.running.set(Some(running));
            }
            row.map(Some)
        })?;
        match (row, self.row_factory.get()) {
            (Some(row), factory) if !factory.is_none() => vm.call(&factory, &[self.to_value(), row]).map(Some),
            (row, _) => Ok(row),
        }
    }

    fn fetch_up_to(&self, vm: &Vm, count: usize) -> PyResult<Vec<Value>> {
        self.usable(vm)?;
        let mut rows = Vec::new();
        while rows.len() < count
            && let Some(row) = self.fetch(vm)?
        {
            rows.try_push(vm, row)?;
        }
        Ok(rows)
    }
}

fn row_count(vm: &Vm, count: &Value) -> PyResult<u32> {
    if vm.to_saturated_index(count)? < 0 {
        return raise!(vm, ValueError, "value must be positive");
    }
    vm.to_integer(count, "uint32_t")
}

#[methods]
mod cursor_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _args: Args) -> Ref<Cursor> {
        Cursor::default().create_as(class)
    }

    #[init("(connection, /)")]
    fn init(vm: &Vm, this: &Cursor, connection: &Connection) -> PyResult<()> {
        this.check_idle(vm)?;
        this.running.take();
        [&this.description, &this.lastrowid, &this.row_factory].iter().for_each(|field| field.set(Value::none()));
        this.changed_rows.set(-1);
        this.batch_size.set(1);
        connection.check_thread(vm)?;
        this.owner.set(connection.to_ref());
        Ok(())
    }

    /// Run one statement.
    #[method("(sql, parameters=(), /)")]
    fn execute(vm: &Vm, this: &Cursor, sql: &Str, parameters: Option<Value>) -> PyResult {
        this.run(vm, sql, &parameters.unwrap_or_else(|| Tuple::empty().into()), false)
    }

    /// Run one statement for each set of parameters.
    #[method("(sql, seq_of_parameters, /)")]
    fn executemany(vm: &Vm, this: &Cursor, sql: &Str, batches: &Value) -> PyResult {
        this.run(vm, sql, batches, true)
    }

    /// Run any number of statements.
    #[method("(sql_script, /)")]
    fn executescript(vm: &Vm, this: &Cursor, script: &str) -> PyResult {
        let (text, connection) = (c_string(vm, script)?, this.usable(vm)?);
        let database = connection.database(vm)?;
        if script.len() > database.limit(libsqlite3_sys::SQLITE_LIMIT_SQL_LENGTH, -1) as usize {
            return DataError.raise(vm, "query string is too large");
        }
        if connection.autocommit.get().is_none() {
            connection.end_transaction(vm, c"COMMIT")?;
        }
        database.run_script(vm, &text).map(|()| this.to_value())
    }

    /// The next row, or `None`.
    #[method]
    fn fetchone(vm: &Vm, this: &Cursor) -> PyResult<Option<Value>> {
        this.fetch(vm)
    }

    /// A list of the next rows, at most `arraysize` by default.
    #[method("(size=1)")]
    fn fetchmany(vm: &Vm, this: &Cursor, size: Option<&Value>) -> PyResult<Vec<Value>> {
        this.fetch_up_to(vm, size.map_or(Ok(this.batch_size.get()), |size| row_count(vm, size))? as usize)
    }

    /// A list of the remaining rows.
    #[method]
    fn fetchall(vm: &Vm, this: &Cursor) -> PyResult<Vec<Value>> {
        this.fetch_up_to(vm, usize::MAX)
    }

    /// Does nothing, as the DB-API allows.
    #[method("(sizes, /)")]
    fn setinputsizes(_: &Cursor, _sizes: &Value) {}

    /// Does nothing, as the DB-API allows.
    #[method("(size, column=None, /)")]
    fn setoutputsize(_: &Cursor, _size: &Value, _column: Option<&Value>) {}

    /// Close the cursor.
    #[method]
    fn close(vm: &Vm, this: &Cursor) -> PyResult<()> {
        this.attached(vm)?;
        this.is_closed.set(true);
        this.running.take();
        Ok(())
    }

    #[getter]
    fn row_factory(this: &Cursor) -> Value {
        this.row_factory.get()
    }

    #[setter]
    fn set_row_factory(vm: &Vm, this: &Cursor, factory: Option<&Value>) -> PyResult<()> {
        undeletable(vm, "row_factory", factory).map(|factory| this.row_factory.set(factory.clone()))
    }

    #[getter]
    fn connection(this: &Cursor) -> Value {
        this.owner.get_or_none()
    }

    #[getter]
    fn rowcount(this: &Cursor) -> i64 {
        this.changed_rows.get()
    }

    #[getter]
    fn arraysize(this: &Cursor) -> u32 {
        this.batch_size.get()
    }

    #[setter]
    fn set_arraysize(vm: &Vm, this: &Cursor, size: Option<&Value>) -> PyResult<()> {
        let Some(size) = size else { return raise!(vm, AttributeError, "attribute 'arraysize' cannot be deleted") };
        row_count(vm, size).map(|size| this.batch_size.set(size))
    }

    #[slot]
    fn __iter__(this: &Cursor) -> Value {
        this.to_value()
    }

    #[slot]
    fn __next__(vm: &Vm, this: &Cursor) -> PyResult<Option<Value>> {
        this.fetch(vm)
    }
}
