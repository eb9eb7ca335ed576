//! Running other programs.

use scoria_builtins_text::codecs::{c_string, fs_c_string};
use scoria_object::prelude::*;

use crate::arguments::{C_STRING_OVERHEAD, convert, convert_all, encode_all};
use crate::path::Path;
use crate::sys::{self, CStrings, Plain, Plan};

fn argument_list(vm: &Vm, function: &str, arguments: &Value) -> PyResult<CStrings> {
    if !arguments.is_a::<List>() && !arguments.is_a::<Tuple>() {
        return raise!(vm, TypeError, "{function}: argv must be a tuple or list");
    }
    let arguments = encode_all(vm, arguments)?;
    match arguments.first() {
        None => raise!(vm, ValueError, "{function}: argv must not be empty"),
        Some(first) if first.is_empty() => raise!(vm, ValueError, "{function}: argv first element cannot be empty"),
        Some(_) => Ok(arguments),
    }
}

fn environment_list(vm: &Vm, function: &str, mapping: &Value) -> PyResult<CStrings> {
    if mapping.class().slot(slots::GETITEM).is_none() {
        return raise!(vm, TypeError, "{function}: environment must be a mapping object");
    }
    let [names, values] =
        [intern!("keys"), intern!("values")].map(|part| move || vm.collect(&vm.call_method(mapping, part, &[])?));
    let (names, values) = (names()?, values()?);
    vm.ensure_room(names.len() * C_STRING_OVERHEAD)?;
    let entries = names.into_iter().zip(values).map(|(name, value)| {
        let (name, value) = (fs_c_string(vm, &name)?, fs_c_string(vm, &value)?);
        if name.as_bytes().split_first().is_none_or(|(_, rest)| rest.contains(&b'=')) {
            return raise!(vm, ValueError, "illegal environment variable name");
        }
        vm.ensure_room(name.count_bytes() + value.count_bytes())?;
        c_string(vm, [name.as_bytes(), b"=", value.as_bytes()].concat())
    });
    entries.collect()
}

/// Takes a (policy, parameters) pair, and returns the flags that apply it.
fn schedule(vm: &Vm, plan: &mut Plan, pair: &Value) -> PyResult<i32> {
    let Some([policy, parameters]) = pair.downcast::<Tuple>().map(Tuple::as_slice) else {
        return raise!(vm, TypeError, "posix_spawn: scheduler must be a tuple or None");
    };
    plan.set_parameters(&super::scheduling::parse_parameters(vm, parameters)?).or_raise(vm)?;
    let Some(policy) = convert(vm, policy)? else { return Ok(libc::POSIX_SPAWN_SETSCHEDPARAM) };
    plan.set_policy(policy).or_raise(vm)?;
    Ok(libc::POSIX_SPAWN_SETSCHEDPARAM | libc::POSIX_SPAWN_SETSCHEDULER)
}

fn add_action(vm: &Vm, plan: &mut Plan, action: &Value) -> PyResult<()> {
    let Some([kind, operands @ ..]) = action.downcast::<Tuple>().map(Tuple::as_slice) else {
        return raise!(vm, TypeError, "Each file_actions element must be a non-empty tuple");
    };
    match (convert::<i32>(vm, kind)?, operands) {
        (0, [fd, path, flags, mode]) => {
            plan.open(convert(vm, fd)?, &fs_c_string(vm, path)?, convert(vm, flags)?, convert(vm, mode)?)
        }
        (1, [fd]) => plan.close(convert(vm, fd)?),
        (2, [fd, copy]) => plan.duplicate(convert(vm, fd)?, convert(vm, copy)?),
        (0..=2, _) => return raise!(vm, TypeError, "A file_action tuple has the wrong number of elements"),
        _ => return raise!(vm, TypeError, "Unknown file_actions identifier"),
    }
    .or_raise(vm)
}

fn signal_set(vm: &Vm, signals: &Value) -> PyResult<libc::sigset_t> {
    let mut set = libc::sigset_t::zeroed();
    for signal in vm.collect(signals)? {
        match vm.to_saturated_index(&signal)? {
            signal @ 1..=64 => _ = sys::sigaddset(&mut set, signal as i32),
            signal => return raise!(vm, ValueError, "signal number {signal} out of range [1; 64]"),
        };
    }
    Ok(set)
}

