//! The socket class.

use std::io;
use std::time::Duration;

use scoria_object::prelude::*;
use scoria_object::{Buffer, WritableBuffer};

use super::{DEFAULT_TIMEOUT, close_descriptor, parse_timeout};
use crate::arguments::convert;
use crate::sys::{self, Address, Room, check_code, read_bytes};
use crate::waiting::{Deadline, blocking};

/// One end of a network or local connection.
#[class(name = "_socket.socket", subclassable, methods(socket, super::messages::socket))]
pub struct Socket {
    head: Object,
    /// -1 once it is closed.
    fd: Cell<i32>,
    #[member(readonly)]
    pub family: Cell<i32>,
    #[member(readonly, name = "type")]
    kind: Cell<i32>,
    #[member(readonly, name = "proto")]
    protocol: Cell<i32>,
    /// With any timeout the descriptor does not block, and a positive one is spent in `poll`.
    timeout: Cell<Option<Duration>>,
}

impl Socket {
    pub fn unopened(class: &Type) -> Ref<Self> {
        let (family, kind, protocol, timeout) = Default::default();
        Self { head: Object::NEW, fd: Cell::new(-1), family, kind, protocol, timeout }.create_as(class)
    }

    pub fn adopt(&self, vm: &Vm, fd: i32, family: i32, kind: i32, protocol: i32) -> PyResult<()> {
        self.fd.set(fd);
        self.family.set(family);
        self.kind.set(kind & !(libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC));
        self.protocol.set(protocol);
        self.timeout.set(None);
        let timeout = if kind & libc::SOCK_NONBLOCK == 0 { DEFAULT_TIMEOUT.get() } else { Some(Duration::ZERO) };
        if timeout.is_some() { self.set_timeout(vm, timeout) } else { Ok(()) }
    }

    fn set_timeout(&self, vm: &Vm, timeout: Option<Duration>) -> PyResult<()> {
        self.timeout.set(timeout);
        sys::set_blocking(self.fd.get(), timeout.is_none()).or_raise(vm)
    }

    pub fn parse_address(&self, vm: &Vm, address: &Value, caller: &str) -> PyResult<Address> {
        Address::parse(vm, self.family.get(), self.protocol.get(), address, caller)
    }

    /// Room for the kernel to write an address of this socket's kind.
    pub fn blank_address(&self) -> Address {
        Address { protocol: self.protocol.get(), ..Address::BLANK }
    }

    fn deadline(&self) -> Deadline {
        Deadline::after(self.timeout.get().filter(|timeout| !timeout.is_zero()))
    }

    /// Returns false if the time ran out.
    fn wait(&self, vm: &Vm, events: i16, deadline: Deadline) -> PyResult<bool> {
        let mut entries = [libc::pollfd { fd: self.fd.get(), events, revents: 0 }];
        Ok(self.fd.get() < 0 || blocking(vm, || sys::poll(&mut entries, deadline.milliseconds_left()))? > 0)
    }

    /// Makes a call that takes something from the descriptor, within the timeout.
    pub fn receive<T>(&self, vm: &Vm, call: impl FnMut(i32) -> io::Result<T> + Send) -> PyResult<T> {
        self.transfer(vm, libc::POLLIN, self.deadline(), call)
    }

    /// Makes a call that gives something to the descriptor, within the timeout.
    pub fn send<T>(&self, vm: &Vm, call: impl FnMut(i32) -> io::Result<T> + Send) -> PyResult<T> {
        self.transfer(vm, libc::POLLOUT, self.deadline(), call)
    }

