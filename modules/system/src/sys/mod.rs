//! The C library's calls as safe functions, under their own names.
//!
//! Most are rows of a `calls!` table, whose types carry the safety argument: a pointer can come only from a reference,
//! a slice is passed with its own length, and none of these functions keeps a pointer after it returns.
//!
//! A descriptor is a plain number, since Python programs own theirs and may name any. That rules out `rustix` and `nix`,
//! which ask for proof of ownership. `rustix` also bypasses the C library, where tools such as `fakeroot` hook in.

#![expect(unsafe_code)]

use std::ffi::{CStr, CString, c_char};
use std::io;
use std::ptr::{null, null_mut};

use scoria_builtins_text::codecs::fs_decode;
use scoria_object::prelude::*;

/// Each row is a signature. `as (...)` lists the C arguments where they are not just the parameters in order.
macro_rules! calls {
    ($($(#[$doc:meta])* fn $name:ident($($parameter:ident: $ty:ty),*) -> $result:ty $(as $arguments:tt)?;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name($($parameter: $ty),*) -> $result {
            // SAFETY: see the documentation of `sys`.
            unsafe { super::FromC::from_c(calls!(@call $name $($arguments)? ($(super::ToC::to_c($parameter)),*))) }
        }
    )*};
    (@call $name:ident $arguments:tt $($_unused:tt)?) => { libc::$name $arguments };
}

mod descriptors;
mod directory;
mod files;
mod locale;
mod names;
mod process;
mod room;
mod semaphore;
mod sockets;
mod spawn;
mod time;

pub use descriptors::*;
pub use directory::*;
pub use files::*;
pub use locale::*;
pub use names::*;
pub use process::*;
pub use room::*;
pub use semaphore::*;
pub use sockets::*;
pub use spawn::*;
pub use time::*;

/// The outcome of a call that has no other result.
pub type Status = io::Result<()>;

trait ToC<C> {
    fn to_c(self) -> C;
}

macro_rules! to_c {
    ($($(<$generic:ident>)? for $ty:ty => $c:ty: |$value:ident| $body:expr;)*) => {$(
        impl$(<$generic>)? ToC<$c> for $ty {
            #[inline]
            fn to_c(self) -> $c {
                let $value = self;
                $body
            }
        }
    )*};
}

to_c! {
    for i16 => i16: |number| number;
    for i32 => i32: |number| number;
    for u32 => u32: |number| number;
    for i64 => i64: |number| number;
    for u64 => u64: |number| number;
    for usize => usize: |number| number;
    <T> for &T => *const T: |reference| reference;
    <T> for &mut T => *mut T: |reference| reference;
    <T> for Option<&T> => *const T: |reference| reference.map_or(null(), std::ptr::from_ref);
    <T> for Option<&mut T> => *mut T: |reference| reference.map_or(null_mut(), std::ptr::from_mut);
    for &CStr => *const c_char: |text| text.as_ptr();
    for Option<&CStr> => *const c_char: |text| text.map_or(null(), CStr::as_ptr);
    for &CStrings => *const *const c_char: |strings| strings.pointers.as_ptr();
}

trait FromC<C> {
    /// # Safety
    /// A pointer is null, or valid for what it is converted to.
    unsafe fn from_c(result: C) -> Self;
}

macro_rules! from_c {
    ($($c:ty => $ty:ty: |$result:pat_param| $body:expr;)*) => {$(
        impl FromC<$c> for $ty {
            #[inline]
            unsafe fn from_c($result: $c) -> Self {
                $body
            }
        }
    )*};
}

impl<T> FromC<T> for T {
    #[inline]
    unsafe fn from_c(result: T) -> Self {
        result
    }
}

from_c! {
    i32 => Status: |result| check(result).map(drop);
    i32 => io::Result<i32>: |result| check(result);
    i64 => io::Result<i64>: |result| check(result);
    isize => io::Result<usize>: |result| check(result).map(isize::cast_unsigned);
    *mut c_char => Option<Ref<Str>>: |text| decode(text);
    *const c_char => Option<Ref<Str>>: |text| decode(text);
}

/// For the calls that return -1 on failure.
#[inline]
fn check<T: PartialEq + TryFrom<i8>>(result: T) -> io::Result<T> {
    if T::try_from(-1).is_ok_and(|failure| failure == result) { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// For the calls that return an error number instead of setting `errno`.
pub fn check_code(code: i32) -> Status {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}

/// For the calls whose result on `failure` is also a valid one, so that only `errno` tells the two apart.
pub fn check_errno<T: PartialEq>(failure: T, call: impl FnOnce() -> T) -> io::Result<T> {
    // SAFETY: the location is this thread's own `errno`.
    unsafe { *libc::__errno_location() = 0 };
    let result = call();
    let code = if result == failure { io::Error::last_os_error().raw_os_error().unwrap_or(0) } else { 0 };
    check_code(code).map(|()| result)
}

/// # Safety
/// `text` is null or a C string.
unsafe fn decode(text: *const c_char) -> Option<Ref<Str>> {
    (!text.is_null()).then(|| fs_decode(CStr::from_ptr(text).to_bytes()))
}

/// # Safety
/// `array` ends with a null pointer, and outlives the result.
unsafe fn until_null(array: *const *mut c_char) -> impl Iterator<Item = *mut c_char> {
    (0..).map(move |index| *array.add(index)).take_while(|item| !item.is_null())
}

/// # Safety
/// `array` is a null-terminated array of C strings.
unsafe fn decode_all(array: *const *mut c_char) -> Vec<Value> {
    until_null(array).map(|text| decode(text).into_value()).collect()
}

/// The text before the first NUL.
pub fn decode_array(chars: &[c_char]) -> Ref<Str> {
    fs_decode(&chars.iter().map(|&char| char.to_ne_bytes()[0]).take_while(|&byte| byte != 0).collect::<Vec<_>>())
}

/// A C struct of numbers and pointers.
///
/// # Safety
/// All zeros is a value of the type.
pub unsafe trait Plain: Sized {
    fn zeroed() -> Self {
        // SAFETY: the trait's condition.
        unsafe { std::mem::zeroed() }
    }
}

macro_rules! plain {
    ($($name:ident)*) => {$(
        // SAFETY: the struct holds only numbers, arrays of them, raw pointers and optional functions.
        unsafe impl Plain for libc::$name {}
    )*};
}

plain!(stat statvfs timespec tm tms utsname winsize rusage siginfo_t termios flock rlimit fd_set hostent);
plain!(sigset_t posix_spawnattr_t posix_spawn_file_actions_t sigaction itimerspec addrinfo msghdr);

/// C strings and the null-terminated array of pointers to them.
pub struct CStrings {
    pointers: Vec<*const c_char>,
    strings: Vec<CString>,
}

impl FromIterator<CString> for CStrings {
    fn from_iter<I: IntoIterator<Item = CString>>(strings: I) -> Self {
        let strings = Vec::from_iter(strings);
        Self { pointers: strings.iter().map(|string| string.as_ptr()).chain([null()]).collect(), strings }
    }
}

impl std::ops::Deref for CStrings {
    type Target = [CString];

    fn deref(&self) -> &[CString] {
        &self.strings
    }
}
