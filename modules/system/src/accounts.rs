//! `pwd` and `grp`.
//!
//! The C library keeps each result in a static, which the GIL protects until it has been converted.

use scoria_object::prelude::*;
use scoria_object::{StructSequence, struct_sequence};

use crate::call::{Id, convert, decode_c_string, decode_c_strings};
use crate::path::Encoded;

static USER: StructSequence = struct_sequence!(
    c"pwd.struct_passwd",
    "An entry of the user database.",
    ["pw_name", "pw_passwd", "pw_uid", "pw_gid", "pw_gecos", "pw_dir", "pw_shell"]
);

static GROUP: StructSequence = struct_sequence!(
    c"grp.struct_group",
    "An entry of the group database.",
    ["gr_name", "gr_passwd", "gr_gid", "gr_mem"]
);

pub static PWD: ModuleDef = ModuleDef {
    name: "pwd",
    doc: "The user database.",
    tables: &[&users::TABLE],
    classes: &[|| USER.class()],
    ..ModuleDef::EMPTY
};

pub static GRP: ModuleDef = ModuleDef {
    name: "grp",
    doc: "The group database.",
    tables: &[&groups::TABLE],
    classes: &[|| GROUP.class()],
    ..ModuleDef::EMPTY
};

fn to_user(entry: *const libc::passwd) -> Option<Value> {
    // SAFETY: every caller passes what a look-up has just returned: null, or an entry with C strings.
    let (entry, text) = (unsafe { entry.as_ref() }?, |text| unsafe { decode_c_string(text) }.into_value());
    let [user, group] = [entry.pw_uid, entry.pw_gid].map(|id| Id(id).into_value());
    Some(USER.create([
        text(entry.pw_name),
        text(entry.pw_passwd),
        user,
        group,
        text(entry.pw_gecos),
        text(entry.pw_dir),
        text(entry.pw_shell),
    ]))
}

fn to_group(entry: *const libc::group) -> Option<Value> {
    // SAFETY: every caller passes what a look-up has just returned: null, or an entry with C strings.
    let fields = unsafe {
        let entry = entry.as_ref()?;
        tuple![
            decode_c_string(entry.gr_name),
            decode_c_string(entry.gr_passwd),
            Id(entry.gr_gid),
            decode_c_strings(entry.gr_mem)
        ]
    };
    Some(GROUP.create(fields.iter().cloned()))
}

fn found(vm: &Vm, entry: Option<Value>, complaint: &str, key: &Value) -> PyResult {
    entry.map_or_else(|| raise!(vm, KeyError, "{complaint}: {}", vm.repr(key)?), Ok)
}

#[methods]
mod users {
    /// Return the entry for a user id.
    #[function("(uidobj, /)")]
    fn getpwuid(vm: &Vm, uid: &Value) -> PyResult {
        let id = convert::<Id>(vm, uid).catch(vm, &exc::OverflowError)?;
        found(vm, id.and_then(|id| to_user(raw!(getpwuid(id.0)))), "getpwuid(): uid not found", uid)
    }

    /// Return the entry for a user name.
    #[function("(name, /)")]
    fn getpwnam(vm: &Vm, name: Ref<Str>) -> PyResult {
        let encoded = convert::<Encoded>(vm, name.value())?;
        found(vm, to_user(raw!(getpwnam(encoded.0.as_ptr()))), "getpwnam(): name not found", name.value())
    }

    /// Return every entry.
    #[function]
    fn getpwall() -> Vec<Value> {
        raw!(setpwent());
        let all = std::iter::from_fn(|| to_user(raw!(getpwent()))).collect();
        raw!(endpwent());
        all
    }
}

#[methods]
mod groups {
    /// Return the entry for a group id.
    #[function("(id)")]
    fn getgrgid(vm: &Vm, gid: Id) -> PyResult {
        found(vm, to_group(raw!(getgrgid(gid.0))), "getgrgid(): gid not found", &gid.into_value())
    }

    /// Return the entry for a group name.
    #[function("(name)")]
    fn getgrnam(vm: &Vm, name: Ref<Str>) -> PyResult {
        let encoded = convert::<Encoded>(vm, name.value())?;
        found(vm, to_group(raw!(getgrnam(encoded.0.as_ptr()))), "getgrnam(): name not found", name.value())
    }

    /// Return every entry.
    #[function]
    fn getgrall() -> Vec<Value> {
        raw!(setgrent());
        let all = std::iter::from_fn(|| to_group(raw!(getgrent()))).collect();
        raw!(endgrent());
        all
    }
}
