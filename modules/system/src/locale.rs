//! `_locale`.

use scoria_object::builtin::module_error::ModuleError;
use scoria_object::prelude::*;

use crate::arguments::{Encoded, convert};
use crate::constants::{Constants, add_constants};
use crate::sys::{self, WideString};

pub static ITEMS: Constants = constants!(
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

pub fn locale_encoding() -> Ref<Str> {
    sys::nl_langinfo(libc::CODESET).filter(|name| !name.is_empty()).unwrap_or_else(|| Str::new("utf-8"))
}

#[methods]
mod functions {
    /// Set a category's locale if one is given, and return its name.
    #[function("(category, locale=None, /)")]
    fn setlocale(vm: &Vm, category: i32, locale: Option<Ref<Str>>) -> PyResult<Ref<Str>> {
        let name = locale.map(|locale| convert::<Encoded>(vm, locale.value())).transpose()?;

        let problem = if name.is_some() { "unsupported locale setting" } else { "locale query failed" };
        sys::setlocale(category, name.as_deref()).map_or_else(|| ERROR.raise(vm, problem), Ok)
    }

    /// Return the locale's conventions for numbers and money.
    #[function]
    fn localeconv() -> Ref<Dict> {
        sys::localeconv()
    }

    /// Return one item of the locale.
    #[function("(key, /)")]
    fn nl_langinfo(vm: &Vm, key: i32) -> PyResult<Ref<Str>> {
        sys::nl_langinfo(key).ok_or_else(|| vm.error(&exc::ValueError, "unsupported langinfo constant"))
    }

    /// Return the name of the locale's encoding.
    #[function]
    fn getencoding() -> Ref<Str> {
        locale_encoding()
    }

    /// Compare two strings in the locale's order.
    #[function("(os1, os2, /)")]
    fn strcoll(vm: &Vm, left: Text, right: Text) -> PyResult<i32> {
        Ok(WideString::new(vm, left)?.collate(&WideString::new(vm, right)?))
    }

    /// Return a key that sorts as the string does in the locale.
    #[function("(string, /)")]
    fn strxfrm(vm: &Vm, string: Text) -> PyResult<TextBuf> {
        let text = WideString::new(vm, string)?;
        let length = text.transform(&mut []);
        vm.ensure_room(12 * length)?;
        let mut key = vec![0; length + 1];
        text.transform(&mut key);
        Ok(key[..length].iter().map(|&unit| unit.clamp(0, 0x10_ffff) as u32).collect())
    }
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
        sys::dcgettext(domain.as_deref(), &message, category)
    }

    /// Set the current domain unless given None, and return it.
    #[function("(domain, /)")]
    fn textdomain(domain: Option<Encoded>) -> Option<Ref<Str>> {
        sys::textdomain(domain.as_deref())
    }

    /// Set the directory of a domain's catalogs unless given None, and return it.
    #[function("(domain, dir, /)")]
    fn bindtextdomain(vm: &Vm, domain: Encoded, directory: Option<Encoded>) -> PyResult<Option<Ref<Str>>> {
        if domain.is_empty() {
            return raise!(vm, ValueError, "domain must be a non-empty string");
        }
        Ok(sys::bindtextdomain(&domain, directory.as_deref()))
    }

    /// Set the encoding of a domain's translations unless given None, and return it.
    #[function("(domain, codeset)")]
    fn bind_textdomain_codeset(domain: Encoded, encoding: Option<Encoded>) -> Option<Ref<Str>> {
        sys::bind_textdomain_codeset(&domain, encoding.as_deref())
    }
}
