//! OpenSSL's digests.
//!
//! The everyday ones use its plain structs, which need no start-up, no allocation and no look-up by name. The others
//! are reached through its providers, which take a millisecond to load, so that waits until a digest is computed.

#![expect(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use openssl_sys::*;

use crate::algorithm::State;

/// An `MD5_CTX`.
#[derive(Clone)]
#[repr(C)]
struct Md5Context([u32; 23]);

unsafe extern "C" {
    fn MD5_Init(context: *mut Md5Context) -> c_int;
    fn MD5_Update(context: *mut Md5Context, data: *const c_void, length: usize) -> c_int;
    fn MD5_Final(out: *mut u8, context: *mut Md5Context) -> c_int;
}

macro_rules! plain_states {
    ($($name:ident($context:ty), $size:literal: $start:ident $update:ident $finish:ident;)*) => {$(
        #[derive(Clone)]
        pub struct $name($context);

        impl $name {
            pub fn new() -> Self {
                // SAFETY: the struct holds only numbers, and the call writes only to it.
                unsafe {
                    let mut context = std::mem::zeroed();
                    $start(&mut context);
                    Self(context)
                }
            }
        }

        impl State for $name {
            fn absorb(&mut self, data: &[u8]) {
                // SAFETY: the context was started, and the length is the slice's.
                unsafe { $update(&mut self.0, data.as_ptr().cast(), data.len()) };
            }

            fn finish(&self, out: &mut [u8]) {
                assert_eq!(out.len(), $size);
                // SAFETY: the context was started, and `out` has the digest's size.
                unsafe { $finish(out.as_mut_ptr(), &mut self.0.clone()) };
            }

            fn duplicate(&self) -> Box<dyn State> {
                Box::new(self.clone())
            }
        }
    )*};
}

plain_states! {
    Md5(Md5Context), 16: MD5_Init MD5_Update MD5_Final;
    Sha1(SHA_CTX), 20: SHA1_Init SHA1_Update SHA1_Final;
    Sha224(SHA256_CTX), 28: SHA224_Init SHA224_Update SHA224_Final;
    Sha256(SHA256_CTX), 32: SHA256_Init SHA256_Update SHA256_Final;
    Sha384(SHA512_CTX), 48: SHA384_Init SHA384_Update SHA384_Final;
    Sha512(SHA512_CTX), 64: SHA512_Init SHA512_Update SHA512_Final;
}

/// An algorithm of OpenSSL's default provider.
pub struct Method {
    pub name: &'static CStr,
    /// The address of its `EVP_MD`, which is never freed.
    pub fetched: OnceLock<usize>,
}

macro_rules! provided {
    ($name:literal) => {{
        static METHOD: openssl::Method = openssl::Method { name: $name, fetched: std::sync::OnceLock::new() };
        openssl::Provided::new(&METHOD)
    }};
}
pub(crate) use provided;

impl Method {
    fn get(&self) -> *const EVP_MD {
        /// A library context of our own, which no configuration file can take an algorithm from.
        static LIBRARY: OnceLock<usize> = OnceLock::new();
        // SAFETY: the context is never freed, and the name is a C string.
        let fetch = || unsafe {
            let library = *LIBRARY.get_or_init(|| OSSL_LIB_CTX_new() as usize);
            EVP_MD_fetch(library as *mut _, self.name.as_ptr(), null()) as usize
        };
        *self.fetched.get_or_init(fetch) as *const _
    }
}

pub struct Provided {
    method: &'static Method,
    /// Null until there is input.
    context: *mut EVP_MD_CTX,
}

// SAFETY: the context belongs to this value alone, is tied to no thread, and is only read through `&self`.
unsafe impl Send for Provided {}
// SAFETY: as above.
unsafe impl Sync for Provided {}

impl Provided {
    pub fn new(method: &'static Method) -> Self {
        Self { method, context: null_mut() }
    }

    /// A copy whose context exists.
    fn started(&self) -> Self {
        // SAFETY: each context is checked for null before it is used.
        unsafe {
            let context = EVP_MD_CTX_new();
            assert!(!context.is_null(), "out of memory");
            let result = match self.context.is_null() {
                true => EVP_DigestInit_ex(context, self.method.get(), null_mut()),
                false => EVP_MD_CTX_copy_ex(context, self.context),
            };
            assert_eq!(result, 1, "out of memory");
            Self { method: self.method, context }
        }
    }
}

impl State for Provided {
    fn absorb(&mut self, data: &[u8]) {
        if self.context.is_null() {
            *self = self.started();
        }
        // SAFETY: the context was started, and the length is the slice's.
        unsafe { EVP_DigestUpdate(self.context, data.as_ptr().cast(), data.len()) };
    }

    fn finish(&self, out: &mut [u8]) {
        let copy = self.started();
        // SAFETY: the context was started, and `out` has the size that the call writes.
        unsafe {
            if self.method.name.to_bytes().starts_with(b"SHAKE") {
                EVP_DigestFinalXOF(copy.context, out.as_mut_ptr(), out.len());
            } else {
                assert_eq!(out.len(), EVP_MD_get_size(self.method.get()) as usize);
                EVP_DigestFinal_ex(copy.context, out.as_mut_ptr(), null_mut());
            }
        }
    }

    fn duplicate(&self) -> Box<dyn State> {
        Box::new(self.started())
    }
}

impl Drop for Provided {
    fn drop(&mut self) {
        // SAFETY: the context is null or this value's own.
        unsafe { EVP_MD_CTX_free(self.context) }
    }
}

/// The costs are n, r, p and the limit on memory. Returns false if OpenSSL refuses them.
pub fn scrypt(password: &[u8], salt: &[u8], [n, r, p, limit]: [u64; 4], out: &mut [u8]) -> bool {
    let (secret, key) = (password.as_ptr().cast(), out.as_mut_ptr());
    // SAFETY: each pointer goes with its slice's length.
    unsafe {
        let result = EVP_PBE_scrypt(secret, password.len(), salt.as_ptr(), salt.len(), n, r, p, limit, key, out.len());
        ERR_clear_error();
        result == 1
    }
}
