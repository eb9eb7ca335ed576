//! An open database, and how calls into it share the GIL.
//!
//! A blocking call releases the GIL, and a callback takes it back. Only a query that reads, on a database with callbacks,
//! keeps the GIL, since it may call one for each row. It lends it out while waiting for a file lock and at intervals.

use std::collections::HashMap;
use std::ffi::{CStr, c_int};
use std::ptr::{null, null_mut};
use std::rc::Rc;
use std::time::Duration;

use libsqlite3_sys as ffi;
use scoria_object::prelude::*;
use scoria_object::thread::{poll, with_gil};

use super::{Hook, bytes_at, owned_text, raise_plain};

thread_local!(static HOLDS_GIL: Cell<bool> = const { Cell::new(true) });
static SHARED_CACHE_MUTEX: Global<Cell<*mut ffi::sqlite3_mutex>> = Global::new(Cell::new(null_mut()));

struct Unchecked<F>(F);

// SAFETY: `allow_threads` stays on the calling thread, and the closures wrapped here touch no objects.
unsafe impl<F> Send for Unchecked<F> {}

impl<R, F: FnOnce() -> R> Unchecked<F> {
    fn call(self) -> R {
        (self.0)()
    }
}

pub(super) fn without_gil<R>(call: impl FnOnce() -> R) -> R {
    if !HOLDS_GIL.replace(false) {
        return call();
    }
    let call = Unchecked(call);
    let result = Vm::current().allow_threads(move || call.call());
    HOLDS_GIL.set(true);
    result
}

pub(super) fn holding_gil<R>(body: impl FnOnce(&Vm) -> R) -> R {
    with_gil(|vm| {
        let held = HOLDS_GIL.replace(true);
        let result = body(vm);
        HOLDS_GIL.set(held);
        result
    })
}

/// Runs the handlers of signals that arrived during a query. If one raises, the query is to end with its exception.
pub(super) fn is_interrupted() -> bool {
    poll::has_signals() && holding_gil(|vm| !vm.has_error() && vm.check_signals().is_err())
}

extern "C" fn sleep(_: *mut ffi::sqlite3_vfs, micros: c_int) -> c_int {
    without_gil(|| std::thread::sleep(Duration::from_micros(micros.max(0) as u64)));
    micros
}

pub struct Database {
    pub(super) raw: *mut ffi::sqlite3,
    /// Recursive, and never waited for with the GIL.
    mutex: *mut ffi::sqlite3_mutex,
    /// SQLite points to these, so none is removed before it closes.
    pub(super) callbacks: RefCell<HashMap<String, Rc<Field>>>,
    /// Calls and backups under way.
    activity: Cell<usize>,
}

pub(super) struct Lock<'a>(&'a Database);

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        // SAFETY: `Database::lock` entered it on this thread.
        unsafe { ffi::sqlite3_mutex_leave(self.0.mutex) }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // Its own mutex goes with it, but a shared one is still needed.
        let _lock = (self.mutex == SHARED_CACHE_MUTEX.get()).then(|| self.lock());
        // SAFETY: this is the last owner, so every statement and blob has gone.
        self.blocking(|| unsafe { ffi::sqlite3_close(self.raw) });
    }
}

impl Database {
    pub fn open(vm: &Vm, path: &CStr, is_uri: bool, timeout: f64) -> PyResult<Rc<Self>> {
        let flags = ffi::SQLITE_OPEN_READWRITE | ffi::SQLITE_OPEN_CREATE | ffi::SQLITE_OPEN_FULLMUTEX;
        let flags = flags | if is_uri { ffi::SQLITE_OPEN_URI } else { 0 };
        let mut raw = null_mut();
        // SAFETY: the file systems are patched once, before any database is open. The handle is checked before use.
        unsafe {
            if SHARED_CACHE_MUTEX.get().is_null() {
                let mut system = ffi::sqlite3_vfs_find(null());
                while !system.is_null() {
                    (*system).xSleep = Some(sleep);
                    system = (*system).pNext;
                }
                SHARED_CACHE_MUTEX.set(ffi::sqlite3_mutex_alloc(ffi::SQLITE_MUTEX_RECURSIVE));
            }
            let code = without_gil(|| ffi::sqlite3_open_v2(path.as_ptr(), &mut raw, flags, null()));
            if raw.is_null() {
                return Err(vm.memory_error());
            }
            // Connections that share a cache also share locks inside SQLite.
            let is_shared = path.to_string_lossy().contains("cache=shared");
            let mutex = if is_shared { SHARED_CACHE_MUTEX.get() } else { ffi::sqlite3_db_mutex(raw) };
            let database = Self { raw, mutex, callbacks: RefCell::default(), activity: Cell::new(0) };
            database.check(vm, code)?;
            // The bundled build enforces foreign keys from the start, so `DROP TABLE` would delete rows of other tables.
            ffi::sqlite3_db_config(raw, ffi::SQLITE_DBCONFIG_ENABLE_FKEY, 0, null_mut::<c_int>());
            super::math::define_if_missing(raw);
            ffi::sqlite3_busy_timeout(raw, (timeout * 1000.0) as c_int);
            database.set_hook(Hook::Progress(0), None);
            Ok(Rc::new(database))
        }
    }

