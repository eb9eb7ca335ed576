//! Running other programs.

use std::ffi::CString;

use scoria_builtins_text::codecs::fs_c_string;
use scoria_object::prelude::*;

use crate::call::{Plain, check_code, convert, convert_all};
use crate::path::{CStrings, Path};

fn argument_list(vm: &Vm, function: &str, arguments: &Value) -> PyResult<CStrings> {
    if !arguments.is_a::<List>() && !arguments.is_a::<Tuple>() {
        return raise!(vm, TypeError, "{function}: argv must be a tuple or list");
    }
    let arguments = CStrings::from_items(vm, arguments)?;
    match arguments.strings.first() {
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
    let entries = names()?.into_iter().zip(values()?).map(|(name, value)| {
        let (name, value) = (fs_c_string(vm, &name)?, fs_c_string(vm, &value)?);
        if name.as_bytes().split_first().is_none_or(|(_, rest)| rest.contains(&b'=')) {
            return raise!(vm, ValueError, "illegal environment variable name");
        }
        Ok(CString::new([name.as_bytes(), b"=", value.as_bytes()].concat()).unwrap_or_default())
    });
    entries.collect::<PyResult<_>>().map(CStrings::new)
}

unsafe extern "C" {
    static environ: *const *const libc::c_char;
}

pub fn current_environment() -> *const *const libc::c_char {
    // SAFETY: only the thread that holds the GIL changes the environment.
    unsafe { environ }
}

/// What a spawned process does before it starts its program.
pub struct Plan {
    pub actions: libc::posix_spawn_file_actions_t,
    pub attributes: libc::posix_spawnattr_t,
}

impl Plan {
    pub fn new() -> Self {
        let mut plan = Self { actions: Plain::zeroed(), attributes: Plain::zeroed() };
        raw!(posix_spawn_file_actions_init(&mut plan.actions));
        raw!(posix_spawnattr_init(&mut plan.attributes));
        plan
    }

    /// Takes a (policy, parameters) pair, and returns the flags that apply it.
    fn schedule(&mut self, vm: &Vm, pair: &Value) -> PyResult<i32> {
        let Some([policy, parameters]) = pair.downcast::<Tuple>().map(Tuple::as_slice) else {
            return raise!(vm, TypeError, "posix_spawn: scheduler must be a tuple or None");
        };
        let parameters = super::scheduling::parse_parameters(vm, parameters)?;
        check_code(raw!(posix_spawnattr_setschedparam(&mut self.attributes, &parameters))).or_raise(vm)?;
        let Some(policy) = convert(vm, policy)? else { return Ok(libc::POSIX_SPAWN_SETSCHEDPARAM) };
        check_code(raw!(posix_spawnattr_setschedpolicy(&mut self.attributes, policy))).or_raise(vm)?;
        Ok(libc::POSIX_SPAWN_SETSCHEDPARAM | libc::POSIX_SPAWN_SETSCHEDULER)
    }

    fn add_action(&mut self, vm: &Vm, action: &Value) -> PyResult<()> {
        let Some([kind, operands @ ..]) = action.downcast::<Tuple>().map(Tuple::as_slice) else {
            return raise!(vm, TypeError, "Each file_actions element must be a non-empty tuple");
        };
        let actions = &mut self.actions;
        check_code(match (convert::<i32>(vm, kind)?, operands) {
            (0, [fd, path, flags, mode]) => {
                let (fd, path, flags, mode) =
                    (convert(vm, fd)?, fs_c_string(vm, path)?, convert(vm, flags)?, convert(vm, mode)?);
                raw!(posix_spawn_file_actions_addopen(actions, fd, path.as_ptr(), flags, mode))
            }
            (1, [fd]) => raw!(posix_spawn_file_actions_addclose(actions, convert(vm, fd)?)),
            (2, [fd, copy]) => raw!(posix_spawn_file_actions_adddup2(actions, convert(vm, fd)?, convert(vm, copy)?)),
            (0..=2, _) => return raise!(vm, TypeError, "A file_action tuple has the wrong number of elements"),
            _ => return raise!(vm, TypeError, "Unknown file_actions identifier"),
        })
        .or_raise(vm)
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        raw!(posix_spawn_file_actions_destroy(&mut self.actions));
        raw!(posix_spawnattr_destroy(&mut self.attributes));
    }
}

fn signal_set(vm: &Vm, signals: &Value) -> PyResult<libc::sigset_t> {
    let mut set = libc::sigset_t::zeroed();
    for signal in vm.collect(signals)? {
        match vm.to_saturated_index(&signal)? {
            signal @ 1..=64 => raw!(sigaddset(&mut set, signal as i32)),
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
                .try_for_each(|action| plan.add_action(vm, action))
                .map(|()| 0)?,
            "resetids" => libc::POSIX_SPAWN_RESETIDS * i32::from(vm.truth(value)?),
            "setsid" => i32::from(libc::POSIX_SPAWN_SETSID) * i32::from(vm.truth(value)?),
            "setpgroup" => {
                raw!(posix_spawnattr_setpgroup(&mut plan.attributes, convert(vm, value)?)) | libc::POSIX_SPAWN_SETPGROUP
            }
            "setsigmask" => {
                raw!(posix_spawnattr_setsigmask(&mut plan.attributes, &signal_set(vm, value)?))
                    | libc::POSIX_SPAWN_SETSIGMASK
            }
            "setsigdef" => {
                raw!(posix_spawnattr_setsigdefault(&mut plan.attributes, &signal_set(vm, value)?))
                    | libc::POSIX_SPAWN_SETSIGDEF
            }
            "scheduler" => plan.schedule(vm, value)?,
            _ => return raise!(vm, TypeError, "{function}() got an unexpected keyword argument '{name}'"),
        };
    }
    raw!(posix_spawnattr_setflags(&mut plan.attributes, flags as i16));
    vm.audit("os.posix_spawn", || tuple![&path.object, argv, env])?;
    let (mut pid, variables) = (0, variables.as_ref().map_or_else(current_environment, CStrings::as_ptr));
    let start = if function == "posix_spawnp" { libc::posix_spawnp } else { libc::posix_spawn };
    // SAFETY: the path, the plan and both null-terminated arrays outlive the call.
    let code = unsafe {
        start(&mut pid, path.as_ptr(), &plan.actions, &plan.attributes, arguments.as_ptr().cast(), variables.cast())
    };
    check_code(code).map(|()| pid).map_err(|error| vm.os_error(&error, &[&path.object]))
}

#[methods]
pub mod functions {
    /// Replace this process with another program.
    #[function("(path, argv, /)")]
    fn execv(vm: &Vm, path: &Value, argv: &Value) -> PyResult<i32> {
        let (path, arguments) = (Path::new(vm, path, "execv: path")?, argument_list(vm, "execv", argv)?);
        vm.audit("os.exec", || tuple![&path.object, argv, ()])?;
        quick!(vm, execv(path.as_ptr(), arguments.as_ptr()))
    }

    /// Replace this process with another program, in a new environment.
    #[function("(path, argv, env)")]
    fn execve(vm: &Vm, path: &Value, argv: &Value, env: &Value) -> PyResult {
        let (path, arguments) = (Path::or_fd(vm, path, "execve: path")?, argument_list(vm, "execve", argv)?);
        let variables = environment_list(vm, "execve", env)?;
        vm.audit("os.exec", || tuple![&path.object, argv, env])?;
        match path.fd {
            Some(fd) => raw!(fexecve(fd, arguments.as_ptr(), variables.as_ptr())),
            None => raw!(execve(path.as_ptr(), arguments.as_ptr(), variables.as_ptr())),
        };
        Err(vm.os_error(&std::io::Error::last_os_error(), &[&path.object]))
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
