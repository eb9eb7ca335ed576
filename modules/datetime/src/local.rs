//! Timestamps and the system's time zone.
//! A *wall* time counts from the start of ordinal day zero, as a local clock shows it.

use std::time::{SystemTime, UNIX_EPOCH};

use scoria_object::prelude::*;

use crate::calendar::{Clock, DAY, Day, EPOCH, SECOND};
use crate::delta::Delta;
use crate::zone::TimeZone;

const SECONDS_IN_DAY: i64 = DAY / SECOND;

/// Seconds since the epoch, and microseconds.
pub type Timestamp = (i64, i64);

pub fn now() -> Timestamp {
    let micros = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or_else(|early| -(early.duration().as_micros() as i64), |late| late.as_micros() as i64);
    (micros.div_euclid(SECOND), micros.rem_euclid(SECOND))
}

pub fn timestamp(vm: &Vm, number: &Value, round: fn(f64) -> f64) -> PyResult<Timestamp> {
    let out_of_range = || vm.error(&exc::OverflowError, "timestamp out of range for platform time_t");
    match number.as_f64() {
        Some(float) if float.is_nan() => raise!(vm, ValueError, "Invalid value NaN (not a number)"),
        Some(float) if float.abs() >= i64::MAX as f64 => Err(out_of_range()),
        Some(float) => {
            let micros = round(float.fract() * SECOND as f64) as i64;
            Ok((float as i64 + micros.div_euclid(SECOND), micros.rem_euclid(SECOND)))
        }
        None => Ok((vm.index(number)?.as_i64().ok_or_else(out_of_range)?, 0)),
    }
}

/// The fields of a timestamp, moved by `offset` seconds.
pub fn fields(vm: &Vm, (seconds, micros): Timestamp, offset: i64) -> PyResult<(Day, Clock)> {
    let seconds = seconds.clamp(-1 << 55, 1 << 55) + offset;
    let day = Day::from_ordinal(seconds.div_euclid(SECONDS_IN_DAY) + EPOCH).checked(vm)?;
    Ok((day, Clock::from_micros(seconds.rem_euclid(SECONDS_IN_DAY) * SECOND + micros)))
}

/// How many seconds the local clock is ahead of UTC at a timestamp.
#[expect(unsafe_code)]
pub fn offset_at(vm: &Vm, seconds: i64) -> PyResult<i64> {
    let mut fields = std::mem::MaybeUninit::uninit();
    // SAFETY: both pointers are valid, and a result that is not null points to the filled structure.
    let offset = unsafe { libc::localtime_r(&seconds, fields.as_mut_ptr()).as_ref() }.map(|fields| fields.tm_gmtoff);
    offset.ok_or_else(std::io::Error::last_os_error).or_raise(vm)
}

pub fn local_fields(vm: &Vm, timestamp: Timestamp) -> PyResult<(Day, Clock)> {
    let offset = offset_at(vm, timestamp.0)?;
    let (day, clock) = fields(vm, timestamp, offset)?;
    // If the clocks went back within the last day, they may have shown this time once already.
    let setback = offset_at(vm, timestamp.0 - SECONDS_IN_DAY)? - offset;
    let repeated = setback > 0 && offset_at(vm, timestamp.0 - setback)? == offset + setback;
    Ok((day, Clock { fold: repeated.into(), ..clock }))
}

/// The timestamp, in whole seconds, of a wall time in microseconds. `fold` picks a side of a change of the clocks.
pub fn resolve(vm: &Vm, wall: i64, fold: bool) -> PyResult<i64> {
    let wall = wall.div_euclid(SECOND) - EPOCH * SECONDS_IN_DAY;
    let (before, after) = (offset_at(vm, wall - SECONDS_IN_DAY)?, offset_at(vm, wall + SECONDS_IN_DAY)?);
    let (preferred, other) = if fold { (after, before) } else { (before, after) };
    let only_other_fits =
        preferred != other && offset_at(vm, wall - preferred)? != preferred && offset_at(vm, wall - other)? == other;
    Ok(wall - if only_other_fits { other } else { preferred })
}

/// The system's zone at a timestamp, as a fixed offset.
pub fn zone_at(vm: &Vm, seconds: i64) -> PyResult {
    let fields = vm.call_native("time", "localtime", &[Value::int(seconds)])?;
    let name = vm.get_attr(&fields, intern!("tm_zone"))?.into_ref().ok();
    TimeZone::new(vm, Delta::new(vm, (offset_at(vm, seconds)? * SECOND).into())?, name).map(Value::from)
}
