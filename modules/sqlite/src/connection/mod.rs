//! `sqlite3.Connection`: opening, closing, statements and transactions.

mod extras;

use std::collections::HashMap;
use std::ffi::CStr;
use std::rc::{Rc, Weak};

use extras::extra_methods;
use scoria_builtins_text::codecs::{c_string, fs_encode, fspath};
use scoria_object::native::Signature;
use scoria_object::prelude::*;

use crate::blob::OpenBlob;
use crate::cursor::Cursor;
use crate::errors::Kind::ProgrammingError;
use crate::errors::{exception_attributes, undeletable};
use crate::raw::{Database, Statement};

pub const LEGACY: i64 = -1;
const ISOLATION_LEVELS: [&str; 4] = ["", "DEFERRED", "IMMEDIATE", "EXCLUSIVE"];

static OPENING: Signature = Signature {
    function: "Connection",
    names: &[
        "database",
        "timeout",
        "detect_types",
        "isolation_level",
        "check_same_thread",
        "factory",
        "cached_statements",
        "uri",
        "autocommit",
    ],
    positional_only: 0,
    positional: 8,
    required: 1,
    takes_rest: false,
    takes_keywords: false,
};

/// What an open connection holds.
struct Session {
    /// Each with the time of its last use.
    statements: HashMap<String, (Rc<Statement>, u64)>,
    capacity: usize,
    clock: u64,
    blobs: Vec<Weak<OpenBlob>>,
    database: Rc<Database>,
}

impl Trace for Session {
    fn trace(&self, visitor: &mut scoria_object::Visitor<'_>) {
        self.database.trace(visitor);
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.blobs.iter().filter_map(Weak::upgrade).for_each(|blob| drop(blob.take()));
    }
}

/// A connection to an SQLite database.
#[class(name = "sqlite3.Connection", methods(connection_methods, extra_methods, exception_attributes), subclassable)]
#[derive(Default)]
pub struct Connection {
    head: Object,
    session: RefCell<Option<Session>>,
    is_initialized: Cell<bool>,
    only_thread: Cell<Option<u64>>,
    isolation: Cell<Option<&'static str>>,
    /// Empty under legacy transaction control.
    pub autocommit: Cell<Option<bool>>,
    pub detect_types: Cell<i32>,
    row_factory: Field,
    pub text_factory: Field,
}

/// A compiled statement, from calling a connection.
#[class(name = "sqlite3.Statement")]
struct Prepared {
    head: Object,
    #[untraced]
    _statement: Statement,
}

impl Connection {
    pub fn check_thread(&self, vm: &Vm) -> PyResult<()> {
        let current = vm.ident.get();
        let Some(owner) = self.only_thread.get().filter(|&owner| owner != current) else { return Ok(()) };
        let message = format!(
            "SQLite objects created in a thread can only be used in that same thread. The object was created in \
             thread id {owner} and this is thread id {current}."
        );
        ProgrammingError.raise(vm, message)
    }

    fn database_for_any_thread(&self, vm: &Vm) -> PyResult<Rc<Database>> {
        let database = self.session.borrow().as_ref().map(|session| session.database.clone());
        match database {
            Some(database) => Ok(database),
            None if self.is_initialized.get() => ProgrammingError.raise(vm, "Cannot operate on a closed database."),
            None => ProgrammingError.raise(vm, "Base Connection.__init__ not called."),
        }
    }

    pub fn database(&self, vm: &Vm) -> PyResult<Rc<Database>> {
        self.check_thread(vm)?;
        self.database_for_any_thread(vm)
    }

