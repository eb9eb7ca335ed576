//! The digest algorithms, behind one interface.

use digest::{Digest, ExtendableOutput, Update};
use scoria_object::BuiltinFunction;
use scoria_object::prelude::*;

/// A digest in progress.
pub trait State: Send + Sync {
    fn absorb(&mut self, data: &[u8]);
    /// `out` has the digest's size, unless the algorithm is extendable.
    fn finish(&self, out: &mut [u8]);
    fn duplicate(&self) -> Box<dyn State>;
}

macro_rules! states {
    ($($($ty:ty),*: |$state:ident, $out:ident| $finish:expr, $update:path;)*) => {$($(
        impl State for $ty {
            fn absorb(&mut self, data: &[u8]) {
                $update(self, data);
            }

            fn finish(&self, $out: &mut [u8]) {
                let $state = self;
                $finish
            }

            fn duplicate(&self) -> Box<dyn State> {
                Box::new(self.clone())
            }
        }
    )*)*};
}

states! {
    md5::Md5, sha1::Sha1, sha2::Sha224, sha2::Sha256, sha2::Sha384, sha2::Sha512, sha2::Sha512_224, sha2::Sha512_256,
    sha3::Sha3_224, sha3::Sha3_256, sha3::Sha3_384, sha3::Sha3_512: |state, out| out.copy_from_slice(&state.clone().finalize()), Update::update;
    sha3::Shake128, sha3::Shake256: |state, out| state.clone().finalize_xof_into(out), Update::update;
    blake2b_simd::State, blake2s_simd::State: |state, out| out.copy_from_slice(state.finalize().as_bytes()), Self::update;
}

#[derive(Clone, Copy)]
pub struct Algorithm {
    pub name: &'static str,
    /// Zero if the output can have any length.
    pub digest_size: usize,
    pub block_size: usize,
    pub start: fn() -> Box<dyn State>,
}

const fn algorithm<S: State + Default + 'static>(
    name: &'static str,
    digest_size: usize,
    block_size: usize,
) -> Algorithm {
    Algorithm { name, digest_size, block_size, start: || Box::new(S::default()) }
}

pub static ALGORITHMS: [Algorithm; 16] = [
    algorithm::<md5::Md5>("md5", 16, 64),
    algorithm::<sha1::Sha1>("sha1", 20, 64),
    algorithm::<sha2::Sha224>("sha224", 28, 64),
    algorithm::<sha2::Sha256>("sha256", 32, 64),
    algorithm::<sha2::Sha384>("sha384", 48, 128),
    algorithm::<sha2::Sha512>("sha512", 64, 128),
    algorithm::<sha2::Sha512_224>("sha512_224", 28, 128),
    algorithm::<sha2::Sha512_256>("sha512_256", 32, 128),
    algorithm::<sha3::Sha3_224>("sha3_224", 28, 144),
    algorithm::<sha3::Sha3_256>("sha3_256", 32, 136),
    algorithm::<sha3::Sha3_384>("sha3_384", 48, 104),
    algorithm::<sha3::Sha3_512>("sha3_512", 64, 72),
    algorithm::<sha3::Shake128>("shake_128", 0, 168),
    algorithm::<sha3::Shake256>("shake_256", 0, 136),
    algorithm::<blake2b_simd::State>("blake2b", 64, 128),
    algorithm::<blake2s_simd::State>("blake2s", 32, 64),
];

impl Algorithm {
    /// Case and punctuation do not matter, so `SHA-256` is `sha256`.
    pub fn named(vm: &Vm, name: &str) -> PyResult<Self> {
        fn letters(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().filter(|byte| !b"-_/".contains(byte)).map(|byte| byte.to_ascii_lowercase())
        }
        match ALGORITHMS.iter().find(|algorithm| algorithm.name == name || letters(algorithm.name).eq(letters(name))) {
            Some(algorithm) => Ok(*algorithm),
            None => crate::UNSUPPORTED.raise(vm, format_args!("unsupported hash type {name}")),
        }
    }

    /// An algorithm of fixed size, given by name or by its constructor.
    pub fn for_hmac(vm: &Vm, given: &Value) -> PyResult<Self> {
        let constructor =
            given.downcast::<BuiltinFunction>().and_then(|function| function.definition.name.strip_prefix("openssl_"));
        let name = given.downcast::<Str>().map(|name| name.to_str(vm)).transpose()?.or(constructor);
        match name.map(|name| Self::named(vm, name)).transpose()? {
            Some(algorithm) if algorithm.digest_size > 0 => Ok(algorithm),
            _ => crate::UNSUPPORTED.raise(vm, format_args!("Unsupported digestmod {}", vm.repr(given)?)),
        }
    }
}