    fn transfer<T>(
        &self,
        vm: &Vm,
        event: i16,
        deadline: Deadline,
        mut call: impl FnMut(i32) -> io::Result<T> + Send,
    ) -> PyResult<T> {
        let has_timeout = deadline.left().is_some();
        loop {
            if has_timeout && !self.wait(vm, event, deadline)? {
                return raise!(vm, TimeoutError, "timed out");
            }
            let fd = self.fd.get();
            match vm.allow_threads(|| call(fd)) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => vm.check_signals()?,
                Err(error) if has_timeout && error.kind() == io::ErrorKind::WouldBlock => {}
                outcome => return outcome.or_raise(vm),
            }
        }
    }

    /// `None` if the time ran out.
    fn connect(&self, vm: &Vm, target: &Value, caller: &str) -> PyResult<Option<io::Result<()>>> {
        let (address, fd, deadline) = (self.parse_address(vm, target, caller)?, self.fd.get(), self.deadline());
        vm.audit("socket.connect", || tuple![self, target])?;
        let outcome = vm.allow_threads(|| sys::connect(fd, &address));
        // After an interruption the connection goes on being made, so it is awaited rather than begun again.
        match outcome.as_ref().map_err(io::Error::raw_os_error) {
            Err(Some(libc::EINTR)) if self.timeout.get() != Some(Duration::ZERO) => vm.check_signals()?,
            Err(Some(libc::EINPROGRESS)) if deadline.left().is_some() => {}
            _ => return Ok(Some(outcome)),
        }
        Ok(self
            .wait(vm, libc::POLLOUT, deadline)?
            .then(|| int_option(fd, libc::SOL_SOCKET, libc::SO_ERROR).and_then(check_code)))
    }

    fn receive_into(
        &self,
        vm: &Vm,
        mut target: WritableBuffer,
        size: isize,
        flags: i32,
        from: &mut Address,
    ) -> PyResult<usize> {
        let size = match usize::try_from(size) {
            Ok(0) => target.len(),
            Ok(size) if size <= target.len() => size,
            Ok(_) => return raise!(vm, ValueError, "buffer too small for requested bytes"),
            Err(_) => return raise!(vm, ValueError, "negative buffersize in recv_into"),
        };
        let mut room = Room::of(&mut target.bytes_mut()[..size]);
        self.receive(vm, |fd| sys::recvfrom(fd, &mut room, flags, from))
    }
}

fn int_option(fd: i32, level: i32, option: i32) -> io::Result<i32> {
    let mut value = [0; 4];
    sys::getsockopt(fd, level, option, &mut value)?;
    Ok(i32::from_ne_bytes(value))
}

impl Drop for Socket {
    fn drop(&mut self) {
        if let fd @ 0.. = self.fd.get() {
            _ = sys::close(fd);
        }
    }
}