    /// A statement that no cursor is using.
    pub fn statement(&self, vm: &Vm, sql: &Str) -> PyResult<Rc<Statement>> {
        let sql = sql.to_str(vm)?;
        if let Some(session) = &mut *self.session.borrow_mut() {
            session.clock += 1;
            if let Some((statement, used)) = session.statements.get_mut(sql)
                && Rc::strong_count(statement) == 1
            {
                *used = session.clock;
                return Ok(statement.clone());
            }
        }
        let statement = Rc::new(Statement::prepare(vm, self.database(vm)?, sql)?);
        // Finalizing may release the GIL, so it waits until the session is no longer borrowed.
        let _displaced = self.session.borrow_mut().as_mut().and_then(|session| {
            if !Rc::ptr_eq(&session.database, &statement.database) {
                return None;
            }
            let replaced = session.statements.insert(sql.to_owned(), (statement.clone(), session.clock));
            if replaced.is_some() || session.statements.len() <= session.capacity {
                return replaced;
            }
            let oldest = session.statements.iter().min_by_key(|(_, entry)| entry.1)?.0.clone();
            session.statements.remove(&oldest)
        });
        Ok(statement)
    }

    pub fn begin_implicitly(&self, vm: &Vm) -> PyResult<()> {
        let database = self.database(vm)?;
        match (self.autocommit.get(), self.isolation.get()) {
            (None, Some(level)) if !database.in_transaction() => {
                Statement::prepare(vm, database, &format!("BEGIN {level}"))?.step(vm).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// Commits or rolls back, as far as the mode of transaction control allows.
    pub fn end_transaction(&self, vm: &Vm, verb: &CStr) -> PyResult<()> {
        let database = self.database(vm)?;
        match self.autocommit.get() {
            None if database.in_transaction() => database.run_script(vm, verb),
            Some(false) => database.run_script(vm, verb).and_then(|()| database.run_script(vm, c"BEGIN")),
            _ => Ok(()),
        }
    }

    fn shut(&self, vm: &Vm) -> PyResult<()> {
        let Some(database) = self.session.take().map(|session| session.database.clone()) else { return Ok(()) };
        if self.autocommit.get() == Some(false) && database.in_transaction() {
            database.run_script(vm, c"ROLLBACK")?;
        }
        Ok(())
    }

    fn new_cursor(&self, vm: &Vm, factory: Option<Value>) -> PyResult {
        self.database(vm)?;
        let made = vm.call_one(&factory.unwrap_or_else(|| Cursor::class().to_value()), &self.to_value())?;
        let Some(cursor) = made.downcast::<Cursor>() else {
            return raise!(vm, TypeError, "factory must return a cursor, not {}", made.type_name());
        };
        if !self.row_factory.is_none() {
            cursor.row_factory.set(self.row_factory.get());
        }
        Ok(made)
    }
}

fn parse_isolation(vm: &Vm, level: &Value) -> PyResult<Option<&'static str>> {
    let Some(level) = level.non_none() else { return Ok(None) };
    let Some(level) = level.downcast::<Str>() else {
        return raise!(vm, TypeError, "isolation_level must be str or None");
    };
    let level = c_string(vm, level.to_str(vm)?)?;
    match ISOLATION_LEVELS.into_iter().find(|known| known.as_bytes().eq_ignore_ascii_case(level.as_bytes())) {
        None => raise!(vm, ValueError, "isolation_level string must be '', 'DEFERRED', 'IMMEDIATE', or 'EXCLUSIVE'"),
        known => Ok(known),
    }
}

fn parse_autocommit(vm: &Vm, mode: &Value) -> PyResult<Option<bool>> {
    if mode.as_bool().is_none() && mode.as_i64() != Some(LEGACY) {
        return raise!(vm, ValueError, "autocommit must be True, False, or sqlite3.LEGACY_TRANSACTION_CONTROL");
    }
    Ok(mode.as_bool())
}

pub fn warn_positional(vm: &Vm, function: &str) -> PyResult<()> {
    let message = format!(
        "Passing more than 1 positional argument to {function}() is deprecated. Parameters 'timeout', 'detect_types', \
         'isolation_level', 'check_same_thread', 'factory', 'cached_statements' and 'uri' will become keyword-only \
         parameters in Python 3.15."
    );
    vm.warn(&exc::DeprecationWarning, message, 1)
}

#[methods]
mod connection_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _args: Args) -> Ref<Connection> {
        Connection::default().create_as(class)
    }

