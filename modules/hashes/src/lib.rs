//! Message digests and key derivation. BLAKE2 comes from its own libraries, and the rest from OpenSSL.

#![deny(unsafe_code)]

mod algorithm;
mod blake2;
mod hash;
mod keyed;
mod openssl;

use scoria_object::FrozenSet;
use scoria_object::builtin::module_error::ModuleError;
use scoria_object::native::MethodTable;
use scoria_object::prelude::*;

pub static MODULES: &[&ModuleDef] = &[
    &HASHLIB,
    &keyed::MODULE,
    &blake2::MODULE,
    &family("_md5", &[&hash::md5_family::TABLE]),
    &family("_sha1", &[&hash::sha1_family::TABLE]),
    &family("_sha2", &[&hash::sha2_family::TABLE]),
    &family("_sha3", &[&hash::sha3_family::TABLE]),
];

static UNSUPPORTED: ModuleError = ModuleError::new("_hashlib.UnsupportedDigestmodError", &exc::ValueError);

static HASHLIB: ModuleDef = ModuleDef {
    name: "_hashlib",
    doc: "Message digests, HMAC and key derivation.",
    tables: &[&hash::functions::TABLE, &hash::prefixed::TABLE, &keyed::functions::TABLE],
    classes: &[hash::Hash::class, hash::ExtendableHash::class, keyed::Hmac::class],
    initialize: |vm, module| {
        let names: Vec<_> = algorithm::ALGORITHMS.iter().map(|algorithm| algorithm.name.into_value()).collect();
        module.add("openssl_md_meth_names", FrozenSet::from_iterable(vm, &names.into_value())?);
        module.add("compare_digest", vm.import_from("_operator", "_compare_digest")?);
        let constructors = Dict::new();
        for function in hash::prefixed::TABLE.functions {
            let constructor = vm.get_attr(&module.as_value(), &Str::intern(function.name))?;
            constructors.set(vm, &constructor, function.name.trim_start_matches("openssl_").into_value())?;
        }
        module.add("_constructors", constructors);
        module.add_class(UNSUPPORTED.class(vm)?);
        add_threshold(vm, module)
    },
};

const fn family(name: &'static str, tables: &'static [&'static MethodTable]) -> ModuleDef {
    ModuleDef {
        name,
        doc: "Constructors for one family of message digests.",
        tables,
        classes: &[],
        initialize: add_threshold,
    }
}

fn add_threshold(_: &Vm, module: &Module) -> PyResult<()> {
    module.add("_GIL_MINSIZE", hash::LONG_INPUT);
    Ok(())
}
