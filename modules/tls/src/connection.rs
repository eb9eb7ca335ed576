//! One TLS connection, over a socket or a pair of memory queues.

use std::ffi::CString;
use std::net::IpAddr;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use scoria_object::builtin::weakref::WeakRef;
use scoria_object::prelude::*;
use scoria_object::{Buffer, WritableBuffer};

use crate::context::{Context, PROTOCOL_TLS_CLIENT, PROTOCOL_TLS_SERVER};
use crate::error::{Failure, Kind, SSL_ERROR_EOF, SSL_ERROR_INVALID_ERROR_CODE, assigned, check, fail, queued};
use crate::ffi::*;
use crate::memory::MemoryBio;
use crate::transport::Transport;
use crate::{callbacks, peer, session};

/// The most plain text that a record holds, and so that one read returns.
const RECORD_SIZE: usize = 16384;

pub enum Channel<'a> {
    Socket(&'a Value),
    Memory(&'a MemoryBio, &'a MemoryBio),
}

/// The state of a TLS connection.
#[class(name = "_ssl._SSLSocket", methods(connection_methods, peer::peer_methods, session::resumption))]
pub struct Connection {
    head: Object,
    #[untraced]
    inner: Owned<SSL>,
    /// Declared after `inner`, whose BIO points to it.
    #[untraced]
    transport: Transport,
    context: OptField<Ref<Context>>,
    /// OpenSSL then keeps some callbacks of the first context.
    has_changed_context: Cell<bool>,
    socket: Option<Ref<WeakRef>>,
    owner: OptField<Ref<WeakRef>>,
    #[member(readonly)]
    pub server_side: Cell<bool>,
    #[member(readonly)]
    server_hostname: Field,
    /// What a callback raised, for the operation in progress to raise.
    pub interruption: OptField<Ref<BaseException>>,
    /// The thread whose operation may be inside a Python callback, or zero.
    calling_thread: Cell<u64>,
    was_cut_off: Cell<bool>,
}

/// The result of a call into OpenSSL.
struct Outcome {
    result: c_int,
    /// One of the `SSL_ERROR_` codes.
    code: c_int,
    failure: Failure,
}

impl Connection {
    pub fn open(
        vm: &Vm,
        context: &Context,
        channel: Channel<'_>,
        server_side: bool,
        hostname: Option<&str>,
        owner: Option<&Value>,
        session: Option<&Value>,
    ) -> PyResult<Ref<Self>> {
        match (server_side, context.protocol) {
            (true, PROTOCOL_TLS_CLIENT) => fail(vm, "Cannot create a server socket with a PROTOCOL_TLS_CLIENT context"),
            (false, PROTOCOL_TLS_SERVER) => {
                fail(vm, "Cannot create a client socket with a PROTOCOL_TLS_SERVER context")
            }
            _ => Ok(()),
        }?;
        if server_side && (hostname.is_some() || session.is_some()) {
            let name = if hostname.is_some() { "server_hostname" } else { "session" };
            return raise!(vm, ValueError, "{name} can only be specified in client mode");
        }
        if context.check_hostname.get() && hostname.is_none_or(str::is_empty) {
            return raise!(vm, ValueError, "check_hostname requires server_hostname");
        }
        let hostname_object = hostname.try_into_value(vm)?;
        let socket = if let Channel::Socket(socket) = channel { Some(weak(vm, socket)?) } else { None };
        let Some(inner) = Owned::new(c!(SSL_new(context.read())), SSL_free) else { return queued(vm) };
        let ssl = inner.get();
        let connection = Self {
            head: Object::NEW,
            inner,
            transport: Transport::default(),
            context: OptField::new(context.to_ref()),
            has_changed_context: Cell::new(false),
            socket,
            owner: OptField::new(owner.map(|owner| weak(vm, owner)).transpose()?),
            server_side: Cell::new(server_side),
            server_hostname: Field::new(hostname_object),
            interruption: OptField::empty(),
            calling_thread: Cell::new(0),
            was_cut_off: Cell::new(false),
        }
        .create();
        c!(SSL_set_ex_data(ssl, 0, connection.address() as *mut c_void));
        let (incoming, outgoing) = match channel {
            // One reference serves for both directions if they are the same.
            Channel::Memory(incoming, outgoing) if std::ptr::eq(incoming, outgoing) => [incoming.share(); 2].into(),
            Channel::Memory(incoming, outgoing) => (incoming.share(), outgoing.share()),
            Channel::Socket(_) => [connection.transport.new_bio(); 2].into(),
        };
        c!(SSL_set_bio(ssl, incoming, outgoing));
        c!(if server_side { SSL_set_accept_state(ssl) } else { SSL_set_connect_state(ssl) });
        if context.post_handshake_auth.get() {
            match c!(SSL_get_verify_mode(ssl)) {
                _ if !server_side => c!(SSL_set_post_handshake_auth(ssl, 1)),
                SSL_VERIFY_NONE => {}
                mode => c!(SSL_set_verify(ssl, mode | VERIFY_POST_HANDSHAKE, None)),
            }
        }
        connection.follow_messages();
        hostname.map_or(Ok(()), |hostname| connection.expect_host(vm, hostname))?;
        session.map_or(Ok(()), |session| session::resumption::set_session(vm, &connection, Some(session)))?;
        Ok(connection)
    }

