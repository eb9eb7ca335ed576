//! What OpenSSL calls during a handshake.
//!
//! The callbacks that run Python are installed only on a context marked `calls_python`, whose connections keep the GIL.
//! The others may run without it, and read only what a context changes after `Context::write`.

use std::ffi::{CStr, OsStr};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use scoria_builtins_text::codecs::{c_string, decode, fs_c_string};
use scoria_object::Buffer;
use scoria_object::prelude::*;

use crate::connection::Connection;
use crate::context::{Context, PROTOCOL_TLS_CLIENT, PROTOCOL_TLS_SERVER};
use crate::error::{assigned, check, fail};
use crate::ffi::*;

const ALERT_HANDSHAKE_FAILURE: c_int = 40;
const ALERT_INTERNAL_ERROR: c_int = 80;

/// The settings that are read without the GIL.
#[derive(Default)]
pub struct Shared {
    protocols: Vec<u8>,
    key_log: Option<std::fs::File>,
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The connection holds its current context.
fn shared_of<'a>(ssl: *const SSL) -> MutexGuard<'a, Shared> {
    lock(&c!(&*SSL_CTX_get_ex_data(SSL_get_SSL_CTX(ssl), 0).cast::<Context>()).shared)
}

unsafe extern "C" fn select_protocol(
    ssl: *mut SSL,
    chosen: *mut *const u8,
    chosen_length: *mut u8,
    offered: *const u8,
    offered_length: c_uint,
    _: *mut c_void,
) -> c_int {
    // OpenSSL copies the choice before anything can change the list.
    let own = &shared_of(ssl).protocols;
    match SSL_select_next_proto(
        chosen.cast(),
        chosen_length,
        own.as_ptr(),
        own.len() as c_uint,
        offered,
        offered_length,
    ) {
        OPENSSL_NPN_NEGOTIATED => SSL_TLSEXT_ERR_OK,
        _ => SSL_TLSEXT_ERR_NOACK,
    }
}

unsafe extern "C" fn log_key(ssl: *const SSL, line: *const c_char) {
    if let Some(file) = &mut shared_of(ssl).key_log {
        // A debugging aid that cannot be written must not end the connection.
        drop(file.write_all(&[CStr::from_ptr(line).to_bytes(), b"\n"].concat()));
    }
}

unsafe extern "C" fn choose_by_name(ssl: *mut SSL, alert: *mut c_int, _: *mut c_void) -> c_int {
    let (vm, connection) = (Vm::current(), Connection::of(ssl));
    let context = connection.context();
    let Some(callback) = context.name_callback.get() else { return SSL_TLSEXT_ERR_OK };
    let Some(face) = connection.public_face() else {
        *alert = ALERT_INTERNAL_ERROR;
        return SSL_TLSEXT_ERR_ALERT_FATAL;
    };
    let ask = || {
        let name = optional_text(vm, SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name), "ascii");
        let arguments = [face, name.map_err(|_| ALERT_INTERNAL_ERROR)?, context.into()];
        let answer = vm.call(&callback, &arguments).map_err(|_| ALERT_HANDSHAKE_FAILURE)?;
        answer.non_none().map(|code| vm.to_integer(code, "int").map_err(|_| ALERT_INTERNAL_ERROR)).transpose()
    };
    let refusal = ask().unwrap_or_else(|code| {
        vm.report_unraisable("Exception ignored in ssl servername callback", Some(&callback));
        Some(code)
    });
    refusal.map_or(SSL_TLSEXT_ERR_OK, |code| {
        *alert = code;
        SSL_TLSEXT_ERR_ALERT_FATAL
    })
}

