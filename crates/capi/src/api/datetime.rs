//! `datetime.datetime_CAPI`.

use std::cell::OnceCell;

use crate::calling::from_dict;
use crate::prelude::*;
use crate::slots::address;

/// The classes `date`, `datetime`, `time`, `timedelta` and `tzinfo`, UTC, and then the functions.
static TABLE: Global<OnceCell<[usize; 15]>> = Global::new(OnceCell::new());

pub fn capsule(module: &Module) -> Value {
    let table = TABLE.get_or_init(|| {
        let [date, datetime, time, delta, zone, utc] = ["date", "datetime", "time", "timedelta", "tzinfo", "UTC"]
            .map(|name| module.dict().get_str(&Str::intern(name)).map_or(0, |value| give(value) as usize));
        use exported::c::*;
        [
            date,
            datetime,
            time,
            delta,
            zone,
            utc,
            address!(new_date),
            address!(new_datetime),
            address!(new_time),
            address!(new_delta),
            address!(new_zone),
            address!(datetime_from_timestamp),
            address!(date_from_timestamp),
            address!(new_datetime_with_fold),
            address!(new_time_with_fold),
        ]
    });
    super::capsules::new(table.as_ptr().cast_mut().cast(), c"datetime.datetime_CAPI".as_ptr(), None).into()
}

/// An instance of `class`, made by the native `__new__` whatever a subclass has.
fn construct(vm: &Vm, class: &Type, fields: &[Value], fold: c_int) -> PyResult {
    let new = class.builtin_base().slot(slots::NEW).map_or_else(|| bad_call(vm), Ok)?;
    if fold == 0 {
        return new(vm, class, Args::new(fields));
    }
    new(vm, class, Args::with_keywords(&[fields, &[fold.into_value()]].concat(), Some(&tuple![intern!("fold")])))
}

#[exports]
mod exported {
    pub fn new_date(vm: &Vm, year: c_int, month: c_int, day: c_int, class: &Type) -> PyResult {
        construct(vm, class, &[year, month, day].map(IntoValue::into_value), 0)
    }

    pub fn new_datetime_with_fold(
        vm: &Vm,
        year: c_int,
        month: c_int,
        day: c_int,
        hour: c_int,
        minute: c_int,
        second: c_int,
        microsecond: c_int,
        zone: Obj,
        fold: c_int,
        class: &Type,
    ) -> PyResult {
        construct(vm, class, &tuple![year, month, day, hour, minute, second, microsecond, zone], fold)
    }

    pub fn new_datetime(
        vm: &Vm,
        year: c_int,
        month: c_int,
        day: c_int,
        hour: c_int,
        minute: c_int,
        second: c_int,
        microsecond: c_int,
        zone: Obj,
        class: &Type,
    ) -> PyResult {
        new_datetime_with_fold(vm, year, month, day, hour, minute, second, microsecond, zone, 0, class)
    }

    pub fn new_time_with_fold(
        vm: &Vm,
        hour: c_int,
        minute: c_int,
        second: c_int,
        microsecond: c_int,
        zone: Obj,
        fold: c_int,
        class: &Type,
    ) -> PyResult {
        construct(vm, class, &tuple![hour, minute, second, microsecond, zone], fold)
    }

    pub fn new_time(
        vm: &Vm,
        hour: c_int,
        minute: c_int,
        second: c_int,
        microsecond: c_int,
        zone: Obj,
        class: &Type,
    ) -> PyResult {
        new_time_with_fold(vm, hour, minute, second, microsecond, zone, 0, class)
    }

    pub fn new_delta(
        vm: &Vm,
        days: c_int,
        seconds: c_int,
        microseconds: c_int,
        _normalizes: bool,
        class: &Type,
    ) -> PyResult {
        construct(vm, class, &[days, seconds, microseconds].map(IntoValue::into_value), 0)
    }

    pub fn new_zone(vm: &Vm, offset: Obj, name: Option<Obj>) -> PyResult {
        call_in(vm, "_datetime", "timezone", &tuple![offset, name][..1 + usize::from(name.is_some())])
    }

    pub fn datetime_from_timestamp(vm: &Vm, class: Obj, positional: &Tuple, keywords: Option<&Dict>) -> PyResult {
        from_dict(vm, positional, keywords, |args| vm.call_with(&vm.get_attr(&class, intern!("fromtimestamp"))?, args))
    }

    pub fn date_from_timestamp(vm: &Vm, class: Obj, positional: &Tuple) -> PyResult {
        datetime_from_timestamp(vm, class, positional, None)
    }
}
