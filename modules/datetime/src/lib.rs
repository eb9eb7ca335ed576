//! `_datetime`. The objects have the layouts that C extensions read.

#![deny(unsafe_code)]

mod calendar;
mod date;
mod datetime;
mod delta;
mod format;
mod iso;
mod local;
mod pickling;
mod time;
mod zone;
mod zoneinfo;

use scoria_object::prelude::*;

use calendar::{Clock, Day};
use date::Date;
use datetime::DateTime;
use delta::Delta;
use time::Time;
use zone::{TimeZone, TzInfo};

pub static MODULES: &[&ModuleDef] = &[&MODULE, &zoneinfo::MODULE];

static MODULE: ModuleDef = ModuleDef {
    name: "_datetime",
    doc: "Dates, times and durations.",
    classes: &[Date::class, DateTime::class, Delta::class, Time::class, TimeZone::class, TzInfo::class],
    initialize: |vm, module| {
        module.add("MINYEAR", Day::FIRST.year);
        module.add("MAXYEAR", Day::LAST.year);
        module.add("UTC", zone::utc());
        module.add("datetime_CAPI", scoria_object::HOOKS.datetime_capsule.get()(module));
        let delta = |micros| Delta::new(vm, micros);
        let limit = i128::from(calendar::DAY - 60 * calendar::SECOND);
        let date = |day| Date::unattached(day).create();
        let time = |clock| Time::unattached(clock, None).create();
        let moment = |day, clock| DateTime::unattached(day, clock, None).create();
        let constants = [
            (Delta::class(), "resolution", tuple![delta(delta::MIN)?, delta(delta::MAX)?, delta(1)?]),
            (Date::class(), "resolution", tuple![date(Day::FIRST), date(Day::LAST), delta(calendar::DAY.into())?]),
            (Time::class(), "resolution", tuple![time(Clock::default()), time(Clock::LAST), delta(1)?]),
            (
                DateTime::class(),
                "resolution",
                tuple![moment(Day::FIRST, Clock::default()), moment(Day::LAST, Clock::LAST), delta(1)?],
            ),
            (
                TimeZone::class(),
                "utc",
                tuple![TimeZone::new(vm, delta(-limit)?, None)?, TimeZone::new(vm, delta(limit)?, None)?, zone::utc()],
            ),
        ];
        for (class, third, values) in constants {
            ["min", "max", third].iter().zip(values.iter()).for_each(|(name, value)| class.dict().define(name, value));
        }
        Ok(())
    },
    ..ModuleDef::EMPTY
};

/// `class(*fields, fold=fold)`, for a subclass whose constructor must run.
fn construct(vm: &Vm, class: &Type, fields: &[Value], fold: bool) -> PyResult {
    let keywords = Dict::new();
    if fold {
        keywords.define("fold", 1);
    }
    vm.call_with_dict(&class.as_value(), fields, Some(&keywords))
}
