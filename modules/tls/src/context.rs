//! Contexts: the settings that connections start from.

use std::sync::Mutex;

use scoria_builtins_text::codecs::{c_string, fs_c_string};
use scoria_object::prelude::*;

use crate::connection::{Channel, Connection};
use crate::error::{Failure, Kind, assigned, check, fail, queued};
use crate::ffi::*;
use crate::memory::MemoryBio;
use crate::{callbacks, credentials, transport};

pub const PROTOCOL_TLS: c_int = 2;
pub const PROTOCOL_TLS_CLIENT: c_int = 16;
pub const PROTOCOL_TLS_SERVER: c_int = 17;
pub const DEFAULT_CIPHERS: &std::ffi::CStr =
    c"@SECLEVEL=2:ECDH+AESGCM:ECDH+CHACHA20:ECDH+AES:DHE+AES:!aNULL:!eNULL:!aDSS:!SHA1:!AESCCM";
/// The workarounds for other implementations, without the one that drops a defence of old ciphers.
pub const OP_ALL: u64 = SSL_OP_ALL & !SSL_OP_DONT_INSERT_EMPTY_FRAGMENTS;
pub const MINIMUM_SUPPORTED: c_int = -2;
pub const MAXIMUM_SUPPORTED: c_int = -1;

/// Indexed by the `CERT_` constants.
const VERIFY_MODES: [c_int; 3] = [SSL_VERIFY_NONE, SSL_VERIFY_PEER, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT];

/// Settings, certificates and a session cache, shared by connections.
#[class(name = "_ssl._SSLContext", subclassable, methods(context_methods, callbacks::settings, credentials::loading))]
pub struct Context {
    head: Object,
    #[untraced]
    inner: Owned<SSL_CTX>,
    #[untraced]
    pub shared: Mutex<callbacks::Shared>,
    #[untraced]
    pub protocol: c_int,
    pub check_hostname: Cell<bool>,
    pub post_handshake_auth: Cell<bool>,
    host_flags: Cell<c_uint>,
    /// Whether it has ever had one of the callbacks below.
    pub calls_python: Cell<bool>,
    pub name_callback: OptField,
    pub message_callback: OptField,
    pub client_key_callback: OptField,
    pub server_key_callback: OptField,
    pub key_log_path: Field,
}

impl Context {
    pub fn read(&self) -> *mut SSL_CTX {
        self.inner.get()
    }

    /// May be changed until the GIL is next released.
    pub fn write(&self) -> *mut SSL_CTX {
        transport::settle_all();
        self.inner.get()
    }

    fn control(&self, request: c_int, argument: c_long) -> c_long {
        c!(SSL_CTX_ctrl(self.write(), request, argument, null_mut()))
    }

    fn checks(&self) -> *mut X509_VERIFY_PARAM {
        c!(SSL_CTX_get0_param(self.write()))
    }

    /// `open_end` is the constant that leaves this end of the range of versions unlimited.
    fn limit_versions(&self, vm: &Vm, request: c_int, version: c_int, open_end: c_int) -> PyResult<()> {
        if ![PROTOCOL_TLS, PROTOCOL_TLS_CLIENT, PROTOCOL_TLS_SERVER].contains(&self.protocol) {
            return raise!(
                vm,
                ValueError,
                "The context's protocol doesn't support modification of highest and lowest version."
            );
        }
        let limit = match version {
            _ if version == open_end => 0,
            MINIMUM_SUPPORTED => TLS1_VERSION,
            MAXIMUM_SUPPORTED => TLS1_3_VERSION,
            TLS1_2_VERSION | TLS1_3_VERSION => version,
            SSL3_VERSION..=TLS1_1_VERSION => {
                let name = ["SSLv3", "TLSv1", "TLSv1_1"][(version - SSL3_VERSION) as usize];
                deprecated(vm, &format!("TLSVersion.{name}")).map(|()| version)?
            }
            _ => return raise!(vm, ValueError, "Unsupported TLS/SSL version {version:#x}"),
        };
        if self.control(request, limit.into()) == 0 {
            return raise!(vm, ValueError, "Unsupported protocol version {version:#x}");
        }
        Ok(())
    }

    fn version_limit(&self, request: c_int, open_end: c_int) -> c_long {
        Some(self.control(request, 0)).filter(|&limit| limit != 0).unwrap_or(open_end.into())
    }
}

fn deprecated(vm: &Vm, name: &str) -> PyResult<()> {
    vm.warn(&exc::DeprecationWarning, format_args!("ssl.{name} is deprecated"), 2)
}