    fn expect_host(&self, vm: &Vm, hostname: &str) -> PyResult<()> {
        vm.ensure_room(hostname.len())?;
        let Ok(name) = CString::new(hostname) else {
            return raise!(vm, TypeError, "argument must be encoded string without null bytes, not str");
        };
        if hostname.is_empty() || hostname.starts_with('.') {
            return raise!(vm, ValueError, "server_hostname cannot be an empty string or start with a leading dot.");
        }
        let address = hostname.parse().ok().map(|address| match address {
            IpAddr::V4(address) => address.octets().to_vec(),
            IpAddr::V6(address) => address.octets().to_vec(),
        });
        if address.is_none() {
            check(vm, c!(SSL_set_tlsext_host_name(self.ssl(), name.as_ptr().cast_mut())))?;
        }
        let checks = c!(SSL_get0_param(self.ssl()));
        // OpenSSL would refuse to look for a name such as `a`, which a certificate may well have.
        extern "C" fn any_name(_: *const c_char, _: usize) -> c_int {
            1
        }
        c!(X509_VERIFY_PARAM_set1_host_input_validation(checks, any_name));
        match address {
            _ if !self.context().check_hostname.get() => Ok(()),
            Some(octets) => check(vm, c!(X509_VERIFY_PARAM_set1_ip(checks, octets.as_ptr(), octets.len()))),
            None => check(vm, c!(X509_VERIFY_PARAM_set1_host(checks, name.as_ptr(), hostname.len()))),
        }
    }

    fn follow_messages(&self) {
        let callback = self.context().message_callback.is_set().then_some(callbacks::report_message as MessageCallback);
        c!(SSL_set_msg_callback(self.ssl(), callback));
    }

    /// The connection that a callback is about.
    pub fn of<'a>(ssl: *const SSL) -> &'a Self {
        c!(&*SSL_get_ex_data(ssl, 0).cast())
    }

    /// Valid until the GIL is next released.
    pub fn ssl(&self) -> *mut SSL {
        self.transport.settle();
        self.inner.get()
    }

    pub fn context(&self) -> Ref<Context> {
        self.context.get().expect("only garbage loses its context")
    }

    fn socket(&self) -> Option<Value> {
        self.socket.as_ref()?.get()
    }

    /// The object that callbacks are shown, unless it has been freed.
    pub fn public_face(&self) -> Option<Value> {
        self.owner.get().or_else(|| self.socket.clone()).map_or_else(|| Some(self.to_value()), |weak| weak.get())
    }

