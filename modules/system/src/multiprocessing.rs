//! `_multiprocessing` and `_posixshmem`: semaphores and memory that processes share by name.

use std::time::SystemTime;

use scoria_object::prelude::*;

use crate::call::{convert, to_timespec};
use crate::path::{Encoded, Path};

pub static SEMAPHORES: ModuleDef = ModuleDef {
    name: "_multiprocessing",
    doc: "Semaphores that processes share.",
    tables: &[&semaphores::TABLE],
    classes: &[SemLock::class],
    initialize: |_, module| {
        SemLock::class().dict().define("SEM_VALUE_MAX", i32::MAX);
        SemLock::class().modified();
        module.add("flags", Dict::new());
        Ok(())
    },
};

pub static SHARED_MEMORY: ModuleDef = ModuleDef {
    name: "_posixshmem",
    doc: "Memory that processes share.",
    tables: &[&shared_memory::TABLE],
    ..ModuleDef::EMPTY
};

const RECURSIVE_MUTEX: i32 = 0;

/// A semaphore or a recursive lock that processes share.
#[class(name = "_multiprocessing.SemLock", subclassable, methods(sem_lock))]
struct SemLock {
    head: Object,
    semaphore: Cell<*mut libc::sem_t>,
    #[member(readonly)]
    kind: i32,
    #[member(readonly)]
    maxvalue: i32,
    #[member(readonly)]
    name: Value,
    /// How often this process holds it, and the thread that last took it.
    held: Cell<i64>,
    holder: Cell<u64>,
}

/// The semaphores that objects own, once for each. A forked child inherits both them and this list.
static OPEN: Global<RefCell<Vec<usize>>> = Global::new(RefCell::new(Vec::new()));

impl SemLock {
    fn adopt(
        vm: &Vm,
        class: &Type,
        semaphore: *mut libc::sem_t,
        kind: i32,
        maxvalue: i32,
        name: Value,
    ) -> PyResult<Ref<Self>> {
        if semaphore == libc::SEM_FAILED {
            return Err(std::io::Error::last_os_error()).or_raise(vm);
        }
        OPEN.borrow_mut().push(semaphore as usize);
        let (semaphore, held, holder) = (Cell::new(semaphore), Cell::new(0), Cell::new(0));
        Ok(Self { head: Object::NEW, semaphore, kind, maxvalue, name, held, holder }.create_as(class))
    }
}

impl Drop for SemLock {
    fn drop(&mut self) {
        let (mut open, semaphore) = (OPEN.borrow_mut(), self.semaphore.get());
        if let Some(index) = open.iter().position(|&other| other == semaphore as usize) {
            open.swap_remove(index);
        }
        if !open.contains(&(semaphore as usize)) {
            raw!(sem_close(semaphore));
        }
    }
}

#[methods]
mod sem_lock {
    #[new("(kind, value, maxvalue, name, unlink)")]
    fn new(
        vm: &Vm,
        class: &Type,
        kind: i32,
        value: i32,
        most: i32,
        name: Value,
        unlinks: bool,
    ) -> PyResult<Ref<SemLock>> {
        if !matches!(kind, 0 | 1) {
            return raise!(vm, ValueError, "unrecognized kind");
        }
        let encoded = convert::<Encoded>(vm, &name)?.0;
        let semaphore = raw!(sem_open(encoded.as_ptr(), libc::O_CREAT | libc::O_EXCL, 0o600, value));
        let lock = SemLock::adopt(vm, class, semaphore, kind, most, if unlinks { Value::none() } else { name })?;
        if unlinks { quick!(vm, sem_unlink(encoded.as_ptr())).map(|_| lock) } else { Ok(lock) }
    }

    /// Return the semaphore that has this name, or else this handle.
    #[classmethod("(handle, kind, maxvalue, name, /)")]
    fn _rebuild(vm: &Vm, class: &Type, handle: usize, kind: i32, most: i32, name: Value) -> PyResult<Ref<SemLock>> {
        let semaphore = match convert::<Option<Encoded>>(vm, &name)? {
            Some(encoded) => raw!(sem_open(encoded.0.as_ptr(), 0)),
            None if OPEN.borrow().contains(&handle) => handle as *mut _,
            None => return raise!(vm, ValueError, "the handle is not that of an open semaphore"),
        };
        SemLock::adopt(vm, class, semaphore, kind, most, name)
    }

