//! The `_ssl` module, on OpenSSL. Nothing of OpenSSL's is initialized before a context is made.

#[macro_use]
mod ffi;

mod callbacks;
mod certificate;
mod connection;
mod context;
mod credentials;
mod error;
mod memory;
mod peer;
mod session;
mod transport;

use std::os::unix::ffi::OsStrExt;

use scoria_builtins_text::codecs::{c_string, fs_decode};
use scoria_object::Buffer;
use scoria_object::prelude::*;

use crate::error::{Failure, check, fail};
use crate::ffi::*;

pub static MODULES: &[&ModuleDef] = &[&ModuleDef {
    name: "_ssl",
    doc: "TLS connections and certificates, for the ssl module.",
    tables: &[&functions::TABLE],
    classes: &[
        context::Context::class,
        connection::Connection::class,
        memory::MemoryBio::class,
        session::Session::class,
        certificate::Certificate::class,
    ],
    initialize: |vm, module| {
        scoria_object::thread::on_fork_in_child(transport::forget_other_threads);
        add_constants(module);
        error::add_classes(vm, module)
    },
}];

fn add_constants(module: &Module) {
    macro_rules! constants {
        ($($prefix:literal: $($name:ident = $value:expr),*;)*) => {
            $($(module.add(concat!($prefix, stringify!($name)), $value);)*)*
        };
    }
    constants! {
        "SSL_ERROR_": SSL = SSL_ERROR_SSL, WANT_READ = SSL_ERROR_WANT_READ, WANT_WRITE = SSL_ERROR_WANT_WRITE,
            WANT_X509_LOOKUP = SSL_ERROR_WANT_X509_LOOKUP, SYSCALL = SSL_ERROR_SYSCALL,
            ZERO_RETURN = SSL_ERROR_ZERO_RETURN, WANT_CONNECT = SSL_ERROR_WANT_CONNECT, EOF = error::SSL_ERROR_EOF,
            INVALID_ERROR_CODE = error::SSL_ERROR_INVALID_ERROR_CODE;
        "CERT_": NONE = 0, OPTIONAL = 1, REQUIRED = 2;
        "VERIFY_": DEFAULT = 0, CRL_CHECK_LEAF = X509_V_FLAG_CRL_CHECK,
            CRL_CHECK_CHAIN = X509_V_FLAG_CRL_CHECK | X509_V_FLAG_CRL_CHECK_ALL, X509_STRICT = X509_V_FLAG_X509_STRICT,
            ALLOW_PROXY_CERTS = X509_V_FLAG_ALLOW_PROXY_CERTS, X509_TRUSTED_FIRST = X509_V_FLAG_TRUSTED_FIRST,
            X509_PARTIAL_CHAIN = X509_V_FLAG_PARTIAL_CHAIN;
        "ALERT_DESCRIPTION_": CLOSE_NOTIFY = 0, UNEXPECTED_MESSAGE = 10, BAD_RECORD_MAC = 20, RECORD_OVERFLOW = 22,
            DECOMPRESSION_FAILURE = 30, HANDSHAKE_FAILURE = 40, BAD_CERTIFICATE = 42, UNSUPPORTED_CERTIFICATE = 43,
            CERTIFICATE_REVOKED = 44, CERTIFICATE_EXPIRED = 45, CERTIFICATE_UNKNOWN = 46, ILLEGAL_PARAMETER = 47,
            UNKNOWN_CA = 48, ACCESS_DENIED = 49, DECODE_ERROR = 50, DECRYPT_ERROR = 51, PROTOCOL_VERSION = 70,
            INSUFFICIENT_SECURITY = 71, INTERNAL_ERROR = 80, USER_CANCELLED = 90, NO_RENEGOTIATION = 100,
            UNSUPPORTED_EXTENSION = 110, CERTIFICATE_UNOBTAINABLE = 111, UNRECOGNIZED_NAME = 112,
            BAD_CERTIFICATE_STATUS_RESPONSE = 113, BAD_CERTIFICATE_HASH_VALUE = 114, UNKNOWN_PSK_IDENTITY = 115;
        "PROTOCOL_": SSLv23 = context::PROTOCOL_TLS, TLS = context::PROTOCOL_TLS, TLSv1 = 3, TLSv1_1 = 4, TLSv1_2 = 5,
            TLS_CLIENT = context::PROTOCOL_TLS_CLIENT, TLS_SERVER = context::PROTOCOL_TLS_SERVER;
        "OP_": ALL = context::OP_ALL, NO_SSLv2 = 0, NO_SSLv3 = SSL_OP_NO_SSLv3, NO_TLSv1 = SSL_OP_NO_TLSv1,
            NO_TLSv1_1 = SSL_OP_NO_TLSv1_1, NO_TLSv1_2 = SSL_OP_NO_TLSv1_2, NO_TLSv1_3 = SSL_OP_NO_TLSv1_3,
            CIPHER_SERVER_PREFERENCE = SSL_OP_CIPHER_SERVER_PREFERENCE, SINGLE_DH_USE = 0, NO_TICKET = SSL_OP_NO_TICKET,
            LEGACY_SERVER_CONNECT = SSL_OP_LEGACY_SERVER_CONNECT, SINGLE_ECDH_USE = 0,
            NO_COMPRESSION = SSL_OP_NO_COMPRESSION, ENABLE_MIDDLEBOX_COMPAT = SSL_OP_ENABLE_MIDDLEBOX_COMPAT,
            NO_RENEGOTIATION = SSL_OP_NO_RENEGOTIATION, IGNORE_UNEXPECTED_EOF = 0x80, ENABLE_KTLS = 0x8;
        "HOSTFLAG_": ALWAYS_CHECK_SUBJECT = 1, NO_WILDCARDS = 2, NO_PARTIAL_WILDCARDS = 4, MULTI_LABEL_WILDCARDS = 8,
            SINGLE_LABEL_SUBDOMAINS = 16, NEVER_CHECK_SUBJECT = 32;
        "ENCODING_": PEM = X509_FILETYPE_PEM, DER = X509_FILETYPE_ASN1;
        "PROTO_": MINIMUM_SUPPORTED = context::MINIMUM_SUPPORTED, MAXIMUM_SUPPORTED = context::MAXIMUM_SUPPORTED,
            SSLv3 = SSL3_VERSION, TLSv1 = TLS1_VERSION, TLSv1_1 = TLS1_1_VERSION, TLSv1_2 = TLS1_2_VERSION,
            TLSv1_3 = TLS1_3_VERSION;
        "HAS_": SNI = true, TLS_UNIQUE = true, ECDH = true, NPN = false, ALPN = true, SSLv2 = false, SSLv3 = false,
            TLSv1 = true, TLSv1_1 = true, TLSv1_2 = true, TLSv1_3 = true, PSK = true, PHA = true;
    }
    let number = c!(OpenSSL_version_num());
    let parts = tuple![number >> 28, number >> 20 & 0xff, number >> 12 & 0xff, number >> 4 & 0xff, number & 0xf];
    module.add("OPENSSL_VERSION", text(c!(OpenSSL_version(OPENSSL_VERSION))));
    module.add("OPENSSL_VERSION_NUMBER", number);
    module.add("OPENSSL_VERSION_INFO", &parts);
    module.add("_OPENSSL_API_VERSION", parts);
    module.add("_DEFAULT_CIPHERS", text(context::DEFAULT_CIPHERS.as_ptr()));
}

