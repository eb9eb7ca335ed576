//! `_multiprocessing` and `_posixshmem`: semaphores and memory that processes share by name.

use std::collections::BTreeMap;
use std::rc::{Rc, Weak};
use std::time::SystemTime;

use scoria_object::prelude::*;

use crate::arguments::{Encoded, convert};
use crate::path::Path;
use crate::sys::{self, Semaphore};
use crate::waiting::{blocking_on, to_timespec};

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
    #[untraced]
    semaphore: Rc<Semaphore>,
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

/// The semaphores that objects own, by address. A forked child inherits both them and this table.
static OPEN: Global<RefCell<BTreeMap<usize, Weak<Semaphore>>>> = Global::new(RefCell::new(BTreeMap::new()));

fn find_open(address: usize) -> Option<Rc<Semaphore>> {
    OPEN.borrow().get(&address)?.upgrade()
}

fn open(vm: &Vm, name: &Encoded, initial: Option<i32>) -> PyResult<Rc<Semaphore>> {
    let opened = Semaphore::open(name, initial).or_raise(vm)?;
    let shared = find_open(opened.address()).unwrap_or_else(|| Rc::new(opened));
    OPEN.borrow_mut().insert(shared.address(), Rc::downgrade(&shared));
    Ok(shared)
}

impl SemLock {
    fn new(class: &Type, semaphore: Rc<Semaphore>, kind: i32, maxvalue: i32, name: Value) -> Ref<Self> {
        let (held, holder) = Default::default();
        Self { head: Object::NEW, semaphore, kind, maxvalue, name, held, holder }.create_as(class)
    }
}

impl Drop for SemLock {
    fn drop(&mut self) {
        if Rc::strong_count(&self.semaphore) == 1 {
            OPEN.borrow_mut().remove(&self.semaphore.address());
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
        let encoded = convert::<Encoded>(vm, &name)?;
        let lock = SemLock::new(
            class,
            open(vm, &encoded, Some(value))?,
            kind,
            most,
            if unlinks { Value::none() } else { name },
        );
        if unlinks { sys::sem_unlink(&encoded).or_raise(vm).map(|()| lock) } else { Ok(lock) }
    }

    /// Return the semaphore that has this name, or else this handle.
    #[classmethod("(handle, kind, maxvalue, name, /)")]
    fn _rebuild(vm: &Vm, class: &Type, handle: usize, kind: i32, most: i32, name: Value) -> PyResult<Ref<SemLock>> {
        let semaphore = match convert::<Option<Encoded>>(vm, &name)? {
            Some(encoded) => open(vm, &encoded, None)?,
            None => find_open(handle)
                .ok_or_else(|| vm.error(&exc::ValueError, "the handle is not that of an open semaphore"))?,
        };
        Ok(SemLock::new(class, semaphore, kind, most, name))
    }

    #[getter]
    fn handle(lock: &SemLock) -> usize {
        lock.semaphore.address()
    }

    /// Take the semaphore, and return whether that succeeded in time.
    #[method("(block=True, timeout=None)")]
    fn acquire(vm: &Vm, lock: &SemLock, blocks: bool, timeout: Option<f64>) -> PyResult<bool> {
        let semaphore = &*lock.semaphore;
        let outcome = match timeout {
            _ if lock.kind == RECURSIVE_MUTEX && _is_mine(vm, lock) || semaphore.try_wait().is_ok() => Ok(()),
            _ if !blocks => return Ok(false),
            None => vm.blocking_call(|| semaphore.wait())?,
            Some(seconds) => {
                let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i128;
                let end = to_timespec(now + i128::from((seconds.max(0.0) * 1e9) as i64));
                vm.blocking_call(|| semaphore.wait_until(&end))?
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
            lock.semaphore.post().or_raise(vm)?;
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
        lock.semaphore.read(&mut value).or_raise(vm).map(|()| value.max(0))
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
        sys::sem_unlink(&name).or_raise(vm)
    }
}

#[methods]
mod shared_memory {
    /// Open shared memory by its name, and return a descriptor.
    #[function("(path, flags, mode=511)")]
    fn shm_open(vm: &Vm, name: &Value, flags: i32, mode: u32) -> PyResult<i32> {
        let name = Path::new(vm, name, "shm_open: path")?;
        blocking_on(vm, [&name], || sys::shm_open(&name.name, flags, mode))
    }

    /// Remove the name of shared memory.
    #[function("(path, /)")]
    fn shm_unlink(vm: &Vm, name: &Value) -> PyResult<()> {
        let name = Path::new(vm, name, "shm_unlink: path")?;
        blocking_on(vm, [&name], || sys::shm_unlink(&name.name))
    }
}
