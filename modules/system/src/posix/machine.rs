//! The machine and the environment.

use scoria_object::prelude::*;
use scoria_object::{StructSequence, struct_sequence};

use crate::arguments::Encoded;
use crate::sys::{self, Plain, Room, read_bytes};
use crate::waiting::blocking;

pub static UNAME: StructSequence = struct_sequence!(
    c"posix.uname_result",
    "The names of a system.",
    ["sysname", "nodename", "release", "version", "machine"]
);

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
        sys::uname(&mut names).or_raise(vm)?;
        let names = [names.sysname, names.nodename, names.release, names.version, names.machine];
        Ok(UNAME.create(names.map(|name| sys::decode_array(&name).into())))
    }

    /// Return the number of processors, or None if it is unknown.
    #[function]
    fn cpu_count(vm: &Vm) -> PyResult<Option<i64>> {
        let setting = vm.sys_attribute(intern!("_get_cpu_count_config"));
        let configured = setting.map(|read| vm.call(&read, &[])).transpose()?.and_then(|count| count.as_i64());
        Ok(configured.into_iter().chain([sys::sysconf(libc::_SC_NPROCESSORS_ONLN)]).find(|&count| count > 0))
    }

    /// Say whether something wants to run while the prompt waits for input.
    #[function]
    fn _is_inputhook_installed() -> bool {
        sys::input_hook().is_some()
    }

    /// Run what `_is_inputhook_installed` speaks of.
    #[function]
    fn _inputhook(vm: &Vm) -> i32 {
        sys::input_hook().map_or(0, |hook| vm.allow_threads(|| hook()))
    }

    /// Return the load averaged over the last 1, 5 and 15 minutes.
    #[function]
    fn getloadavg(vm: &Vm) -> PyResult<(f64, f64, f64)> {
        let mut loads = [0.0; 3];
        sys::getloadavg(&mut loads).or_raise(vm).map(|()| loads.into())
    }

    /// Return the message for an error number.
    #[function("(code, /)")]
    fn strerror(code: i32) -> Option<Ref<Str>> {
        sys::strerror(code)
    }

    /// Return `size` random bytes that are fit for cryptography.
    #[function("(size, /)")]
    fn urandom(vm: &Vm, size: isize) -> PyResult<Ref<Bytes>> {
        if size < 0 {
            return raise!(vm, ValueError, "negative argument not allowed");
        }
        let fill = |room: &mut Room| {
            while !room.is_full() {
                blocking(vm, || sys::getrandom(room, 0))?;
            }
            Ok(())
        };
        read_bytes(vm, size, fill).map(|(bytes, ())| bytes)
    }

    /// Return up to `size` random bytes.
    #[function("(size, flags=0)")]
    fn getrandom(vm: &Vm, size: isize, flags: u32) -> PyResult<Ref<Bytes>> {
        read_bytes(vm, size, |room| blocking(vm, || sys::getrandom(room, flags))).map(|(bytes, _)| bytes)
    }

    /// Set an environment variable.
    #[function("(name, value, /)")]
    fn putenv(vm: &Vm, name: Encoded, value: Encoded) -> PyResult<()> {
        if name.to_bytes().contains(&b'=') {
            return raise!(vm, ValueError, "illegal environment variable name");
        }
        vm.audit("os.putenv", || tuple![name.to_bytes(), value.to_bytes()])?;
        sys::setenv(&name, &value, 1).or_raise(vm)
    }

    /// Delete an environment variable.
    #[function("(name, /)")]
    fn unsetenv(vm: &Vm, name: Encoded) -> PyResult<()> {
        vm.audit("os.unsetenv", || tuple![name.to_bytes()])?;
        sys::unsetenv(&name).or_raise(vm)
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
}
