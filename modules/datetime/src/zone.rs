//! `tzinfo` and `timezone`.

use std::cell::OnceCell;

use scoria_object::prelude::*;

use crate::calendar::DAY;
use crate::datetime::DateTime;
use crate::delta::{Delta, hash_micros};
use crate::zoneinfo::ZoneInfo;

/// The base of time zones. A subclass defines `utcoffset`, `dst` and `tzname`.
#[class(name = "datetime.tzinfo", subclassable, methods(tzinfo_methods))]
pub struct TzInfo {
    pub head: Object,
}

/// A time zone at a fixed offset from UTC.
#[class(name = "datetime.timezone", methods(timezone_methods))]
pub struct TimeZone {
    base: TzInfo,
    offset: Ref<Delta>,
    name: Option<Ref<Str>>,
}

static UTC: Global<OnceCell<&TimeZone>> = Global::new(OnceCell::new());

pub fn utc() -> &'static TimeZone {
    let offset = || Delta::new(Vm::current(), 0).expect("zero is in range");
    UTC.get_or_init(|| TimeZone { base: TzInfo { head: Object::NEW }, offset: offset(), name: None }.create().leak())
}

fn check_offset(vm: &Vm, offset: &Delta) -> PyResult<i64> {
    if offset.micros().abs() < DAY.into() {
        return Ok(offset.micros() as i64);
    }
    let shown = vm.repr(&offset.as_value())?;
    raise!(
        vm,
        ValueError,
        "offset must be a timedelta strictly between -timedelta(hours=24) and timedelta(hours=24), not {shown}"
    )
}

impl TimeZone {
    pub fn new(vm: &Vm, offset: Ref<Delta>, name: Option<Ref<Str>>) -> PyResult<Ref<Self>> {
        let is_utc = check_offset(vm, &offset)? == 0 && name.is_none();
        Ok(if is_utc { utc().to_ref() } else { Self { base: TzInfo { head: Object::NEW }, offset, name }.create() })
    }
}

/// A `tzinfo` argument.
pub fn checked(vm: &Vm, zone: Option<&Value>) -> PyResult<Option<Value>> {
    match zone.and_then(Value::non_none) {
        Some(other) if !other.is_a::<TzInfo>() => {
            raise!(
                vm,
                TypeError,
                "tzinfo argument must be None or of a tzinfo subclass, not type '{}'",
                other.type_name()
            )
        }
        zone => Ok(zone.cloned()),
    }
}

/// What a zone's `utcoffset` or `dst` gives for a moment.
pub fn offset_object(vm: &Vm, zone: Option<&Value>, method: &Str, moment: &Value) -> PyResult<Option<Ref<Delta>>> {
    let Some(zone) = zone else { return Ok(None) };
    if let Some(fixed) = zone.downcast_exact::<TimeZone>() {
        return Ok((method != "dst").then(|| fixed.offset.clone()));
    }
    let found = match zone.downcast_exact::<ZoneInfo>() {
        Some(zone) if method == "utcoffset" => zone.setting(vm, moment)?.map(|setting| &setting.offset).into_value(),
        _ => vm.call_method(zone, method, std::slice::from_ref(moment))?,
    };
    match found.into_ref::<Delta>() {
        Ok(offset) => check_offset(vm, &offset).map(|_| Some(offset)),
        Err(other) if other.is_none() => Ok(None),
        Err(other) => {
            raise!(vm, TypeError, "tzinfo.{method}() must return None or timedelta, not '{}'", other.type_name())
        }
    }
}

/// In microseconds.
pub fn offset(vm: &Vm, zone: Option<&Value>, method: &Str, moment: &Value) -> PyResult<Option<i64>> {
    Ok(offset_object(vm, zone, method, moment)?.map(|offset| offset.micros() as i64))
}

pub fn name(vm: &Vm, zone: Option<&Value>, moment: &Value) -> PyResult<Option<Ref<Str>>> {
    let Some(zone) = zone else { return Ok(None) };
    match vm.call_method(zone, intern!("tzname"), std::slice::from_ref(moment))?.into_ref() {
        Ok(name) => Ok(Some(name)),
        Err(other) if other.is_none() => Ok(None),
        Err(other) => {
            raise!(vm, TypeError, "tzinfo.tzname() must return None or a string, not '{}'", other.type_name())
        }
    }
}

pub fn same(left: &Option<Value>, right: &Option<Value>) -> bool {
    left.as_ref().map(Value::word) == right.as_ref().map(Value::word)
}

/// The end of a repr.
pub fn describe(vm: &Vm, zone: &Option<Value>) -> PyResult<String> {
    zone.as_ref().map_or(Ok(String::new()), |zone| Ok(format!(", tzinfo={}", vm.repr(zone)?)))
}

pub fn own_moment<'a>(vm: &Vm, zone: &Value, moment: &'a Value) -> PyResult<&'a DateTime> {
    let Some(moment) = moment.downcast::<DateTime>() else {
        return raise!(vm, TypeError, "fromutc: argument must be a datetime");
    };
    if moment.tzinfo.as_ref().is_some_and(|own| own.is(zone)) {
        Ok(moment)
    } else {
        raise!(vm, ValueError, "fromutc: dt.tzinfo is not self")
    }
}

fn left_to_subclass(vm: &Vm, method: &str) -> PyResult {
    raise!(vm, NotImplementedError, "a tzinfo subclass must implement {method}()")
}