fn spawn(vm: &Vm, function: &str, [path, argv, env]: [&Value; 3], options: Kwargs) -> PyResult<i32> {
    let (path, arguments) = (Path::new(vm, path, &format!("{function}: path"))?, argument_list(vm, function, argv)?);
    let variables = env.non_none().map(|env| environment_list(vm, function, env)).transpose()?;
    let (mut plan, mut flags) = (Plan::new(), 0);
    for (name, value) in options.iter() {
        flags |= match name.to_str(vm)? {
            "file_actions" | "scheduler" | "setpgroup" if value.is_none() => 0,
            "file_actions" => convert_all::<Value>(vm, value)?
                .iter()
                .try_for_each(|action| add_action(vm, &mut plan, action))
                .map(|()| 0)?,
            "resetids" => libc::POSIX_SPAWN_RESETIDS * i32::from(vm.truth(value)?),
            "setsid" => i32::from(libc::POSIX_SPAWN_SETSID) * i32::from(vm.truth(value)?),
            "setpgroup" => plan.set_group(convert(vm, value)?).or_raise(vm).map(|()| libc::POSIX_SPAWN_SETPGROUP)?,
            "setsigmask" => {
                plan.set_mask(&signal_set(vm, value)?).or_raise(vm).map(|()| libc::POSIX_SPAWN_SETSIGMASK)?
            }
            "setsigdef" => {
                plan.set_default_signals(&signal_set(vm, value)?).or_raise(vm).map(|()| libc::POSIX_SPAWN_SETSIGDEF)?
            }
            "scheduler" => schedule(vm, &mut plan, value)?,
            _ => return raise!(vm, TypeError, "{function}() got an unexpected keyword argument '{name}'"),
        };
    }
    plan.set_flags(flags as i16).or_raise(vm)?;
    vm.audit("os.posix_spawn", || tuple![&path.object, argv, env])?;
    plan.spawn(&path.name, function == "posix_spawnp", &arguments, variables.as_ref())
        .map_err(|error| vm.os_error(&error, &[&path.object]))
}

#[methods]
pub mod functions {
    /// Replace this process with another program.
    #[function("(path, argv, /)")]
    fn execv(vm: &Vm, path: &Value, argv: &Value) -> PyResult<i32> {
        let (path, arguments) = (Path::new(vm, path, "execv: path")?, argument_list(vm, "execv", argv)?);
        vm.audit("os.exec", || tuple![&path.object, argv, ()])?;
        Err(sys::execve(&path.name, &arguments, None)).or_raise(vm)
    }

    /// Replace this process with another program, in a new environment.
    #[function("(path, argv, env)")]
    fn execve(vm: &Vm, path: &Value, argv: &Value, env: &Value) -> PyResult {
        let (path, arguments) = (Path::or_fd(vm, path, "execve: path")?, argument_list(vm, "execve", argv)?);
        let variables = environment_list(vm, "execve", env)?;
        vm.audit("os.exec", || tuple![&path.object, argv, env])?;
        let error = match path.fd {
            Some(fd) => sys::fexecve(fd, &arguments, &variables),
            None => sys::execve(&path.name, &arguments, Some(&variables)),
        };
        Err(vm.os_error(&error, &[&path.object]))
    }

    /// Start a program and return its process id. The options are `file_actions`, `setpgroup`, `resetids`, `setsid`,
    /// `setsigmask`, `setsigdef` and `scheduler`.
    #[function("(path, argv, env, /, **options)")]
    fn posix_spawn(vm: &Vm, path: &Value, argv: &Value, env: &Value, options: Kwargs) -> PyResult<i32> {
        spawn(vm, "posix_spawn", [path, argv, env], options)
    }

    /// Like `posix_spawn`, looking for the program in PATH.
    #[function("(path, argv, env, /, **options)")]
    fn posix_spawnp(vm: &Vm, path: &Value, argv: &Value, env: &Value, options: Kwargs) -> PyResult<i32> {
        spawn(vm, "posix_spawnp", [path, argv, env], options)
    }
}
