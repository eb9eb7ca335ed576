//! The settings that come from `-X` options and environment variables.

use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use scoria_modules_runtime::config::Config;
use scoria_object::thread::stress::Stress;

use crate::arguments::JitMode;

/// A setting that an `-X` option or else a variable gives, and how to name its source in a message.
fn setting(config: &Config, option: &str, variable: &str) -> Option<(String, OsString)> {
    let given =
        config.x_options.iter().rev().find_map(|given| match given.as_bytes().strip_prefix(option.as_bytes())? {
            [] => Some(OsString::new()),
            [b'=', value @ ..] => Some(OsStr::from_bytes(value).to_owned()),
            _ => None,
        });
    given
        .map(|value| (format!("-X {option}"), value))
        .or_else(|| Some((variable.to_owned(), config.variable(variable)?)))
}

fn parsed<T>(
    config: &Config,
    option: &str,
    variable: &str,
    expected: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, String> {
    let value = setting(config, option, variable)
        .map(|(source, value)| value.to_str().and_then(parse).ok_or(format!("{source}: {expected}")));
    value.transpose()
}

fn switch(config: &Config, option: &str, variable: &str) -> Result<Option<bool>, String> {
    let Some((source, value)) = setting(config, option, variable) else { return Ok(None) };
    let kind = if source == variable { "environment variable" } else { "option" };
    let is_on = matches!(value.as_bytes(), b"" | b"0" | b"1").then_some(value != "0");
    is_on.map(Some).ok_or(format!("invalid {source} {kind} value: it must be 0 or 1"))
}

/// A variable that counts as 1 unless it is a number.
fn level(config: &Config, variable: &str) -> u8 {
    config.variable(variable).map_or(0, |value| value.to_str().and_then(|value| value.parse().ok()).unwrap_or(1))
}

pub fn complete(config: &mut Config, prefers_utf8: bool) -> Result<JitMode, String> {
    config.debug = config.debug.max(level(config, "PYTHONDEBUG").min(1));
    config.inspect = config.inspect.max(level(config, "PYTHONINSPECT").min(1));
    config.optimize = config.optimize.max(level(config, "PYTHONOPTIMIZE"));
    config.verbose = config.verbose.max(level(config, "PYTHONVERBOSE"));
    config.dont_write_bytecode |= level(config, "PYTHONDONTWRITEBYTECODE") > 0;
    config.no_user_site |= level(config, "PYTHONNOUSERSITE") > 0;
    config.unbuffered |= level(config, "PYTHONUNBUFFERED") > 0;
    config.safe_path |= config.variable("PYTHONSAFEPATH").is_some();
    config.dev_mode = setting(config, "dev", "PYTHONDEVMODE").is_some();
    config.fault_handler = config.dev_mode || setting(config, "faulthandler", "PYTHONFAULTHANDLER").is_some();
    let import_time =
        |value: &str| value.parse::<i64>().map_or(Some(1), |level| matches!(level, 0..=2).then_some(level as u8));
    let expected = "values other than 1 and 2 are reserved for future use.";
    config.import_time = parsed(config, "importtime", "PYTHONPROFILEIMPORTTIME", expected, import_time)?.unwrap_or(0);
    config.refuses_remote_scripts = setting(config, "disable-remote-debug", "PYTHON_DISABLE_REMOTE_DEBUG").is_some();
    config.no_debug_ranges = setting(config, "no_debug_ranges", "PYTHONNODEBUGRANGES").is_some();
    let frames = |value: &str| if value.is_empty() { Some(1) } else { value.parse().ok() };
    config.tracemalloc =
        parsed(config, "tracemalloc", "PYTHONTRACEMALLOC", "invalid number of frames", frames)?.unwrap_or(0);
    parsed(config, "gil", "PYTHON_GIL", "Disabling the GIL is not supported by this build", |value| {
        (value == "1").then_some(())
    })?;
    config.warn_default_encoding = setting(config, "warn_default_encoding", "PYTHONWARNDEFAULTENCODING").is_some();
    config.pycache_prefix =
        setting(config, "pycache_prefix", "PYTHONPYCACHEPREFIX").map(|(_, path)| path).filter(|path| !path.is_empty());
    config.context_aware_warnings =
        switch(config, "context_aware_warnings", "PYTHON_CONTEXT_AWARE_WARNINGS")?.unwrap_or(false);
    config.thread_inherit_context =
        switch(config, "thread_inherit_context", "PYTHON_THREAD_INHERIT_CONTEXT")?.unwrap_or(false);
    config.utf8_mode = switch(config, "utf8", "PYTHONUTF8")?.unwrap_or(prefers_utf8);

    let frozen = |value: &str| matches!(value, "" | "on" | "off").then_some(value != "off");
    config.use_frozen_modules =
        parsed(config, "frozen_modules", "PYTHON_FROZEN_MODULES", "expected \"on\" or \"off\"", frozen)?
            .unwrap_or(true);
    let digits = |value: &str| value.parse().ok().filter(|&digits: &usize| digits == 0 || digits >= 640);
    let expected = "invalid limit; must be >= 640 or 0 for unlimited.";
    config.int_max_str_digits = parsed(config, "int_max_str_digits", "PYTHONINTMAXSTRDIGITS", expected, digits)?;
    let count = |value: &str| {
        if value == "default" { Some(None) } else { value.parse().ok().filter(|&count| count > 0).map(Some) }
    };
    config.cpu_count = parsed(
        config,
        "cpu_count",
        "PYTHON_CPU_COUNT",
        "n is missing or an invalid number, n must be greater than 0",
        count,
    )?
    .flatten();
    if let Some(seed) =
        config.variable("PYTHONHASHSEED").filter(|seed| seed != "random" && !config.forces_random_hashes)
    {
        let seed = seed.to_str().and_then(|seed| seed.parse().ok());
        config.hash_seed =
            Some(seed.ok_or("PYTHONHASHSEED must be \"random\" or an integer in range [0; 4294967295]")?);
    }
    config.warning_options = warning_options(config);
    crate::location::locate(config);

    let stresses = |value: &str| value.split(',').map(Stress::named).collect::<Option<Vec<_>>>();
    let expected = "expected some of \"deopt,collect,frames,expose\"";
    parsed(config, "stress", "SCORIA_STRESS", expected, stresses)?.into_iter().flatten().for_each(Stress::turn_on);
    if config.variable("PYTHONMALLOC").is_some_and(|name| name == "malloc" || name == "malloc_debug") {
        scoria_object::heap::alloc::use_only_system_allocator();
    }

    let modes = [("on", JitMode::On), ("off", JitMode::Off), ("eager", JitMode::Eager)];
    let mode = |value: &str| modes.into_iter().find_map(|(name, mode)| (name == value).then_some(mode));
    Ok(parsed(config, "jit", "SCORIA_JIT", "expected \"on\", \"off\" or \"eager\"", mode)?.unwrap_or(JitMode::On))
}

/// Lowest priority first.
fn warning_options(config: &Config) -> Vec<OsString> {
    let variable = config.variable("PYTHONWARNINGS").unwrap_or_default();
    let from_variable =
        variable.as_bytes().split(|&byte| byte == b',').filter(|option| !option.is_empty()).map(OsStr::from_bytes);
    let bytes =
        [None, Some("default::BytesWarning"), Some("error::BytesWarning")][usize::from(config.bytes_warning.min(2))];
    let all = config
        .dev_mode
        .then_some("default".as_ref())
        .into_iter()
        .chain(from_variable)
        .chain(config.warning_options.iter().map(|option| &**option));
    let mut options = Vec::<OsString>::new();
    for option in all.chain(bytes.map(OsStr::new)) {
        if !options.iter().any(|earlier| earlier == option) {
            options.push(option.to_owned());
        }
    }
    options
}

/// Takes the character set from the environment, upgrading the C locale to UTF-8. Returns whether it was the C locale.
pub fn adopt_locale(config: &Config) -> bool {
    // SAFETY: no other thread exists yet, and the name that `setlocale` returns is read before the next call.
    unsafe {
        let name = libc::setlocale(libc::LC_CTYPE, c"".as_ptr());
        let is_plain = name.is_null() || matches!(CStr::from_ptr(name).to_bytes(), b"C" | b"POSIX");
        let may_coerce = std::env::var_os("LC_ALL").is_none_or(|all| all.is_empty())
            && config.variable("PYTHONCOERCECLOCALE").is_none_or(|value| value != "0");
        if is_plain && may_coerce && !libc::setlocale(libc::LC_CTYPE, c"C.UTF-8".as_ptr()).is_null() {
            std::env::set_var("LC_CTYPE", "C.UTF-8");
            if config.variable("PYTHONCOERCECLOCALE").is_some_and(|value| value == "warn") {
                eprintln!("Python detected LC_CTYPE=C: LC_CTYPE coerced to C.UTF-8");
            }
        }
        is_plain
    }
}
