//! `_datetime`. The objects have the layouts that C extensions read.

#![deny(unsafe_code)]

mod calendar;
mod date;
mod datetime;
mod delta;
mod iso;
mod local;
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

fn iso_text<'a>(vm: &Vm, text: &'a Value) -> PyResult<&'a Str> {
    text.downcast().ok_or_else(|| vm.error(&exc::TypeError, "fromisoformat: argument must be str"))
}

fn invalid_iso<T>(vm: &Vm, text: &Str) -> PyResult<T> {
    raise!(vm, ValueError, "Invalid isoformat string: {}", vm.repr(&text.as_value())?)
}

/// The bytes of a pickled object, if a constructor's first argument is that. Python 2's pickles give a string.
fn pickled_state<const N: usize>(vm: &Vm, args: Args, plausible: impl Fn(&[u32]) -> bool) -> PyResult<Option<[u8; N]>> {
    let ([first] | [first, _]) = args.positional() else { return Ok(None) };
    let Some(text) =
        first.downcast::<Bytes>().map(|bytes| Text::Latin1(bytes)).or(first.downcast::<Str>().map(Str::text))
    else {
        return Ok(None);
    };
    let Some(codes) = <[u32; N]>::try_from(text.chars().collect::<Vec<_>>()).ok().filter(|codes| plausible(codes))
    else {
        return Ok(None);
    };
    if codes.iter().any(|&code| code > 0xff) {
        return raise!(
            vm,
            ValueError,
            "Failed to encode latin1 string when unpickling a date or time. pickle.load(data, encoding='latin1') is assumed."
        );
    }
    Ok(Some(codes.map(|code| code as u8)))
}

/// `class(*fields, fold=fold)`, for a subclass whose constructor must run.
fn construct(vm: &Vm, class: &Type, fields: &[Value], fold: bool) -> PyResult {
    let keywords = Dict::new();
    if fold {
        keywords.define("fold", 1);
    }
    vm.call_with_dict(&class.as_value(), fields, Some(&keywords))
}

/// `time.strftime`, after filling in the directives that it does not know.
fn strftime(
    vm: &Vm,
    format: &Str,
    fields: &Value,
    year: i32,
    microsecond: i32,
    zone: Option<&Value>,
    moment: &Value,
) -> PyResult {
    let (mut expanded, mut codes) = (TextBuf::default(), format.text().chars().peekable());
    while let Some(code) = codes.next() {
        let Some(directive) = codes.next_if(|_| code == u32::from(b'%')) else {
            expanded.push(code);
            continue;
        };
        let offset = |separator| Ok(iso::offset_text(zone::offset(vm, zone, intern!("utcoffset"), moment)?, separator));
        match char::from_u32(directive).unwrap_or_default() {
            'f' => expanded.push_str(&format!("{microsecond:06}")),
            'z' => expanded.push_str(&offset("")?),
            ':' if codes.next_if_eq(&u32::from(b'z')).is_some() => expanded.push_str(&offset(":")?),
            'Z' => {
                let name = zone::name(vm, zone, moment)?.unwrap_or_else(|| Str::empty().to_ref());
                name.text()
                    .chars()
                    .for_each(|code| expanded.push_repeated(code, if code == u32::from(b'%') { 2 } else { 1 }));
            }
            // The C library does not pad early years.
            'Y' if year < 1000 => expanded.push_str(&format!("{year:04}")),
            'C' if year < 1000 => expanded.push_str(&format!("{:02}", year / 100)),
            'F' if year < 1000 => expanded.push_str(&format!("{year:04}-%m-%d")),
            'G' if year <= 1000 => {
                let plain = vm.call(&vm.import_from("time", "strftime")?, &["%G".into_value(), fields.clone()])?;
                expanded.push_str(&format!("{:0>4}", vm.str(&plain)?.to_string()));
            }
            _ => expanded.extend([code, directive]),
        }
    }
    vm.call(&vm.import_from("time", "strftime")?, &[expanded.into_value(), fields.clone()])
}

/// What dates and times do alike.
#[methods]
mod formattable {
    #[slot]
    fn __str__(vm: &Vm, this: &Value) -> PyResult {
        let separator = this.is_a::<DateTime>().then(|| " ".into_value());
        vm.call_method(this, intern!("isoformat"), separator.as_slice())
    }

    #[method("(format, /)")]
    fn __format__(vm: &Vm, this: &Value, format: &Str) -> PyResult {
        if format.is_empty() {
            vm.str(this).map(Value::from)
        } else {
            vm.call_method(this, intern!("strftime"), &[format.to_value()])
        }
    }

    /// Parse a string with a format like that of `strftime`.
    #[classmethod("(string, format, /)")]
    fn strptime(vm: &Vm, class: &Type, text: Ref<Str>, format: Ref<Str>) -> PyResult {
        let parser = match class {
            _ if class.extends::<DateTime>() => "_strptime_datetime_datetime",
            _ if class.extends::<Date>() => "_strptime_datetime_date",
            _ => "_strptime_datetime_time",
        };
        vm.call(&vm.import_from("_strptime", parser)?, &tuple![class, text, format])
    }
}
