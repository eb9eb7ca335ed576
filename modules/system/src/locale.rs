//! `_locale`.

use std::ffi::CStr;

use scoria_object::builtin::module_error::ModuleError;
use scoria_object::prelude::*;

use crate::call::{Constants, add_constants, decode_c_string};
use crate::path::Encoded;

static ITEMS: Constants = constants!(
    CODESET D_T_FMT D_FMT T_FMT T_FMT_AMPM AM_STR PM_STR RADIXCHAR THOUSEP YESEXPR NOEXPR CRNCYSTR ERA ERA_D_FMT
    ERA_D_T_FMT ERA_T_FMT ALT_DIGITS _DATE_FMT = 0x2006c DAY_1 DAY_2 DAY_3 DAY_4 DAY_5 DAY_6 DAY_7 ABDAY_1 ABDAY_2 ABDAY_3 ABDAY_4 ABDAY_5
    ABDAY_6 ABDAY_7 MON_1 MON_2 MON_3 MON_4 MON_5 MON_6 MON_7 MON_8 MON_9 MON_10 MON_11 MON_12 ABMON_1 ABMON_2 ABMON_3
    ABMON_4 ABMON_5 ABMON_6 ABMON_7 ABMON_8 ABMON_9 ABMON_10 ABMON_11 ABMON_12
);

static ERROR: ModuleError = ModuleError::new("locale.Error", &exc::Exception);

pub static MODULE: ModuleDef = ModuleDef {
    name: "_locale",
    doc: "The C library's locale.",
    tables: &[&functions::TABLE, &catalogs::TABLE],
    initialize: |vm, module| {
        add_constants(module, ITEMS);
        add_constants(
            module,
            constants!(LC_CTYPE LC_NUMERIC LC_TIME LC_COLLATE LC_MONETARY LC_MESSAGES LC_ALL CHAR_MAX = 127),
        );
        module.add("Error", ERROR.class(vm)?);
        Ok(())
    },
    ..ModuleDef::EMPTY
};

fn wide(vm: &Vm, text: Text) -> PyResult<Vec<libc::wchar_t>> {
    if text.chars().any(|code| code == 0) {
        return raise!(vm, ValueError, "embedded null character");
    }
    Ok(text.chars().chain([0]).map(|code| code as libc::wchar_t).collect())
}

unsafe extern "C" {
    fn wcscoll(left: *const libc::wchar_t, right: *const libc::wchar_t) -> i32;
    fn wcsxfrm(key: *mut libc::wchar_t, text: *const libc::wchar_t, room: usize) -> usize;
}

pub fn locale_encoding() -> Ref<Str> {
    // SAFETY: `nl_langinfo` returns a C string.
    unsafe { decode_c_string(libc::nl_langinfo(libc::CODESET)) }
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| Str::new("utf-8"))
}

#[methods]
mod functions {
    /// Set a category's locale if one is given, and return its name.
    #[function("(category, locale=None, /)")]
    fn setlocale(vm: &Vm, category: i32, locale: Option<Ref<Str>>) -> PyResult<Ref<Str>> {
        let name = locale.map(|locale| crate::call::convert::<Encoded>(vm, locale.value())).transpose()?;
        let result = raw!(setlocale(category, name.as_ref().map_or(std::ptr::null(), |name| name.0.as_ptr())));
        let problem = if name.is_some() { "unsupported locale setting" } else { "locale query failed" };
        // SAFETY: `setlocale` returns null or a C string.
        unsafe { decode_c_string(result) }.map_or_else(|| ERROR.raise(vm, problem), Ok)
    }

    /// Return the locale's conventions for numbers and money.
    #[function]
    fn localeconv() -> Ref<Dict> {
        let dict = Dict::new();
        let grouping = |sizes: &CStr| match sizes.to_bytes_with_nul() {
            [0] => Vec::new(),
            sizes => sizes
                .split_inclusive(|&size| size == 127)
                .next()
                .into_iter()
                .flatten()
                .map(|&size| size.into_value())
                .collect(),
        };
        macro_rules! fields {
            ($conventions:ident, $convert:expr, $($field:ident)*) => { $(dict.define(stringify!($field), $convert($conventions.$field));)* };
        }
        // SAFETY: `localeconv` returns a struct whose pointers are C strings, valid until the locale next changes.
        unsafe {
            let all = &*libc::localeconv();
            fields!(all, decode_c_string, decimal_point thousands_sep int_curr_symbol currency_symbol);
            fields!(all, decode_c_string, mon_decimal_point mon_thousands_sep positive_sign negative_sign);
            fields!(all, |sizes| grouping(CStr::from_ptr(sizes)), grouping mon_grouping);
            fields!(all, i32::from, int_frac_digits frac_digits p_cs_precedes p_sep_by_space n_cs_precedes);
            fields!(all, i32::from, n_sep_by_space p_sign_posn n_sign_posn);
        }
        dict
    }