    /// Notes the socket's descriptor, and returns its timeout. Memory queues never wait.
    fn consult_socket(&self, vm: &Vm) -> PyResult<Option<Duration>> {
        if self.socket.is_none() {
            return Ok(Some(Duration::ZERO));
        }
        let Some(socket) = self.socket() else { return fail(vm, "Underlying socket connection gone") };
        let fd = vm.to_integer(&vm.call_method(&socket, intern!("fileno"), &[])?, "int")?;
        self.transport.fd.store(fd, SeqCst);
        if fd < 0 {
            return Err(vm.error(Kind::General.class(), "Underlying socket has been closed."));
        }
        let timeout = vm.call_method(&socket, intern!("gettimeout"), &[])?;
        Ok(timeout.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()))
    }

    fn attempt(&self, vm: &Vm, call: &mut impl FnMut(*mut SSL) -> c_int) -> PyResult<Outcome> {
        while self.calling_thread.get() != 0 {
            if self.calling_thread.get() == vm.ident.get() {
                return raise!(vm, RuntimeError, "a TLS connection cannot be used from its own callback");
            }
            vm.allow_threads(|| std::thread::sleep(Duration::from_micros(200)));
            vm.check_signals()?;
        }
        let ssl = self.ssl();
        let mut run = || {
            let result = call(ssl);
            let code = if result > 0 { SSL_ERROR_NONE } else { c!(SSL_get_error(ssl, result)) };
            Outcome { result, code, failure: Failure::take() }
        };
        let calls_python = self.context().calls_python.get() || self.has_changed_context.get();
        if self.socket.is_some() && !calls_python && c!(SSL_pending(ssl)) == 0 {
            return Ok(self.transport.compute(vm, run));
        }
        self.calling_thread.set(vm.ident.get());
        let outcome = run();
        self.calling_thread.set(0);
        self.interruption.take().map_or(Ok(outcome), |exception| Err(vm.restore_error(exception)))
    }

    /// Repeats a call until it needs nothing more from the socket, or the socket may not be waited for.
    fn drive(&self, vm: &Vm, activity: &str, mut call: impl FnMut(*mut SSL) -> c_int) -> PyResult<Outcome> {
        let timeout = self.consult_socket(vm)?;
        let waits = timeout != Some(Duration::ZERO);
        let deadline = timeout.filter(|_| waits).and_then(|timeout| Instant::now().checked_add(timeout));
        loop {
            let outcome = self.attempt(vm, &mut call)?;
            let events = match outcome.code {
                SSL_ERROR_WANT_READ if waits => libc::POLLIN,
                SSL_ERROR_WANT_WRITE if waits => libc::POLLOUT,
                _ => return Ok(outcome),
            };
            vm.check_signals()?;
            if !self.transport.wait(vm, events, deadline)? {
                return raise!(vm, TimeoutError, "The {activity} operation timed out");
            }
            // Another thread may have closed it.
            self.consult_socket(vm)?;
        }
    }

    fn explain_verification(&self) -> (i64, String) {
        let (code, host) = (c!(SSL_get_verify_result(self.ssl())), self.server_hostname.get());
        let host = host.downcast::<Str>().map(Str::to_string).unwrap_or_default();
        let explanation = match code as c_int {
            X509_V_ERR_HOSTNAME_MISMATCH => format!("Hostname mismatch, certificate is not valid for '{host}'."),
            X509_V_ERR_IP_ADDRESS_MISMATCH => format!("IP address mismatch, certificate is not valid for '{host}'."),
            _ => text(c!(X509_verify_cert_error_string(code))).unwrap_or_default(),
        };
        (code, explanation)
    }

    fn require(&self, vm: &Vm, Outcome { code, failure, .. }: Outcome) -> PyResult<()> {
        const CUT_OFF: (Kind, c_int, Option<&str>) =
            (Kind::Eof, SSL_ERROR_EOF, Some("EOF occurred in violation of protocol"));
        let (kind, number, message) = match code {
            SSL_ERROR_NONE => return Ok(()),
            SSL_ERROR_ZERO_RETURN => (Kind::ZeroReturn, code, Some("TLS/SSL connection has been closed (EOF)")),
            SSL_ERROR_WANT_READ => (Kind::WantRead, code, Some("The operation did not complete (read)")),
            SSL_ERROR_WANT_WRITE => (Kind::WantWrite, code, Some("The operation did not complete (write)")),
            _ if failure.is(ERR_LIB_SSL, REASON_CERTIFICATE_VERIFY_FAILED) => (Kind::Verification, SSL_ERROR_SSL, None),
            _ if failure.is(ERR_LIB_SSL, REASON_UNEXPECTED_EOF) => CUT_OFF,
            SSL_ERROR_SYSCALL => match self.transport.take_error() {
                Some(error) => return Err(vm.os_error(&error, &[])),
                None if failure.is_none() => CUT_OFF,
                None => (Kind::Syscall, code, None),
            },
            SSL_ERROR_SSL if !failure.is_none() => (Kind::General, code, None),
            SSL_ERROR_SSL if self.was_cut_off.get() => CUT_OFF,
            SSL_ERROR_SSL => (Kind::General, code, Some("A failure in the SSL library occurred")),
            _ => (Kind::General, SSL_ERROR_INVALID_ERROR_CODE, Some("Invalid error code")),
        };
        // OpenSSL names this cause only once.
        self.was_cut_off.set(self.was_cut_off.get() || kind == Kind::Eof);
        let cause = (kind == Kind::Verification).then(|| self.explain_verification());
        Err(failure.raise(vm, kind, number, message, cause))
    }

    /// Returns zero once the peer has announced the end.
    fn receive(&self, vm: &Vm, room: *mut u8, size: usize) -> PyResult<usize> {
        let mut count = 0;
        if size > 0 {
            let outcome = self.drive(vm, "read", |ssl| c!(SSL_read_ex(ssl, room.cast(), size, &mut count)))?;
            if outcome.code != SSL_ERROR_ZERO_RETURN || c!(SSL_get_shutdown(self.ssl())) != SSL_RECEIVED_SHUTDOWN {
                self.require(vm, outcome)?;
            }
        }
        Ok(count)
    }
}

