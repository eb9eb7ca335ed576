//! The numbered settings of compressors and decompressors.

use scoria_object::prelude::*;

use super::raw::{self, Outcome};

pub const LEVEL: i32 = 100;

/// Each number, with the library's name for it and Python's.
type Names = &'static [(i32, &'static str, &'static str)];

pub struct Side {
    is_compression: bool,
    word: &'static str,
    names: Names,
    /// The enumeration of these parameters, once `compression.zstd` has made it.
    pub class: Global<OptField<Ref<Type>>>,
}

pub static COMPRESSION: Side = Side {
    is_compression: true,
    word: "compression",
    names: &[
        (LEVEL, "c_compressionLevel", "compression_level"),
        (101, "c_windowLog", "window_log"),
        (102, "c_hashLog", "hash_log"),
        (103, "c_chainLog", "chain_log"),
        (104, "c_searchLog", "search_log"),
        (105, "c_minMatch", "min_match"),
        (106, "c_targetLength", "target_length"),
        (107, "c_strategy", "strategy"),
        (160, "c_enableLongDistanceMatching", "enable_long_distance_matching"),
        (161, "c_ldmHashLog", "ldm_hash_log"),
        (162, "c_ldmMinMatch", "ldm_min_match"),
        (163, "c_ldmBucketSizeLog", "ldm_bucket_size_log"),
        (164, "c_ldmHashRateLog", "ldm_hash_rate_log"),
        (200, "c_contentSizeFlag", "content_size_flag"),
        (201, "c_checksumFlag", "checksum_flag"),
        (202, "c_dictIDFlag", "dict_id_flag"),
        (400, "c_nbWorkers", "nb_workers"),
        (401, "c_jobSize", "job_size"),
        (402, "c_overlapLog", "overlap_log"),
    ],
    class: Global::new(OptField::empty()),
};

pub static DECOMPRESSION: Side = Side {
    is_compression: false,
    word: "decompression",
    names: &[(100, "d_windowLogMax", "window_log_max")],
    class: Global::new(OptField::empty()),
};

pub fn add_constants(module: &Module) {
    for (number, name, _) in COMPRESSION.names.iter().chain(DECOMPRESSION.names) {
        module.add(&format!("ZSTD_{name}"), *number);
    }
    let strategies = ["fast", "dfast", "greedy", "lazy", "lazy2", "btlazy2", "btopt", "btultra", "btultra2"];
    (1..).zip(strategies).for_each(|(number, name)| module.add(&format!("ZSTD_{name}"), number));
}

/// The library would quietly clamp a level.
pub fn checked_level(vm: &Vm, level: &Value) -> PyResult<i32> {
    if level.as_int().is_none() {
        return raise!(vm, TypeError, "invalid type for level, expected int");
    }
    let (low, high) = raw::bounds(LEVEL, true).unwrap_or_default();
    match level.as_i64().and_then(|level| i32::try_from(level).ok()) {
        Some(level) if (low..=high).contains(&level) => Ok(level),
        level => {
            let shown = level.map(|level| format!(" {level}")).unwrap_or_default();
            raise!(vm, ValueError, "illegal compression level{shown}; the valid range is [{low}, {high}]")
        }
    }
}

impl Side {
    /// Passes each item of `options` to `set`.
    pub fn apply(&self, vm: &Vm, options: &Value, mut set: impl FnMut(i32, i32) -> Outcome) -> PyResult<()> {
        let (word, other) = (self.word, if self.is_compression { &DECOMPRESSION } else { &COMPRESSION });
        let Some(options) = options.downcast::<Dict>() else {
            let (class, kind) = (if self.is_compression { "Compressor" } else { "Decompressor" }, options.type_name());
            return raise!(vm, TypeError, "Zstd{class}() argument 'options' must be dict, not {kind}");
        };
        for (key, value) in options.items() {
            if other.class.get().is_some_and(|class| class.is(key.class())) {
                let kind = key.type_name();
                return raise!(vm, TypeError, "{word} options dictionary key must not be a {kind} attribute");
            }
            let (key, value): (i32, i32) = (vm.to_integer(&key, "int")?, vm.to_integer(&value, "int")?);
            if self.is_compression && key == LEVEL {
                checked_level(vm, &value.into_value())?;
            }
            if set(key, value).is_ok() {
                continue;
            }
            let known = self.names.iter().find(|entry| entry.0 == key);
            let name = known.map_or_else(|| format!("unknown parameter (key {key})"), |entry| entry.2.to_owned());
            let Ok((low, high)) = raw::bounds(key, self.is_compression) else {
                return raise!(vm, ValueError, "invalid {word} parameter '{name}'");
            };
            return raise!(
                vm,
                ValueError,
                "{word} parameter '{name}' received an illegal value {value}; the valid range is [{low}, {high}]"
            );
        }
        Ok(())
    }
}