pub extern "C" fn report_message(
    is_outgoing: c_int,
    mut version: c_int,
    content_type: c_int,
    start: *const u8,
    length: usize,
    ssl: *mut SSL,
    _: *mut c_void,
) {
    const CHANGE_CIPHER_SPEC: c_int = 20;
    const ALERT: c_int = 21;
    const HANDSHAKE: c_int = 22;
    const HEADER: c_int = 0x100;
    const INNER_CONTENT_TYPE: c_int = 0x101;
    let (vm, connection, data) = (Vm::current(), Connection::of(ssl), c!(bytes(start, length)));
    let Some(callback) = connection.context().message_callback.get() else { return };
    let message_type = match (content_type, data) {
        (CHANGE_CIPHER_SPEC, _) => 0x101,
        (HEADER, &[kind, major, minor, ..]) => {
            version = u16::from_be_bytes([major, minor]).into();
            kind.into()
        }
        (ALERT, &[_, kind, ..]) | (HANDSHAKE | INNER_CONTENT_TYPE, &[kind, ..]) => kind.into(),
        _ => -1,
    };
    let direction = if is_outgoing == 0 { "read" } else { "write" };
    let arguments = tuple![connection.public_face(), direction, version, content_type, message_type, data];
    if vm.call(&callback, &arguments).is_err() {
        connection.interruption.set(vm.take_error());
    }
}

fn optional_text(vm: &Vm, text: *const c_char, encoding: &str) -> PyResult {
    let text = (!text.is_null()).then(|| c!(CStr::from_ptr(text)).to_bytes()).filter(|text| !text.is_empty());
    Ok(text.map(|text| decode(vm, text, encoding, None)).transpose()?.into_value())
}

/// Returns how many bytes were written, which is zero if they do not fit.
fn fill(room: *mut u8, size: c_uint, data: &[u8]) -> c_uint {
    let data = if data.len() <= size as usize { data } else { &[] };
    c!(room.copy_from(data.as_ptr(), data.len()));
    data.len() as c_uint
}

/// Passes `name` to a callback, and its answer to `use_answer`, which returns the key's length. Zero is a refusal.
fn ask_for_key(
    callback: &OptField,
    name: *const c_char,
    use_answer: impl FnOnce(&Vm, Value) -> PyResult<c_uint>,
) -> c_uint {
    let (vm, Some(callback)) = (Vm::current(), callback.get()) else { return 0 };
    // The peer's bad text is no fault of this program.
    let Ok(name) = optional_text(vm, name, "utf-8").inspect_err(|_| vm.clear_error()) else { return 0 };
    vm.call_one(&callback, &name).and_then(|answer| use_answer(vm, answer)).unwrap_or_else(|_| {
        vm.report_unraisable("Exception ignored in ssl PSK callback", Some(&callback));
        0
    })
}

extern "C" fn client_key(
    ssl: *mut SSL,
    hint: *const c_char,
    identity_room: *mut c_char,
    identity_size: c_uint,
    key_room: *mut u8,
    key_size: c_uint,
) -> c_uint {
    ask_for_key(&Connection::of(ssl).context().client_key_callback, hint, |vm, answer| {
        let Some([identity, key]) = answer.downcast::<Tuple>().map(Tuple::as_slice) else {
            return raise!(vm, TypeError, "a PSK client callback must return (identity, key)");
        };
        let identity = scoria_object::native::receiver::<Option<&str>>(vm, identity)?.unwrap_or_default();
        let fits = fill(identity_room.cast(), identity_size, &[identity.as_bytes(), b"\0"].concat()) > 0;
        Ok(if fits { fill(key_room, key_size, &Buffer::new(vm, key)?) } else { 0 })
    })
}

extern "C" fn server_key(ssl: *mut SSL, identity: *const c_char, room: *mut u8, size: c_uint) -> c_uint {
    let context = Connection::of(ssl).context();
    ask_for_key(&context.server_key_callback, identity, |vm, key| Ok(fill(room, size, &Buffer::new(vm, &key)?)))
}

impl Context {
    /// Returns whether there is now a callback.
    fn install(&self, vm: &Vm, field: &OptField, callback: &Value) -> PyResult<bool> {
        if !callback.is_none() && !callback.is_callable() {
            return raise!(vm, TypeError, "callback must be callable");
        }
        self.write();
        self.calls_python.set(true);
        field.set(callback.non_none().cloned());
        Ok(!callback.is_none())
    }
}

