//! The proleptic Gregorian calendar and the 24-hour clock, as plain values.

use scoria_object::prelude::*;

use crate::iso::push_padded;

/// In microseconds.
pub const SECOND: i64 = 1_000_000;
pub const DAY: i64 = 86_400 * SECOND;
/// The ordinal of 1970-01-01.
pub const EPOCH: i64 = 719_163;
/// The days in 400 years, and from 0000-03-01 to the day before ordinal 1. Starting years in March puts leap days last.
const ERA: i64 = 146_097;
const MARCH_OFFSET: i64 = 305;

#[derive(Clone, Copy)]
pub struct Day {
    pub year: i32,
    pub month: i32,
    pub day: i32,
}

#[derive(Clone, Copy, Default)]
pub struct Clock {
    pub hour: i32,
    pub minute: i32,
    pub second: i32,
    pub microsecond: i32,
    /// 1 for the second of two moments that a clock shows alike.
    pub fold: i32,
}

#[inline(always)]
fn check_range(vm: &Vm, name: &str, value: i32, low: i32, high: i32) -> PyResult<()> {
    if (low..=high).contains(&value) {
        Ok(())
    } else {
        raise!(vm, ValueError, "{name} must be in {low}..{high}, not {value}")
    }
}

impl Day {
    pub const FIRST: Self = Self { year: 1, month: 1, day: 1 };
    pub const LAST: Self = Self { year: 9999, month: 12, day: 31 };

    pub fn checked(self, vm: &Vm) -> PyResult<Self> {
        let Self { year, month, day } = self;
        check_range(vm, "year", year, 1, 9999)?;
        check_range(vm, "month", month, 1, 12)?;
        let length = match month {
            2 => 28 + i32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        };
        if (1..=length).contains(&day) {
            Ok(self)
        } else {
            raise!(vm, ValueError, "day {day} must be in range 1..{length} for month {month} in year {year}")
        }
    }

    /// The same day, with the fields that are given replaced.
    pub fn with(self, [year, month, day]: [Option<i32>; 3]) -> Self {
        Self { year: year.unwrap_or(self.year), month: month.unwrap_or(self.month), day: day.unwrap_or(self.day) }
    }

    /// 0001-01-01 is day 1.
    #[inline]
    pub fn ordinal(self) -> i64 {
        let (year, month) = (i64::from(self.year) - i64::from(self.month <= 2), i64::from(self.month + 9) % 12);
        year * 365 + year.div_euclid(4) - year.div_euclid(100)
            + year.div_euclid(400)
            + (153 * month + 2) / 5
            + i64::from(self.day)
            - 1
            - MARCH_OFFSET
    }

    /// The year may be out of range.
    #[inline]
    pub fn from_ordinal(ordinal: i64) -> Self {
        let (era, in_era) = ((ordinal + MARCH_OFFSET).div_euclid(ERA), (ordinal + MARCH_OFFSET).rem_euclid(ERA) as u32);
        let year = (in_era - in_era / 1460 + in_era / 36_524 - in_era / (ERA as u32 - 1)) / 365;
        let in_year = in_era - (365 * year + year / 4 - year / 100);
        let month = (5 * in_year + 2) / 153;
        Self {
            year: (era * 400 + i64::from(year) + i64::from(month >= 10)) as i32,
            month: ((month + 2) % 12 + 1) as i32,
            day: (in_year - (153 * month + 2) / 5) as i32 + 1,
        }
    }

    /// The day that arithmetic has arrived at.
    pub fn reached(vm: &Vm, ordinal: i64) -> PyResult<Self> {
        if (1..=Self::LAST.ordinal()).contains(&ordinal) {
            Ok(Self::from_ordinal(ordinal))
        } else {
            raise!(vm, OverflowError, "date value out of range")
        }
    }

    /// Monday is 0.
    pub fn weekday(self) -> i64 {
        (self.ordinal() + 6).rem_euclid(7)
    }

    pub fn day_of_year(self) -> i64 {
        self.ordinal() - Self { month: 1, day: 0, ..self }.ordinal()
    }

    /// The ISO year, week and weekday. A week belongs to the year that has its Thursday.
    pub fn iso(self) -> (i32, i64, i64) {
        let weekday = self.weekday();
        let (year, thursday) = match self.day_of_year() - weekday + 3 {
            within @ 1..=365 => (self.year, within),
            _ => {
                let thursday = Self::from_ordinal(self.ordinal() - weekday + 3);
                (thursday.year, thursday.day_of_year())
            }
        };
        (year, (thursday + 6) / 7, weekday + 1)
    }

