//! The digest algorithms, behind one interface.

use scoria_object::BuiltinFunction;
use scoria_object::builtin::module_error::ModuleError;
use scoria_object::prelude::*;

use crate::openssl::{self, provided};

/// A digest in progress.
pub trait State: Send + Sync {
    fn absorb(&mut self, data: &[u8]);
    /// `out` has the digest's size, unless the algorithm is extendable.
    fn finish(&self, out: &mut [u8]);
    fn duplicate(&self) -> Box<dyn State>;
}

macro_rules! blake2_states {
    ($($library:ident)*) => {$(
        impl State for $library::State {
            fn absorb(&mut self, data: &[u8]) {
                self.update(data);
            }

            fn finish(&self, out: &mut [u8]) {
                out.copy_from_slice(self.finalize().as_bytes());
            }

            fn duplicate(&self) -> Box<dyn State> {
                Box::new(self.clone())
            }
        }
    )*};
}

blake2_states!(blake2b_simd blake2s_simd);

#[derive(Clone, Copy)]
pub struct Algorithm {
    pub name: &'static str,
    /// Zero if the output can have any length.
    pub digest_size: usize,
    pub block_size: usize,
    pub start: fn() -> Box<dyn State>,
}

macro_rules! algorithms {
    ($($name:literal, $digest_size:literal, $block_size:literal: $start:expr;)*) => {
        &[$(Algorithm { name: $name, digest_size: $digest_size, block_size: $block_size, start: || Box::new($start) }),*]
    };
}

pub static ALGORITHMS: &[Algorithm] = algorithms! {
    "md5", 16, 64: openssl::Md5::new();
    "sha1", 20, 64: openssl::Sha1::new();
    "sha224", 28, 64: openssl::Sha224::new();
    "sha256", 32, 64: openssl::Sha256::new();
    "sha384", 48, 128: openssl::Sha384::new();
    "sha512", 64, 128: openssl::Sha512::new();
    "sha512_224", 28, 128: provided!(c"SHA512-224");
    "sha512_256", 32, 128: provided!(c"SHA512-256");
    "sha3_224", 28, 144: provided!(c"SHA3-224");
    "sha3_256", 32, 136: provided!(c"SHA3-256");
    "sha3_384", 48, 104: provided!(c"SHA3-384");
    "sha3_512", 64, 72: provided!(c"SHA3-512");
    "shake_128", 0, 168: provided!(c"SHAKE128");
    "shake_256", 0, 136: provided!(c"SHAKE256");
    "blake2b", 64, 128: blake2b_simd::State::new();
    "blake2s", 32, 64: blake2s_simd::State::new();
    "ripemd160", 20, 64: provided!(c"RIPEMD160");
    "sm3", 32, 64: provided!(c"SM3");
    "md5-sha1", 36, 64: provided!(c"MD5-SHA1");
};

impl Algorithm {
    /// Case and punctuation do not matter, so `SHA-256` is `sha256`.
    pub fn find(name: &str) -> Option<Self> {
        const LONGEST_NAME: usize = 64;
        let exact = |name: &str| ALGORITHMS.iter().find(|algorithm| algorithm.name == name);
        let letters = |name: &str| name.replace(['-', '_', '/'], "").to_ascii_lowercase();
        let loose = || {
            let name = match letters(name).as_str() {
                "blake2b512" => "blake2b".to_owned(),
                "blake2s256" => "blake2s".to_owned(),
                "rmd160" => "ripemd160".to_owned(),
                other => other
                    .strip_prefix("sha2")
                    .filter(|size| size.len() >= 3)
                    .map_or(other.into(), |size| format!("sha{size}")),
            };
            ALGORITHMS.iter().find(|algorithm| letters(algorithm.name) == name)
        };
        exact(name).or_else(|| (name.len() <= LONGEST_NAME).then(loose)?).copied()
    }

    pub fn named(vm: &Vm, name: &str) -> PyResult<Self> {
        Self::find(name).map_or_else(|| crate::UNSUPPORTED.raise(vm, format_args!("unsupported hash type {name}")), Ok)
    }

    /// An algorithm of fixed size, given by name or by its constructor. Any other raises `error`.
    pub fn for_hmac(vm: &Vm, given: &Value, error: &ModuleError) -> PyResult<Self> {
        let constructor =
            given.downcast::<BuiltinFunction>().and_then(|function| function.definition.name.strip_prefix("openssl_"));
        let name = given.downcast::<Str>().map(|name| name.to_str(vm)).transpose()?;
        match (name.or(constructor).and_then(Self::find), name) {
            (Some(algorithm), _) if algorithm.digest_size > 0 => Ok(algorithm),
            (_, Some(name)) => error.raise(vm, format_args!("unsupported hash type {name}")),
            _ => error.raise(vm, format_args!("Unsupported digestmod {}", vm.repr(given)?)),
        }
    }
}
