//! `datetime`.

use scoria_object::assert_offsets;
use scoria_object::prelude::*;

use crate::calendar::{Clock, DAY, Day, EPOCH, SECOND};
use crate::date::{Date, ctime};
use crate::delta::{Delta, hash_micros};
use crate::local::{self, Timestamp};
use crate::pickling::{pickled_state, reduce, unpickled_zone};
use crate::time::{Time, clock_methods};
use crate::{iso, zone};

/// A date and a time of day, with or without a time zone.
#[class(name = "datetime.datetime", subclassable, methods(datetime_methods, clock_methods))]
pub struct DateTime {
    date: Date,
    #[untraced]
    microsecond: [u8; 3],
    fold: u8,
    #[member(readonly)]
    pub tzinfo: Option<Value>,
}

assert_offsets!(DateTime: microsecond @ 32, fold @ 35, tzinfo @ 40);

impl DateTime {
    #[inline(always)]
    pub fn unattached(day: Day, clock: Clock, tzinfo: Option<Value>) -> Self {
        let (mut date, [hour, minute, second, microsecond @ ..]) = (Date::unattached(day), clock.to_bytes());
        date.data[4..].copy_from_slice(&[hour, minute, second]);
        date.has_tzinfo = tzinfo.is_some();
        Self { date, microsecond, fold: clock.fold as u8, tzinfo }
    }

    #[inline]
    pub fn clock(&self) -> Clock {
        let ([.., hour, minute, second], [high, middle, low]) = (self.date.data, self.microsecond);
        Clock::from_bytes([hour, minute, second, high, middle, low], self.fold)
    }

    pub fn year(&self) -> i32 {
        self.date.day().year
    }

    /// Microseconds since the start of ordinal day zero, on this object's own clock.
    #[inline(always)]
    pub fn wall(&self) -> i64 {
        self.date.day().ordinal() * DAY + self.clock().micros()
    }

    #[inline(always)]
    fn build(vm: &Vm, class: &Type, (day, clock): (Day, Clock), zone: Option<Value>) -> PyResult {
        if class.is(Self::class()) {
            return Ok(Self::unattached(day, clock, zone).create().into());
        }
        let fields =
            tuple![day.year, day.month, day.day, clock.hour, clock.minute, clock.second, clock.microsecond, zone];
        crate::construct(vm, class, &fields, clock.fold == 1)
    }

    #[inline(always)]
    fn fields_after(&self, vm: &Vm, micros: i128) -> PyResult<(Day, Clock)> {
        let wall = i64::try_from(micros + i128::from(self.wall())).unwrap_or(-1);
        Ok((Day::reached(vm, wall.div_euclid(DAY))?, Clock::from_micros(wall.rem_euclid(DAY))))
    }

    pub fn shifted(&self, vm: &Vm, micros: i128) -> PyResult {
        Self::build(vm, &self.header().class().to_ref(), self.fields_after(vm, micros)?, self.tzinfo.clone())
    }

    fn offset(&self, vm: &Vm) -> PyResult<Option<i64>> {
        zone::offset(vm, self.tzinfo.as_ref(), intern!("utcoffset"), &self.as_value())
    }

    fn offset_with_fold(&self, vm: &Vm, fold: i32) -> PyResult<Option<i64>> {
        if fold == self.fold.into() || self.tzinfo.as_ref().is_none_or(Value::is_exactly::<zone::TimeZone>) {
            return self.offset(vm);
        }
        Self::unattached(self.date.day(), Clock { fold, ..self.clock() }, self.tzinfo.clone())
            .create_as(self.header().class())
            .offset(vm)
    }

    /// `self - other` in microseconds, or `None` if only one of them has an offset.
    fn difference(&self, vm: &Vm, other: &Self) -> PyResult<Option<i64>> {
        let on_the_wall = self.wall() - other.wall();
        if zone::same(&self.tzinfo, &other.tzinfo) {
            return Ok(Some(on_the_wall));
        }
        Ok(match (self.offset(vm)?, other.offset(vm)?) {
            (None, None) => Some(on_the_wall),
            (own, theirs) => own.zip(theirs).map(|(own, theirs)| on_the_wall - own + theirs),
        })
    }

    fn at(vm: &Vm, class: &Type, timestamp: Timestamp, zone: Option<&Value>) -> PyResult {
        let Some(zone) = zone::checked(vm, zone)? else {
            return Self::build(vm, class, local::local_fields(vm, timestamp)?, None);
        };
        if class.is(Self::class()) && zone.word() == zone::utc().address() as u64 {
            return Self::build(vm, class, local::fields(vm, timestamp, 0)?, Some(zone));
        }
        vm.call_method(
            &zone,
            intern!("fromutc"),
            &[Self::build(vm, class, local::fields(vm, timestamp, 0)?, Some(zone.clone()))?],
        )
    }

