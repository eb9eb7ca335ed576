//! `sys`: its constants and what it says about the configuration.

mod functions;
pub mod remote;

use std::os::unix::ffi::OsStrExt;

use scoria_object::builtin::struct_sequence::NO_CONSTRUCTOR;
use scoria_object::prelude::*;
use scoria_object::{FrozenSet, Namespace, RUNTIME, StructSequence, struct_sequence};

use crate::config::Config;
use crate::os_str;

pub const PYTHON_VERSION: &str = "3.14.8";
const HEX_VERSION: u32 = 0x030E_08F0;

pub fn version() -> String {
    format!("{PYTHON_VERSION} (main, Jan  1 2027, 00:00:00) [Scoria {}]", env!("CARGO_PKG_VERSION"))
}

pub(crate) fn multiarch() -> String {
    format!("{}-linux-gnu", std::env::consts::ARCH)
}

static VERSION_INFO: StructSequence = struct_sequence!(
    c"sys.version_info",
    "The version of the language.",
    ["major", "minor", "micro", "releaselevel", "serial"],
    constructor = NO_CONSTRUCTOR
);
static FLAGS: StructSequence = struct_sequence!(
    c"sys.flags",
    "The settings made by command-line options and environment variables.",
    [
        "debug",
        "inspect",
        "interactive",
        "optimize",
        "dont_write_bytecode",
        "no_user_site",
        "no_site",
        "ignore_environment",
        "verbose",
        "bytes_warning",
        "quiet",
        "hash_randomization",
        "isolated",
        "dev_mode",
        "utf8_mode",
        "warn_default_encoding",
        "safe_path",
        "int_max_str_digits",
    ],
    hidden = ["gil", "thread_inherit_context", "context_aware_warnings"],
    constructor = NO_CONSTRUCTOR
);
static FLOAT_INFO: StructSequence = struct_sequence!(
    c"sys.float_info",
    "The range and precision of floats.",
    ["max", "max_exp", "max_10_exp", "min", "min_exp", "min_10_exp", "dig", "mant_dig", "epsilon", "radix", "rounds"]
);
static INT_INFO: StructSequence = struct_sequence!(
    c"sys.int_info",
    "How ints are stored and converted.",
    ["bits_per_digit", "sizeof_digit", "default_max_str_digits", "str_digits_check_threshold"]
);
static HASH_INFO: StructSequence = struct_sequence!(
    c"sys.hash_info",
    "The parameters of hashing.",
    ["width", "modulus", "inf", "nan", "imag", "algorithm", "hash_bits", "seed_bits", "cutoff"]
);
static THREAD_INFO: StructSequence =
    struct_sequence!(c"sys.thread_info", "How threads are implemented.", ["name", "lock", "version"]);

/// Native modules of Python's library that this runtime may lack, and packages that the embedded library leaves out.
const OTHER_LIBRARY_MODULES: &str = "_asyncio _bisect _blake2 _bz2 _codecs_cn _codecs_hk _codecs_iso2022 _codecs_jp _codecs_kr \
    _codecs_tw _csv _ctypes _curses _curses_panel _datetime _dbm _decimal _elementtree _frozen_importlib _frozen_importlib_external \
    _gdbm _hashlib _hmac _interpchannels _interpqueues _interpreters _json _lsprof _lzma _multibytecodec _multiprocessing \
    _overlapped _pickle _posixshmem _queue _remote_debugging _scproxy _socket _sqlite3 _ssl _statistics _tkinter _tracemalloc \
    _uuid _winapi _wmi _zoneinfo _zstd cProfile curses faulthandler idlelib mmap msvcrt nt pyexpat readline syslog turtledemo \
    winreg winsound zlib";

