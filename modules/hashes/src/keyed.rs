//! HMAC over any of the algorithms, and key derivation.

use scoria_object::Buffer;
use scoria_object::builtin::module_error::ModuleError;
use scoria_object::prelude::*;

use crate::algorithm::{Algorithm, State};
use crate::hash::{Hash, LONG_INPUT};
use crate::{UNSUPPORTED, openssl};

static UNKNOWN: ModuleError = ModuleError::new("_hmac.UnknownHashError", &exc::ValueError);

pub static MODULE: ModuleDef = ModuleDef {
    name: "_hmac",
    doc: "Keyed message digests, by the name of their algorithm.",
    tables: &[&by_name::TABLE, &by_function::TABLE],
    classes: &[NamedHmac::class],
    initialize: |vm, module| {
        module.add_class(UNKNOWN.class(vm)?);
        crate::add_threshold(vm, module)
    },
};

/// The two digests of RFC 2104, each started with its padded key.
struct Keyed {
    inner: Box<dyn State>,
    outer: Box<dyn State>,
}

impl Keyed {
    fn new(algorithm: Algorithm, key: &[u8]) -> Self {
        let started_with = |data: &[u8]| {
            let mut state = (algorithm.start)();
            state.absorb(data);
            state
        };
        let mut block = vec![0; algorithm.block_size];
        match block.get_mut(..key.len()) {
            Some(start) => start.copy_from_slice(key),
            None => started_with(key).finish(&mut block[..algorithm.digest_size]),
        }
        let [inner, outer] =
            [0x36, 0x5c].map(|pad| started_with(&block.iter().map(|byte| byte ^ pad).collect::<Vec<_>>()));
        Self { inner, outer }
    }

    fn copy(&self) -> Self {
        Self { inner: self.inner.duplicate(), outer: self.outer.duplicate() }
    }

    fn sign(&self, message: &[u8], out: &mut [u8]) {
        let mut copy = self.copy();
        copy.absorb(message);
        copy.inner.finish(out);
        copy.outer.absorb(out);
        copy.outer.finish(out);
    }
}

impl State for Keyed {
    fn absorb(&mut self, data: &[u8]) {
        self.inner.absorb(data);
    }

    fn finish(&self, out: &mut [u8]) {
        self.sign(&[], out);
    }

    fn duplicate(&self) -> Box<dyn State> {
        Box::new(self.copy())
    }
}

/// A keyed message digest in progress.
#[class(name = "_hashlib.HMAC", methods(hmac_methods))]
pub struct Hmac(Hash);

/// A keyed message digest in progress.
#[class(name = "_hmac.HMAC", methods(hmac_methods))]
pub struct NamedHmac(Hash);

fn start(vm: &Vm, key: &[u8], message: Option<&Value>, digest: Option<&Value>, error: &ModuleError) -> PyResult<Hash> {
    let Some(digest) = digest else { return raise!(vm, TypeError, "Missing required parameter 'digestmod'.") };
    let algorithm = Algorithm::for_hmac(vm, digest, error)?;
    Hash::new(algorithm, Box::new(Keyed::new(algorithm, key))).with_input(vm, message, None)
}

fn sign(vm: &Vm, algorithm: Algorithm, key: &[u8], message: &[u8]) -> PyResult<Ref<Bytes>> {
    Bytes::build(vm, algorithm.digest_size, |out| {
        let mut run = || Keyed::new(algorithm, key).sign(message, out);
        if message.len() < LONG_INPUT { run() } else { vm.allow_threads(run) }
    })
}

#[methods]
mod by_name {
    /// Return an HMAC object.
    #[function("(key, msg=None, digestmod=None)")]
    fn new(vm: &Vm, key: Buffer, message: Option<&Value>, digest: Option<&Value>) -> PyResult<Ref<NamedHmac>> {
        start(vm, &key, message, digest, &UNKNOWN).map(|hash| NamedHmac(hash).create())
    }

    /// Return the HMAC of a whole message.
    #[function("(key, msg, digest)")]
    fn compute_digest(vm: &Vm, key: Buffer, message: Buffer, digest: &Value) -> PyResult<Ref<Bytes>> {
        sign(vm, Algorithm::for_hmac(vm, digest, &UNKNOWN)?, &key, &message)
    }
}

macro_rules! signers {
    ($($name:ident)*) => {
        #[methods]
        mod by_function {$(
            /// Return the HMAC of a whole message.
            #[function("(key, msg, /)")]
            fn $name(vm: &Vm, key: Buffer, message: Buffer) -> PyResult<Ref<Bytes>> {
                let name = stringify!($name).trim_start_matches("compute_").trim_end_matches("_32");
                sign(vm, Algorithm::named(vm, name)?, &key, &message)
            }
        )*}
    };
}

