//! What a report of a crash needs from the C library.

#![expect(unsafe_code)]

use std::ffi::CStr;

const ALTERNATE_STACK_SIZE: usize = 256 << 10;

pub fn write_all(descriptor: i32, text: &str) {
    let mut rest = text.as_bytes();
    // SAFETY: the bytes are live, and a bad descriptor only makes the call fail.
    while let written @ 1.. = unsafe { libc::write(descriptor, rest.as_ptr().cast(), rest.len()) } {
        rest = &rest[written as usize..];
    }
}

pub fn describe_stack() -> String {
    let mut addresses = [std::ptr::null_mut(); 32];
    // SAFETY: the array has the length given.
    let count = unsafe { libc::backtrace(addresses.as_mut_ptr(), addresses.len() as i32) };
    let line = |&address: &*mut libc::c_void| {
        // SAFETY: zeros are a valid `Dl_info`, and a successful `dladdr` leaves null or C strings in it.
        unsafe {
            let mut found: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(address, &raw mut found);
            let [file, symbol] = [found.dli_fname, found.dli_sname]
                .map(|name| name.as_ref().map(|name| CStr::from_ptr(name).to_string_lossy()));
            let base = if symbol.is_some() { found.dli_saddr } else { found.dli_fbase };
            let (file, offset) = (file.unwrap_or("<unknown>".into()), address.addr() - base.addr());
            format!("  Binary file \"{file}\", at {}+{offset:#x} [{address:p}]\n", symbol.unwrap_or_default())
        }
    };
    let lines: String = addresses[..count as usize].iter().map(line).collect();
    format!("Current thread's C stack trace (most recent call first):\n{lines}")
}

/// Gives the calling thread somewhere to report an overflow of its own stack from.
pub fn install_alternate_stack() {
    // SAFETY: zeros are a valid `stack_t`, and the new stack is never freed.
    unsafe {
        let mut stack: libc::stack_t = std::mem::zeroed();
        if libc::sigaltstack(std::ptr::null(), &raw mut stack) == 0 && stack.ss_flags & libc::SS_DISABLE != 0 {
            stack =
                libc::stack_t { ss_sp: libc::malloc(ALTERNATE_STACK_SIZE), ss_flags: 0, ss_size: ALTERNATE_STACK_SIZE };
            libc::sigaltstack(&raw const stack, std::ptr::null_mut());
        }
    }
}

/// Ends the process with a signal, and without a core file.
pub fn crash(signal: Option<i32>) {
    // SAFETY: both calls take plain data.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        signal.map(|signal| libc::raise(signal));
    }
}

/// Ends the process with no clean-up.
pub fn exit(status: i32) -> ! {
    // SAFETY: the call takes a plain number.
    unsafe { libc::_exit(status) }
}