    pub(super) fn lock(&self) -> Lock<'_> {
        // SAFETY: the mutex lasts as long as the database.
        unsafe {
            if ffi::sqlite3_mutex_try(self.mutex) != ffi::SQLITE_OK {
                without_gil(|| ffi::sqlite3_mutex_enter(self.mutex));
            }
        }
        Lock(self)
    }

    pub(super) fn blocking<R>(&self, call: impl FnOnce() -> R) -> R {
        self.while_active(|| without_gil(call))
    }

    /// Like `run`, for a step of a statement that only reads.
    pub(super) fn run_reading(&self, vm: &Vm, call: impl FnOnce() -> c_int) -> PyResult<c_int> {
        let _lock = self.lock();
        let has_callbacks = !self.callbacks.borrow().is_empty();
        self.check(vm, if has_callbacks { self.while_active(call) } else { self.blocking(call) })
    }

    fn while_active<R>(&self, call: impl FnOnce() -> R) -> R {
        self.activity.update(|count| count + 1);
        let result = call();
        self.activity.update(|count| count - 1);
        result
    }

    /// Makes a call that may block, and raises if it fails.
    pub(super) fn run(&self, vm: &Vm, call: impl FnOnce() -> c_int) -> PyResult<c_int> {
        let _lock = self.lock();
        self.check(vm, self.blocking(call))
    }

    /// The caller has held the lock since the call that returned `code`.
    pub(super) fn check(&self, vm: &Vm, code: c_int) -> PyResult<c_int> {
        if matches!(code, ffi::SQLITE_OK | ffi::SQLITE_ROW | ffi::SQLITE_DONE) {
            return Ok(code);
        }
        if code == ffi::SQLITE_INTERRUPT && vm.has_error() {
            return Err(scoria_object::Raised);
        }
        // SAFETY: the handle is open, and the message is copied at once.
        let (extended, message) =
            unsafe { (ffi::sqlite3_extended_errcode(self.raw), owned_text(ffi::sqlite3_errmsg(self.raw))) };
        if extended & 0xff != code & 0xff {
            return raise_plain(vm, code);
        }
        crate::errors::raise_code(vm, extended, &message.unwrap_or_default())
    }

    fn query<R>(&self, getter: unsafe extern "C" fn(*mut ffi::sqlite3) -> R) -> R {
        let _lock = self.lock();
        // SAFETY: the getters below need only an open handle.
        unsafe { getter(self.raw) }
    }

    pub fn in_transaction(&self) -> bool {
        self.query(ffi::sqlite3_get_autocommit) == 0
    }

    pub fn changes(&self) -> i64 {
        self.query(ffi::sqlite3_changes).into()
    }

    pub fn total_changes(&self) -> i64 {
        self.query(ffi::sqlite3_total_changes).into()
    }

    pub fn last_row_id(&self) -> i64 {
        self.query(ffi::sqlite3_last_insert_rowid)
    }

    pub fn interrupt(&self) {
        // SAFETY: any thread may call this on an open handle.
        unsafe { ffi::sqlite3_interrupt(self.raw) }
    }

    /// Returns the old limit. A negative `limit` changes nothing.
    pub fn limit(&self, category: i32, limit: i32) -> i32 {
        let _lock = self.lock();
        // SAFETY: SQLite checks the category.
        unsafe { ffi::sqlite3_limit(self.raw, category, limit) }
    }

    /// Returns a switch's new state. A negative `state` changes nothing.
    pub fn configure(&self, vm: &Vm, option: i32, state: c_int) -> PyResult<bool> {
        if !(ffi::SQLITE_DBCONFIG_ENABLE_FKEY..=ffi::SQLITE_DBCONFIG_TRUSTED_SCHEMA).contains(&option) {
            return raise!(vm, ValueError, "unknown config 'op': {option}");
        }
        let mut current: c_int = 0;
        // SAFETY: every option in that range takes an `int` and an `int *`.
        self.run(vm, || unsafe { ffi::sqlite3_db_config(self.raw, option, state, &raw mut current) })?;
        Ok(current != 0)
    }

    pub fn allow_extensions(&self, vm: &Vm, is_allowed: bool) -> PyResult<()> {
        // SAFETY: the handle is open.
        self.run(vm, || unsafe { ffi::sqlite3_enable_load_extension(self.raw, is_allowed.into()) }).map(drop)
    }

    /// Gives SQLite's message if it fails.
    pub fn load_extension(&self, path: &CStr, entry: Option<&CStr>) -> Result<(), String> {
        let (_lock, mut message) = (self.lock(), null_mut());
        // SAFETY: the handle is open and the strings are terminated. The message is null or ours to free.
        unsafe {
            let entry = entry.map_or(std::ptr::null(), CStr::as_ptr);
            let code = ffi::sqlite3_load_extension(self.raw, path.as_ptr(), entry, &mut message);
            let text = owned_text(message);
            ffi::sqlite3_free(message.cast());
            if code == ffi::SQLITE_OK { Ok(()) } else { Err(text.unwrap_or_default()) }
        }
    }

    pub fn run_script(&self, vm: &Vm, sql: &CStr) -> PyResult<()> {
        // SAFETY: the callback and the message are optional.
        self.run(vm, || unsafe { ffi::sqlite3_exec(self.raw, sql.as_ptr(), None, null_mut(), null_mut()) }).map(drop)
    }

    pub fn serialize(&self, vm: &Vm, name: &CStr) -> PyResult<Option<Ref<Bytes>>> {
        let (_lock, mut size) = (self.lock(), 0);
        // SAFETY: the image has `size` bytes, and is ours to free.
        unsafe {
            let image = self.blocking(|| ffi::sqlite3_serialize(self.raw, name.as_ptr(), &mut size, 0));
            let bytes = (!image.is_null() || size == 0).then(|| Bytes::try_new(vm, bytes_at(image, size))).transpose();
            ffi::sqlite3_free(image.cast());
            bytes
        }
    }

    pub fn deserialize(&self, vm: &Vm, name: &CStr, data: &[u8]) -> PyResult<()> {
        let (_lock, size) = (self.lock(), data.len() as i64);
        let flags = ffi::SQLITE_DESERIALIZE_FREEONCLOSE | ffi::SQLITE_DESERIALIZE_RESIZEABLE;
        // SAFETY: nothing is reading the pages that get replaced, and SQLite takes over its own allocation.
        unsafe {
            if self.activity.get() > 0 || ffi::sqlite3_txn_state(self.raw, name.as_ptr()) > 0 {
                return raise_plain(vm, ffi::SQLITE_BUSY);
            }
            let image = ffi::sqlite3_malloc64(size.max(1) as u64).cast::<u8>();
            if image.is_null() {
                return Err(vm.memory_error());
            }
            image.copy_from_nonoverlapping(data.as_ptr(), data.len());
            self.run(vm, || ffi::sqlite3_deserialize(self.raw, name.as_ptr(), image, size, size, flags)).map(drop)
        }
    }

    /// `report` gets the status and the remaining and total pages after each step.
    pub fn back_up(
        &self,
        vm: &Vm,
        target: &Self,
        name: &CStr,
        pages: i32,
        pause: Duration,
        report: impl Fn([i32; 3]) -> PyResult<()>,
    ) -> PyResult<()> {
        // No other thread may use the target until the end.
        let _target_lock = target.lock();
        // SAFETY: both handles stay open, and the backup is finished exactly once.
        let copy = || unsafe {
            let mut backup = null_mut();
            self.run(vm, || {
                backup = ffi::sqlite3_backup_init(target.raw, c"main".as_ptr(), self.raw, name.as_ptr());
                ffi::SQLITE_OK
            })?;
            if backup.is_null() {
                return target.check(vm, ffi::sqlite3_errcode(target.raw)).map(drop);
            }
            let reported = loop {
                let code = without_gil(|| ffi::sqlite3_backup_step(backup, pages));
                let reported =
                    report([code, ffi::sqlite3_backup_remaining(backup), ffi::sqlite3_backup_pagecount(backup)]);
                match code {
                    ffi::SQLITE_OK if reported.is_ok() => {}
                    ffi::SQLITE_BUSY | ffi::SQLITE_LOCKED if reported.is_ok() => {
                        without_gil(|| std::thread::sleep(pause));
                    }
                    _ => break reported,
                }
            };
            let code = without_gil(|| ffi::sqlite3_backup_finish(backup));
            reported.and_then(|()| target.check(vm, code).map(drop))
        };
        self.while_active(|| target.while_active(copy))
    }
}

impl Trace for Database {
    fn trace(&self, visitor: &mut scoria_object::Visitor<'_>) {
        self.callbacks.borrow().values().for_each(|callback| callback.trace(visitor));
    }
}
