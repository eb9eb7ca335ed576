//! `date`.

use scoria_object::prelude::*;
use scoria_object::{StructSequence, assert_offsets, struct_sequence};

use crate::calendar::{Clock, DAY, Day};
use crate::datetime::DateTime;
use crate::delta::{Delta, hash_micros};
use crate::format::{self, formattable};
use crate::pickling::pickled_state;
use crate::{iso, local};

/// A day in the Gregorian calendar.
#[class(name = "datetime.date", subclassable, methods(date_methods, formattable))]
pub struct Date {
    head: Object,
    c_hash: i64,
    pub(crate) has_tzinfo: bool,
    /// The year in two bytes, the month and the day. A datetime goes on with its hour, minute and second.
    #[untraced]
    pub(crate) data: [u8; 7],
}

assert_offsets!(Date: has_tzinfo @ 24, data @ 25);

static ISO_CALENDAR_DATE: StructSequence = struct_sequence!(
    c"datetime.IsoCalendarDate",
    "A day by its ISO year, week and weekday.",
    ["year", "week", "weekday"],
    constructor = iso_calendar_date::TABLE
);

#[methods]
mod iso_calendar_date {
    #[new("(year, week, weekday)")]
    fn new(_: &Type, year: i32, week: i32, weekday: i32) -> Value {
        ISO_CALENDAR_DATE.create([year, week, weekday].map(i32::into_value))
    }

    /// The class has no public name, so its instances are pickled as plain tuples.
    #[method]
    fn __reduce__(fields: &Tuple) -> Ref<Tuple> {
        tuple![Tuple::class(), tuple![Tuple::from_slice(fields)]]
    }
}

impl Date {
    pub fn unattached(day: Day) -> Self {
        let [a, b, c, d] = day.to_bytes();
        Self { head: Object::NEW, c_hash: -1, has_tzinfo: false, data: [a, b, c, d, 0, 0, 0] }
    }

    #[inline]
    pub fn day(&self) -> Day {
        Day::from_bytes(&self.data)
    }

    /// An instance of `date` or a subclass, through the subclass's constructor.
    pub fn build(vm: &Vm, class: &Type, day: Day) -> PyResult {
        if class.is(Self::class()) {
            Ok(Self::unattached(day).create().into())
        } else {
            crate::construct(vm, class, &tuple![day.year, day.month, day.day], false)
        }
    }

    fn shifted(&self, vm: &Vm, days: i32) -> PyResult {
        Self::build(vm, &self.head.class().to_ref(), Day::reached(vm, self.day().ordinal() + i64::from(days))?)
    }

    /// A date that is not a datetime.
    fn plain(value: &Value) -> Option<&Self> {
        value.downcast_exact().or_else(|| value.downcast().filter(|_| !value.is_a::<DateTime>()))
    }
}

pub fn ctime(day: Day, clock: Clock) -> String {
    let weekday = &"MonTueWedThuFriSatSun"[3 * day.weekday() as usize..][..3];
    let month = &"JanFebMarAprMayJunJulAugSepOctNovDec"[3 * (day.month as usize - 1)..][..3];
    format!("{weekday} {month} {:2} {:02}:{:02}:{:02} {:04}", day.day, clock.hour, clock.minute, clock.second, day.year)
}

#[methods]
mod from_fields {
    #[classmethod("(year, month, day)", name = "function")]
    fn date(vm: &Vm, class: &Type, year: i32, month: i32, day: i32) -> PyResult<Ref<Date>> {
        Ok(Date::unattached(Day { year, month, day }.checked(vm)?).create_as(class))
    }
}

#[methods]
mod date_methods {
    #[new("(year, month, day)")]
    fn new(vm: &Vm, class: &Type, args: Args) -> PyResult {
        match pickled_state::<4>(vm, args, |state| args.len() == 1 && (1..=12).contains(&state[2]))? {
            Some(state) => Ok(Date::unattached(Day::from_bytes(&state)).create_as(class).into()),
            None => from_fields::TABLE.functions[0].call(vm, &class.as_value(), args),
        }
    }

    /// Return the current local date.
    #[classmethod]
    fn today(vm: &Vm, class: &Value) -> PyResult {
        vm.call_method(class, intern!("fromtimestamp"), &[vm.call(&vm.import_from("time", "time")?, &[])?])
    }

    /// Return the local date at a POSIX timestamp.
    #[classmethod("(timestamp, /)")]
    fn fromtimestamp(vm: &Vm, class: &Type, timestamp: &Value) -> PyResult {
        let timestamp = local::timestamp(vm, timestamp, f64::floor)?;
        Date::build(vm, class, local::fields(vm, timestamp, local::offset_at(vm, timestamp.0)?)?.0)
    }

    /// Return the day with the given number, where 0001-01-01 is day 1.
    #[classmethod("(ordinal, /)")]
    fn fromordinal(vm: &Vm, class: &Type, ordinal: i32) -> PyResult {
        if ordinal < 1 {
            return raise!(vm, ValueError, "ordinal must be >= 1");
        }
        Date::build(vm, class, Day::from_ordinal(ordinal.into()).checked(vm)?)
    }

