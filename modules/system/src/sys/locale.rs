//! The locale, message catalogs and the system's log. The GIL guards their state.

use std::ffi::{CStr, CString, c_char};

use libc::wchar_t;
use scoria_object::prelude::*;

use super::{ToC, decode};

calls! {
    fn setlocale(category: i32, name: Option<&CStr>) -> Option<Ref<Str>>;
    fn syslog(priority: i32, message: &CStr) -> () as (priority, c"%s".as_ptr(), message.as_ptr());
    fn setlogmask(mask: i32) -> i32;
}

/// The C library keeps a pointer to the log's name, and reads it under its own lock.
static LOG_NAME: Global<Cell<Option<CString>>> = Global::new(Cell::new(None));

/// Without a name, the C library keeps the one that it has.
pub fn openlog(name: Option<CString>, options: i32, facility: i32) {
    // SAFETY: the name lives until the C library has been given another, or has forgotten it.
    unsafe { libc::openlog(name.as_deref().to_c(), options, facility) };
    if name.is_some() {
        LOG_NAME.set(name);
    }
}

pub fn closelog() {
    // SAFETY: the call has no preconditions.
    unsafe { libc::closelog() };
    LOG_NAME.set(None);
}

/// `None` for a key that is not one of `locale::ITEMS`, since some others stand for numbers.
pub fn nl_langinfo(key: i32) -> Option<Ref<Str>> {
    crate::locale::ITEMS.iter().find(|item| item.1 == key.into())?;
    // SAFETY: for these keys the result is a C string.
    unsafe { decode(libc::nl_langinfo(key)) }
}

pub fn localeconv() -> Ref<Dict> {
    const NO_MORE_GROUPS: u8 = 127;
    let dict = Dict::new();
    let grouping = |sizes: &CStr| -> Vec<Value> {
        let sizes = if sizes.is_empty() { &[] } else { sizes.to_bytes_with_nul() };
        let used = sizes.split_inclusive(|&size| size == NO_MORE_GROUPS).next().unwrap_or_default();
        used.iter().map(|&size| size.into_value()).collect()
    };
    macro_rules! fields {
        ($all:ident, $convert:expr, $($field:ident)*) => { $(dict.define(stringify!($field), $convert($all.$field));)* };
    }
    // SAFETY: `localeconv` returns a struct whose pointers are C strings, valid until the locale next changes.
    unsafe {
        let all = &*libc::localeconv();
        fields!(all, decode, decimal_point thousands_sep int_curr_symbol currency_symbol);
        fields!(all, decode, mon_decimal_point mon_thousands_sep positive_sign negative_sign);
        fields!(all, |sizes| grouping(CStr::from_ptr(sizes)), grouping mon_grouping);
        fields!(all, i32::from, int_frac_digits frac_digits p_cs_precedes p_sep_by_space n_cs_precedes);
        fields!(all, i32::from, n_sep_by_space p_sign_posn n_sign_posn);
    }
    dict
}

/// What the `libc` crate does not declare.
mod c {
    use super::{c_char, wchar_t};

    unsafe extern "C" {
        pub fn wcscoll(left: *const wchar_t, right: *const wchar_t) -> i32;
        pub fn wcsxfrm(key: *mut wchar_t, text: *const wchar_t, room: usize) -> usize;
        pub fn dcgettext(domain: *const c_char, message: *const c_char, category: i32) -> *const c_char;
        pub fn textdomain(domain: *const c_char) -> *const c_char;
        pub fn bindtextdomain(domain: *const c_char, directory: *const c_char) -> *const c_char;
        pub fn bind_textdomain_codeset(domain: *const c_char, encoding: *const c_char) -> *const c_char;
    }
}

macro_rules! catalog_calls {
    ($(fn $name:ident($($parameter:ident: $ty:ty),*);)*) => {$(
        pub fn $name($($parameter: $ty),*) -> Option<Ref<Str>> {
            // SAFETY: each text is a C string, or null where the function allows that. So is the result.
            unsafe { decode(c::$name($($parameter.to_c()),*)) }
        }
    )*};
}

catalog_calls! {
    fn dcgettext(domain: Option<&CStr>, message: &CStr, category: i32);
    fn textdomain(domain: Option<&CStr>);
    fn bindtextdomain(domain: &CStr, directory: Option<&CStr>);
    fn bind_textdomain_codeset(domain: &CStr, encoding: Option<&CStr>);
}

/// Ends with its only NUL.
pub struct WideString(Vec<wchar_t>);

impl WideString {
    pub fn new(vm: &Vm, text: Text) -> PyResult<Self> {
        if text.chars().any(|code| code == 0) {
            return raise!(vm, ValueError, "embedded null character");
        }
        let mut units = Vec::new();
        units.try_reserve_exact(text.len() + 1).or_raise(vm)?;
        units.extend(text.chars().chain([0]).map(u32::cast_signed));
        Ok(Self(units))
    }

    pub fn collate(&self, other: &Self) -> i32 {
        // SAFETY: both are terminated.
        unsafe { c::wcscoll(self.0.as_ptr(), other.0.as_ptr()) }
    }

    /// Writes the sort key and a NUL if they fit, and returns the key's length.
    pub fn transform(&self, room: &mut [wchar_t]) -> usize {
        // SAFETY: the text is terminated, and the call is told how much room there is.
        unsafe { c::wcsxfrm(room.as_mut_ptr(), self.0.as_ptr(), room.len()) }
    }
}
