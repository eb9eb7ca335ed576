//! `pwd` and `grp`.

use scoria_object::prelude::*;
use scoria_object::{StructSequence, struct_sequence};

use crate::arguments::{Encoded, Id, convert};
use crate::sys;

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

fn to_user(fields: sys::Fields) -> Option<Value> {
    Some(USER.create(fields?.iter().cloned()))
}

fn to_group(fields: sys::Fields) -> Option<Value> {
    Some(GROUP.create(fields?.iter().cloned()))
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
        found(vm, id.and_then(|id| to_user(sys::getpwuid(id.0))), "getpwuid(): uid not found", uid)
    }

    /// Return the entry for a user name.
    #[function("(name, /)")]
    fn getpwnam(vm: &Vm, name: Ref<Str>) -> PyResult {
        let encoded = convert::<Encoded>(vm, name.value())?;
        found(vm, to_user(sys::getpwnam(&encoded)), "getpwnam(): name not found", name.value())
    }

    /// Return every entry.
    #[function]
    fn getpwall() -> Vec<Value> {
        sys::setpwent();
        let all = std::iter::from_fn(|| to_user(sys::getpwent())).collect();
        sys::endpwent();
        all
    }
}

#[methods]
mod groups {
    /// Return the entry for a group id.
    #[function("(id)")]
    fn getgrgid(vm: &Vm, gid: Id) -> PyResult {
        found(vm, to_group(sys::getgrgid(gid.0)), "getgrgid(): gid not found", &gid.into_value())
    }

    /// Return the entry for a group name.
    #[function("(name)")]
    fn getgrnam(vm: &Vm, name: Ref<Str>) -> PyResult {
        let encoded = convert::<Encoded>(vm, name.value())?;
        found(vm, to_group(sys::getgrnam(&encoded)), "getgrnam(): name not found", name.value())
    }

    /// Return every entry.
    #[function]
    fn getgrall() -> Vec<Value> {
        sys::setgrent();
        let all = std::iter::from_fn(|| to_group(sys::getgrent())).collect();
        sys::endgrent();
        all
    }
}
