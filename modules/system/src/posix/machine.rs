//! The machine, its limits and the environment.

use scoria_builtins_text::codecs::fs_decode;
use scoria_object::prelude::*;
use scoria_object::{StructSequence, struct_sequence};

use super::descriptors::read_bytes;
use crate::call::{Constants, Plain, check_errno, convert, convert_all, decode_c_string, until_nul};
use crate::path::{Encoded, Path};

pub static UNAME: StructSequence = struct_sequence!(
    c"posix.uname_result",
    "The names of a system.",
    ["sysname", "nodename", "release", "version", "machine"]
);

static SYSTEM_LIMITS: Constants = constants!(
    _SC_ARG_MAX _SC_CHILD_MAX _SC_CLK_TCK _SC_NGROUPS_MAX _SC_OPEN_MAX _SC_STREAM_MAX _SC_TZNAME_MAX _SC_JOB_CONTROL
    _SC_SAVED_IDS _SC_VERSION _SC_PAGESIZE _SC_PAGE_SIZE _SC_RTSIG_MAX _SC_SEM_NSEMS_MAX _SC_SEM_VALUE_MAX
    _SC_SIGQUEUE_MAX _SC_TIMER_MAX _SC_LINE_MAX _SC_IOV_MAX _SC_THREADS _SC_THREAD_STACK_MIN _SC_THREAD_THREADS_MAX
    _SC_THREAD_KEYS_MAX _SC_GETGR_R_SIZE_MAX _SC_GETPW_R_SIZE_MAX _SC_LOGIN_NAME_MAX _SC_TTY_NAME_MAX
    _SC_HOST_NAME_MAX _SC_NPROCESSORS_CONF _SC_NPROCESSORS_ONLN _SC_PHYS_PAGES _SC_AVPHYS_PAGES _SC_ATEXIT_MAX
    _SC_SYMLOOP_MAX _SC_SEMAPHORES _SC_MQ_OPEN_MAX _SC_MQ_PRIO_MAX
);

static PATH_LIMITS: Constants = constants!(
    _PC_LINK_MAX _PC_MAX_CANON _PC_MAX_INPUT _PC_NAME_MAX _PC_PATH_MAX _PC_PIPE_BUF _PC_CHOWN_RESTRICTED _PC_NO_TRUNC
    _PC_VDISABLE _PC_SYNC_IO _PC_ASYNC_IO _PC_PRIO_IO _PC_SOCK_MAXBUF _PC_FILESIZEBITS _PC_SYMLINK_MAX
);

static STRINGS: Constants = constants!(_CS_PATH _CS_GNU_LIBC_VERSION _CS_GNU_LIBPTHREAD_VERSION);

/// Python's names lack the leading underscore.
pub static NAME_TABLES: [(&str, Constants); 3] =
    [("sysconf_names", SYSTEM_LIMITS), ("pathconf_names", PATH_LIMITS), ("confstr_names", STRINGS)];

fn configuration_key(vm: &Vm, name: &Value, names: Constants) -> PyResult<i32> {
    match name.downcast::<Str>().map(|name| names.iter().find(|known| *name == known.0[1..])) {
        Some(Some(&(_, key))) => Ok(key as i32),
        Some(None) => raise!(vm, ValueError, "unrecognized configuration name"),
        None if name.class().slot(slots::INDEX).is_some() => convert(vm, name),
        None => raise!(vm, TypeError, "configuration names must be strings or integers"),
    }
}

/// A device number or a part of one, where -1 stands for no device.
fn device_part<T: TryFrom<i128>>(vm: &Vm, value: i128) -> PyResult<Option<T>> {
    (value != -1)
        .then(|| value.try_into().or_else(|_| raise!(vm, OverflowError, "device number is out of range")))
        .transpose()
}

#[methods]
pub mod functions {
    /// Return the names of the system, the machine and their versions.
    #[function]
    fn uname(vm: &Vm) -> PyResult {
        let mut names = libc::utsname::zeroed();
        quick!(vm, uname(&mut names))?;
        let names = [names.sysname, names.nodename, names.release, names.version, names.machine];
        Ok(UNAME.create(names.map(|name| fs_decode(&until_nul(&name)).into())))
    }

