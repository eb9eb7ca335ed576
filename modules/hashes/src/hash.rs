//! Hash objects and their constructors.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use scoria_object::Buffer;
use scoria_object::prelude::*;

use crate::algorithm::{Algorithm, State};

/// Input of this many bytes is hashed without the GIL.
pub const LONG_INPUT: usize = 2048;

/// A message digest in progress.
#[class(name = "_hashlib.HASH", methods(hash_methods))]
pub struct Hash {
    head: Object,
    #[untraced]
    pub algorithm: Algorithm,
    /// No holder of the lock ever waits for the GIL.
    #[untraced]
    state: Mutex<Box<dyn State>>,
}

/// A message digest in progress, whose output can have any length.
#[class(name = "_hashlib.HASHXOF", methods(extendable_methods))]
pub struct ExtendableHash(Hash);

fn lock(state: &Mutex<Box<dyn State>>) -> MutexGuard<'_, Box<dyn State>> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Hash {
    pub fn new(algorithm: Algorithm, state: Box<dyn State>) -> Self {
        Self { head: Object::NEW, algorithm, state: Mutex::new(state) }
    }

    pub fn duplicate(&self) -> Self {
        Self::new(self.algorithm, lock(&self.state).duplicate())
    }

    pub fn absorb(&self, vm: &Vm, data: &Value) -> PyResult<()> {
        if data.is_a::<Str>() {
            return raise!(vm, TypeError, "Strings must be encoded before hashing");
        }
        let Some(data) = Buffer::try_new(vm, data)? else {
            return raise!(vm, TypeError, "object supporting the buffer API required");
        };
        let (state, data) = (&self.state, &*data);
        if data.len() < LONG_INPUT {
            lock(state).absorb(data)
        } else {
            vm.allow_threads(|| lock(state).absorb(data))
        }
        Ok(())
    }

    /// Takes a constructor's first input, which may come under either of two names.
    pub fn with_input(self, vm: &Vm, data: Option<&Value>, string: Option<&Value>) -> PyResult<Self> {
        if data.is_some() && string.is_some() {
            return raise!(
                vm,
                TypeError,
                "'data' and 'string' are mutually exclusive and support for 'string' keyword parameter is slated for \
                 removal in a future version."
            );
        }
        data.or(string).map_or(Ok(()), |data| self.absorb(vm, data)).map(|()| self)
    }

    fn output(&self, vm: &Vm, length: usize) -> PyResult<Ref<Bytes>> {
        Bytes::build(vm, length, |out| lock(&self.state).finish(out))
    }

    fn into_object(self) -> Value {
        if self.algorithm.digest_size == 0 { ExtendableHash(self).create().into() } else { self.create().into() }
    }
}

fn to_hex(digest: &[u8]) -> Ref<Str> {
    let digits =
        digest.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(|digit| b"0123456789abcdef"[usize::from(digit)]);
    Str::from_text(TextBuf::from_latin1(digits.collect()).as_text())
}

#[methods]
mod hash_methods {
    /// Add bytes to the message.
    #[method("(obj, /)")]
    fn update(vm: &Vm, hash: &Hash, data: &Value) -> PyResult<()> {
        hash.absorb(vm, data)
    }

    /// Return the digest of the message so far.
    #[method]
    fn digest(vm: &Vm, hash: &Hash) -> PyResult<Ref<Bytes>> {
        hash.output(vm, hash.algorithm.digest_size)
    }

    /// Return the digest of the message so far, in hexadecimal.
    #[method]
    fn hexdigest(hash: &Hash) -> Ref<Str> {
        let room = &mut [0; 64][..hash.algorithm.digest_size];
        lock(&hash.state).finish(room);
        to_hex(room)
    }

    /// Return an independent object in the same state.
    #[method]
    fn copy(hash: &Hash) -> Value {
        hash.duplicate().into_object()
    }

    #[getter]
    fn name(hash: &Hash) -> &'static str {
        hash.algorithm.name
    }

    #[getter]
    fn digest_size(hash: &Hash) -> usize {
        hash.algorithm.digest_size
    }

    #[getter]
    fn block_size(hash: &Hash) -> usize {
        hash.algorithm.block_size
    }

    #[slot]
    fn __repr__(hash: &Hash) -> String {
        format!("<{} {} object @ {:#x}>", hash.algorithm.name, hash.head.class().name(), hash.address())
    }
}

#[methods]
mod extendable_methods {
    /// Return `length` bytes of digest.
    #[method("(length)")]
    fn digest(vm: &Vm, hash: &Hash, length: isize) -> PyResult<Ref<Bytes>> {
        match length {
            ..0 => raise!(vm, ValueError, "negative digest length"),
            0x2000_0000.. => raise!(vm, OverflowError, "digest length is too large"),
            _ => hash.output(vm, length as usize),
        }
    }

    /// Return `length` bytes of digest, in hexadecimal.
    #[method("(length)")]
    fn hexdigest(vm: &Vm, hash: &Hash, length: isize) -> PyResult<Ref<Str>> {
        let digest = digest(vm, hash, length)?;
        // The digits are gathered and then copied.
        vm.ensure_room(4 * digest.len()).map(|()| to_hex(&digest))
    }
}

#[methods]
pub mod functions {
    /// Return a hash object for the named algorithm.
    #[function("(name, data=b'', *, usedforsecurity=True, string=<unrepresentable>)")]
    fn new(vm: &Vm, name: &str, data: Option<&Value>, _: bool, string: Option<&Value>) -> PyResult {
        let algorithm = Algorithm::named(vm, name)?;
        Hash::new(algorithm, (algorithm.start)()).with_input(vm, data, string).map(Hash::into_object)
    }

    /// Return 0: no algorithm is ever switched off.
    #[function]
    fn get_fips_mode() -> i32 {
        0
    }
}

macro_rules! constructors {
    ($($table:ident: $($name:ident)*;)*) => {$(
        #[methods]
        pub mod $table {$(
            /// Return a hash object, with `data` as the start of its message.
            #[function("(data=b'', *, usedforsecurity=True, string=<unrepresentable>)")]
            fn $name(vm: &Vm, data: Option<&Value>, _: bool, string: Option<&Value>) -> PyResult {
                static ALGORITHM: LazyLock<Algorithm> = LazyLock::new(|| {
                    let name = stringify!($name).trim_start_matches("openssl_");
                    Algorithm::find(name).expect("each constructor has its algorithm")
                });
                Hash::new(*ALGORITHM, (ALGORITHM.start)()).with_input(vm, data, string).map(Hash::into_object)
            }
        )*}
    )*};
}

constructors! {
    md5_family: md5;
    sha1_family: sha1;
    sha2_family: sha224 sha256 sha384 sha512;
    sha3_family: sha3_224 sha3_256 sha3_384 sha3_512 shake_128 shake_256;
    prefixed: openssl_md5 openssl_sha1 openssl_sha224 openssl_sha256 openssl_sha384 openssl_sha512
        openssl_sha3_224 openssl_sha3_256 openssl_sha3_384 openssl_sha3_512 openssl_shake_128 openssl_shake_256;
}