fn library_module_names(vm: &Vm) -> PyResult<Ref<FrozenSet>> {
    let files = scoria_stdlib::File::all().map(scoria_stdlib::File::path);
    let embedded = files.filter_map(|path| path.strip_suffix("/__init__.py").or(path.strip_suffix(".py")));
    let embedded = embedded.filter(|name| !name.contains('/') && (*name == "__future__" || !name.starts_with("__")));
    let names = embedded
        .chain(crate::import::builtin_module_names().filter(|&name| name != "greenlet"))
        .chain(OTHER_LIBRARY_MODULES.split(' '));
    FrozenSet::from_iterable(vm, Tuple::from_vec(names.map(IntoValue::into_value).collect()).value())
}

fn flags(config: &Config) -> Value {
    let number = |setting: bool| u8::from(setting);
    let fields = tuple![
        config.debug,
        config.inspect,
        config.interactive,
        config.optimize,
        number(config.dont_write_bytecode),
        number(config.no_user_site),
        number(config.no_site),
        number(config.ignore_environment),
        config.verbose,
        config.bytes_warning,
        config.quiet,
        number(config.hash_seed != Some(0)),
        number(config.isolated),
        config.dev_mode,
        number(config.utf8_mode),
        number(config.warn_default_encoding),
        config.safe_path,
        RUNTIME.int_max_str_digits.get(),
        1,
        number(config.thread_inherit_context),
        number(config.context_aware_warnings)
    ];
    FLAGS.create(fields.to_vec())
}

fn implementation(version: &Value) -> Ref<Namespace> {
    let implementation = Namespace::new();
    let fields = implementation.dict();
    // Installers accept CPython's wheels only under this name.
    fields.define("name", "cpython");
    fields.define("cache_tag", format!("scoria{}-314", env!("CARGO_PKG_VERSION").replace('.', "_")));
    fields.define("version", version);
    fields.define("hexversion", HEX_VERSION);
    fields.define("_multiarch", multiarch());
    fields.define("supports_isolated_interpreters", false);
    fields.define("_scoria", env!("CARGO_PKG_VERSION"));
    implementation
}

fn add_constants(vm: &Vm, sys: &Module) -> PyResult<()> {
    let version_info = VERSION_INFO.create(tuple![3, 14, HEX_VERSION >> 8 & 0xff, "final", 0].to_vec());
    sys.add("implementation", implementation(&version_info));
    sys.add("version_info", version_info);
    sys.add("version", version());
    sys.add("hexversion", HEX_VERSION);
    sys.add("api_version", 1013);
    sys.add("_git", ("CPython", "", ""));
    let texts = [
        ("_framework", ""),
        ("abiflags", ""),
        ("byteorder", "little"),
        ("float_repr_style", "short"),
        ("platform", "linux"),
        ("platlibdir", "lib"),
        (
            "copyright",
            "Scoria is available under the MIT license.\n\nIts standard library is Copyright (c) 2001 Python Software Foundation.",
        ),
    ];
    texts.into_iter().for_each(|(name, text)| sys.add(name, text));
    sys.add("maxsize", isize::MAX);
    sys.add("maxunicode", u32::from(char::MAX));
    let floats = tuple![
        f64::MAX,
        f64::MAX_EXP,
        f64::MAX_10_EXP,
        f64::MIN_POSITIVE,
        f64::MIN_EXP,
        f64::MIN_10_EXP,
        f64::DIGITS,
        f64::MANTISSA_DIGITS,
        f64::EPSILON,
        f64::RADIX,
        1
    ];
    sys.add("float_info", FLOAT_INFO.create(floats.to_vec()));
    sys.add("int_info", INT_INFO.create(tuple![30, 4, 4300, 640].to_vec()));
    use scoria_numeric::hash;
    let (algorithm, seed_bits) = scoria_object::builtin::string::hash_algorithm();
    sys.add(
        "hash_info",
        HASH_INFO.create(
            tuple![64, hash::MODULUS, hash::INFINITY, 0, hash::IMAGINARY, algorithm, 64, seed_bits, 0].to_vec(),
        ),
    );
    sys.add("thread_info", THREAD_INFO.create(tuple!["pthread", "semaphore", "NPTL"].to_vec()));
    let mut native: Vec<_> = crate::import::builtin_module_names().collect();
    native.sort_unstable();
    sys.add("builtin_module_names", Tuple::from_vec(native.into_iter().map(IntoValue::into_value).collect()));
    sys.add("stdlib_module_names", library_module_names(vm)?);
    Ok(())
}

