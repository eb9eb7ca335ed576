//! `select`.

use std::collections::BTreeMap;
use std::time::Duration;

use scoria_object::prelude::*;

use crate::arguments::{Descriptor, Unsigned};
use crate::constants::add_constants;
use crate::sys::{self, Plain};
use crate::waiting::{Deadline, blocking, to_duration};

pub static MODULE: ModuleDef = ModuleDef {
    name: "select",
    doc: "Waiting until file descriptors are ready.",
    tables: &[&functions::TABLE],
    classes: &[Epoll::class],
    initialize: |_, module| {
        let constants = constants!(
            PIPE_BUF POLLIN POLLPRI POLLOUT POLLERR POLLHUP POLLNVAL POLLRDNORM POLLRDBAND POLLWRNORM POLLWRBAND
            POLLRDHUP POLLMSG = 0x400 EPOLLIN EPOLLOUT EPOLLPRI EPOLLERR EPOLLHUP EPOLLRDHUP EPOLLET = 0x8000_0000_u32
            EPOLLONESHOT EPOLLEXCLUSIVE EPOLLWAKEUP EPOLLRDNORM EPOLLRDBAND EPOLLWRNORM EPOLLWRBAND EPOLLMSG EPOLL_CLOEXEC
        );
        add_constants(module, constants);
        module.add("error", &exc::OSError);
        Ok(())
    },
};

/// The deadline for a timeout in units of `1 / per_second` seconds. `None` and negative numbers mean no limit.
fn deadline(vm: &Vm, timeout: Option<&Value>, per_second: u32) -> PyResult<Deadline> {
    let timeout =
        timeout.map(|timeout| to_duration(vm, timeout)).transpose()?.flatten().map(|timeout| timeout / per_second);
    if timeout > Some(Duration::from_millis(i32::MAX as u64)) {
        raise!(vm, OverflowError, "timeout is too large")
    } else {
        Ok(Deadline::after(timeout))
    }
}

const DEFAULT_EVENTS: u16 = (libc::POLLIN | libc::POLLPRI | libc::POLLOUT) as u16;

/// Descriptors and the events to wait for on each.
#[class(name = "select.poll", methods(poll_methods))]
#[derive(Default)]
struct Poll {
    head: Object,
    /// By descriptor: its turn, since results come in the order of registration, and its events.
    #[untraced]
    wanted: RefCell<BTreeMap<i32, (u64, u16)>>,
    next_turn: Cell<u64>,
    /// What `poll` passes to the system. A change to `wanted` empties it.
    #[untraced]
    entries: RefCell<Vec<libc::pollfd>>,
    is_waiting: Cell<bool>,
}

impl Poll {
    fn entries(&self) -> Vec<libc::pollfd> {
        let mut entries = self.entries.borrow_mut();
        if entries.is_empty() {
            let mut wanted: Vec<_> =
                self.wanted.borrow().iter().map(|(&fd, &(turn, events))| (turn, fd, events)).collect();
            wanted.sort_unstable();
            entries.extend(wanted.into_iter().map(|(_, fd, events)| libc::pollfd {
                fd,
                events: events as i16,
                revents: 0,
            }));
        }
        entries.clone()
    }
}

#[methods]
mod poll_methods {
    /// Wait for these events on a descriptor, in place of any given before.
    #[method("(fd, eventmask=7, /)")]
    fn register(poll: &Poll, fd: Descriptor, mask: Option<Unsigned<u16>>) {
        let (turn, events) =
            (poll.next_turn.replace(poll.next_turn.get() + 1), mask.map_or(DEFAULT_EVENTS, |mask| mask.0));
        poll.wanted.borrow_mut().entry(fd.0).or_insert((turn, 0)).1 = events;
        poll.entries.borrow_mut().clear();
    }

    /// Change the events of a descriptor that is registered.
    #[method("(fd, eventmask, /)")]
    fn modify(vm: &Vm, poll: &Poll, fd: Descriptor, mask: Unsigned<u16>) -> PyResult<()> {
        if !poll.wanted.borrow().contains_key(&fd.0) {
            return Err(std::io::Error::from_raw_os_error(libc::ENOENT)).or_raise(vm);
        }
        register(poll, fd, Some(mask));
        Ok(())
    }