    /// Parse a date in ISO 8601 form.
    #[classmethod("(string, /)")]
    fn fromisoformat(vm: &Vm, class: &Type, text: &Value) -> PyResult {
        let text = iso::argument(vm, text)?;
        Date::build(vm, class, iso::parse_day(vm, &iso::narrowed(text)).unwrap_or_else(|| iso::invalid(vm, text))?)
    }

    /// Return the day with the given ISO year, week and weekday.
    #[classmethod("(year, week, day)")]
    fn fromisocalendar(vm: &Vm, class: &Type, year: &Value, week: &Value, day: &Value) -> PyResult {
        let field =
            |field| vm.to_saturated_index(field).map(|field| field.clamp(i32::MIN as isize, i32::MAX as isize) as i32);
        Date::build(vm, class, Day::from_iso(vm, field(year)?, field(week)?, field(day)?)?)
    }

    #[getter]
    fn year(date: &Date) -> i32 {
        date.day().year
    }

    #[getter]
    fn month(date: &Date) -> i32 {
        date.day().month
    }

    #[getter]
    fn day(date: &Date) -> i32 {
        date.day().day
    }

    /// Return the day's number, where 0001-01-01 is day 1.
    #[method]
    fn toordinal(date: &Date) -> i64 {
        date.day().ordinal()
    }

    /// Return the day of the week, from 0 for Monday.
    #[method]
    fn weekday(date: &Date) -> i64 {
        date.day().weekday()
    }

    /// Return the day of the week, from 1 for Monday.
    #[method]
    fn isoweekday(date: &Date) -> i64 {
        date.day().weekday() + 1
    }

    /// Return the ISO year, week and weekday.
    #[method]
    fn isocalendar(date: &Date) -> Value {
        let (year, week, weekday) = date.day().iso();
        ISO_CALENDAR_DATE.create([year.into(), week, weekday].map(Value::int))
    }

    /// Return the date as YYYY-MM-DD.
    #[method]
    fn isoformat(date: &Date) -> String {
        date.day().to_string()
    }

    /// Return the date as C's `ctime` writes it.
    #[method(name = "ctime")]
    fn to_ctime(date: &Date) -> String {
        ctime(date.day(), Clock::default())
    }

    /// Return the date as a `time.struct_time`.
    #[method]
    fn timetuple(vm: &Vm, date: &Date) -> PyResult {
        date.day().time_tuple(vm, Clock::default(), -1)
    }

    /// Return the text that a format with `%` directives describes.
    #[method("(format)")]
    fn strftime(vm: &Vm, date: &Date, format: &Str) -> PyResult {
        let this = date.as_value();
        let (fields, moment) = (vm.call_method(&this, intern!("timetuple"), &[])?, this.downcast::<DateTime>());
        let (microsecond, zone) =
            moment.map_or((0, None), |moment| (moment.clock().microsecond, moment.tzinfo.as_ref()));
        format::strftime(vm, format, &fields, date.day().year, microsecond, zone, &this)
    }

    /// Return a date with the given fields changed.
    #[method("(year=unchanged, month=unchanged, day=unchanged)")]
    #[method("(year=unchanged, month=unchanged, day=unchanged)", name = "__replace__")]
    fn replace(vm: &Vm, date: &Date, year: Option<i32>, month: Option<i32>, day: Option<i32>) -> PyResult {
        Date::build(vm, &date.head.class().to_ref(), date.day().with([year, month, day]).checked(vm)?)
    }

    #[slot]
    #[slot(name = "__radd__")]
    fn __add__(vm: &Vm, date: &Date, delta: &Delta) -> PyResult {
        date.shifted(vm, delta.days)
    }

    #[slot]
    fn __sub__(vm: &Vm, date: &Date, other: &Value) -> PyResult {
        match (Date::plain(other), other.downcast::<Delta>()) {
            (Some(other), _) => {
                Delta::new(vm, ((date.day().ordinal() - other.day().ordinal()) * DAY).into()).map(Value::from)
            }
            (_, Some(delta)) => date.shifted(vm, -delta.days),
            _ => Ok(Value::not_implemented()),
        }
    }

    /// For a subclass on the left that has declined.
    #[slot]
    fn __rsub__(vm: &Vm, right: &Value, left: &Date) -> PyResult {
        if Date::plain(&left.as_value()).is_some() { __sub__(vm, left, right) } else { Ok(Value::not_implemented()) }
    }

    #[slot]
    fn compare(left: &Value, right: &Value, op: CompareOp) -> Value {
        Date::plain(left)
            .zip(Date::plain(right))
            .map_or_else(Value::not_implemented, |(left, right)| Value::bool(op.holds(left.data.cmp(&right.data))))
    }

    #[slot]
    fn __hash__(date: &Date) -> i64 {
        hash_micros(date.day().ordinal())
    }

    #[slot]
    fn __repr__(date: &Date) -> String {
        let Day { year, month, day } = date.day();
        format!("{}({year}, {month}, {day})", date.head.class().name())
    }

    #[method]
    fn __reduce__(date: &Date) -> Ref<Tuple> {
        tuple![date.head.class(), tuple![&date.data[..4]]]
    }
}