#[methods]
mod tzinfo_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _args: Args) -> Ref<TzInfo> {
        TzInfo { head: Object::NEW }.create_as(class)
    }

    /// Return how far ahead of UTC the zone is at a moment.
    #[method("(dt, /)")]
    fn utcoffset(vm: &Vm, _: &Value, _: &Value) -> PyResult {
        left_to_subclass(vm, "utcoffset")
    }

    /// Return how much of the offset is daylight saving.
    #[method("(dt, /)")]
    fn dst(vm: &Vm, _: &Value, _: &Value) -> PyResult {
        left_to_subclass(vm, "dst")
    }

    /// Return the zone's name at a moment.
    #[method("(dt, /)")]
    fn tzname(vm: &Vm, _: &Value, _: &Value) -> PyResult {
        left_to_subclass(vm, "tzname")
    }

    /// Convert a datetime that has this zone but the fields of UTC into local time.
    #[method("(dt, /)")]
    fn fromutc(vm: &Vm, zone: &Value, moment: &Value) -> PyResult {
        let required = |method: &Str, moment: &Value| {
            let found = offset(vm, Some(zone), method, moment)?;
            found
                .ok_or_else(|| vm.error(&exc::ValueError, format_args!("fromutc: non-None {method}() result required")))
        };
        let utc = own_moment(vm, zone, moment)?;
        let standard =
            utc.shifted(vm, (required(intern!("utcoffset"), moment)? - required(intern!("dst"), moment)?).into())?;
        match required(intern!("dst"), &standard)? {
            0 => Ok(standard),
            saving => own_moment(vm, zone, &standard)?.shifted(vm, saving.into()),
        }
    }

    #[method]
    fn __reduce__(vm: &Vm, zone: &Value) -> PyResult<Ref<Tuple>> {
        let arguments = vm
            .lookup_attr(zone, intern!("__getinitargs__"))?
            .map_or(Ok(Tuple::empty().into()), |method| vm.call(&method, &[]))?;
        let state = vm.state_of(zone)?;
        Ok(tuple![zone.class(), arguments, state])
    }
}

fn check_moment(vm: &Vm, method: &str, moment: &Value) -> PyResult<()> {
    if moment.is_none() || moment.is_a::<DateTime>() {
        return Ok(());
    }
    raise!(vm, TypeError, "{method}(dt) argument must be a datetime instance or None, not {}", moment.type_name())
}

#[methods]
mod timezone_methods {
    #[new("(offset, name=<unrepresentable>)")]
    fn new(vm: &Vm, _: &Type, offset: Ref<Delta>, name: Option<Ref<Str>>) -> PyResult<Ref<TimeZone>> {
        TimeZone::new(vm, offset, name)
    }

    /// Return the fixed offset.
    #[method("(dt, /)")]
    fn utcoffset(vm: &Vm, zone: &TimeZone, moment: &Value) -> PyResult<Ref<Delta>> {
        check_moment(vm, "utcoffset", moment).map(|()| zone.offset.clone())
    }

    /// Return None.
    #[method("(dt, /)")]
    fn dst(vm: &Vm, _: &TimeZone, moment: &Value) -> PyResult<()> {
        check_moment(vm, "dst", moment)
    }

    /// Return the name that was given, or one made from the offset.
    #[method("(dt, /)")]
    fn tzname(vm: &Vm, zone: &TimeZone, moment: &Value) -> PyResult<Ref<Str>> {
        check_moment(vm, "tzname", moment).map(|()| __str__(zone))
    }

    /// Convert a datetime that has this zone but the fields of UTC into local time.
    #[method("(dt, /)")]
    fn fromutc(vm: &Vm, zone: &TimeZone, moment: &Value) -> PyResult {
        own_moment(vm, &zone.as_value(), moment)?.shifted(vm, zone.offset.micros())
    }

    #[method]
    fn __getinitargs__(zone: &TimeZone) -> Ref<Tuple> {
        zone.name.as_ref().map_or_else(|| tuple![&zone.offset], |name| tuple![&zone.offset, name])
    }

    #[method]
    fn __reduce__(zone: &TimeZone) -> Ref<Tuple> {
        tuple![TimeZone::class(), __getinitargs__(zone), ()]
    }

    #[slot]
    fn compare(left: &TimeZone, right: &TimeZone, op: CompareOp) -> Value {
        if op.is_equality() {
            Value::bool(op.holds(left.offset.micros().cmp(&right.offset.micros())))
        } else {
            Value::not_implemented()
        }
    }

    #[slot]
    fn __hash__(zone: &TimeZone) -> i64 {
        hash_micros(zone.offset.micros() as i64)
    }

    #[slot]
    fn __str__(zone: &TimeZone) -> Ref<Str> {
        let offset = Some(zone.offset.micros() as i64).filter(|&offset| offset != 0);
        zone.name.clone().unwrap_or_else(|| Str::new(&format!("UTC{}", crate::iso::offset_text(offset, ":"))))
    }

    #[slot]
    fn __repr__(vm: &Vm, zone: &TimeZone) -> PyResult<TextBuf> {
        if std::ptr::eq(zone, utc()) {
            return Ok("datetime.timezone.utc".into());
        }
        vm.repr_items("datetime.timezone(", __getinitargs__(zone).iter().cloned(), ")")
    }
}