    /// Stop waiting on a descriptor.
    #[method("(fd, /)")]
    fn unregister(vm: &Vm, poll: &Poll, fd: Descriptor) -> PyResult<()> {
        poll.wanted.borrow_mut().remove(&fd.0).ok_or_else(|| vm.key_error(&fd.0.into_value()))?;
        poll.entries.borrow_mut().clear();
        Ok(())
    }

    /// Wait up to `timeout` milliseconds, and return (descriptor, events) for each that is ready.
    #[method("(timeout=None, /)")]
    fn poll(vm: &Vm, poll: &Poll, timeout: Option<&Value>) -> PyResult<Vec<Value>> {
        let (deadline, mut entries) = (deadline(vm, timeout, 1000)?, poll.entries());
        if poll.is_waiting.replace(true) {
            return raise!(vm, RuntimeError, "concurrent poll() invocation");
        }
        let outcome =
            vm.check_signals().and_then(|()| blocking(vm, || sys::poll(&mut entries, deadline.milliseconds_left())));
        poll.is_waiting.set(false);
        outcome.map(|_| {
            entries
                .iter()
                .filter(|entry| entry.revents != 0)
                .map(|entry| (entry.fd, entry.revents as u16).into_value())
                .collect()
        })
    }
}

/// A set of descriptors that the kernel watches.
#[class(name = "select.epoll", methods(epoll_methods))]
struct Epoll {
    head: Object,
    /// -1 once it is closed.
    fd: Cell<i32>,
}

impl Epoll {
    fn control(&self, vm: &Vm, operation: i32, fd: Descriptor, events: i64) -> PyResult<()> {
        let mut event = libc::epoll_event { events: events as u32, u64: fd.0 as u64 };
        sys::epoll_ctl(epoll_methods::fileno(vm, self)?, operation, fd.0, &mut event).or_raise(vm)
    }
}

impl Drop for Epoll {
    fn drop(&mut self) {
        epoll_methods::close(self);
    }
}

#[methods]
mod epoll_methods {
    #[new("(sizehint=-1, flags=0)")]
    fn new(vm: &Vm, class: &Type, size_hint: i32, flags: i32) -> PyResult<Ref<Epoll>> {
        if size_hint != -1 && size_hint <= 0 {
            return raise!(vm, ValueError, "negative sizehint");
        } else if flags & !libc::EPOLL_CLOEXEC != 0 {
            return raise!(vm, OSError, "invalid flags");
        }
        Ok(fromfd(class, sys::epoll_create1(libc::EPOLL_CLOEXEC).or_raise(vm)?))
    }

    /// Take over the descriptor of an existing set.
    #[classmethod("(fd, /)")]
    fn fromfd(_: &Type, fd: i32) -> Ref<Epoll> {
        Epoll { head: Object::NEW, fd: Cell::new(fd) }.create()
    }

    #[method]
    pub fn close(epoll: &Epoll) {
        if let fd @ 0.. = epoll.fd.replace(-1) {
            _ = sys::close(fd);
        }
    }

    #[getter]
    fn closed(epoll: &Epoll) -> bool {
        epoll.fd.get() < 0
    }

    #[method]
    pub fn fileno(vm: &Vm, epoll: &Epoll) -> PyResult<i32> {
        if closed(epoll) { raise!(vm, ValueError, "I/O operation on closed epoll object") } else { Ok(epoll.fd.get()) }
    }

    /// Start watching a descriptor for these events.
    #[method("(fd, eventmask=7)")]
    fn register(vm: &Vm, epoll: &Epoll, fd: Descriptor, events: i64) -> PyResult<()> {
        epoll.control(vm, libc::EPOLL_CTL_ADD, fd, events)
    }

    /// Change the events of a descriptor that is watched.
    #[method("(fd, eventmask)")]
    fn modify(vm: &Vm, epoll: &Epoll, fd: Descriptor, events: i64) -> PyResult<()> {
        epoll.control(vm, libc::EPOLL_CTL_MOD, fd, events)
    }