    pub fn from_iso(vm: &Vm, year: i32, week: i32, weekday: i32) -> PyResult<Self> {
        let in_first_week = Self { year, month: 1, day: 4 }.checked(vm)?;
        let monday = in_first_week.ordinal() - in_first_week.weekday() + 7 * (i64::from(week) - 1);
        if !(1..=53).contains(&week) || Self::from_ordinal(monday + 3).year != year {
            return raise!(vm, ValueError, "Invalid week: {week}");
        }
        if !(1..=7).contains(&weekday) {
            return raise!(vm, ValueError, "Invalid weekday: {weekday} (range is [1, 7])");
        }
        Self::from_ordinal(monday + i64::from(weekday) - 1).checked(vm)
    }

    pub fn to_bytes(self) -> [u8; 4] {
        [self.year >> 8, self.year, self.month, self.day].map(|field| field as u8)
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self {
            year: u16::from_be_bytes([bytes[0], bytes[1]]).into(),
            month: (bytes[2] & 0x7f).into(),
            day: bytes[3].into(),
        }
    }

    pub fn time_tuple(self, vm: &Vm, clock: Clock, dst: i32) -> PyResult {
        let fields = tuple![
            self.year,
            self.month,
            self.day,
            clock.hour,
            clock.minute,
            clock.second,
            self.weekday(),
            self.day_of_year(),
            dst
        ];
        vm.call_one(&vm.import_from("time", "struct_time")?, fields.value())
    }
}

impl std::fmt::Display for Day {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mut text = String::with_capacity(10);
        push_padded(&mut text, self.year, 4);
        for field in [self.month, self.day] {
            text.push('-');
            push_padded(&mut text, field, 2);
        }
        formatter.write_str(&text)
    }
}

impl Clock {
    pub const LAST: Self = Self { hour: 23, minute: 59, second: 59, microsecond: 999_999, fold: 0 };

    pub fn checked(self, vm: &Vm) -> PyResult<Self> {
        check_range(vm, "hour", self.hour, 0, 23)?;
        check_range(vm, "minute", self.minute, 0, 59)?;
        check_range(vm, "second", self.second, 0, 59)?;
        check_range(vm, "microsecond", self.microsecond, 0, 999_999)?;
        if matches!(self.fold, 0 | 1) {
            Ok(self)
        } else {
            raise!(vm, ValueError, "fold must be either 0 or 1, not {}", self.fold)
        }
    }

    /// The same clock, with the fields that are given replaced.
    pub fn with(self, [hour, minute, second, microsecond, fold]: [Option<i32>; 5]) -> Self {
        Self {
            hour: hour.unwrap_or(self.hour),
            minute: minute.unwrap_or(self.minute),
            second: second.unwrap_or(self.second),
            microsecond: microsecond.unwrap_or(self.microsecond),
            fold: fold.unwrap_or(self.fold),
        }
    }

    /// Since midnight.
    pub fn micros(self) -> i64 {
        i64::from((self.hour * 60 + self.minute) * 60 + self.second) * SECOND + i64::from(self.microsecond)
    }

    pub fn from_micros(micros: i64) -> Self {
        let seconds = (micros / SECOND) as i32;
        Self {
            hour: seconds / 3600,
            minute: seconds / 60 % 60,
            second: seconds % 60,
            microsecond: (micros % SECOND) as i32,
            fold: 0,
        }
    }

    pub fn to_bytes(self) -> [u8; 6] {
        [self.hour, self.minute, self.second, self.microsecond >> 16, self.microsecond >> 8, self.microsecond]
            .map(|field| field as u8)
    }

    pub fn from_bytes([hour, minute, second, high, middle, low]: [u8; 6], fold: u8) -> Self {
        let microsecond = i32::from_be_bytes([0, high, middle, low]);
        Self {
            hour: (hour & 0x7f).into(),
            minute: minute.into(),
            second: second.into(),
            microsecond,
            fold: fold.into(),
        }
    }

    /// The positional arguments of a repr.
    pub fn arguments(self) -> String {
        let shown = if self.microsecond != 0 { 4 } else { 2 + usize::from(self.second != 0) };
        [self.hour, self.minute, self.second, self.microsecond].map(|field| field.to_string())[..shown].join(", ")
    }
}
