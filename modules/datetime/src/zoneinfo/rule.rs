//! The POSIX `TZ` string that ends a zone's file, and covers all time after its last transition.

use crate::calendar::{Day, EPOCH};

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

enum YearDay {
    /// From 1, never counting February 29.
    Julian(i64),
    /// From 0.
    Plain(i64),
    /// Week 5 is the last, and weekday 0 is Sunday.
    Weekday { month: i32, week: i64, weekday: i64 },
}

/// A yearly change of the clocks, at a time read on the clocks before it.
pub struct Change {
    day: YearDay,
    seconds: i64,
}

impl Change {
    /// In seconds since the epoch.
    pub fn in_year(&self, year: i32) -> i64 {
        let first_of = |month| match month {
            13 => Day { year: year + 1, month: 1, day: 1 }.ordinal(),
            _ => Day { year, month, day: 1 }.ordinal(),
        };
        let ordinal = match self.day {
            YearDay::Julian(day @ 60..) => first_of(3) + day - 60,
            YearDay::Julian(day) => first_of(1) + day - 1,
            YearDay::Plain(day) => first_of(1) + day,
            YearDay::Weekday { month, week, weekday } => {
                // Ordinals that are multiples of 7 are Sundays.
                let ordinal = first_of(month) + (weekday - first_of(month)).rem_euclid(7) + 7 * (week - 1);
                if ordinal < first_of(month + 1) { ordinal } else { ordinal - 7 }
            }
        };
        (ordinal - EPOCH) * DAY + self.seconds
    }
}

/// A name, and seconds ahead of UTC.
pub type Offset<'a> = (&'a str, i64);

pub struct Rule<'a> {
    pub standard: Offset<'a>,
    /// With its start and its end.
    pub daylight: Option<(Offset<'a>, [Change; 2])>,
}

struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    fn eat(&mut self, mark: char) -> Option<()> {
        self.0.strip_prefix(mark).map(|rest| self.0 = rest)
    }

    fn run(&mut self, accepts: fn(char) -> bool) -> Option<&'a str> {
        let run;
        (run, self.0) = self.0.split_at(self.0.find(|c| !accepts(c)).unwrap_or(self.0.len()));
        (!run.is_empty()).then_some(run)
    }

    fn name(&mut self) -> Option<&'a str> {
        if self.eat('<').is_none() {
            return self.run(|c| c.is_ascii_alphabetic());
        }
        let name = self.run(|c| c.is_ascii_alphanumeric() || c == '+' || c == '-');
        self.eat('>').and(name)
    }

    fn number(&mut self, digits: std::ops::RangeInclusive<usize>, low: i64, high: i64) -> Option<i64> {
        let run = self.run(|c| c.is_ascii_digit()).filter(|run| digits.contains(&run.len()))?;
        run.parse().ok().filter(|number| (low..=high).contains(number))
    }

    /// `[+-]h[:mm[:ss]]`, in seconds.
    fn duration(&mut self, most_hours: i64) -> Option<i64> {
        let sign = if self.eat('+').is_none() && self.eat('-').is_some() { -1 } else { 1 };
        let mut seconds = self.number(1..=3, 0, most_hours)? * HOUR;
        for unit in [60, 1] {
            if self.eat(':').is_some() {
                seconds += self.number(2..=2, 0, 99)? * unit;
            }
        }
        Some(sign * seconds)
    }

    fn change(&mut self) -> Option<Change> {
        self.eat(',')?;
        let day = if self.eat('M').is_some() {
            let month = self.number(1..=2, 1, 12)? as i32;
            let week = self.eat('.').and_then(|()| self.number(1..=1, 1, 5))?;
            YearDay::Weekday { month, week, weekday: self.eat('.').and_then(|()| self.number(1..=1, 0, 6))? }
        } else if self.eat('J').is_some() {
            YearDay::Julian(self.number(1..=3, 1, 365)?)
        } else {
            YearDay::Plain(self.number(1..=3, 0, 365)?)
        };
        Some(Change { day, seconds: if self.eat('/').is_some() { self.duration(167)? } else { 2 * HOUR } })
    }
}

impl<'a> Rule<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut reader = Reader(text);
        // The string counts hours west of Greenwich.
        let standard = (reader.name()?, -reader.duration(24)?);
        if reader.0.is_empty() {
            return Some(Self { standard, daylight: None });
        }
        let name = reader.name()?;
        let offset = if reader.0.starts_with(',') { standard.1 + HOUR } else { -reader.duration(24)? };
        let daylight = Some(((name, offset), [reader.change()?, reader.change()?]));
        reader.0.is_empty().then_some(Self { standard, daylight })
    }
}
