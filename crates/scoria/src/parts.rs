//! The crates that make up the runtime.

use std::hash::BuildHasher;

use scoria_modules_runtime::config::Config;
use scoria_modules_runtime::sys::remote;
use scoria_object::builtin::string::{HashSeed, set_hash_seed};
use scoria_object::prelude::*;

use crate::arguments::JitMode;

static NATIVE_MODULES: &[&[&ModuleDef]] = &[
    scoria_modules_core::MODULES,
    scoria_modules_profiling::MODULES,
    scoria_modules_data::MODULES,
    scoria_modules_math::MODULES,
    scoria_modules_decimal::MODULES,
    scoria_modules_compression::MODULES,
    scoria_modules_datetime::MODULES,
    scoria_modules_formats::MODULES,
    scoria_modules_hashes::MODULES,
    scoria_modules_tls::MODULES,
    scoria_modules_ctypes::MODULES,
    scoria_modules_binary::MODULES,
    scoria_modules_regex::MODULES,
    scoria_modules_text::MODULES,
    scoria_modules_cjk::MODULES,
    scoria_modules_sqlite::MODULES,
    scoria_modules_xml::MODULES,
    scoria_modules_greenlet::MODULES,
    scoria_modules_io::MODULES,
    scoria_modules_system::MODULES,
    scoria_modules_runtime::MODULES,
    scoria_jit::MODULES,
];

/// Connects the crates to the object core, before any object exists.
pub fn install(config: &Config, jit: JitMode) {
    scoria_object::heap::alloc::prepare_system_allocator();
    let seed =
        config.hash_seed.map_or_else(|| HashSeed::Random(std::hash::RandomState::new().hash_one(0)), HashSeed::fixed);
    set_hash_seed(seed);
    scoria_builtins_core::install();
    scoria_builtins_number::install();
    scoria_builtins_container::install();
    scoria_modules_binary::install();
    scoria_builtins_text::install();
    scoria_builtins_text::codecs::CHECKS_NAMES.set(config.dev_mode);
    scoria_builtins_text::BYTES_WARNING.set(config.bytes_warning > 0);
    scoria_interp::install();
    scoria_object::thread::stress::MATERIALIZE_FRAMES
        .install(|vm| drop([0, 1].map(|depth| scoria_interp::frames::frame_at(vm, depth))));
    if jit != JitMode::Off {
        let is_set = |option: &str| config.x_options.iter().any(|given| given == option);
        let [writes_perf_map, dumps, reports] = ["perf", "jit-dump", "jit-report"].map(is_set);
        scoria_jit::install(scoria_jit::Options { is_eager: jit == JitMode::Eager, writes_perf_map, dumps, reports });
    }
    scoria_modules_core::install();
    scoria_modules_system::install();
    scoria_capi::install(seed);
    scoria_modules_runtime::install();
    remote::open_mailbox();
    scoria_object::HOOKS.run_signal_handlers.install(|vm| {
        remote::run_requested_script(vm);
        scoria_modules_core::run_signal_handlers(vm)
    });
    scoria_modules_runtime::import::register_builtin_modules(NATIVE_MODULES);
}

pub fn populate(vm: &Vm, builtins: &Module) {
    scoria_builtins_core::populate(vm, builtins);
    scoria_builtins_number::populate(vm, builtins);
    scoria_builtins_container::populate(vm, builtins);
    scoria_builtins_text::populate(vm, builtins);
    scoria_modules_runtime::populate(vm, builtins);
}