    /// Microseconds since the epoch, given this object's offset, or taking it as local time if there is none.
    fn since_epoch(&self, vm: &Vm, offset: Option<i64>) -> PyResult<i64> {
        match offset {
            Some(offset) => Ok(self.wall() - offset - EPOCH * DAY),
            None => Ok(local::resolve(vm, self.wall(), self.fold == 1)? * SECOND + self.wall() % SECOND),
        }
    }
}

fn warn_about_naive_utc(vm: &Vm, method: &str, replacement: &str) -> PyResult<()> {
    let message = format!(
        "datetime.datetime.{method}() is deprecated and scheduled for removal in a future version. \
         Use timezone-aware objects to represent datetimes in UTC: datetime.datetime.{replacement}."
    );
    vm.warn(&exc::DeprecationWarning, message, 1)
}

#[methods]
mod from_fields {
    #[classmethod(
        "(year, month, day, hour=0, minute=0, second=0, microsecond=0, tzinfo=None, *, fold=0)",
        name = "function"
    )]
    fn datetime(
        vm: &Vm,
        class: &Type,
        year: i32,
        month: i32,
        day: i32,
        hour: i32,
        minute: i32,
        second: i32,
        microsecond: i32,
        zone: Option<&Value>,
        fold: i32,
    ) -> PyResult<Ref<DateTime>> {
        let (day, clock) =
            (Day { year, month, day }.checked(vm)?, Clock { hour, minute, second, microsecond, fold }.checked(vm)?);
        Ok(DateTime::unattached(day, clock, zone::checked(vm, zone)?).create_as(class))
    }
}

#[methods]
mod datetime_methods {
    #[new("(year, month, day, hour=0, minute=0, second=0, microsecond=0, tzinfo=None, *, fold=0)")]
    fn new(vm: &Vm, class: &Type, args: Args) -> PyResult {
        let Some(state @ [_, _, month, _, clock @ ..]) =
            pickled_state::<10>(vm, args, |state| (1..=12).contains(&(state[2] & 0x7f)))?
        else {
            return from_fields::TABLE.functions[0].call(vm, &class.as_value(), args);
        };
        Ok(DateTime::unattached(
            Day::from_bytes(&state),
            Clock::from_bytes(clock, month >> 7),
            unpickled_zone(vm, args)?,
        )
        .create_as(class)
        .into())
    }

    /// Return the current time in a zone, or the local time with no zone.
    #[classmethod("(tz=None)")]
    fn now(vm: &Vm, class: &Type, zone: Option<&Value>) -> PyResult {
        DateTime::at(vm, class, local::now(), zone)
    }

    /// Return the current time in UTC, with no zone. Deprecated.
    #[classmethod]
    fn utcnow(vm: &Vm, class: &Type) -> PyResult {
        warn_about_naive_utc(vm, "utcnow", "now(datetime.UTC)")?;
        DateTime::build(vm, class, local::fields(vm, local::now(), 0)?, None)
    }

    /// Return the time of a POSIX timestamp in a zone, or the local time with no zone.
    #[classmethod("(timestamp, tz=None)")]
    fn fromtimestamp(vm: &Vm, class: &Type, timestamp: &Value, zone: Option<&Value>) -> PyResult {
        DateTime::at(vm, class, local::timestamp(vm, timestamp, f64::round_ties_even)?, zone)
    }

    /// Return the time of a POSIX timestamp in UTC, with no zone. Deprecated.
    #[classmethod("(timestamp, /)")]
    fn utcfromtimestamp(vm: &Vm, class: &Type, timestamp: &Value) -> PyResult {
        warn_about_naive_utc(vm, "utcfromtimestamp", "fromtimestamp(timestamp, datetime.UTC)")?;
        DateTime::build(vm, class, local::fields(vm, local::timestamp(vm, timestamp, f64::round_ties_even)?, 0)?, None)
    }

    /// Join a date and a time, with the time's zone unless another is given.
    #[classmethod("(date, time, tzinfo=<unrepresentable>)")]
    fn combine(vm: &Vm, class: &Type, date: &Date, time: &Time, zone: Option<&Value>) -> PyResult {
        DateTime::build(vm, class, (date.day(), time.clock()), zone::checked(vm, zone.or(time.tzinfo.as_ref()))?)
    }