/// The result of a comparison between objects that have no order.
fn equality(op: CompareOp, are_equal: bool) -> Value {
    if op.is_equality() { Value::bool(are_equal == (op == CompareOp::Eq)) } else { Value::not_implemented() }
}

/// The number, short name, long name and OID of a known object.
fn describe_object(number: c_int) -> Option<Ref<Tuple>> {
    let object = c!(OBJ_nid2obj(number));
    Failure::take();
    (number != NID_undef && !object.is_null()).then(|| {
        let oid = Some(certificate::object_text(object, true)).filter(|oid| !oid.is_empty());
        tuple![number, text(c!(OBJ_nid2sn(number))), text(c!(OBJ_nid2ln(number))), oid]
    })
}

#[methods]
mod functions {
    /// Return the fields of the first certificate in a PEM file.
    #[function("(path, /)")]
    fn _test_decode_cert(vm: &Vm, path: &Value) -> PyResult {
        match reading(&credentials::read(vm, "path", path)?, credentials::next_certificate) {
            Some(certificate) => certificate::describe(vm, certificate.get(), false),
            None => fail(vm, "Error decoding PEM-encoded file"),
        }
    }

    /// Mix bytes or text into the state of the random generator.
    #[function("(string, entropy, /)", name = "RAND_add")]
    fn add_entropy(vm: &Vm, data: &Value, entropy: f64) -> PyResult<()> {
        let add = |data: &[u8]| {
            data.chunks(1 << 30).for_each(|part| c!(RAND_add(part.as_ptr().cast(), part.len() as c_int, entropy)))
        };
        match data.downcast::<Str>() {
            Some(text) => add(text.to_str(vm)?.as_bytes()),
            None => add(&Buffer::new(vm, data)?),
        }
        Ok(())
    }

    /// Return `n` unpredictable bytes.
    #[function("(n, /)", name = "RAND_bytes")]
    fn random_bytes(vm: &Vm, count: c_int) -> PyResult<Ref<Bytes>> {
        let Ok(length) = count.try_into() else { return raise!(vm, ValueError, "num must be positive") };
        let mut result = 0;
        let random = Bytes::build(vm, length, |out| result = c!(RAND_bytes(out.as_mut_ptr(), count)))?;
        check(vm, result).map(|()| random)
    }

    /// Return whether the random generator is seeded.
    #[function(name = "RAND_status")]
    fn is_seeded() -> bool {
        c!(RAND_status()) == 1
    }

    /// Return the variable and the default for the file of trusted certificates, then those for their directory.
    #[function]
    fn get_default_verify_paths() -> Ref<Tuple> {
        let [(file_variable, file), (directory_variable, directory)] =
            credentials::default_locations().map(|(name, path)| (name, fs_decode(path.as_os_str().as_bytes())));
        tuple![file_variable, file, directory_variable, directory]
    }

    /// Describe an ASN.1 object, given its OID or, with `name`, its name.
    #[function("(txt, name=False)")]
    fn txt2obj(vm: &Vm, given: &str, by_name: bool) -> PyResult<Ref<Tuple>> {
        let encoded = c_string(vm, given)?;
        let object = Owned::new(c!(OBJ_txt2obj(encoded.as_ptr(), (!by_name).into())), ASN1_OBJECT_free);
        let described = describe_object(object.map_or(NID_undef, |object| c!(OBJ_obj2nid(object.get()))));
        described.map_or_else(|| raise!(vm, ValueError, "unknown object '{given}'"), Ok)
    }

    /// Describe an ASN.1 object, given OpenSSL's number for it.
    #[function("(nid, /)")]
    fn nid2obj(vm: &Vm, number: c_int) -> PyResult<Ref<Tuple>> {
        if number < 0 {
            return raise!(vm, ValueError, "NID must be positive.");
        }
        describe_object(number).map_or_else(|| raise!(vm, ValueError, "unknown NID {number}"), Ok)
    }
}