    /// Stop watching a descriptor.
    #[method("(fd)")]
    fn unregister(vm: &Vm, epoll: &Epoll, fd: Descriptor) -> PyResult<()> {
        epoll.control(vm, libc::EPOLL_CTL_DEL, fd, 0)
    }

    /// Wait up to `timeout` seconds, and return (descriptor, events) for each that is ready.
    #[method("(timeout=None, maxevents=-1)")]
    fn poll(vm: &Vm, epoll: &Epoll, timeout: Option<&Value>, most: i32) -> PyResult<Vec<Value>> {
        let (fd, deadline, mut events) = (fileno(vm, epoll)?, deadline(vm, timeout, 1)?, Vec::new());
        let most @ 1.. = (if most == -1 { libc::FD_SETSIZE as i32 - 1 } else { most }) else {
            return raise!(vm, ValueError, "maxevents must be greater than 0, got {most}");
        };
        events.try_reserve_exact(most as usize).or_raise(vm)?;
        events.resize(most as usize, libc::epoll_event { events: 0, u64: 0 });
        vm.check_signals()?;
        let count = blocking(vm, || sys::epoll_wait(fd, &mut events, deadline.milliseconds_left()))?;
        Ok(events[..count as usize].iter().map(|event| (event.u64 as i32, { event.events }).into_value()).collect())
    }

    #[method]
    fn __enter__(vm: &Vm, epoll: &Epoll) -> PyResult {
        fileno(vm, epoll).map(|_| epoll.to_value())
    }

    #[method("(*exc_info)")]
    fn __exit__(epoll: &Epoll, _: &[Value]) {
        close(epoll);
    }
}

/// The objects of one of `select`'s lists with their descriptors, and the set of those.
fn descriptor_set(vm: &Vm, objects: &Value) -> PyResult<(Vec<(Value, i32)>, libc::fd_set)> {
    let (mut listed, mut set) = (Vec::new(), libc::fd_set::zeroed());
    for object in vm.iterate(objects)? {
        let object = object?;
        let fd = Descriptor::of(vm, &object)?;
        if fd as usize >= libc::FD_SETSIZE {
            return raise!(vm, ValueError, "filedescriptor out of range in select()");
        } else if listed.len() == libc::FD_SETSIZE {
            return raise!(vm, ValueError, "too many file descriptors in select()");
        }
        sys::add_to_set(fd, &mut set);
        listed.push((object, fd));
    }
    Ok((listed, set))
}

#[methods]
mod functions {
    /// Wait up to `timeout` seconds, and return those of each list that can be read, can be written, or are in an
    /// exceptional state.
    #[function("(rlist, wlist, xlist, timeout=None, /)")]
    fn select(
        vm: &Vm,
        readers: &Value,
        writers: &Value,
        others: &Value,
        timeout: Option<&Value>,
    ) -> PyResult<Ref<Tuple>> {
        let timeout = timeout.map(|timeout| {
            to_duration(vm, timeout)?.ok_or_else(|| vm.error(&exc::ValueError, "timeout must be non-negative"))
        });
        // Linux leaves the remaining time in it after an interruption, and leaves the sets alone.
        let mut left = timeout.transpose()?.map(|left| libc::timeval {
            tv_sec: left.as_secs() as i64,
            tv_usec: left.subsec_nanos().div_ceil(1000).into(),
        });

        let mut sets = [descriptor_set(vm, readers)?, descriptor_set(vm, writers)?, descriptor_set(vm, others)?];
        let end = sets.iter().flat_map(|set| &set.0).map(|entry| entry.1 + 1).max().unwrap_or(0);
        vm.check_signals()?;
        let [(_, readers), (_, writers), (_, others)] = &mut sets;
        blocking(vm, || sys::select(end, readers, writers, others, left.as_mut()))?;
        Ok(Tuple::new(sets.map(|(listed, set)| {
            listed
                .into_iter()
                .filter(|entry| sys::is_in_set(entry.1, &set))
                .map(|entry| entry.0)
                .collect::<Vec<_>>()
                .into_value()
        })))
    }

    /// Return an empty set of descriptors to wait on.
    #[function]
    fn poll() -> Ref<Poll> {
        Poll::default().create()
    }
}