    /// Parse a date, and perhaps a time, in ISO 8601 form.
    #[classmethod("(string, /)")]
    fn fromisoformat(vm: &Vm, class: &Type, text: &Value) -> PyResult {
        let text = iso::argument(vm, text)?;
        let bytes = iso::narrowed(text);
        let (day, rest) = bytes.split_at(iso::day_length(&bytes));
        let day = iso::parse_day(vm, day).unwrap_or_else(|| iso::invalid(vm, text))?;
        let (clock, zone, next_day) =
            iso::parse_time(vm, rest.get(1..).unwrap_or(b"00")).unwrap_or_else(|| iso::invalid(vm, text))?;
        DateTime::build(
            vm,
            class,
            (if next_day { Day::from_ordinal(day.ordinal() + 1).checked(vm)? } else { day }, clock),
            zone,
        )
    }

    /// Return the date alone.
    #[method]
    fn date(moment: &DateTime) -> Ref<Date> {
        Date::unattached(moment.date.day()).create()
    }

    /// Return the time of day, without its zone.
    #[method]
    fn time(moment: &DateTime) -> Ref<Time> {
        Time::unattached(moment.clock(), None).create()
    }

    /// Return the time of day, with its zone.
    #[method]
    fn timetz(moment: &DateTime) -> Ref<Time> {
        Time::unattached(moment.clock(), moment.tzinfo.clone()).create()
    }

    /// Return the POSIX timestamp.
    #[method]
    fn timestamp(vm: &Vm, moment: &DateTime) -> PyResult {
        let offset = moment.offset(vm)?;
        if moment.tzinfo.is_some() && offset.is_none() {
            return raise!(vm, TypeError, "can't subtract offset-naive and offset-aware datetimes");
        }
        vm.binary(&Value::int(moment.since_epoch(vm, offset)?), &Value::int(SECOND), BinaryOp::TrueDiv)
    }

    /// Return the same moment in another zone, or in the system's.
    #[method("(tz=None)")]
    fn astimezone(vm: &Vm, moment: &DateTime, zone: Option<&Value>) -> PyResult {
        let zone = zone::checked(vm, zone)?;
        if zone.is_some() && zone::same(&zone, &moment.tzinfo) {
            return Ok(moment.to_value());
        }
        let since_epoch = moment.since_epoch(vm, moment.offset(vm)?)?;
        let in_utc = moment.fields_after(vm, (since_epoch + EPOCH * DAY - moment.wall()).into())?;
        let zone = zone.map_or_else(|| local::zone_at(vm, since_epoch.div_euclid(SECOND)), Ok)?;
        vm.call_method(
            &zone,
            intern!("fromutc"),
            &[DateTime::build(vm, &moment.header().class().to_ref(), in_utc, Some(zone.clone()))?],
        )
    }

    /// Return the fields as a `time.struct_time`.
    #[method]
    fn timetuple(vm: &Vm, moment: &DateTime) -> PyResult {
        let saving = zone::offset(vm, moment.tzinfo.as_ref(), intern!("dst"), &moment.as_value())?;
        moment.date.day().time_tuple(vm, moment.clock(), saving.map_or(-1, |saving| (saving != 0).into()))
    }

    /// Return the fields, moved to UTC, as a `time.struct_time`.
    #[method]
    fn utctimetuple(vm: &Vm, moment: &DateTime) -> PyResult {
        let (day, clock) = moment.fields_after(vm, (-moment.offset(vm)?.unwrap_or(0)).into())?;
        day.time_tuple(vm, clock, 0)
    }

    /// Return the date and time as C's `ctime` writes them.
    #[method(name = "ctime")]
    fn to_ctime(moment: &DateTime) -> String {
        ctime(moment.date.day(), moment.clock())
    }

    /// Return the date and time in ISO 8601 form, as precisely as `timespec` says.
    #[method("(sep='T', timespec='auto')")]
    fn isoformat(vm: &Vm, moment: &DateTime, separator: Option<&Str>, precision: &str) -> PyResult<TextBuf> {
        let separator = separator.unwrap_or(intern!("T"));
        if separator.len() != 1 {
            return raise!(
                vm,
                TypeError,
                "isoformat() argument 1 must be a unicode character, not a string of length {}",
                separator.len()
            );
        }
        let mut text = TextBuf::from(moment.date.day().to_string().as_str());
        text.push_text(separator.text());
        text.push_str(&iso::clock_text(vm, moment.clock(), precision)?);
        text.push_str(&iso::offset_text(moment.offset(vm)?, ":"));
        Ok(text)
    }

