//! ISO 8601 text.

use std::borrow::Cow;

use scoria_object::prelude::*;

use crate::calendar::{Clock, DAY, Day, SECOND};
use crate::delta::Delta;
use crate::zone::TimeZone;

/// A string as bytes, with 0xff for every character that is not ASCII.
pub fn narrowed(text: &Str) -> Cow<'_, [u8]> {
    let narrow = |code| if code < 128 { code as u8 } else { 0xff };
    text.as_ascii().map_or_else(|| text.text().chars().map(narrow).collect(), |ascii| ascii.as_bytes().into())
}

#[inline(always)]
fn number(digits: &[u8]) -> Option<i32> {
    digits.iter().try_fold(0, |value, &digit| Some(value * 10 + char::from(digit).to_digit(10)? as i32))
}

/// `None` if the text is malformed. Numbers that are out of range raise.
#[inline]
pub fn parse_day(vm: &Vm, text: &[u8]) -> Option<PyResult<Day>> {
    let (year, rest) = text.split_at_checked(4)?;
    let year = number(year)?;
    Some(match *rest {
        [b'-', b'W', a, b] | [b'W', a, b] => Day::from_iso(vm, year, number(&[a, b])?, 1),
        [b'-', b'W', a, b, b'-', day] | [b'W', a, b, day] => Day::from_iso(vm, year, number(&[a, b])?, number(&[day])?),
        [b'-', a, b, b'-', c, d] | [a, b, c, d] => {
            Day { year, month: number(&[a, b])?, day: number(&[c, d])? }.checked(vm)
        }
        _ => return None,
    })
}

/// Where the date ends in a date and time. Any character can separate them, even a digit.
pub fn day_length(text: &[u8]) -> usize {
    match text.get(4..).unwrap_or_default() {
        [b'-', b'W', _, _, b'-', _, b'0'..=b'9', ..] => 8,
        [b'-', b'W', _, _, b'-', ..] => 10,
        [b'-', b'W', ..] => 8,
        [b'-', ..] => 10,
        [b'W', _, _, rest @ ..] => {
            match rest.iter().take_while(|byte| byte.is_ascii_digit()).count() {
                digits @ (0 | 1) => 7 + digits,
                // A time has an even number of digits.
                digits => 8 - digits % 2,
            }
        }
        _ => 8,
    }
    .min(text.len())
}

#[inline(always)]
fn parse_clock(text: &[u8]) -> Option<Clock> {
    let mut halves = text.splitn(2, |byte| matches!(byte, b'.' | b','));
    let (whole, fraction) = (halves.next()?, halves.next());
    let [hour, minute, second] = match (whole, fraction) {
        (&[a, b], None) => [[a, b], *b"00", *b"00"],
        (&[a, b, b':', c, d] | &[a, b, c, d], None) => [[a, b], [c, d], *b"00"],
        (&[a, b, b':', c, d, b':', e, f] | &[a, b, c, d, e, f], _) => [[a, b], [c, d], [e, f]],
        _ => return None,
    };
    let fraction = fraction.unwrap_or(b"0");
    let kept = fraction.get(..fraction.len().clamp(1, 6)).filter(|_| fraction.iter().all(u8::is_ascii_digit))?;
    let microsecond = number(kept)? * 10_i32.pow(6 - kept.len() as u32);
    Some(Clock { hour: number(&hour)?, minute: number(&minute)?, second: number(&second)?, microsecond, fold: 0 })
}

/// A time, its zone, and whether it was 24:00, the start of the next day. `None` if the text is malformed.
#[inline]
pub fn parse_time(vm: &Vm, text: &[u8]) -> Option<PyResult<(Clock, Option<Value>, bool)>> {
    let (clock, zone) =
        text.split_at(text.iter().position(|byte| matches!(byte, b'Z' | b'+' | b'-')).unwrap_or(text.len()));
    let offset = match zone {
        [] => None,
        b"Z" => Some(0),
        [b'+', offset @ ..] => Some(parse_clock(offset)?.micros()),
        [b'-', offset @ ..] => Some(-parse_clock(offset)?.micros()),
        _ => return None,
    };
    let clock = parse_clock(clock)?;
    if clock.hour == 24 && clock.micros() != DAY {
        return Some(raise!(vm, ValueError, "minute, second, and microsecond must be 0 when hour is 24"));
    }
    let zone =
        offset.map(|offset| TimeZone::new(vm, Delta::new(vm, offset.into())?, None).map(Value::from)).transpose();
    Some(zone.and_then(|zone| {
        Ok((if clock.hour == 24 { Clock::default() } else { clock.checked(vm)? }, zone, clock.hour == 24))
    }))
}

/// Appends the last `width` digits of a field.
#[inline(always)]
pub fn push_padded(text: &mut String, field: i32, width: u32) {
    text.extend((0..width).rev().map(|place| char::from(b'0' + (field as u32 / 10u32.pow(place) % 10) as u8)));
}

pub fn clock_text(vm: &Vm, clock: Clock, precision: &str) -> PyResult<String> {
    let length = match precision {
        "hours" => 2,
        "minutes" => 5,
        "auto" if clock.microsecond == 0 => 8,
        "seconds" => 8,
        "milliseconds" => 12,
        "auto" | "microseconds" => 15,
        _ => return raise!(vm, ValueError, "Unknown timespec value"),
    };
    let mut text = String::with_capacity(15);
    push_padded(&mut text, clock.hour, 2);
    for (mark, field, width) in [(':', clock.minute, 2), (':', clock.second, 2), ('.', clock.microsecond, 6)] {
        text.push(mark);
        push_padded(&mut text, field, width);
    }
    text.truncate(length);
    Ok(text)
}

pub fn offset_text(offset: Option<i64>, separator: &str) -> String {
    let Some(offset) = offset else { return String::new() };
    let Clock { hour, minute, second, microsecond, .. } = Clock::from_micros(offset.abs());
    let text = format!("{}{hour:02}{separator}{minute:02}", if offset < 0 { '-' } else { '+' });
    match offset {
        _ if offset % (60 * SECOND) == 0 => text,
        _ if microsecond == 0 => format!("{text}{separator}{second:02}"),
        _ => format!("{text}{separator}{second:02}.{microsecond:06}"),
    }
}

/// The argument of `fromisoformat`, once there is known to be room for it to be [`narrowed`].
pub fn argument<'a>(vm: &Vm, text: &'a Value) -> PyResult<&'a Str> {
    let Some(text) = text.downcast::<Str>() else {
        return raise!(vm, TypeError, "fromisoformat: argument must be str");
    };
    vm.ensure_room(text.len()).map(|()| text)
}

pub fn invalid<T>(vm: &Vm, text: &Str) -> PyResult<T> {
    raise!(vm, ValueError, "Invalid isoformat string: {}", vm.repr(&text.as_value())?)
}