signers! {
    compute_md5 compute_sha1 compute_sha224 compute_sha256 compute_sha384 compute_sha512 compute_sha3_224
    compute_sha3_256 compute_sha3_384 compute_sha3_512 compute_blake2s_32 compute_blake2b_32
}

#[methods]
mod hmac_methods {
    /// Return an independent object in the same state.
    #[method]
    fn copy(hash: &Hash) -> Value {
        let copy = hash.duplicate();
        if hash.as_value().is_a::<Hmac>() { Hmac(copy).create().into() } else { NamedHmac(copy).create().into() }
    }

    /// Add bytes to the message.
    #[method("(msg)")]
    fn update(vm: &Vm, hash: &Hash, data: &Value) -> PyResult<()> {
        hash.absorb(vm, data)
    }

    #[slot]
    fn __repr__(hash: &Hash) -> String {
        format!("<{} HMAC object @ {:#x}>", hash.algorithm.name, hash.address())
    }

    #[getter]
    fn name(hash: &Hash) -> String {
        format!("hmac-{}", hash.algorithm.name)
    }
}

fn positive(vm: &Vm, number: i64, what: &str) -> PyResult<usize> {
    match number {
        ..1 => raise!(vm, ValueError, "{what} must be greater than 0."),
        0x8000_0000.. => raise!(vm, OverflowError, "{what} is too great."),
        _ => Ok(number as usize),
    }
}

#[methods]
pub mod functions {
    /// Return an HMAC object.
    #[function("(key, msg=None, digestmod=None)")]
    fn hmac_new(vm: &Vm, key: Buffer, message: Option<&Value>, digest: Option<&Value>) -> PyResult<Ref<Hmac>> {
        start(vm, &key, message, digest, &UNSUPPORTED).map(|hash| Hmac(hash).create())
    }

    /// Return the HMAC of a whole message.
    #[function("(key, msg, digest)")]
    fn hmac_digest(vm: &Vm, key: Buffer, message: Buffer, digest: &Value) -> PyResult<Ref<Bytes>> {
        sign(vm, Algorithm::for_hmac(vm, digest, &UNSUPPORTED)?, &key, &message)
    }

    /// Derive a key from a password by PBKDF2, with HMAC over the named algorithm.
    #[function("(hash_name, password, salt, iterations, dklen=None)")]
    fn pbkdf2_hmac(
        vm: &Vm,
        name: &Str,
        password: Buffer,
        salt: Buffer,
        rounds: i64,
        length: Option<i64>,
    ) -> PyResult<Ref<Bytes>> {
        let (algorithm, rounds) =
            (Algorithm::for_hmac(vm, &name.as_value(), &UNSUPPORTED)?, positive(vm, rounds, "iteration value")?);
        let (keyed, size) = (Keyed::new(algorithm, &password), algorithm.digest_size);
        let mut salted = keyed.copy();
        salted.absorb(&salt);
        let derive = |out: &mut [u8]| {
            for (block, number) in out.chunks_mut(size).zip(1u32..) {
                let (mut previous, mut next) = (number.to_be_bytes().to_vec(), vec![0; size]);
                for round in 0..rounds {
                    if round == 0 { &salted } else { &keyed }.sign(&previous, &mut next);
                    block.iter_mut().zip(&next).for_each(|(out, byte)| *out ^= byte);
                    previous.clone_from(&next);
                }
            }
        };
        Bytes::build(vm, length.map_or(Ok(size), |length| positive(vm, length, "key length"))?, |out| {
            vm.allow_threads(|| derive(out))
        })
    }

    /// Derive a key from a password by scrypt, in at most `maxmem` bytes, or 32 MiB by default.
    #[function("(password, *, salt, n, r, p, maxmem=0, dklen=64)", name = "scrypt")]
    fn derive_by_scrypt(
        vm: &Vm,
        password: Buffer,
        salt: Buffer,
        cost: u64,
        block_size: u32,
        lanes: u32,
        limit: i64,
        length: i64,
    ) -> PyResult<Ref<Bytes>> {
        if cost < 2 || !cost.is_power_of_two() {
            return raise!(vm, ValueError, "n must be a power of 2.");
        }
        let Ok(limit @ 0..) = i32::try_from(limit) else {
            return raise!(vm, ValueError, "maxmem must be positive and smaller than {}", i32::MAX);
        };
        let (password, salt, costs) = (&*password, &*salt, [cost, block_size.into(), lanes.into(), limit as u64]);
        let mut succeeded = false;
        let key = Bytes::build(vm, positive(vm, length, "dklen")?, |out| {
            succeeded = vm.allow_threads(|| openssl::scrypt(password, salt, costs, out));
        })?;
        if succeeded {
            Ok(key)
        } else {
            raise!(vm, ValueError, "Invalid parameter combination for n, r, p, and maxmem.")
        }
    }
}