    #[call("(sql, /)")]
    fn call(vm: &Vm, this: &Connection, args: Args) -> PyResult<Ref<Prepared>> {
        let database = this.database(vm)?;
        args.reject_keywords(vm, "Connection")?;
        let Some(sql) = args.first().and_then(Value::downcast::<Str>).filter(|_| args.len() == 1) else {
            return raise!(vm, TypeError, "argument 1 must be str");
        };
        Ok(Prepared { head: Object::NEW, _statement: Statement::prepare(vm, database, sql.to_str(vm)?)? }.create())
    }

    #[init(
        "(database, timeout=5.0, detect_types=0, isolation_level='', check_same_thread=True, factory=None, \
         cached_statements=128, uri=False, *, autocommit=-1)"
    )]
    fn init(vm: &Vm, this: &Connection, args: Args) -> PyResult<()> {
        let parser = OPENING.parser(vm, None);
        let [name, timeout, detect_types, isolation, checks_thread, _, capacity, is_uri, autocommit] =
            parser.bind(args)?;
        if args.len() > 1 {
            warn_positional(vm, "_sqlite3.Connection")?;
        }
        let name: &Value = parser.required(0, name)?;
        let timeout = parser.optional(1, timeout)?.unwrap_or(5.0);
        let detect_types = parser.optional(2, detect_types)?.unwrap_or(0);
        let checks_thread = parser.optional(4, checks_thread)?.unwrap_or(true);
        let capacity: i32 = parser.optional(6, capacity)?.unwrap_or(128);
        let is_uri = parser.optional(7, is_uri)?.unwrap_or(false);
        let isolation = isolation.map_or(Ok(Some("")), |level| parse_isolation(vm, level))?;
        let autocommit = autocommit.map_or(Ok(None), |mode| parse_autocommit(vm, mode))?;
        vm.audit("sqlite3.connect", || tuple![name])?;
        let path = fspath(vm, name)?;
        let path = match path.downcast::<Str>() {
            Some(text) => c_string(vm, fs_encode(vm, text)?)?,
            None => c_string(vm, &*scoria_object::Buffer::new(vm, &path)?)?,
        };
        this.is_initialized.set(false);
        this.shut(vm)?;
        let (database, capacity) = (Database::open(vm, &path, is_uri, timeout)?, capacity.max(0) as usize);
        this.session.replace(Some(Session { statements: HashMap::new(), capacity, clock: 0, blobs: vec![], database }));
        this.only_thread.set(checks_thread.then(|| vm.ident.get()));
        this.isolation.set(isolation);
        this.autocommit.set(autocommit);
        this.detect_types.set(detect_types);
        this.row_factory.set(Value::none());
        this.text_factory.set(Str::class().to_value());
        this.is_initialized.set(true);
        vm.audit("sqlite3.connect/handle", || tuple![this])?;
        if autocommit == Some(false) { this.database(vm)?.run_script(vm, c"BEGIN") } else { Ok(()) }
    }

    #[slot]
    fn __del__(vm: &Vm, this: &Connection) -> PyResult<()> {
        if this.session.borrow().is_none() {
            return Ok(());
        }
        vm.warn_unclosed("unclosed database in", &this.as_value())?;
        this.shut(vm)
    }

    /// Close the connection, discarding what has not been committed.
    #[method]
    fn close(vm: &Vm, this: &Connection) -> PyResult<()> {
        this.check_thread(vm)?;
        if !this.is_initialized.get() {
            this.database(vm)?;
        }
        this.shut(vm)
    }

    /// Make a cursor.
    #[method("(factory=...)")]
    fn cursor(vm: &Vm, this: &Connection, factory: Option<Value>) -> PyResult {
        this.new_cursor(vm, factory)
    }

    /// Commit the current transaction, if there is one.
    #[method]
    fn commit(vm: &Vm, this: &Connection) -> PyResult<()> {
        this.end_transaction(vm, c"COMMIT")
    }

    /// Undo the current transaction, if there is one.
    #[method]
    fn rollback(vm: &Vm, this: &Connection) -> PyResult<()> {
        this.end_transaction(vm, c"ROLLBACK")
    }

    /// Run one statement on a new cursor.
    #[method("(sql, parameters=(), /)")]
    fn execute(vm: &Vm, this: &Connection, sql: &Str, parameters: Option<Value>) -> PyResult {
        let arguments = [sql.to_value(), parameters.unwrap_or_else(|| Tuple::empty().into())];
        vm.call_method(&this.new_cursor(vm, None)?, intern!("execute"), &arguments)
    }

    /// Run one statement for each set of parameters, on a new cursor.
    #[method("(sql, parameters, /)")]
    fn executemany(vm: &Vm, this: &Connection, sql: &Str, batches: Value) -> PyResult {
        vm.call_method(&this.new_cursor(vm, None)?, intern!("executemany"), &[sql.to_value(), batches])
    }

    /// Run any number of statements on a new cursor.
    #[method("(sql_script, /)")]
    fn executescript(vm: &Vm, this: &Connection, script: Value) -> PyResult {
        vm.call_method(&this.new_cursor(vm, None)?, intern!("executescript"), &[script])
    }

    #[method]
    fn __enter__(vm: &Vm, this: &Connection) -> PyResult {
        this.database_for_any_thread(vm).map(|_| this.to_value())
    }

    #[method("(type, value, traceback, /)")]
    fn __exit__(vm: &Vm, this: &Connection, class: &Value, error: &Value, traceback: &Value) -> PyResult<bool> {
        if !(class.is_none() && error.is_none() && traceback.is_none()) {
            return this.end_transaction(vm, c"ROLLBACK").map(|()| false);
        }
        this.end_transaction(vm, c"COMMIT").map(|()| false).map_err(|Raised| {
            let failure = vm.take_error();
            if this.end_transaction(vm, c"ROLLBACK").is_ok() {
                return vm.restore_error(failure);
            }
            let second = vm.take_error();
            second.context.set(failure);
            vm.restore_error(second)
        })
    }

    #[getter]
    fn row_factory(this: &Connection) -> Value {
        this.row_factory.get()
    }

    #[setter]
    fn set_row_factory(vm: &Vm, this: &Connection, factory: Option<&Value>) -> PyResult<()> {
        undeletable(vm, "row_factory", factory).map(|factory| this.row_factory.set(factory.clone()))
    }

    #[getter]
    fn text_factory(this: &Connection) -> Value {
        this.text_factory.get()
    }

    #[setter]
    fn set_text_factory(vm: &Vm, this: &Connection, factory: Option<&Value>) -> PyResult<()> {
        undeletable(vm, "text_factory", factory).map(|factory| this.text_factory.set(factory.clone()))
    }

    #[getter]
    fn isolation_level(vm: &Vm, this: &Connection) -> PyResult<Option<&'static str>> {
        this.database_for_any_thread(vm).map(|_| this.isolation.get())
    }

    #[setter]
    fn set_isolation_level(vm: &Vm, this: &Connection, level: Option<&Value>) -> PyResult<()> {
        let Some(level) = level else { return raise!(vm, AttributeError, "cannot delete attribute") };
        this.isolation.set(parse_isolation(vm, level)?);
        if level.is_none() { this.end_transaction(vm, c"COMMIT") } else { Ok(()) }
    }

    #[getter]
    fn autocommit(vm: &Vm, this: &Connection) -> PyResult {
        this.database(vm).map(|_| this.autocommit.get().map_or(Value::int(LEGACY), Value::bool))
    }

    #[setter]
    fn set_autocommit(vm: &Vm, this: &Connection, mode: Option<&Value>) -> PyResult<()> {
        this.autocommit.set(parse_autocommit(vm, undeletable(vm, "autocommit", mode)?)?);
        let database = this.database(vm)?;
        match (this.autocommit.get(), database.in_transaction()) {
            (Some(true), true) => database.run_script(vm, c"COMMIT"),
            (Some(false), false) => database.run_script(vm, c"BEGIN"),
            _ => Ok(()),
        }
    }

    #[getter]
    fn in_transaction(vm: &Vm, this: &Connection) -> PyResult<bool> {
        Ok(this.database_for_any_thread(vm)?.in_transaction())
    }

    #[getter]
    fn total_changes(vm: &Vm, this: &Connection) -> PyResult<i64> {
        Ok(this.database_for_any_thread(vm)?.total_changes())
    }
}
