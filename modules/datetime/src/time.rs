//! `time`, and what it shares with `datetime`.

use scoria_object::assert_offsets;
use scoria_object::native::{FromArg, Mismatch};
use scoria_object::prelude::*;

use crate::calendar::{Clock, Day};
use crate::datetime::DateTime;
use crate::delta::{Delta, hash_micros};
use crate::format::{self, formattable};
use crate::pickling::{pickled_state, reduce, unpickled_zone};
use crate::{iso, zone};

/// A time of day, with or without a time zone.
#[class(name = "datetime.time", subclassable, methods(time_methods, clock_methods, formattable))]
pub struct Time {
    head: Object,
    c_hash: i64,
    has_tzinfo: bool,
    #[untraced]
    data: [u8; 6],
    fold: u8,
    #[member(readonly)]
    pub tzinfo: Option<Value>,
}

assert_offsets!(Time: has_tzinfo @ 24, data @ 25, fold @ 31, tzinfo @ 32);

impl Time {
    pub fn unattached(clock: Clock, tzinfo: Option<Value>) -> Self {
        Self {
            head: Object::NEW,
            c_hash: -1,
            has_tzinfo: tzinfo.is_some(),
            data: clock.to_bytes(),
            fold: clock.fold as u8,
            tzinfo,
        }
    }

    pub fn clock(&self) -> Clock {
        Clock::from_bytes(self.data, self.fold)
    }

    fn build(vm: &Vm, class: &Type, clock: Clock, zone: Option<Value>) -> PyResult {
        if class.is(Self::class()) {
            return Ok(Self::unattached(clock, zone).create().into());
        }
        crate::construct(
            vm,
            class,
            &tuple![clock.hour, clock.minute, clock.second, clock.microsecond, zone],
            clock.fold == 1,
        )
    }

    fn offset(&self, vm: &Vm) -> PyResult<Option<i64>> {
        zone::offset(vm, self.tzinfo.as_ref(), intern!("utcoffset"), &Value::none())
    }
}

/// The clock and the zone of a time or a datetime, and what to ask the zone about.
pub struct Reading<'a> {
    clock: Clock,
    zone: Option<&'a Value>,
    moment: Value,
}

impl<'a> FromArg<'a> for Reading<'a> {
    #[inline]
    fn from_arg(vm: &Vm, value: &'a Value) -> Result<Self, Mismatch> {
        match value.downcast::<DateTime>() {
            Some(moment) => Ok(Self { clock: moment.clock(), zone: moment.tzinfo.as_ref(), moment: value.clone() }),
            None => <&Time>::from_arg(vm, value).map(|time| Self {
                clock: time.clock(),
                zone: time.tzinfo.as_ref(),
                moment: Value::none(),
            }),
        }
    }
}

#[methods]
pub mod clock_methods {
    #[getter]
    fn hour(reading: Reading) -> i32 {
        reading.clock.hour
    }

    #[getter]
    fn minute(reading: Reading) -> i32 {
        reading.clock.minute
    }

    #[getter]
    fn second(reading: Reading) -> i32 {
        reading.clock.second
    }

    #[getter]
    fn microsecond(reading: Reading) -> i32 {
        reading.clock.microsecond
    }

    /// 1 for the later of two moments that a local clock shows alike.
    #[getter]
    fn fold(reading: Reading) -> i32 {
        reading.clock.fold
    }

    /// Return how far ahead of UTC the zone is, or None.
    #[method]
    fn utcoffset(vm: &Vm, reading: Reading) -> PyResult<Option<Ref<Delta>>> {
        zone::offset_object(vm, reading.zone, intern!("utcoffset"), &reading.moment)
    }

    /// Return how much of the offset is daylight saving, or None.
    #[method]
    fn dst(vm: &Vm, reading: Reading) -> PyResult<Option<Ref<Delta>>> {
        zone::offset_object(vm, reading.zone, intern!("dst"), &reading.moment)
    }

    /// Return the zone's name, or None.
    #[method]
    fn tzname(vm: &Vm, reading: Reading) -> PyResult<Option<Ref<Str>>> {
        zone::name(vm, reading.zone, &reading.moment)
    }
}

#[methods]
mod from_fields {
    #[classmethod("(hour=0, minute=0, second=0, microsecond=0, tzinfo=None, *, fold=0)", name = "function")]
    fn time(
        vm: &Vm,
        class: &Type,
        hour: i32,
        minute: i32,
        second: i32,
        microsecond: i32,
        zone: Option<&Value>,
        fold: i32,
    ) -> PyResult<Ref<Time>> {
        Ok(Time::unattached(Clock { hour, minute, second, microsecond, fold }.checked(vm)?, zone::checked(vm, zone)?)
            .create_as(class))
    }
}

