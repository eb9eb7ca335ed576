//! Terminals and pseudo-terminals.

use scoria_object::prelude::*;
use scoria_object::{StructSequence, struct_sequence};

use crate::arguments::Descriptor;
use crate::sys::{self, Plain, check_code};

pub static TERMINAL_SIZE: StructSequence =
    struct_sequence!(c"os.terminal_size", "The size of a terminal.", ["columns", "lines"]);

fn terminal_name(vm: &Vm, fd: i32, look_up: fn(i32, &mut [libc::c_char]) -> i32) -> PyResult<Ref<Str>> {
    let mut name = [0; libc::PATH_MAX as usize];
    check_code(look_up(fd, &mut name)).or_raise(vm).map(|()| sys::decode_array(&name))
}

#[methods]
pub mod functions {
    /// Return whether a descriptor is a terminal.
    #[function("(fd, /)")]
    fn isatty(fd: i32) -> bool {
        sys::isatty(fd) == 1
    }

    /// Return the encoding of a terminal, or None for any other descriptor.
    #[function("(fd)")]
    fn device_encoding(fd: i32) -> Option<Ref<Str>> {
        isatty(fd).then(crate::locale::locale_encoding)
    }

    /// Return the size of a terminal, by default that of standard output.
    #[function("(fd=1, /)")]
    fn get_terminal_size(vm: &Vm, fd: i32) -> PyResult {
        let mut size = libc::winsize::zeroed();
        sys::window_size(fd, &mut size).or_raise(vm)?;
        Ok(TERMINAL_SIZE.create([size.ws_col, size.ws_row].map(IntoValue::into_value)))
    }

    /// Return the path of a terminal.
    #[function("(fd, /)")]
    fn ttyname(vm: &Vm, fd: i32) -> PyResult<Ref<Str>> {
        terminal_name(vm, fd, sys::ttyname_r)
    }

    /// Return the path of the other end of a pseudo-terminal.
    #[function("(fd, /)")]
    fn ptsname(vm: &Vm, fd: Descriptor) -> PyResult<Ref<Str>> {
        terminal_name(vm, fd.0, sys::ptsname_r)
    }

    /// Return the path of the controlling terminal.
    #[function]
    fn ctermid() -> &'static str {
        "/dev/tty"
    }

    /// Return the two ends of a new pseudo-terminal.
    #[function]
    fn openpty(vm: &Vm) -> PyResult<(i32, i32)> {
        let (mut main, mut other) = (0, 0);
        sys::openpty(&mut main, &mut other).or_raise(vm)?;
        sys::set_inheritable(main, false).and(sys::set_inheritable(other, false)).or_raise(vm)?;
        Ok((main, other))
    }

    /// Return the main end of a new pseudo-terminal.
    #[function("(oflag, /)")]
    fn posix_openpt(vm: &Vm, flags: i32) -> PyResult<i32> {
        sys::posix_openpt(flags | libc::O_CLOEXEC).or_raise(vm)
    }

    /// Give this user access to the other end of a pseudo-terminal.
    #[function("(fd, /)")]
    fn grantpt(vm: &Vm, fd: Descriptor) -> PyResult<()> {
        sys::grantpt(fd.0).or_raise(vm)
    }

    /// Allow the other end of a pseudo-terminal to be opened.
    #[function("(fd, /)")]
    fn unlockpt(vm: &Vm, fd: Descriptor) -> PyResult<()> {
        sys::unlockpt(fd.0).or_raise(vm)
    }

    /// Start a session whose controlling terminal and standard streams are this terminal.
    #[function("(fd, /)")]
    fn login_tty(vm: &Vm, fd: Descriptor) -> PyResult<()> {
        sys::login_tty(fd.0).or_raise(vm)
    }
}