#[methods]
pub mod settings {
    #[method("(protos, /)")]
    fn _set_alpn_protocols(vm: &Vm, context: &Context, protocols: Buffer) -> PyResult<()> {
        let length = c_uint::try_from(protocols.len()).unwrap_or(c_uint::MAX);
        if c!(SSL_CTX_set_alpn_protos(context.write(), protocols.as_ptr(), length)) != 0 {
            return raise!(vm, ValueError, "invalid list of protocols");
        }
        vm.ensure_room(protocols.len())?;
        lock(&context.shared).protocols = protocols.to_vec();
        c!(SSL_CTX_set_alpn_select_cb__fixed_rust(context.write(), Some(select_protocol), null_mut()));
        Ok(())
    }

    /// The file to which the secrets of connections are appended.
    #[getter]
    fn keylog_filename(context: &Context) -> Value {
        context.key_log_path.get()
    }

    #[setter]
    fn set_keylog_filename(vm: &Vm, context: &Context, path: Option<&Value>) -> PyResult<()> {
        let path: &Value = assigned(vm, "keylog_filename", path)?;
        let open = |path: &Value| {
            let name = fs_c_string(vm, path)?;
            let opened = vm.blocking_call(|| {
                let mut file =
                    std::fs::File::options().append(true).create(true).open(OsStr::from_bytes(name.as_bytes()))?;
                if file.metadata()?.len() == 0 {
                    file.write_all(b"# TLS secrets log file, generated by OpenSSL / Python\n")?;
                }
                Ok(file)
            });
            opened?.map_err(|error| vm.os_error(&error, &[path]))
        };
        let file = path.non_none().map(open).transpose()?;
        c!(SSL_CTX_set_keylog_callback(context.write(), file.is_some().then_some(log_key)));
        lock(&context.shared).key_log = file;
        context.key_log_path.set(path.clone());
        Ok(())
    }

    /// Called on a server with the connection, the name that the client asked for, and the context.
    #[getter]
    fn sni_callback(context: &Context) -> Value {
        context.name_callback.get_or_none()
    }

    #[setter]
    fn set_sni_callback(vm: &Vm, context: &Context, callback: Option<&Value>) -> PyResult<()> {
        let callback: &Value = assigned(vm, "sni_callback", callback)?;
        if context.protocol == PROTOCOL_TLS_CLIENT {
            return raise!(vm, ValueError, "sni_callback cannot be set on TLS_CLIENT context");
        }
        let is_set = context.install(vm, &context.name_callback, callback)?;
        c!(SSL_CTX_set_tlsext_servername_callback__fixed_rust(context.write(), is_set.then_some(choose_by_name)));
        Ok(())
    }

    #[getter]
    fn _msg_callback(context: &Context) -> Value {
        context.message_callback.get_or_none()
    }

    #[setter(name = "_msg_callback")]
    fn set_message_callback(vm: &Vm, context: &Context, callback: Option<&Value>) -> PyResult<()> {
        let callback: &Value = assigned(vm, "_msg_callback", callback)?;
        context.install(vm, &context.message_callback, callback).map(drop)
    }

    /// Have `callback(hint)` supply a client's identity and pre-shared key.
    #[method("(callback)")]
    fn set_psk_client_callback(vm: &Vm, context: &Context, callback: &Value) -> PyResult<()> {
        if context.protocol == PROTOCOL_TLS_SERVER {
            return fail(vm, "Cannot add PSK client callback to a PROTOCOL_TLS_SERVER context");
        }
        let is_set = context.install(vm, &context.client_key_callback, callback)?;
        c!(SSL_CTX_set_psk_client_callback(context.write(), is_set.then_some(client_key)));
        Ok(())
    }

    /// Have `callback(identity)` supply a server's pre-shared key.
    #[method("(callback, identity_hint=None)")]
    fn set_psk_server_callback(vm: &Vm, context: &Context, callback: &Value, hint: Option<&str>) -> PyResult<()> {
        if context.protocol == PROTOCOL_TLS_CLIENT {
            return fail(vm, "Cannot add PSK server callback to a PROTOCOL_TLS_CLIENT context");
        }
        let hint = hint.map(|hint| c_string(vm, hint)).transpose()?;
        let is_set = context.install(vm, &context.server_key_callback, callback)?;
        c!(SSL_CTX_set_psk_server_callback(context.write(), is_set.then_some(server_key)));
        check(vm, c!(SSL_CTX_use_psk_identity_hint(context.write(), hint.as_deref().map_or(null(), CStr::as_ptr))))
    }
}
