//! `fcntl`.

use scoria_object::prelude::*;
use scoria_object::{Buffer, WritableBuffer};

use crate::arguments::{Descriptor, convert};
use crate::constants::add_constants;
use crate::sys::{self, Plain};
use crate::waiting::blocking;

pub static MODULE: ModuleDef = ModuleDef {
    name: "fcntl",
    doc: "Control of file descriptors and devices, and file locks.",
    tables: &[&functions::TABLE],
    initialize: |_, module| {
        let constants = constants!(
            LOCK_SH LOCK_EX LOCK_NB LOCK_UN F_DUPFD F_DUPFD_CLOEXEC F_GETFD F_SETFD F_GETFL F_SETFL F_GETLK F_SETLK
            F_SETLKW F_OFD_GETLK F_OFD_SETLK F_OFD_SETLKW F_GETOWN F_SETOWN F_SETSIG = 10 F_GETSIG = 11 F_SETOWN_EX = 15
            F_GETOWN_EX = 16 F_OWNER_TID = 0 F_OWNER_PID = 1 F_OWNER_PGRP = 2 F_RDLCK F_WRLCK F_UNLCK F_GETLEASE
            F_SETLEASE F_NOTIFY F_GETPIPE_SZ F_SETPIPE_SZ FD_CLOEXEC FASYNC = 0x2000 F_ADD_SEALS F_GET_SEALS F_SEAL_SEAL
            F_SEAL_SHRINK F_SEAL_GROW F_SEAL_WRITE F_SEAL_FUTURE_WRITE FICLONE FICLONERANGE DN_ACCESS = 1 DN_MODIFY = 2
            DN_CREATE = 4 DN_DELETE = 8 DN_RENAME = 16 DN_ATTRIB = 32 DN_MULTISHOT = 0x8000_0000_u32
            F_EXLCK = 4 F_GETLK64 = 5 F_SETLK64 = 6 F_SETLKW64 = 7 F_SHLCK = 8 LOCK_MAND = 32 LOCK_READ = 64
            LOCK_RW = 192 LOCK_WRITE = 128
        );
        add_constants(module, constants);
        Ok(())
    },
    ..ModuleDef::EMPTY
};

const MAX_ARGUMENT: usize = 1024;
/// More than the size that any request can encode, so that too short an argument overruns nothing.
const ROOM: usize = 1 << 14;

/// Makes a call whose argument is an int, or a pointer to a copy of some bytes, which are then the result.
fn with_argument(vm: &Vm, name: &str, argument: Option<&Value>, call: impl Fn(usize) -> PyResult<i32>) -> PyResult {
    let Some(argument) = argument else { return call(0).map(IntoValue::into_value) };
    let short_copy = |bytes: &[u8]| bytes[..bytes.len().min(MAX_ARGUMENT + 1)].to_vec();
    let mut copy = match argument.downcast::<Str>() {
        Some(string) => short_copy(string.to_str(vm)?.as_bytes()),
        None if argument.class().slot(slots::INDEX).is_some() => {
            return call(convert::<i64>(vm, argument)? as u32 as usize).map(IntoValue::into_value);
        }
        None if argument.is_buffer() => short_copy(&Buffer::new(vm, argument)?),
        None => {
            let found = argument.type_name();
            return raise!(
                vm,
                TypeError,
                "{name}() argument 3 must be an integer, a bytes-like object, or a string, not {found}"
            );
        }
    };
    if copy.len() > MAX_ARGUMENT {
        return raise!(vm, ValueError, "{name} argument 3 is too long");
    }
    call_on_copy(vm, &mut copy, call).map(|_| copy.into_value())
}

fn call_on_copy(vm: &Vm, bytes: &mut Vec<u8>, call: impl Fn(usize) -> PyResult<i32>) -> PyResult<i32> {
    const GUARD: [u8; 8] = *b"\0\xa5\x5a\xc3\x3c\x96\x69\xf1";
    let length = bytes.len();
    bytes.try_reserve_exact(ROOM).or_raise(vm)?;
    bytes.extend(GUARD);
    bytes.resize(length + ROOM, 0);
    let result = call(bytes.as_mut_ptr() as usize)?;
    if !bytes[length..].starts_with(&GUARD) {
        return raise!(vm, SystemError, "buffer overflow");
    }
    bytes.truncate(length);
    Ok(result)
}

#[methods]
mod functions {
    /// Apply a command to a descriptor. With bytes as its argument, return them as the command left them.
    #[function("(fd, cmd, arg=0, /)")]
    #[expect(unsafe_code)]
    fn fcntl(vm: &Vm, fd: Descriptor, command: i32, argument: Option<&Value>) -> PyResult {
        vm.audit("fcntl.fcntl", || tuple![fd.0, command, argument])?;
        // SAFETY: bytes have more room behind them than any command uses. That an int is no address is the program's word.
        with_argument(vm, "fcntl", argument, |word| blocking(vm, || unsafe { sys::any_fcntl(fd.0, command, word) }))
    }

    /// Like `fcntl`, for a device's request. A writable buffer is changed in place unless `mutate_flag` is false.
    #[function("(fd, request, arg=0, mutate_flag=True, /)")]
    #[expect(unsafe_code)]
    fn ioctl(vm: &Vm, fd: Descriptor, request: i128, argument: Option<&Value>, mutates: bool) -> PyResult {
        vm.audit("fcntl.ioctl", || tuple![fd.0, request, argument])?;
        // SAFETY: as in `fcntl`.
        let call = |word: usize| blocking(vm, || unsafe { sys::any_ioctl(fd.0, request as libc::Ioctl, word) });
        let writable = argument
            .filter(|argument| mutates && argument.is_buffer())
            .map(|argument| WritableBuffer::new(vm, argument));
        let Some(mut target) = writable.transpose().catch(vm, &exc::BufferError)?.flatten() else {
            return with_argument(vm, "ioctl", argument, call);
        };
        vm.ensure_room(target.len())?;
        let mut copy = target.to_vec();
        let result = call_on_copy(vm, &mut copy, call)?;
        target.bytes_mut().copy_from_slice(&copy);
        Ok(result.into_value())
    }

    /// Take or release a lock on a whole file.
    #[function("(fd, operation, /)")]
    fn flock(vm: &Vm, fd: Descriptor, operation: i32) -> PyResult<()> {
        vm.audit("fcntl.flock", || tuple![fd.0, operation])?;
        blocking(vm, || sys::flock(fd.0, operation))
    }

    /// Take or release a lock on `len` bytes of a file, or on all the rest if that is 0.
    #[function("(fd, cmd, len=0, start=0, whence=0, /)")]
    fn lockf(vm: &Vm, fd: Descriptor, command: i32, length: i64, start: i64, whence: i16) -> PyResult<()> {
        vm.audit("fcntl.lockf", || tuple![fd.0, command, length, start, whence])?;
        let kind = match command {
            libc::LOCK_UN => libc::F_UNLCK,
            _ if command & libc::LOCK_SH != 0 => libc::F_RDLCK,
            _ if command & libc::LOCK_EX != 0 => libc::F_WRLCK,
            _ => return raise!(vm, ValueError, "unrecognized lockf argument"),
        };
        let lock =
            libc::flock { l_type: kind as i16, l_whence: whence, l_start: start, l_len: length, ..Plain::zeroed() };
        blocking(vm, || sys::set_lock(fd.0, command & libc::LOCK_NB == 0, &lock))
    }
}
