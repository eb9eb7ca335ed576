//! HMAC over any of the algorithms, and key derivation.

use scoria_object::Buffer;
use scoria_object::prelude::*;

use crate::algorithm::{Algorithm, State};
use crate::hash::Hash;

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

    fn sign(&self, message: &[u8], out: &mut [u8]) {
        let mut copy = Self { inner: self.inner.duplicate(), outer: self.outer.duplicate() };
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
        Box::new(Self { inner: self.inner.duplicate(), outer: self.outer.duplicate() })
    }
}

/// A keyed message digest in progress.
#[class(name = "_hashlib.HMAC", methods(hmac_methods))]
pub struct Hmac(Hash);

#[methods]
mod hmac_methods {
    /// Return an independent object in the same state.
    #[method]
    fn copy(hash: &Hash) -> Ref<Hmac> {
        Hmac(hash.duplicate()).create()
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
        let Some(digest) = digest else { return raise!(vm, TypeError, "Missing required parameter 'digestmod'.") };
        let algorithm = Algorithm::for_hmac(vm, digest)?;
        Ok(Hmac(Hash::new(algorithm, Box::new(Keyed::new(algorithm, &key))).with_input(vm, message, None)?).create())
    }

    /// Return the HMAC of a whole message.
    #[function("(key, msg, digest)")]
    fn hmac_digest(vm: &Vm, key: Buffer, message: Buffer, digest: &Value) -> PyResult<Ref<Bytes>> {
        let algorithm = Algorithm::for_hmac(vm, digest)?;
        Bytes::build(vm, algorithm.digest_size, |out| Keyed::new(algorithm, &key).sign(&message, out))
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
            (Algorithm::for_hmac(vm, &name.as_value())?, positive(vm, rounds, "iteration value")?);
        let (keyed, salt, size) = (Keyed::new(algorithm, &password), &*salt, algorithm.digest_size);
        let derive = |out: &mut [u8]| {
            for (block, number) in out.chunks_mut(size).zip(1u32..) {
                let (mut previous, mut next) = ([salt, &number.to_be_bytes()].concat(), vec![0; size]);
                for _ in 0..rounds {
                    keyed.sign(&previous, &mut next);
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
        let needed = 128 * u128::from(block_size) * (u128::from(cost) + u128::from(lanes) + 2);
        let parameters =
            scrypt::Params::new(cost.ilog2() as u8, block_size, lanes, scrypt::Params::RECOMMENDED_LEN).ok();
        let Some(parameters) = parameters.filter(|_| needed <= if limit == 0 { 32 << 20 } else { limit as u128 })
        else {
            return raise!(vm, ValueError, "Invalid parameter combination for n, r, p, and maxmem.");
        };
        let (password, salt) = (&*password, &*salt);
        let derive = |out: &mut [u8]| scrypt::scrypt(password, salt, &parameters, out).expect("the length is in range");
        Bytes::build(vm, positive(vm, length, "dklen")?, |out| vm.allow_threads(|| derive(out)))
    }
}
