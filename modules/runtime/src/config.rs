//! What the command line and the environment asked for.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;

#[derive(Default)]
pub struct Config {
    pub original_arguments: Vec<OsString>,
    pub arguments: Vec<OsString>,
    pub warning_options: Vec<OsString>,
    pub x_options: Vec<OsString>,
    pub bytes_warning: u8,
    pub debug: u8,
    pub inspect: u8,
    pub interactive: u8,
    pub optimize: u8,
    pub quiet: u8,
    pub verbose: u8,
    pub check_hash_pycs: &'static str,
    pub cpu_count: Option<u32>,
    pub dev_mode: bool,
    pub dont_write_bytecode: bool,
    pub fault_handler: bool,
    pub hash_seed: Option<u32>,
    pub ignore_environment: bool,
    pub int_max_str_digits: Option<usize>,
    pub isolated: bool,
    pub no_site: bool,
    pub no_user_site: bool,
    pub pycache_prefix: Option<OsString>,
    pub safe_path: bool,
    pub unbuffered: bool,
    pub utf8_mode: bool,
    pub warn_default_encoding: bool,
    pub context_aware_warnings: bool,
    pub thread_inherit_context: bool,
    pub use_frozen_modules: bool,
    /// 2 also lists the imports of modules that are loaded already.
    pub import_time: u8,
    pub no_debug_ranges: bool,
    pub refuses_remote_scripts: bool,
    /// The frames that `tracemalloc` keeps from the start, or zero.
    pub tracemalloc: u16,
    /// Whether `-R` overrides `PYTHONHASHSEED`.
    pub forces_random_hashes: bool,
    /// Where the standard library is unpacked to: `sys.base_prefix`.
    pub home: PathBuf,
    pub executable: PathBuf,
    pub base_executable: PathBuf,
    pub virtual_environment: Option<PathBuf>,
    /// What comes before the standard library in `sys.path`.
    pub search_path: Vec<PathBuf>,
    /// Whether a `._pth` file has given the whole of `sys.path`.
    pub has_fixed_path: bool,
}

static CONFIG: OnceLock<Config> = OnceLock::new();

impl Config {
    /// Makes this the configuration of the process, unless it has one.
    pub fn install(self) -> &'static Config {
        CONFIG.get_or_init(|| self)
    }

    pub fn get() -> &'static Config {
        CONFIG.get_or_init(Config::default)
    }

    /// An environment variable that is set, not empty and not ignored.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        std::env::var_os(name).filter(|value| !value.is_empty() && !self.ignore_environment)
    }
}