fn describe_cipher(cipher: *mut SSL_CIPHER) -> Value {
    let (fields, mut line, mut all_bits) = (Dict::new(), [0; 512], 0);
    let description = text(c!(SSL_CIPHER_description(cipher, line.as_mut_ptr(), line.len() as c_int)));
    fields.define("id", c!(SSL_CIPHER_get_id(cipher)));
    fields.define("name", text(c!(SSL_CIPHER_get_name(cipher))));
    fields.define("protocol", text(c!(SSL_CIPHER_get_version(cipher))));
    fields.define("description", description.as_deref().map(str::trim_end));
    fields.define("strength_bits", c!(SSL_CIPHER_get_bits(cipher, &mut all_bits)));
    fields.define("alg_bits", all_bits);
    fields.define("aead", c!(SSL_CIPHER_is_aead(cipher)) != 0);
    let parts = [SSL_CIPHER_get_cipher_nid, SSL_CIPHER_get_digest_nid, SSL_CIPHER_get_kx_nid, SSL_CIPHER_get_auth_nid];
    for (key, part) in ["symmetric", "digest", "kea", "auth"].into_iter().zip(parts) {
        fields
            .define(key, Some(c!(part(cipher))).filter(|&id| id != NID_undef).and_then(|id| text(c!(OBJ_nid2ln(id)))));
    }
    fields.into()
}

#[methods]
mod context_methods {
    #[new("(protocol, /)")]
    fn new(vm: &Vm, class: &Type, protocol: c_int) -> PyResult<Ref<Context>> {
        let (method, lowest, highest) = match protocol {
            PROTOCOL_TLS_CLIENT => (c!(TLS_client_method()), TLS1_2_VERSION, 0),
            PROTOCOL_TLS_SERVER => (c!(TLS_server_method()), TLS1_2_VERSION, 0),
            PROTOCOL_TLS => deprecated(vm, "PROTOCOL_TLS").map(|()| (c!(TLS_method()), TLS1_2_VERSION, 0))?,
            3..=5 => {
                deprecated(vm, ["PROTOCOL_TLSv1", "PROTOCOL_TLSv1_1", "PROTOCOL_TLSv1_2"][protocol as usize - 3])?;
                (c!(TLS_method()), TLS1_VERSION + protocol - 3, TLS1_VERSION + protocol - 3)
            }
            _ => return raise!(vm, ValueError, "invalid or unsupported protocol version {protocol}"),
        };
        let Some(inner) = Owned::new(c!(SSL_CTX_new(method)), SSL_CTX_free) else { return queued(vm) };
        let (raw, is_client) = (inner.get(), protocol == PROTOCOL_TLS_CLIENT);
        let context = Context {
            head: Object::NEW,
            inner,
            shared: Mutex::default(),
            protocol,
            check_hostname: Cell::new(is_client),
            post_handshake_auth: Cell::new(false),
            host_flags: Cell::new(0),
            calls_python: Cell::new(false),
            name_callback: OptField::empty(),
            message_callback: OptField::empty(),
            client_key_callback: OptField::empty(),
            server_key_callback: OptField::empty(),
            key_log_path: Field::default(),
        }
        .create_as(class);
        check(vm, c!(SSL_CTX_set_ex_data(raw, 0, context.address() as *mut c_void)))?;
        c!(SSL_CTX_set_verify(raw, VERIFY_MODES[if is_client { 2 } else { 0 }], None));
        c!(SSL_CTX_set_options(
            raw,
            OP_ALL | SSL_OP_NO_SSLv3 | SSL_OP_NO_COMPRESSION | SSL_OP_CIPHER_SERVER_PREFERENCE
        ));
        check(vm, c!(SSL_CTX_set_cipher_list(raw, DEFAULT_CIPHERS.as_ptr())))?;
        check(vm, context.control(SSL_CTRL_SET_MIN_PROTO_VERSION, lowest.into()))?;
        check(vm, context.control(SSL_CTRL_SET_MAX_PROTO_VERSION, highest.into()))?;
        c!(SSL_CTX_set_mode(raw, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER));
        // A server that verifies its clients resumes no session without one.
        if !is_client {
            check(vm, c!(SSL_CTX_set_session_id_context(raw, c"Python".as_ptr().cast(), 7)))?;
        }
        c!(X509_VERIFY_PARAM_set_flags(context.checks(), X509_V_FLAG_TRUSTED_FIRST));
        set_host_flags(vm, &context, Some(&X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS.into_value()))?;
        Ok(context)
    }