    #[getter]
    fn handle(lock: &SemLock) -> usize {
        lock.semaphore.get() as usize
    }

    /// Take the semaphore, and return whether that succeeded in time.
    #[method("(block=True, timeout=None)")]
    fn acquire(vm: &Vm, lock: &SemLock, blocks: bool, timeout: Option<f64>) -> PyResult<bool> {
        let semaphore = lock.semaphore.get();
        let outcome = match timeout {
            _ if lock.kind == RECURSIVE_MUTEX && _is_mine(vm, lock) || raw!(sem_trywait(semaphore)) == 0 => Ok(0),
            _ if !blocks => return Ok(false),
            None => try_blocking!(vm, sem_wait(semaphore))?,
            Some(seconds) => {
                let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i128;
                let end = to_timespec(now + i128::from((seconds.max(0.0) * 1e9) as i64));
                try_blocking!(vm, sem_timedwait(semaphore, &end))?
            }
        };
        if outcome.as_ref().is_err_and(|error| error.kind() == std::io::ErrorKind::TimedOut) {
            return Ok(false);
        }
        outcome.or_raise(vm)?;
        lock.held.update(|held| held + 1);
        lock.holder.set(vm.ident.get());
        Ok(true)
    }

    /// Give the semaphore back.
    #[method]
    fn release(vm: &Vm, lock: &SemLock) -> PyResult<()> {
        if lock.kind == RECURSIVE_MUTEX && !_is_mine(vm, lock) {
            return raise!(vm, AssertionError, "attempt to release recursive lock not owned by thread");
        } else if lock.kind != RECURSIVE_MUTEX && _get_value(vm, lock)? >= lock.maxvalue {
            return raise!(vm, ValueError, "semaphore or lock released too many times");
        } else if lock.kind != RECURSIVE_MUTEX || lock.held.get() == 1 {
            quick!(vm, sem_post(lock.semaphore.get()))?;
        }
        lock.held.update(|held| held - 1);
        Ok(())
    }

    #[method]
    fn __enter__(vm: &Vm, lock: &SemLock) -> PyResult<bool> {
        acquire(vm, lock, true, None)
    }

    #[method("(*exc_info)")]
    fn __exit__(vm: &Vm, lock: &SemLock, _: &[Value]) -> PyResult<()> {
        release(vm, lock)
    }

    #[method]
    fn _count(lock: &SemLock) -> i64 {
        lock.held.get()
    }

    #[method]
    fn _is_mine(vm: &Vm, lock: &SemLock) -> bool {
        lock.held.get() > 0 && lock.holder.get() == vm.ident.get()
    }

    #[method]
    fn _get_value(vm: &Vm, lock: &SemLock) -> PyResult<i32> {
        let mut value = 0;
        quick!(vm, sem_getvalue(lock.semaphore.get(), &mut value)).map(|_| value.max(0))
    }

    #[method]
    fn _is_zero(vm: &Vm, lock: &SemLock) -> PyResult<bool> {
        Ok(_get_value(vm, lock)? == 0)
    }

    #[method]
    fn _after_fork(lock: &SemLock) {
        lock.held.set(0);
    }
}

#[methods]
mod semaphores {
    /// Remove a semaphore's name.
    #[function("(name, /)")]
    fn sem_unlink(vm: &Vm, name: Encoded) -> PyResult<()> {
        quick!(vm, sem_unlink(name.0.as_ptr())).map(drop)
    }
}

#[methods]
mod shared_memory {
    /// Open shared memory by its name, and return a descriptor.
    #[function("(path, flags, mode=511)")]
    fn shm_open(vm: &Vm, name: &Value, flags: i32, mode: u32) -> PyResult<i32> {
        let name = Path::new(vm, name, "shm_open: path")?;
        blocking!(vm, shm_open(name.as_ptr(), flags, mode), name)
    }

    /// Remove the name of shared memory.
    #[function("(path, /)")]
    fn shm_unlink(vm: &Vm, name: &Value) -> PyResult<()> {
        let name = Path::new(vm, name, "shm_unlink: path")?;
        blocking!(vm, shm_unlink(name.as_ptr()), name).map(drop)
    }
}