    /// Return the number of processors, or None if it is unknown.
    #[function]
    fn cpu_count(vm: &Vm) -> PyResult<Option<i64>> {
        let configured = vm.call(&vm.import_from("sys", "_get_cpu_count_config")?, &[])?.as_i64();
        Ok(configured.into_iter().chain([raw!(sysconf(libc::_SC_NPROCESSORS_ONLN))]).find(|&count| count > 0))
    }

    /// The function that a GUI toolkit's extension has stored in `PyOS_InputHook`.
    fn input_hook() -> Option<extern "C" fn() -> i32> {
        // SAFETY: the symbol, if there is one, is a variable that holds null or such a function.
        unsafe { *libc::dlsym(libc::RTLD_DEFAULT, c"PyOS_InputHook".as_ptr()).cast::<Option<_>>().as_ref()? }
    }

    /// Say whether something wants to run while the prompt waits for input.
    #[function]
    fn _is_inputhook_installed() -> bool {
        input_hook().is_some()
    }

    /// Run what `_is_inputhook_installed` speaks of.
    #[function]
    fn _inputhook(vm: &Vm) -> i32 {
        input_hook().map_or(0, |hook| vm.allow_threads(|| hook()))
    }

    /// Return the load averaged over the last 1, 5 and 15 minutes.
    #[function]
    fn getloadavg(vm: &Vm) -> PyResult<(f64, f64, f64)> {
        let mut loads = [0.0; 3];
        quick!(vm, getloadavg(loads.as_mut_ptr(), 3)).map(|_| loads.into())
    }

    /// Return one of the system's limits.
    #[function("(name, /)")]
    fn sysconf(vm: &Vm, name: &Value) -> PyResult<i64> {
        let key = configuration_key(vm, name, SYSTEM_LIMITS)?;
        let limit = raw!(sysconf(key));
        if limit == -1 { check_errno(|| raw!(sysconf(key))).or_raise(vm) } else { Ok(limit) }
    }

    /// Return one of a file's limits.
    #[function("(path, name)")]
    fn pathconf(vm: &Vm, path: &Value, name: &Value) -> PyResult<i64> {
        let (path, key) = (Path::or_fd(vm, path, "pathconf: path")?, configuration_key(vm, name, PATH_LIMITS)?);
        check_errno(|| path.fd.map_or_else(|| raw!(pathconf(path.as_ptr(), key)), |fd| raw!(fpathconf(fd, key))))
            .map_err(|error| vm.os_error(&error, &[&path.object]))
    }

    /// Return one of an open file's limits.
    #[function("(fd, name, /)")]
    fn fpathconf(vm: &Vm, fd: crate::call::Descriptor, name: &Value) -> PyResult<i64> {
        pathconf(vm, &fd.0.into_value(), name)
    }

    /// Return one of the system's configuration strings, or None if it has no value.
    #[function("(name, /)")]
    fn confstr(vm: &Vm, name: &Value) -> PyResult<Option<Ref<Str>>> {
        let (key, mut text) = (configuration_key(vm, name, STRINGS)?, [0; 4096]);
        let length = check_errno(|| raw!(confstr(key, text.as_mut_ptr(), text.len()))).or_raise(vm)?;
        Ok((length > 0).then(|| fs_decode(&until_nul(&text))))
    }

    /// Return the message for an error number.
    #[function("(code, /)")]
    fn strerror(code: i32) -> Option<Ref<Str>> {
        // SAFETY: `strerror` returns a C string.
        unsafe { decode_c_string(libc::strerror(code)) }
    }

