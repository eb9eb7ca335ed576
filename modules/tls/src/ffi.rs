//! Calling OpenSSL.
//!
//! `c!` holds this crate's `unsafe`, on one condition that each use must show: every pointer is null where OpenSSL
//! allows that, or comes from an [`Owned`], a slice or a parent object that outlives the call.

use std::ffi::CStr;
pub use std::ffi::{c_char, c_int, c_long, c_uint, c_ulong, c_void};
pub use std::ptr::{null, null_mut};

pub use openssl_sys::*;

macro_rules! c {
    ($call:expr) => {
        // SAFETY: the condition in this module's documentation.
        unsafe { $call }
    };
}

/// One reference to an object of OpenSSL's.
pub struct Owned<T>(*mut T, unsafe extern "C" fn(*mut T));

impl<T> Owned<T> {
    /// Takes over the result of a call that returns a new reference, or null.
    pub fn new(pointer: *mut T, free: unsafe extern "C" fn(*mut T)) -> Option<Self> {
        (!pointer.is_null()).then(|| Self(pointer, free))
    }

    pub fn get(&self) -> *mut T {
        self.0
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        c!((self.1)(self.0));
    }
}

/// The items of a stack, which may be null.
pub fn items<T>(stack: *const c_void) -> impl Iterator<Item = *mut T> {
    (0..c!(OPENSSL_sk_num(stack.cast()))).map(move |index| c!(OPENSSL_sk_value(stack.cast(), index)).cast())
}

/// Takes over a new stack, or null, and its items.
pub fn take_items<T>(stack: *mut c_void, free: unsafe extern "C" fn(*mut T)) -> Vec<Owned<T>> {
    let taken = items(stack).filter_map(|item| Owned::new(item, free)).collect();
    c!(OPENSSL_sk_free(stack.cast()));
    taken
}

/// A copy of a C string, which may be null.
pub fn text(pointer: *const c_char) -> Option<String> {
    (!pointer.is_null()).then(|| c!(CStr::from_ptr(pointer)).to_string_lossy().into_owned())
}

/// # Safety
/// `start` is null, or points to `length` bytes that outlive the result.
pub unsafe fn bytes<'a>(start: *const u8, length: usize) -> &'a [u8] {
    if start.is_null() { &[] } else { std::slice::from_raw_parts(start, length) }
}

pub fn memory_bio() -> Owned<BIO> {
    Owned::new(c!(BIO_new(BIO_s_mem())), BIO_free_all).expect("out of memory")
}

/// What `print` writes to a BIO.
pub fn printed(print: impl FnOnce(*mut BIO) -> c_int) -> Vec<u8> {
    let (bio, mut start) = (memory_bio(), null_mut());
    print(bio.get());
    let length = c!(BIO_get_mem_data(bio.get(), &mut start));
    c!(bytes(start.cast(), length as usize)).to_vec()
}

/// Lets `read` parse the first 2 GiB of `data` through a BIO.
pub fn reading<R>(data: &[u8], read: impl FnOnce(*mut BIO) -> R) -> R {
    let bio = c!(BIO_new_mem_buf(data.as_ptr().cast(), data.len().try_into().unwrap_or(c_int::MAX)));
    read(Owned::new(bio, BIO_free_all).expect("out of memory").get())
}

/// Lets a call on OpenSSL's objects run without the GIL. It must touch no Python object.
pub struct WithoutGil<F>(pub F);

// SAFETY: the value stays on its thread. The bound exists to keep Python objects out, which this type asks of its users.
unsafe impl<F> Send for WithoutGil<F> {}

impl<R, F: FnOnce() -> R> WithoutGil<F> {
    pub fn run(self) -> R {
        self.0()
    }
}

// What follows is in OpenSSL's public headers but not in `openssl-sys`.

pub const BIO_CTRL_PENDING: c_int = 10;
pub const BIO_SET_EOF_RETURN: c_int = 130;
pub const CTRL_CHAIN: c_int = 88;
pub const CTRL_CHAIN_CERT: c_int = 89;
/// The counters of a session cache follow this one.
pub const CTRL_SESSION_NUMBER: c_int = 20;
pub const VERIFY_POST_HANDSHAKE: c_int = 8;
pub const ERR_LIB_X509: c_int = 11;
pub const ERR_LIB_SSL: c_int = 20;
pub const REASON_NOTHING_FOUND: c_int = 136;
pub const REASON_PEM_LIBRARY: c_int = 0x8_0009;
pub const REASON_NO_START_LINE: c_int = 108;
pub const REASON_CERTIFICATE_VERIFY_FAILED: c_int = 134;
pub const REASON_UNEXPECTED_EOF: c_int = 294;