fn add_configuration(sys: &Module, config: &Config) {
    let list = |items: &[std::ffi::OsString]| items.iter().map(|item| os_str(item).into()).collect::<Vec<Value>>();
    sys.add("argv", list(&config.arguments));
    sys.add("orig_argv", list(&config.original_arguments));
    sys.add("warnoptions", list(&config.warning_options));
    let options = Dict::new();
    for option in &config.x_options {
        let mut parts =
            option.as_bytes().splitn(2, |&byte| byte == b'=').map(|part| os_str(std::ffi::OsStr::from_bytes(part)));
        options.set_str(
            &parts.next().unwrap_or_else(|| Str::new("")),
            parts.next().map_or(Value::bool(true), Value::from),
        );
    }
    sys.add("_xoptions", options);
    sys.add("flags", flags(config));
    sys.add("dont_write_bytecode", config.dont_write_bytecode);
    sys.add("pycache_prefix", config.pycache_prefix.as_ref().map(os_str));
    let (prefix, library) =
        (config.virtual_environment.as_ref().unwrap_or(&config.home), crate::import::library::directory());
    let paths = [
        ("executable", &*config.executable),
        ("_base_executable", &config.base_executable),
        ("prefix", prefix),
        ("exec_prefix", prefix),
        ("base_prefix", &config.home),
        ("base_exec_prefix", &config.home),
        ("_stdlib_dir", library),
    ];
    paths.into_iter().for_each(|(name, path)| sys.add(name, os_str(path)));
    let search_path = config.search_path.iter().map(|path| &**path).chain((!config.has_fixed_path).then_some(library));
    sys.add("path", search_path.map(|path| os_str(path).into()).collect::<Vec<Value>>());
}

/// Makes the `sys` module, without its streams.
pub fn create(vm: &Vm) -> PyResult<Ref<Module>> {
    static DEFINITION: ModuleDef = ModuleDef {
        name: "sys",
        doc: "The state of the running interpreter, and functions that interact with it.",
        tables: &[&functions::TABLE, &remote::TABLE, &crate::report::HOOKS, &scoria_interp::monitor::SYS_FUNCTIONS],
        ..ModuleDef::EMPTY
    };
    let (sys, config) = (Module::with_dict(Module::class(), RUNTIME.sys().to_ref()), Config::get());
    RUNTIME.int_max_str_digits.set(config.int_max_str_digits.unwrap_or(RUNTIME.int_max_str_digits.get()));
    RUNTIME.modules().set_str(intern!("sys"), sys.clone());
    sys.set_up(intern!("sys"), Value::none());
    DEFINITION.execute(vm, &sys)?;
    for hook in ["breakpointhook", "displayhook", "excepthook", "unraisablehook"] {
        sys.add(&format!("__{hook}__"), sys.dict().get_str(&Str::intern(hook)));
    }
    sys.add("modules", RUNTIME.modules());
    sys.add("meta_path", List::new());
    sys.add("path_hooks", List::new());
    sys.add("path_importer_cache", Dict::new());
    let jit = Module::new(intern!("sys._jit"));
    static JIT: ModuleDef = ModuleDef {
        name: "sys._jit",
        doc: "CPython's own compiler, which Scoria does not have.",
        tables: &[&functions::JIT],
        ..ModuleDef::EMPTY
    };
    JIT.execute(vm, &jit)?;
    sys.add("_jit", jit);
    let monitoring = Module::new(intern!("sys.monitoring"));
    scoria_interp::monitor::MODULE.execute(vm, &monitoring)?;
    sys.add("monitoring", monitoring);
    add_constants(vm, &sys)?;
    add_configuration(&sys, config);
    Ok(sys)
}