    /// Return `size` random bytes that are fit for cryptography.
    #[function("(size, /)")]
    fn urandom(vm: &Vm, size: isize) -> PyResult<Ref<Bytes>> {
        if size < 0 {
            return raise!(vm, ValueError, "negative argument not allowed");
        }
        read_bytes(vm, size, |room, _| {
            let mut filled = 0;
            while filled < size {
                filled += blocking!(vm, getrandom(room.wrapping_byte_offset(filled), (size - filled) as usize, 0))?;
            }
            Ok(filled)
        })
    }

    /// Return up to `size` random bytes.
    #[function("(size, flags=0)")]
    fn getrandom(vm: &Vm, size: isize, flags: u32) -> PyResult<Ref<Bytes>> {
        read_bytes(vm, size, |room, size| blocking!(vm, getrandom(room, size, flags)))
    }

    /// Set an environment variable.
    #[function("(name, value, /)")]
    fn putenv(vm: &Vm, name: Encoded, value: Encoded) -> PyResult<()> {
        if name.0.as_bytes().contains(&b'=') {
            return raise!(vm, ValueError, "illegal environment variable name");
        }
        vm.audit("os.putenv", || tuple![name.0.as_bytes(), value.0.as_bytes()])?;
        quick!(vm, setenv(name.0.as_ptr(), value.0.as_ptr(), 1)).map(drop)
    }

    /// Delete an environment variable.
    #[function("(name, /)")]
    fn unsetenv(vm: &Vm, name: Encoded) -> PyResult<()> {
        vm.audit("os.unsetenv", || tuple![name.0.as_bytes()])?;
        quick!(vm, unsetenv(name.0.as_ptr())).map(drop)
    }

    /// Return the environment as it is now.
    #[function]
    fn _create_environ(vm: &Vm) -> PyResult<Ref<Dict>> {
        crate::posix::environment(vm)
    }

    /// Return the major part of a device number.
    #[function("(device, /)")]
    fn major(vm: &Vm, device: i128) -> PyResult<i64> {
        Ok(device_part(vm, device)?.map_or(-1, |device| libc::major(device).into()))
    }

    /// Return the minor part of a device number.
    #[function("(device, /)")]
    fn minor(vm: &Vm, device: i128) -> PyResult<i64> {
        Ok(device_part(vm, device)?.map_or(-1, |device| libc::minor(device).into()))
    }

    /// Return the device number with these parts.
    #[function("(major, minor, /)")]
    fn makedev(vm: &Vm, major: i128, minor: i128) -> PyResult<i128> {
        Ok(device_part(vm, major)?
            .zip(device_part(vm, minor)?)
            .map_or(-1, |(major, minor)| libc::makedev(major, minor).into()))
    }

    /// Let other threads and processes run.
    #[function]
    fn sched_yield(vm: &Vm) -> PyResult<()> {
        blocking!(vm, sched_yield()).map(drop)
    }

    /// Return the set of processors that a process may run on.
    #[function("(pid, /)")]
    fn sched_getaffinity(vm: &Vm, pid: i32) -> PyResult {
        let mut mask = vec![0_u64; 1024];
        quick!(vm, sched_getaffinity(pid, size_of_val(&*mask), mask.as_mut_ptr().cast()))?;
        let set = scoria_object::Set::new();
        let mut allowed = (0..mask.len() * 64).filter(|cpu| mask[cpu / 64] >> (cpu % 64) & 1 != 0);
        allowed.try_for_each(|cpu| set.add(vm, &cpu.into_value()).map(drop))?;
        Ok(set.into())
    }

    /// Restrict a process to some processors.
    #[function("(pid, mask, /)")]
    fn sched_setaffinity(vm: &Vm, pid: i32, processors: &Value) -> PyResult<()> {
        let mut mask = vec![0_u64; 1024];
        for cpu in convert_all::<i32>(vm, processors)? {
            let cpu = usize::try_from(cpu).or_else(|_| raise!(vm, ValueError, "negative CPU number"))?;
            mask.iter_mut().skip(cpu / 64).take(1).for_each(|word| *word |= 1 << (cpu % 64));
        }
        quick!(vm, sched_setaffinity(pid, size_of_val(&*mask), mask.as_ptr().cast())).map(drop)
    }
}