    /// Return one item of the locale.
    #[function("(key, /)")]
    fn nl_langinfo(vm: &Vm, key: i32) -> PyResult<Option<Ref<Str>>> {
        if ITEMS.iter().all(|item| item.1 != key.into()) {
            return raise!(vm, ValueError, "unsupported langinfo constant");
        }
        // SAFETY: for these keys `nl_langinfo` returns a C string.
        Ok(unsafe { decode_c_string(libc::nl_langinfo(key)) })
    }

    /// Return the name of the locale's encoding.
    #[function]
    fn getencoding() -> Ref<Str> {
        locale_encoding()
    }

    /// Compare two strings in the locale's order.
    #[function("(os1, os2, /)")]
    fn strcoll(vm: &Vm, left: Text, right: Text) -> PyResult<i32> {
        let (left, right) = (wide(vm, left)?, wide(vm, right)?);
        // SAFETY: both are terminated.
        Ok(unsafe { wcscoll(left.as_ptr(), right.as_ptr()) })
    }

    /// Return a key that sorts as the string does in the locale.
    #[function("(string, /)")]
    fn strxfrm(vm: &Vm, string: Text) -> PyResult<TextBuf> {
        let (text, mut key) = (wide(vm, string)?, Vec::new());
        // SAFETY: the text is terminated, and each call is told how much room the key has.
        unsafe {
            key.resize(wcsxfrm(std::ptr::null_mut(), text.as_ptr(), 0) + 1, 0);
            wcsxfrm(key.as_mut_ptr(), text.as_ptr(), key.len());
        }
        Ok(key[..key.len() - 1].iter().map(|&unit| unit.clamp(0, 0x10_ffff) as u32).collect())
    }
}

mod libintl {
    use std::ffi::c_char;

    unsafe extern "C" {
        pub fn dcgettext(domain: *const c_char, message: *const c_char, category: i32) -> *const c_char;
        pub fn textdomain(domain: *const c_char) -> *const c_char;
        pub fn bindtextdomain(domain: *const c_char, directory: *const c_char) -> *const c_char;
        pub fn bind_textdomain_codeset(domain: *const c_char, encoding: *const c_char) -> *const c_char;
    }
}

/// Calls a function of `libintl`, whose first arguments are `Option<Encoded>`.
macro_rules! catalog_call {
    ($function:ident($($text:ident),* $(; $number:expr)?)) => {
        // SAFETY: each text is null, which these functions allow, or a C string. So is the result.
        unsafe {
            decode_c_string(libintl::$function($($text.as_ref().map_or(std::ptr::null(), |text| text.0.as_ptr())),* $(, $number)?))
        }
    };
}

#[methods]
mod catalogs {
    /// Translate a message of the current domain.
    #[function("(msg, /)")]
    fn gettext(message: Encoded) -> Option<Ref<Str>> {
        dgettext(None, message)
    }

    /// Translate a message of a domain.
    #[function("(domain, msg, /)")]
    fn dgettext(domain: Option<Encoded>, message: Encoded) -> Option<Ref<Str>> {
        dcgettext(domain, message, libc::LC_MESSAGES)
    }

    /// Translate a message of a domain, by the locale of a category.
    #[function("(domain, msg, category, /)")]
    fn dcgettext(domain: Option<Encoded>, message: Encoded, category: i32) -> Option<Ref<Str>> {
        let message = Some(message);
        catalog_call!(dcgettext(domain, message; category))
    }

    /// Set the current domain unless given None, and return it.
    #[function("(domain, /)")]
    fn textdomain(domain: Option<Encoded>) -> Option<Ref<Str>> {
        catalog_call!(textdomain(domain))
    }

    /// Set the directory of a domain's catalogs unless given None, and return it.
    #[function("(domain, dir, /)")]
    fn bindtextdomain(vm: &Vm, domain: Encoded, directory: Option<Encoded>) -> PyResult<Option<Ref<Str>>> {
        if domain.0.is_empty() {
            return raise!(vm, ValueError, "domain must be a non-empty string");
        }
        let domain = Some(domain);
        Ok(catalog_call!(bindtextdomain(domain, directory)))
    }

    /// Set the encoding of a domain's translations unless given None, and return it.
    #[function("(domain, codeset)")]
    fn bind_textdomain_codeset(domain: Encoded, encoding: Option<Encoded>) -> Option<Ref<Str>> {
        let domain = Some(domain);
        catalog_call!(bind_textdomain_codeset(domain, encoding))
    }
}