    #[method("(sock, server_side, server_hostname=None, *, owner=None, session=None)")]
    fn _wrap_socket(
        vm: &Vm,
        context: &Context,
        socket: &Value,
        server_side: bool,
        hostname: Option<&str>,
        owner: Option<&Value>,
        session: Option<&Value>,
    ) -> PyResult<Ref<Connection>> {
        if !vm.is_instance(socket, &vm.import_from("_socket", "socket")?)? {
            return raise!(
                vm,
                TypeError,
                "_wrap_socket() argument 'sock' must be _socket.socket, not {}",
                socket.type_name()
            );
        }
        Connection::open(vm, context, Channel::Socket(socket), server_side, hostname, owner, session)
    }

    #[method("(incoming, outgoing, server_side, server_hostname=None, *, owner=None, session=None)")]
    fn _wrap_bio(
        vm: &Vm,
        context: &Context,
        incoming: &MemoryBio,
        outgoing: &MemoryBio,
        server_side: bool,
        hostname: Option<&str>,
        owner: Option<&Value>,
        session: Option<&Value>,
    ) -> PyResult<Ref<Connection>> {
        Connection::open(vm, context, Channel::Memory(incoming, outgoing), server_side, hostname, owner, session)
    }

    /// Choose the ciphers of TLS 1.2 and earlier, in OpenSSL's notation.
    #[method("(cipherlist, /)")]
    fn set_ciphers(vm: &Vm, context: &Context, ciphers: &str) -> PyResult<()> {
        let ciphers = c_string(vm, ciphers)?;
        if c!(SSL_CTX_set_cipher_list(context.write(), ciphers.as_ptr())) == 0 {
            Failure::take();
            return Err(vm.error(Kind::General.class(), "No cipher can be selected."));
        }
        Ok(())
    }

    /// Return a dict for each cipher that is enabled.
    #[method]
    fn get_ciphers(context: &Context) -> Vec<Value> {
        items(c!(SSL_CTX_get_ciphers(context.read()))).map(describe_cipher).collect()
    }

    /// Allow only this curve for key exchange.
    #[method("(name, /)")]
    fn set_ecdh_curve(vm: &Vm, context: &Context, name: &Value) -> PyResult<()> {
        let encoded = fs_c_string(vm, name)?;
        if c!(OBJ_sn2nid(encoded.as_ptr())) == NID_undef {
            return raise!(vm, ValueError, "unknown elliptic curve name {}", vm.repr(name)?);
        }
        if c!(SSL_CTX_set1_groups_list(context.write(), encoded.as_ptr())) == 0 {
            return fail(vm, "unknown group");
        }
        Ok(())
    }

    /// Return the counters of the session cache.
    #[method]
    fn session_stats(context: &Context) -> Ref<Dict> {
        let names = "number connect connect_good connect_renegotiate accept accept_good accept_renegotiate hits - misses \
                     timeouts cache_full";
        let counters = Dict::new();
        for (name, request) in names.split(' ').zip(CTRL_SESSION_NUMBER..).filter(|&(name, _)| name != "-") {
            counters.define(name, context.control(request, 0));
        }
        counters
    }

    #[getter]
    fn protocol(context: &Context) -> c_int {
        context.protocol
    }

    #[getter]
    fn security_level(context: &Context) -> c_int {
        c!(SSL_CTX_get_security_level(context.read()))
    }

    #[getter]
    fn verify_mode(context: &Context) -> Option<usize> {
        VERIFY_MODES.iter().position(|&mode| mode == c!(SSL_CTX_get_verify_mode(context.read())))
    }

    #[setter]
    fn set_verify_mode(vm: &Vm, context: &Context, mode: Option<&Value>) -> PyResult<()> {
        let mode: c_int = assigned(vm, "verify_mode", mode)?;
        if mode == 0 && context.check_hostname.get() {
            return raise!(vm, ValueError, "Cannot set verify_mode to CERT_NONE when check_hostname is enabled.");
        }
        let Some(&mode) = VERIFY_MODES.get(mode as usize) else {
            return raise!(vm, ValueError, "invalid value for verify_mode");
        };
        c!(SSL_CTX_set_verify(context.write(), mode, None));
        Ok(())
    }

    #[getter]
    fn check_hostname(context: &Context) -> bool {
        context.check_hostname.get()
    }

    #[setter]
    fn set_check_hostname(vm: &Vm, context: &Context, on: Option<&Value>) -> PyResult<()> {
        let on: bool = assigned(vm, "check_hostname", on)?;
        context.check_hostname.set(on);
        if on && verify_mode(context) == Some(0) { set_verify_mode(vm, context, Some(&Value::int(2))) } else { Ok(()) }
    }

