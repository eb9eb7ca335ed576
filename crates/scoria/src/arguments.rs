//! The command line. Its grammar is CPython's, in which the program's name ends the options.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use scoria_modules_runtime::config::Config;
use scoria_modules_runtime::sys;

use crate::environment;

pub enum Program {
    Command(OsString),
    Module(OsString),
    File { path: OsString, skip_first_line: bool },
    Stdin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JitMode {
    On,
    Off,
    Eager,
}

pub struct Invocation {
    pub config: Config,
    pub program: Program,
    pub jit: JitMode,
}

enum Request {
    Run(Program),
    Help,
    Version { verbose: bool },
}

/// Fails with the exit status, once it has printed what there is to say.
pub fn parse(arguments: Vec<OsString>) -> Result<Invocation, i32> {
    let name = arguments.first().map_or("scoria".into(), |name| name.to_string_lossy().into_owned());
    let usage = format!("usage: {name} [option] ... [-c cmd | -m mod | file | -] [arg] ...");
    let mut config = initial_config(&arguments);
    let (text, status) = match read_options(arguments.get(1..).unwrap_or_default(), &mut config) {
        Ok(Request::Run(program)) => {
            let is_plain_locale = environment::adopt_locale(&config);
            match environment::complete(&mut config, is_plain_locale) {
                Ok(jit) => return Ok(Invocation { config, program, jit }),
                Err(problem) => (format!("Fatal Python error: {problem}\n"), 1),
            }
        }
        Ok(Request::Help) => (format!("{usage}\n{}", include_str!("usage.txt")), 0),
        Ok(Request::Version { verbose: true }) => (format!("Python {}\n", sys::version()), 0),
        Ok(Request::Version { verbose: false }) => (format!("Python {}\n", sys::PYTHON_VERSION), 0),
        Err(problem) => (format!("{problem}\n{usage}\nTry `{name} -h' for more information.\n"), 2),
    };
    let written = if status == 0 {
        std::io::stdout().write_all(text.as_bytes())
    } else {
        std::io::stderr().write_all(text.as_bytes())
    };
    Err(if written.is_ok() { status } else { status.max(1) })
}

/// Reads options that name no program, as a Rust program gives them.
pub fn parse_options(executable: OsString, options: Vec<OsString>) -> Result<Config, String> {
    let mut config = initial_config(&[vec![executable], options.clone()].concat());
    match read_options(&options, &mut config)? {
        Request::Run(Program::Stdin) => Ok(config),
        _ => Err("the options must only be settings, with no program, --help or --version".to_owned()),
    }
}

fn initial_config(arguments: &[OsString]) -> Config {
    Config { check_hash_pycs: "default", original_arguments: arguments.to_vec(), ..Config::default() }
}

fn read_options(mut rest: &[OsString], config: &mut Config) -> Result<Request, String> {
    let (mut program, mut versions, mut skip_first_line) = (None, 0, false);
    while program.is_none()
        && let Some([b'-', letters @ ..]) = rest.first().map(|argument| argument.as_bytes())
        && !letters.is_empty()
    {
        rest = &rest[1..];
        match letters {
            b"-" => break,
            b"-help" | b"-help-all" | b"-help-env" | b"-help-xoptions" => return Ok(Request::Help),
            b"-version" => versions += 1,
            b"-check-hash-based-pycs" => {
                let given = rest.split_off_first().ok_or("Argument expected for the --check-hash-based-pycs option")?;
                let mode = ["always", "never", "default"].into_iter().find(|mode| given == mode);
                config.check_hash_pycs =
                    mode.ok_or("--check-hash-based-pycs must be one of 'default', 'always', or 'never'")?;
            }
            [b'-', ..] => return Err(format!("Unknown option: -{}", String::from_utf8_lossy(letters))),
            mut letters => {
                while let Some(&letter) = letters.split_off_first() {
                    let mut value = || match std::mem::take(&mut letters) {
                        [] => rest
                            .split_off_first()
                            .cloned()
                            .ok_or(format!("Argument expected for the -{} option", letter as char)),
                        attached => Ok(OsStr::from_bytes(attached).to_owned()),
                    };
                    match letter {
                        b'c' => program = Some(("-c", Program::Command(value()?))),
                        b'm' => program = Some(("-m", Program::Module(value()?))),
                        b'W' => config.warning_options.push(value()?),
                        b'X' => config.x_options.push(value()?),
                        b'h' | b'?' => return Ok(Request::Help),
                        b'V' => versions += 1,
                        b'x' => skip_first_line = true,
                        _ => set_flag(letter, config)?,
                    }
                }
            }
        }
    }
    if versions > 0 {
        return Ok(Request::Version { verbose: versions > 1 });
    }
    let (first, program) = match (program, rest) {
        (Some((option, program)), _) => (Some(option), program),
        (None, []) => (Some(""), Program::Stdin),
        (None, [path, ..]) if path == "-" => (None, Program::Stdin),
        (None, [path, ..]) => (None, Program::File { path: path.clone(), skip_first_line }),
    };
    config.arguments = first.map(OsString::from).into_iter().chain(rest.iter().cloned()).collect();
    Ok(Request::Run(program))
}

fn set_flag(letter: u8, config: &mut Config) -> Result<(), String> {
    let raise = |level: &mut u8| *level = level.saturating_add(1);
    match letter {
        b'b' => raise(&mut config.bytes_warning),
        b'd' => config.debug = 1,
        b'i' => (config.inspect, config.interactive) = (1, 1),
        b'O' => raise(&mut config.optimize),
        b'q' => config.quiet = 1,
        b'v' => raise(&mut config.verbose),
        b'B' => config.dont_write_bytecode = true,
        b'E' => config.ignore_environment = true,
        b'I' => {
            (config.isolated, config.ignore_environment, config.no_user_site, config.safe_path) =
                (true, true, true, true)
        }
        b'P' => config.safe_path = true,
        b's' => config.no_user_site = true,
        b'S' => config.no_site = true,
        b'u' => config.unbuffered = true,
        b'R' => config.forces_random_hashes = true,
        b't' => {}
        _ => return Err(format!("Unknown option: -{}", letter.escape_ascii())),
    }
    Ok(())
}