    /// Return a datetime with the given fields changed.
    #[method(
        "(year=unchanged, month=unchanged, day=unchanged, hour=unchanged, minute=unchanged, second=unchanged, \
         microsecond=unchanged, tzinfo=unchanged, *, fold=unchanged)"
    )]
    fn replace(
        vm: &Vm,
        moment: &DateTime,
        year: Option<i32>,
        month: Option<i32>,
        day: Option<i32>,
        hour: Option<i32>,
        minute: Option<i32>,
        second: Option<i32>,
        microsecond: Option<i32>,
        zone: Option<&Value>,
        fold: Option<i32>,
    ) -> PyResult {
        let fields = (
            moment.date.day().with([year, month, day]).checked(vm)?,
            moment.clock().with([hour, minute, second, microsecond, fold]).checked(vm)?,
        );
        DateTime::build(
            vm,
            &moment.header().class().to_ref(),
            fields,
            zone::checked(vm, zone.or(moment.tzinfo.as_ref()))?,
        )
    }

    #[method("(**changes)")]
    fn __replace__(vm: &Vm, moment: &Value, args: Args) -> PyResult {
        vm.call_with_receiver(&DateTime::class().lookup(intern!("replace")).unwrap_or_default(), moment, args)
    }

    #[slot]
    #[slot(name = "__radd__")]
    fn __add__(vm: &Vm, moment: &DateTime, delta: &Delta) -> PyResult {
        moment.shifted(vm, delta.micros())
    }

    #[slot]
    fn __sub__(vm: &Vm, moment: &DateTime, other: &Value) -> PyResult {
        if let Some(delta) = other.downcast::<Delta>() {
            return moment.shifted(vm, -delta.micros());
        }
        let Some(other) = other.downcast::<DateTime>() else { return Ok(Value::not_implemented()) };
        match moment.difference(vm, other)? {
            Some(micros) => Delta::new(vm, micros.into()).map(Value::from),
            None => raise!(vm, TypeError, "can't subtract offset-naive and offset-aware datetimes"),
        }
    }

    /// For a subclass on the left that has declined.
    #[slot]
    fn __rsub__(vm: &Vm, right: &Value, left: &DateTime) -> PyResult {
        __sub__(vm, left, right)
    }

    #[slot]
    fn compare(vm: &Vm, left: &DateTime, right: &DateTime, op: CompareOp) -> PyResult<bool> {
        if zone::same(&left.tzinfo, &right.tzinfo) {
            return Ok(op.holds((left.date.data, left.microsecond).cmp(&(right.date.data, right.microsecond))));
        }
        // A time whose offset depends on its fold equals nothing in another zone, which keeps hashes consistent.
        let is_ambiguous = |moment: &DateTime| -> PyResult<bool> {
            Ok(moment.offset_with_fold(vm, 0)? != moment.offset_with_fold(vm, 1)?)
        };
        match left.difference(vm, right)? {
            Some(0) if op.is_equality() && (is_ambiguous(left)? || is_ambiguous(right)?) => Ok(op == CompareOp::Ne),
            Some(difference) => Ok(op.holds(difference.cmp(&0))),
            None if op.is_equality() => Ok(op == CompareOp::Ne),
            None => raise!(vm, TypeError, "can't compare offset-naive and offset-aware datetimes"),
        }
    }

    #[slot]
    fn __hash__(vm: &Vm, moment: &DateTime) -> PyResult<i64> {
        Ok(hash_micros(moment.wall() - moment.offset_with_fold(vm, 0)?.unwrap_or(0)))
    }

    #[slot]
    fn __repr__(vm: &Vm, moment: &DateTime) -> PyResult<String> {
        let (Day { year, month, day }, clock) = (moment.date.day(), moment.clock().arguments());
        let (zone, fold) = (zone::describe(vm, &moment.tzinfo)?, if moment.fold == 1 { ", fold=1" } else { "" });
        Ok(format!("{}({year}, {month}, {day}, {clock}{fold}{zone})", moment.header().class().name()))
    }

    #[method("(protocol=2, /)")]
    #[method("(protocol=2, /)", name = "__reduce__")]
    fn __reduce_ex__(moment: &DateTime, protocol: i32) -> Ref<Tuple> {
        let mut state = [&moment.date.data[..], &moment.microsecond].concat();
        reduce(moment.header().class(), &mut state, 2, moment.fold.into(), protocol, &moment.tzinfo)
    }
}