    #[getter]
    fn verify_flags(context: &Context) -> c_ulong {
        c!(X509_VERIFY_PARAM_get_flags(context.checks()))
    }

    #[setter]
    fn set_verify_flags(vm: &Vm, context: &Context, flags: Option<&Value>) -> PyResult<()> {
        let flags: c_ulong = assigned(vm, "verify_flags", flags)?;
        c!(X509_VERIFY_PARAM_clear_flags(context.checks(), !flags));
        check(vm, c!(X509_VERIFY_PARAM_set_flags(context.checks(), flags)))
    }

    #[getter]
    fn _host_flags(context: &Context) -> c_uint {
        context.host_flags.get()
    }

    #[setter(name = "_host_flags")]
    fn set_host_flags(vm: &Vm, context: &Context, flags: Option<&Value>) -> PyResult<()> {
        let flags: c_uint = assigned(vm, "_host_flags", flags)?;
        context.host_flags.set(flags);
        c!(X509_VERIFY_PARAM_set_hostflags(context.checks(), flags));
        Ok(())
    }

    #[getter]
    fn minimum_version(context: &Context) -> c_long {
        context.version_limit(SSL_CTRL_GET_MIN_PROTO_VERSION, MINIMUM_SUPPORTED)
    }

    #[setter]
    fn set_minimum_version(vm: &Vm, context: &Context, version: Option<&Value>) -> PyResult<()> {
        let version: c_int = assigned(vm, "minimum_version", version)?;
        context.limit_versions(vm, SSL_CTRL_SET_MIN_PROTO_VERSION, version, MINIMUM_SUPPORTED)
    }

    #[getter]
    fn maximum_version(context: &Context) -> c_long {
        context.version_limit(SSL_CTRL_GET_MAX_PROTO_VERSION, MAXIMUM_SUPPORTED)
    }

    #[setter]
    fn set_maximum_version(vm: &Vm, context: &Context, version: Option<&Value>) -> PyResult<()> {
        let version: c_int = assigned(vm, "maximum_version", version)?;
        context.limit_versions(vm, SSL_CTRL_SET_MAX_PROTO_VERSION, version, MAXIMUM_SUPPORTED)
    }

    /// How many session tickets a TLS 1.3 server sends.
    #[getter]
    fn num_tickets(context: &Context) -> usize {
        c!(SSL_CTX_get_num_tickets(context.read()))
    }

    #[setter]
    fn set_num_tickets(vm: &Vm, context: &Context, count: Option<&Value>) -> PyResult<()> {
        let count: isize = assigned(vm, "num_tickets", count)?;
        match count {
            ..0 => raise!(vm, ValueError, "value must be non-negative"),
            _ if context.protocol != PROTOCOL_TLS_SERVER => {
                raise!(vm, ValueError, "SSLContext is not a server context.")
            }
            _ => check(vm, c!(SSL_CTX_set_num_tickets(context.write(), count as usize))),
        }
    }

    #[getter]
    fn options(context: &Context) -> u64 {
        c!(SSL_CTX_get_options(context.read()))
    }

    #[setter]
    fn set_options(vm: &Vm, context: &Context, wanted: Option<&Value>) -> PyResult<()> {
        let wanted: i128 = assigned(vm, "options", wanted)?;
        const VERSION_SWITCHES: u64 =
            SSL_OP_NO_SSLv3 | SSL_OP_NO_TLSv1 | SSL_OP_NO_TLSv1_1 | SSL_OP_NO_TLSv1_2 | SSL_OP_NO_TLSv1_3;
        let wanted = match u64::try_from(wanted) {
            Ok(wanted) => wanted,
            Err(_) if wanted < 0 => return raise!(vm, ValueError, "Cannot convert negative int"),
            Err(_) => return raise!(vm, OverflowError, "Python int too large for C uint64_t"),
        };
        if wanted & !options(context) & VERSION_SWITCHES != 0 {
            vm.warn(&exc::DeprecationWarning, "ssl.OP_NO_SSL*/ssl.OP_NO_TLS* options are deprecated", 2)?;
        }
        c!(SSL_CTX_clear_options(context.write(), !wanted));
        c!(SSL_CTX_set_options(context.write(), wanted));
        Ok(())
    }

    #[getter]
    fn post_handshake_auth(context: &Context) -> bool {
        context.post_handshake_auth.get()
    }

    #[setter]
    fn set_post_handshake_auth(vm: &Vm, context: &Context, on: Option<&Value>) -> PyResult<()> {
        let on: bool = assigned(vm, "post_handshake_auth", on)?;
        context.post_handshake_auth.set(on);
        Ok(())
    }
}