#[methods]
mod socket {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _: Args) -> Ref<Socket> {
        Socket::unopened(class)
    }

    #[init("(family=-1, type=-1, proto=-1, fileno=None)")]
    fn init(vm: &Vm, socket: &Socket, family: i32, kind: i32, protocol: i32, fd: Option<i32>) -> PyResult<()> {
        vm.audit("socket.__new__", || tuple![socket, family, kind, protocol])?;
        let Some(fd) = fd else {
            let or = |given, default| if given == -1 { default } else { given };
            let (family, kind, protocol) = (or(family, libc::AF_INET), or(kind, libc::SOCK_STREAM), or(protocol, 0));
            return socket.adopt(
                vm,
                sys::socket(family, kind | libc::SOCK_CLOEXEC, protocol).or_raise(vm)?,
                family,
                kind,
                protocol,
            );
        };
        if fd < 0 {
            return raise!(vm, ValueError, "negative file descriptor");
        }
        let or_actual = |given, option| {
            int_option(fd, libc::SOL_SOCKET, option).map(|actual| if given == -1 { actual } else { given }).or_raise(vm)
        };
        socket.adopt(
            vm,
            fd,
            or_actual(family, libc::SO_DOMAIN)?,
            or_actual(kind, libc::SO_TYPE)?,
            or_actual(protocol, libc::SO_PROTOCOL)?,
        )
    }

    #[slot]
    fn __del__(vm: &Vm, socket: &Socket) -> PyResult<()> {
        if socket.fd.get() < 0 {
            return Ok(());
        }
        let warned = vm.warn_unclosed("unclosed", &socket.as_value());
        _ = sys::close(detach(socket));
        warned
    }

    #[slot]
    fn __repr__(socket: &Socket) -> String {
        let [fd, family, kind, protocol] = [&socket.fd, &socket.family, &socket.kind, &socket.protocol].map(Cell::get);
        format!("<socket object, fd={fd}, family={family}, type={kind}, proto={protocol}>")
    }

    /// Return the descriptor, or -1 if the socket is closed.
    #[method]
    fn fileno(socket: &Socket) -> i32 {
        socket.fd.get()
    }

    /// Give up the descriptor without closing it, and return it.
    #[method]
    fn detach(socket: &Socket) -> i32 {
        socket.fd.replace(-1)
    }

    /// Close the socket.
    #[method]
    fn close(vm: &Vm, socket: &Socket) -> PyResult<()> {
        if socket.fd.get() < 0 { Ok(()) } else { close_descriptor(vm, detach(socket)) }
    }

    /// The timeout in seconds, or None.
    #[method]
    #[getter(name = "timeout")]
    fn gettimeout(socket: &Socket) -> Option<f64> {
        socket.timeout.get().map(|timeout| timeout.as_secs_f64())
    }

    /// Limit each operation to this many seconds. With 0 none waits, and with None each waits for good.
    #[method("(timeout, /)")]
    fn settimeout(vm: &Vm, socket: &Socket, seconds: Option<&Value>) -> PyResult<()> {
        socket.set_timeout(vm, parse_timeout(vm, seconds)?)
    }

    /// Return whether operations wait.
    #[method]
    fn getblocking(socket: &Socket) -> bool {
        socket.timeout.get() != Some(Duration::ZERO)
    }

    /// Choose whether operations wait.
    #[method("(flag, /)")]
    fn setblocking(vm: &Vm, socket: &Socket, blocking: bool) -> PyResult<()> {
        socket.set_timeout(vm, (!blocking).then_some(Duration::ZERO))
    }

    /// Give the socket a local address.
    #[method("(address, /)")]
    fn bind(vm: &Vm, socket: &Socket, local: &Value) -> PyResult<()> {
        let address = socket.parse_address(vm, local, "bind")?;
        vm.audit("socket.bind", || tuple![socket, local])?;
        sys::bind(socket.fd.get(), &address).or_raise(vm)
    }

    /// Start accepting connections, with up to `backlog` waiting.
    #[method("(backlog=128, /)")]
    fn listen(vm: &Vm, socket: &Socket, backlog: i32) -> PyResult<()> {
        sys::listen(socket.fd.get(), backlog.max(0)).or_raise(vm)
    }

    /// Wait for a connection, and return its descriptor and its peer's address.
    #[method]
    fn _accept(vm: &Vm, socket: &Socket) -> PyResult<(i32, Address)> {
        let mut peer = socket.blank_address();
        Ok((socket.receive(vm, |fd| sys::accept4(fd, &mut peer, libc::SOCK_CLOEXEC))?, peer))
    }

    /// Connect to an address.
    #[method("(address, /)")]
    fn connect(vm: &Vm, socket: &Socket, address: &Value) -> PyResult<()> {
        socket.connect(vm, address, "connect")?.ok_or_else(|| vm.error(&exc::TimeoutError, "timed out"))?.or_raise(vm)
    }

    /// Like `connect`, returning an error number or 0.
    #[method("(address, /)")]
    fn connect_ex(vm: &Vm, socket: &Socket, address: &Value) -> PyResult<i32> {
        let outcome = socket.connect(vm, address, "connect_ex")?;
        Ok(outcome
            .map_or(libc::EWOULDBLOCK, |outcome| outcome.err().and_then(|error| error.raw_os_error()).unwrap_or(0)))
    }

    /// Stop receiving, sending or both.
    #[method("(how, /)")]
    fn shutdown(vm: &Vm, socket: &Socket, how: i32) -> PyResult<()> {
        sys::shutdown(socket.fd.get(), how).or_raise(vm)
    }

    /// Return the local address.
    #[method]
    fn getsockname(vm: &Vm, socket: &Socket) -> PyResult<Address> {
        let mut address = socket.blank_address();
        sys::getsockname(socket.fd.get(), &mut address).or_raise(vm).map(|()| address)
    }

    /// Return the peer's address.
    #[method]
    fn getpeername(vm: &Vm, socket: &Socket) -> PyResult<Address> {
        let mut address = socket.blank_address();
        sys::getpeername(socket.fd.get(), &mut address).or_raise(vm).map(|()| address)
    }

    /// Return an option as an int, or as up to `buffersize` bytes.
    #[method("(level, option, buffersize=0, /)")]
    fn getsockopt(vm: &Vm, socket: &Socket, level: i32, option: i32, size: i32) -> PyResult {
        match size {
            // The options of VM sockets have 64 bits.
            0 if socket.family.get() == libc::AF_VSOCK && level != libc::SOL_SOCKET => {
                let mut value = [0; 8];
                sys::getsockopt(socket.fd.get(), level, option, &mut value).or_raise(vm)?;
                Ok(u64::from_ne_bytes(value).into_value())
            }
            0 => int_option(socket.fd.get(), level, option).map(IntoValue::into_value).or_raise(vm),
            1..=1024 => {
                let room = &mut [0; 1024][..size as usize];
                sys::getsockopt(socket.fd.get(), level, option, room).map(IntoValue::into_value).or_raise(vm)
            }
            _ => raise!(vm, OSError, "getsockopt buflen out of range"),
        }
    }

    /// Set an option to an int, to bytes, or to None with a length.
    #[method("(level, option, value, optlen=None, /)")]
    fn setsockopt(
        vm: &Vm,
        socket: &Socket,
        level: i32,
        option: i32,
        value: &Value,
        length: Option<u32>,
    ) -> PyResult<()> {
        let set = |bytes: &[u8]| sys::setsockopt(socket.fd.get(), level, option, bytes).or_raise(vm);
        match length {
            Some(length) if value.is_none() => {
                sys::setsockopt_null(socket.fd.get(), level, option, length).or_raise(vm)
            }
            Some(_) => raise!(vm, TypeError, "setsockopt() takes a length only when the value is None"),
            None if socket.family.get() == libc::AF_VSOCK && value.is_a::<Int>() => {
                set(&convert::<u64>(vm, value)?.to_ne_bytes())
            }
            None if value.class().slot(slots::INDEX).is_some() => set(&convert::<i32>(vm, value)?.to_ne_bytes()),
            None => set(&Buffer::new(vm, value)?),
        }
    }

    /// Return up to `bufsize` bytes, or none once the peer has closed.
    #[method("(bufsize, flags=0, /)")]
    fn recv(vm: &Vm, socket: &Socket, size: isize, flags: i32) -> PyResult<Ref<Bytes>> {
        match size {
            ..0 => raise!(vm, ValueError, "negative buffersize in recv"),
            0 => Ok(Bytes::new(&[])),
            _ => Ok(recvfrom(vm, socket, size, flags)?.0),
        }
    }

    /// Like `recv`, also returning the sender's address.
    #[method("(bufsize, flags=0, /)")]
    fn recvfrom(vm: &Vm, socket: &Socket, size: isize, flags: i32) -> PyResult<(Ref<Bytes>, Address)> {
        if size < 0 {
            return raise!(vm, ValueError, "negative buffersize in recvfrom");
        }
        let mut sender = socket.blank_address();
        let (bytes, _) =
            read_bytes(vm, size, |room| socket.receive(vm, |fd| sys::recvfrom(fd, room, flags, &mut sender)))?;
        Ok((bytes, sender))
    }

    /// Like `recv`, into a buffer. Return the number of bytes.
    #[method("(buffer, nbytes=0, flags=0)")]
    fn recv_into(vm: &Vm, socket: &Socket, target: WritableBuffer, size: isize, flags: i32) -> PyResult<usize> {
        if target.is_empty() && size == 0 {
            Ok(0)
        } else {
            socket.receive_into(vm, target, size, flags, &mut { Address::BLANK })
        }
    }

    /// Like `recv_into`, also returning the sender's address.
    #[method("(buffer, nbytes=0, flags=0)")]
    fn recvfrom_into(
        vm: &Vm,
        socket: &Socket,
        target: WritableBuffer,
        size: isize,
        flags: i32,
    ) -> PyResult<(usize, Address)> {
        let mut sender = socket.blank_address();
        Ok((socket.receive_into(vm, target, size, flags, &mut sender)?, sender))
    }

    /// Send bytes, and return how many were taken.
    #[method("(data, flags=0, /)")]
    fn send(vm: &Vm, socket: &Socket, data: Buffer, flags: i32) -> PyResult<usize> {
        let data: &[u8] = &data;
        socket.send(vm, |fd| sys::send(fd, data, flags))
    }

    /// Send all the bytes. The timeout is for the whole.
    #[method("(data, flags=0, /)")]
    fn sendall(vm: &Vm, socket: &Socket, data: Buffer, flags: i32) -> PyResult<()> {
        let (deadline, mut rest) = (socket.deadline(), &*data);
        loop {
            rest = &rest[socket.transfer(vm, libc::POLLOUT, deadline, |fd| sys::send(fd, rest, flags))?..];
            vm.check_signals()?;
            if rest.is_empty() {
                return Ok(());
            }
        }
    }

    /// Like `send`, to an address: `sendto(data[, flags], address)`.
    #[method("(*args)")]
    fn sendto(vm: &Vm, socket: &Socket, arguments: &[Value]) -> PyResult<usize> {
        let (data, flags, target) = match arguments {
            [data, target] => (Buffer::new(vm, data)?, 0, target),
            [data, flags, target] => (Buffer::new(vm, data)?, convert(vm, flags)?, target),
            _ => return raise!(vm, TypeError, "sendto() takes 2 or 3 arguments ({} given)", arguments.len()),
        };
        let address = socket.parse_address(vm, target, "sendto")?;
        vm.audit("socket.sendto", || tuple![socket, target])?;
        let data: &[u8] = &data;
        socket.send(vm, |fd| sys::sendto(fd, data, flags, &address))
    }
}
