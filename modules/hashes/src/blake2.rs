//! `_blake2`, whose two algorithms take parameters.

use scoria_object::Buffer;
use scoria_object::prelude::*;

use crate::algorithm::Algorithm;
use crate::hash::Hash;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_blake2",
    doc: "The BLAKE2 message digests.",
    classes: &[Blake2b::class, Blake2s::class],
    initialize: |vm, module| {
        for (class, prefix, size) in [(Blake2b::class(), "BLAKE2B", 64), (Blake2s::class(), "BLAKE2S", 32)] {
            for (name, value) in
                [("SALT_SIZE", size / 4), ("PERSON_SIZE", size / 4), ("MAX_KEY_SIZE", size), ("MAX_DIGEST_SIZE", size)]
            {
                class.dict().define(name, value);
                module.add(&format!("{prefix}_{name}"), value);
            }
        }
        crate::add_threshold(vm, module)
    },
    ..ModuleDef::EMPTY
};

fn within(vm: &Vm, name: &str, value: i32, low: usize, high: usize, unit: &str) -> PyResult<usize> {
    let valid = usize::try_from(value).ok().filter(|value| (low..=high).contains(value));
    valid.map_or_else(|| raise!(vm, ValueError, "{name} must be between {low} and {high}{unit}"), Ok)
}

fn at_most<'a>(vm: &Vm, name: &str, bytes: &'a Option<Buffer>, limit: usize) -> PyResult<&'a [u8]> {
    let bytes = bytes.as_deref().unwrap_or_default();
    if bytes.len() <= limit { Ok(bytes) } else { raise!(vm, ValueError, "maximum {name} length is {limit} bytes") }
}

fn unsigned(vm: &Vm, name: &str, value: Option<&Value>, bits: u32) -> PyResult<u64> {
    match value.map_or(Ok(0), |value| vm.to_integer::<i128>(value, "unsigned long"))? {
        ..0 => raise!(vm, ValueError, "Cannot convert negative int"),
        value if value >> bits == 0 => Ok(value as u64),
        _ => raise!(vm, OverflowError, "{name} is too large"),
    }
}

macro_rules! blake2 {
    ($class:ident, $name:literal, $table:ident, $library:ident, $offset_bits:literal, $signature:literal) => {
        /// A BLAKE2 digest in progress.
        #[class(name = $name, methods($table))]
        struct $class(Hash);

        #[methods]
        mod $table {
            #[new($signature)]
            fn new(
                vm: &Vm,
                _: &Type,
                data: Option<&Value>,
                digest_size: i32,
                key: Option<Buffer>,
                salt: Option<Buffer>,
                person: Option<Buffer>,
                fanout: i32,
                depth: i32,
                leaf_size: Option<&Value>,
                node_offset: Option<&Value>,
                node_depth: i32,
                inner_size: i32,
                last_node: bool,
                _for_security: bool,
                string: Option<&Value>,
            ) -> PyResult<Ref<$class>> {
                let digest_size = within(vm, "digest_size", digest_size, 1, $library::OUTBYTES, " bytes")?;
                let state = $library::Params::new()
                    .hash_length(digest_size)
                    .key(at_most(vm, "key", &key, $library::KEYBYTES)?)
                    .salt(at_most(vm, "salt", &salt, $library::SALTBYTES)?)
                    .personal(at_most(vm, "person", &person, $library::PERSONALBYTES)?)
                    .fanout(within(vm, "fanout", fanout, 0, 255, "")? as u8)
                    .max_depth(within(vm, "depth", depth, 1, 255, "")? as u8)
                    .max_leaf_length(unsigned(vm, "leaf_size", leaf_size, 32)? as u32)
                    .node_offset(unsigned(vm, "node_offset", node_offset, $offset_bits)?)
                    .node_depth(within(vm, "node_depth", node_depth, 0, 255, "")? as u8)
                    .inner_hash_length(within(vm, "inner_size", inner_size, 0, $library::OUTBYTES, "")?)
                    .last_node(last_node)
                    .to_state();
                let algorithm =
                    Algorithm { digest_size, ..Algorithm::named(vm, $name.trim_start_matches("_blake2."))? };
                Ok($class(Hash::new(algorithm, Box::new(state)).with_input(vm, data, string)?).create())
            }

            /// Return an independent object in the same state.
            #[method]
            fn copy(hash: &Hash) -> Ref<$class> {
                $class(hash.duplicate()).create()
            }
        }
    };
}

blake2!(
    Blake2b,
    "_blake2.blake2b",
    blake2b_methods,
    blake2b_simd,
    64,
    "(data=b'', *, digest_size=64, key=b'', salt=b'', person=b'', fanout=1, depth=1, leaf_size=0, node_offset=0, \
     node_depth=0, inner_size=0, last_node=False, usedforsecurity=True, string=<unrepresentable>)"
);
blake2!(
    Blake2s,
    "_blake2.blake2s",
    blake2s_methods,
    blake2s_simd,
    48,
    "(data=b'', *, digest_size=32, key=b'', salt=b'', person=b'', fanout=1, depth=1, leaf_size=0, node_offset=0, \
     node_depth=0, inner_size=0, last_node=False, usedforsecurity=True, string=<unrepresentable>)"
);