#[methods]
mod time_methods {
    #[new("(hour=0, minute=0, second=0, microsecond=0, tzinfo=None, *, fold=0)")]
    fn new(vm: &Vm, class: &Type, args: Args) -> PyResult {
        match pickled_state::<6>(vm, args, |state| state[0] & 0x7f < 24)? {
            Some(state) => Ok(Time::unattached(Clock::from_bytes(state, state[0] >> 7), unpickled_zone(vm, args)?)
                .create_as(class)
                .into()),
            None => from_fields::TABLE.functions[0].call(vm, &class.as_value(), args),
        }
    }

    /// Parse a time in ISO 8601 form.
    #[classmethod("(string, /)")]
    fn fromisoformat(vm: &Vm, class: &Type, text: &Value) -> PyResult {
        let text = iso::argument(vm, text)?;
        let bytes = iso::narrowed(text);
        let (clock, zone, _) = iso::parse_time(vm, bytes.strip_prefix(b"T").unwrap_or(&bytes))
            .unwrap_or_else(|| iso::invalid(vm, text))?;
        Time::build(vm, class, clock, zone)
    }

    /// Return the time in ISO 8601 form, as precisely as `timespec` says.
    #[method("(timespec='auto')")]
    fn isoformat(vm: &Vm, time: &Time, precision: &str) -> PyResult<String> {
        Ok(iso::clock_text(vm, time.clock(), precision)? + &iso::offset_text(time.offset(vm)?, ":"))
    }

    /// Return the text that a format with `%` directives describes.
    #[method("(format)")]
    fn strftime(vm: &Vm, time: &Time, format: &Str) -> PyResult {
        let fields = Day { year: 1900, ..Day::FIRST }.time_tuple(vm, time.clock(), -1)?;
        format::strftime(vm, format, &fields, 1900, time.clock().microsecond, time.tzinfo.as_ref(), &Value::none())
    }

    /// Return a time with the given fields changed.
    #[method(
        "(hour=unchanged, minute=unchanged, second=unchanged, microsecond=unchanged, tzinfo=unchanged, *, fold=unchanged)"
    )]
    #[method(
        "(hour=unchanged, minute=unchanged, second=unchanged, microsecond=unchanged, tzinfo=unchanged, *, fold=unchanged)",
        name = "__replace__"
    )]
    fn replace(
        vm: &Vm,
        time: &Time,
        hour: Option<i32>,
        minute: Option<i32>,
        second: Option<i32>,
        microsecond: Option<i32>,
        zone: Option<&Value>,
        fold: Option<i32>,
    ) -> PyResult {
        let clock = time.clock().with([hour, minute, second, microsecond, fold]).checked(vm)?;
        Time::build(vm, &time.head.class().to_ref(), clock, zone::checked(vm, zone.or(time.tzinfo.as_ref()))?)
    }

    #[slot]
    fn compare(vm: &Vm, left: &Time, right: &Time, op: CompareOp) -> PyResult<bool> {
        let is_same_zone = zone::same(&left.tzinfo, &right.tzinfo);
        let offsets = if is_same_zone { (None, None) } else { (left.offset(vm)?, right.offset(vm)?) };
        match offsets {
            (None, None) => Ok(op.holds(left.data.cmp(&right.data))),
            (Some(first), Some(second)) => {
                Ok(op.holds((left.clock().micros() - first).cmp(&(right.clock().micros() - second))))
            }
            _ if op.is_equality() => Ok(op == CompareOp::Ne),
            _ => raise!(vm, TypeError, "can't compare offset-naive and offset-aware times"),
        }
    }

    #[slot]
    fn __hash__(vm: &Vm, time: &Time) -> PyResult<i64> {
        Ok(hash_micros(time.clock().micros() - time.offset(vm)?.unwrap_or(0)))
    }

    #[slot]
    fn __repr__(vm: &Vm, time: &Time) -> PyResult<String> {
        let (zone, fold) = (zone::describe(vm, &time.tzinfo)?, if time.fold == 1 { ", fold=1" } else { "" });
        Ok(format!("{}({}{zone}{fold})", time.head.class().name(), time.clock().arguments()))
    }

    #[method("(protocol=2, /)")]
    #[method("(protocol=2, /)", name = "__reduce__")]
    fn __reduce_ex__(time: &Time, protocol: i32) -> Ref<Tuple> {
        reduce(time.head.class(), &mut { time.data }, 0, time.fold.into(), protocol, &time.tzinfo)
    }
}
