//! Sessions, by which a client resumes an earlier connection.

use scoria_object::prelude::*;

use crate::connection::Connection;
use crate::context::Context;
use crate::error::{assigned, check};
use crate::ffi::*;

/// The secrets that an earlier connection negotiated.
#[class(name = "_ssl.SSLSession", methods(session_methods))]
pub struct Session {
    head: Object,
    #[untraced]
    inner: Owned<SSL_SESSION>,
    context: Ref<Context>,
}

#[methods]
mod session_methods {
    #[getter]
    fn id(session: &Session) -> Vec<u8> {
        let mut length = 0;
        c!(bytes(SSL_SESSION_get_id(session.inner.get(), &mut length), length as usize)).to_vec()
    }

    /// When the session began, in seconds since the epoch.
    #[getter]
    fn time(session: &Session) -> i64 {
        c!(SSL_SESSION_get_time_ex(session.inner.get()))
    }

    /// How many seconds the session lasts.
    #[getter]
    fn timeout(session: &Session) -> i64 {
        c!(SSL_SESSION_get_timeout(session.inner.get()))
    }

    #[getter]
    fn ticket_lifetime_hint(session: &Session) -> u64 {
        c!(SSL_SESSION_get_ticket_lifetime_hint(session.inner.get()))
    }

    #[getter]
    fn has_ticket(session: &Session) -> bool {
        c!(SSL_SESSION_has_ticket(session.inner.get())) != 0
    }

    #[slot]
    fn compare(left: &Session, right: &Session, op: CompareOp) -> Value {
        crate::equality(op, id(left) == id(right))
    }
}

#[methods]
pub mod resumption {
    #[getter]
    fn session(connection: &Connection) -> Option<Ref<Session>> {
        let inner = Owned::new(c!(SSL_get1_session(connection.ssl())), SSL_SESSION_free)?;
        Some(Session { head: Object::NEW, inner, context: connection.context() }.create())
    }

    #[setter]
    pub fn set_session(vm: &Vm, connection: &Connection, session: Option<&Value>) -> PyResult<()> {
        let session: &Value = assigned(vm, "session", session)?;
        let Some(session) = session.downcast::<Session>() else {
            return raise!(vm, TypeError, "Value is not a SSLSession.");
        };
        if !session.context.value().is(connection.context().value()) {
            raise!(vm, ValueError, "Session refers to a different SSLContext.")
        } else if connection.server_side.get() {
            raise!(vm, ValueError, "Cannot set session for server-side SSLSocket.")
        } else if c!(SSL_in_before(connection.ssl())) == 0 {
            raise!(vm, ValueError, "Cannot set session after handshake.")
        } else {
            check(vm, c!(SSL_set_session(connection.ssl(), session.inner.get())))
        }
    }

    #[getter]
    fn session_reused(connection: &Connection) -> bool {
        c!(SSL_session_reused(connection.ssl())) != 0
    }
}