fn weak(vm: &Vm, referent: &Value) -> PyResult<Ref<WeakRef>> {
    WeakRef::new(vm, WeakRef::class(), referent, None)
}

impl Drop for Connection {
    fn drop(&mut self) {
        // Otherwise freeing a connection that was never shut down makes its session unfit for resumption.
        c!(SSL_set_shutdown(self.inner.get(), SSL_get_shutdown(self.inner.get()) | SSL_SENT_SHUTDOWN));
    }
}

#[methods]
mod connection_methods {
    /// Negotiate the connection.
    #[method]
    fn do_handshake(vm: &Vm, connection: &Connection) -> PyResult<()> {
        connection.require(vm, connection.drive(vm, "handshake", |ssl| c!(SSL_do_handshake(ssl)))?)
    }

    /// Send bytes, and return how many.
    #[method("(b, /)")]
    fn write(vm: &Vm, connection: &Connection, data: Buffer) -> PyResult<usize> {
        let mut count = 0;
        let send = |ssl| c!(SSL_write_ex(ssl, data.as_ptr().cast(), data.len(), &mut count));
        let outcome = connection.drive(vm, "write", send)?;
        connection.require(vm, outcome).map(|()| count)
    }

    /// Return up to `size` bytes, or put them in `buffer` and return how many.
    #[method("(size, buffer=<unrepresentable>, /)")]
    fn read(vm: &Vm, connection: &Connection, size: isize, buffer: Option<WritableBuffer>) -> PyResult {
        let size = usize::try_from(size).ok();
        if let Some(mut buffer) = buffer {
            let size = size.filter(|&size| size > 0).map_or(buffer.len(), |size| size.min(buffer.len()));
            return connection.receive(vm, buffer.bytes_mut().as_mut_ptr(), size).map(usize::into_value);
        }
        let Some(size) = size else { return raise!(vm, ValueError, "size should not be negative") };
        let mut room = Vec::with_capacity(size.min(RECORD_SIZE));
        let count = connection.receive(vm, room.as_mut_ptr(), size.min(RECORD_SIZE))?;
        Ok(c!(bytes(room.as_ptr(), count)).into_value())
    }

    /// Return how many decrypted bytes are waiting to be read.
    #[method]
    fn pending(connection: &Connection) -> c_int {
        c!(SSL_pending(connection.ssl()))
    }

    /// Exchange closing alerts, and return the socket.
    #[method]
    fn shutdown(vm: &Vm, connection: &Connection) -> PyResult<Option<Value>> {
        // Zero means that our alert is sent, and a second call awaits the peer's.
        for _ in 0..2 {
            match connection.drive(vm, "read", |ssl| c!(SSL_shutdown(ssl)))? {
                Outcome { result: 0, .. } => {}
                outcome => return connection.require(vm, outcome).map(|()| connection.socket()),
            }
        }
        Ok(connection.socket())
    }

    /// Ask the client for its certificate with the next write.
    #[method]
    fn verify_client_post_handshake(vm: &Vm, connection: &Connection) -> PyResult<()> {
        check(vm, c!(SSL_verify_client_post_handshake(connection.ssl())))
    }

    /// The context, which a server may change once it knows the name asked for.
    #[getter]
    fn context(connection: &Connection) -> Ref<Context> {
        connection.context()
    }

    #[setter]
    fn set_context(vm: &Vm, connection: &Connection, context: Option<&Value>) -> PyResult<()> {
        let context: &Value = assigned(vm, "context", context)?;
        let Some(context) = context.downcast::<Context>() else {
            return raise!(vm, TypeError, "The value must be a SSLContext");
        };
        check(vm, !c!(SSL_set_SSL_CTX(connection.ssl(), context.read())).is_null())?;
        connection.has_changed_context.set(true);
        connection.context.set(context.to_ref());
        connection.follow_messages();
        Ok(())
    }

    /// The object that callbacks are given. It is weakly referenced.
    #[getter]
    fn owner(connection: &Connection) -> Option<Value> {
        connection.owner.get()?.get()
    }

    #[setter]
    fn set_owner(vm: &Vm, connection: &Connection, owner: Option<&Value>) -> PyResult<()> {
        let owner: &Value = assigned(vm, "owner", owner)?;
        weak(vm, owner).map(|owner| connection.owner.set(owner))
    }
}