/// The first fields of an `X509_INFO`: one entry of a PEM file.
#[repr(C)]
pub struct PemEntry {
    pub certificate: *mut X509,
    pub revocations: *mut X509_CRL,
}

pub type MessageCallback = extern "C" fn(c_int, c_int, c_int, *const u8, usize, *mut SSL, *mut c_void);

unsafe extern "C" {
    pub fn BIO_up_ref(bio: *mut BIO) -> c_int;
    pub fn GENERAL_NAME_print(out: *mut BIO, name: *mut GENERAL_NAME) -> c_int;
    pub fn i2a_ASN1_INTEGER(out: *mut BIO, integer: *const ASN1_INTEGER) -> c_int;
    pub fn PEM_read_bio_X509_AUX(bio: *mut BIO, _: *mut *mut X509, _: pem_password_cb, _: *mut c_void) -> *mut X509;
    pub fn PEM_write_bio_X509_AUX(out: *mut BIO, certificate: *const X509) -> c_int;
    pub fn PEM_X509_INFO_read_bio(bio: *mut BIO, _: *mut c_void, _: pem_password_cb, _: *const c_char) -> *mut c_void;
    pub fn SSL_CIPHER_get_auth_nid(cipher: *const SSL_CIPHER) -> c_int;
    pub fn SSL_CIPHER_get_id(cipher: *const SSL_CIPHER) -> u32;
    pub fn SSL_CIPHER_get_kx_nid(cipher: *const SSL_CIPHER) -> c_int;
    pub fn SSL_CIPHER_is_aead(cipher: *const SSL_CIPHER) -> c_int;
    pub fn SSL_CTX_get_ciphers(context: *const SSL_CTX) -> *const c_void;
    pub fn SSL_CTX_load_verify_dir(context: *mut SSL_CTX, path: *const c_char) -> c_int;
    pub fn SSL_CTX_use_psk_identity_hint(context: *mut SSL_CTX, hint: *const c_char) -> c_int;
    pub fn SSL_get1_session(ssl: *mut SSL) -> *mut SSL_SESSION;
    pub fn SSL_get_ciphers(ssl: *const SSL) -> *const c_void;
    pub fn SSL_get_client_ciphers(ssl: *const SSL) -> *const c_void;
    pub fn SSL_in_before(ssl: *const SSL) -> c_int;
    pub fn SSL_SESSION_get_ticket_lifetime_hint(session: *const SSL_SESSION) -> c_ulong;
    pub fn SSL_SESSION_get_time_ex(session: *const SSL_SESSION) -> i64;
    pub fn SSL_SESSION_has_ticket(session: *const SSL_SESSION) -> c_int;
    pub fn SSL_set_msg_callback(ssl: *mut SSL, callback: Option<MessageCallback>);
    pub fn SSL_set_post_handshake_auth(ssl: *mut SSL, on: c_int);
    pub fn SSL_verify_client_post_handshake(ssl: *mut SSL) -> c_int;
    pub fn X509_check_ca(certificate: *mut X509) -> c_int;
    pub fn X509_INFO_free(entry: *mut PemEntry);
    pub fn X509_NAME_ENTRY_set(entry: *const X509_NAME_ENTRY) -> c_int;
    pub fn X509_NAME_print_ex(out: *mut BIO, name: *const X509_NAME, indent: c_int, flags: c_ulong) -> c_int;
    pub fn X509_STORE_add_crl(store: *mut X509_STORE, revocations: *mut X509_CRL) -> c_int;
    pub fn X509_VERIFY_PARAM_set1_host_input_validation(
        checks: *mut X509_VERIFY_PARAM,
        is_valid: extern "C" fn(*const c_char, usize) -> c_int,
    );
    pub fn X509_STORE_get1_objects(store: *mut X509_STORE) -> *mut c_void;
}
