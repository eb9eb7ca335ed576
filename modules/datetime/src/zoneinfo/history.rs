//! What the clocks of a zone showed, and will show, at any moment. Times are in seconds since the epoch.

use scoria_object::prelude::*;

use super::rule::{Change, Offset, Rule};
use crate::calendar::SECOND;
use crate::delta::Delta;

/// One setting of the clocks.
pub struct Setting {
    pub seconds: i64,
    pub offset: Ref<Delta>,
    pub saving: Ref<Delta>,
    pub name: Ref<Str>,
}

impl Setting {
    fn new(vm: &Vm, (name, seconds): Offset<'_>, saving: i64) -> PyResult<Self> {
        let delta = |seconds: i64| Delta::new(vm, i128::from(seconds) * i128::from(SECOND));
        Ok(Self { seconds, offset: delta(seconds)?, saving: delta(saving)?, name: Str::new(name) })
    }
}

struct Transition {
    utc: i64,
    /// When it takes effect on the wall clock, for each value of `fold`.
    wall: [i64; 2],
    setting: usize,
}

/// The wall-clock times from which a change at `utc` applies: a time that is skipped or repeated keeps the old offset
/// at fold 0, and has the new one at fold 1.
fn wall_times(utc: i64, before: i64, after: i64) -> [i64; 2] {
    [before.max(after), before.min(after)].map(|offset| utc.saturating_add(offset))
}

pub struct History {
    settings: Vec<Setting>,
    transitions: Vec<Transition>,
    /// The settings before the first transition, and in standard time after the last.
    first: usize,
    last: usize,
    daylight: Option<(Setting, [Change; 2])>,
    is_fixed: bool,
}

/// The files do not say how much time is saved, so compare with a neighbouring period of standard time.
fn infer_savings(order: &[usize], offsets: &[i64], is_daylight: &[bool]) -> Vec<i64> {
    let mut savings = vec![0; offsets.len()];
    for (position, &index) in order.iter().enumerate().skip(1).filter(|&(_, &index)| is_daylight[index]) {
        let next = order.get(position + 1).filter(|_| index + 1 < offsets.len());
        let standard = [&order[position - 1]].into_iter().chain(next).filter(|&&other| !is_daylight[other]);
        let mut candidates = [savings[index]].into_iter().chain(standard.map(|&other| offsets[index] - offsets[other]));
        savings[index] = candidates.find(|&saving| saving != 0).unwrap_or(0);
    }
    savings
        .iter()
        .zip(is_daylight)
        .map(|(&saving, &is_daylight)| if is_daylight && saving == 0 { 3600 } else { saving })
        .collect()
}

fn column<T>(vm: &Vm, values: &Value, convert: impl Fn(&Value) -> PyResult<T>) -> PyResult<Vec<T>> {
    vm.collect(values)?.iter().map(convert).collect()
}

impl History {
    /// Reads a TZif file.
    pub fn load(vm: &Vm, file: &Value) -> PyResult<Self> {
        let data = vm.call_one(&vm.import_from("zoneinfo._common", "load_data")?, file)?;
        let Some([order, times, offsets, is_daylight, names, rule]) = data.downcast::<Tuple>().map(Tuple::as_slice)
        else {
            return raise!(vm, ValueError, "Invalid data result type: {}", vm.repr(&data)?);
        };
        let order: Vec<usize> = column(vm, order, |index| vm.to_integer(index, "size_t"))?;
        let times: Vec<i64> = column(vm, times, |time| vm.to_integer(time, "long"))?;
        let offsets: Vec<i64> = column(vm, offsets, |offset| vm.to_integer::<i32>(offset, "int").map(i64::from))?;
        let is_daylight = column(vm, is_daylight, |flag| vm.truth(flag))?;
        let names = column(vm, names, |name| Ok(vm.str(name)?.to_string()))?;
        let count = offsets.len();
        if order.iter().any(|&index| index >= count) || is_daylight.len() != count || names.len() != count {
            return raise!(vm, ValueError, "Invalid transition index found while reading TZif");
        }

        let savings = infer_savings(&order, &offsets, &is_daylight);
        let settings = (0..count).map(|index| Setting::new(vm, (&names[index], offsets[index]), savings[index]));
        let mut settings = settings.collect::<PyResult<Vec<_>>>()?;
        let transitions = times.iter().zip(&order).zip([&0].into_iter().chain(&order));
        let transitions = transitions
            .map(|((&utc, &setting), &before)| Transition {
                utc,
                wall: wall_times(utc, offsets[before], offsets[setting]),
                setting,
            })
            .collect();

        let (mut last, mut daylight) = (order.last().copied().or(count.checked_sub(1)), None);
        if let Some(text) = rule.downcast::<Bytes>().filter(|text| !text.is_empty()) {
            let Some(parsed) = str::from_utf8(text).ok().and_then(Rule::parse) else {
                return raise!(vm, ValueError, "Invalid TZ string: {}", vm.repr(rule)?);
            };
            if let Some((offset, changes)) = parsed.daylight {
                daylight = Some((Setting::new(vm, offset, offset.1 - parsed.standard.1)?, changes));
            }
            settings.push(Setting::new(vm, parsed.standard, 0)?);
            last = Some(count);
        }
        let Some(last) = last else { return raise!(vm, ValueError, "No time zone information found.") };
        let summary = |setting: &Setting| (setting.seconds, setting.saving.micros(), setting.name.to_string());
        let is_fixed = count <= 1 && daylight.is_none() && summary(&settings[0]) == summary(&settings[last]);
        let first = is_daylight.iter().position(|is_daylight| !is_daylight).unwrap_or(0);
        Ok(Self { settings, transitions, first, last, daylight, is_fixed })
    }

    /// The setting of a zone that has only ever had one.
    pub fn only_setting(&self) -> Option<&Setting> {
        self.is_fixed.then(|| &self.settings[self.last])
    }

    /// The setting once this many transitions have passed.
    fn after(&self, passed: usize) -> &Setting {
        &self.settings[passed.checked_sub(1).map_or(self.first, |index| self.transitions[index].setting)]
    }

    /// Daylight saving time, and the UTC times at which it starts and ends in a year.
    fn season(&self, year: i32) -> Option<(&Setting, [i64; 2])> {
        let (daylight, [start, end]) = self.daylight.as_ref()?;
        let standard = self.settings[self.last].seconds;
        let ends = end.in_year(year) - daylight.seconds;
        // A season that ends just as the next begins is how the format says "all year".
        let is_permanent = ends == start.in_year(year + 1) - standard;
        Some((daylight, if is_permanent { [i64::MIN, i64::MAX] } else { [start.in_year(year) - standard, ends] }))
    }

    pub fn at_wall(&self, time: i64, year: i32, fold: usize) -> &Setting {
        if self.transitions.last().is_some_and(|last| time <= last.wall[fold]) {
            return self.after(self.transitions.partition_point(|transition| transition.wall[fold] <= time));
        }
        let standard = &self.settings[self.last];
        let Some((daylight, [start, end])) = self.season(year) else { return standard };
        let start = wall_times(start, standard.seconds, daylight.seconds)[fold];
        let end = wall_times(end, daylight.seconds, standard.seconds)[fold];
        if is_in_season(time, [start, end]) { daylight } else { standard }
    }

    /// The setting, and whether the wall clock is showing a time for the second time.
    pub fn at_utc(&self, time: i64, year: i32) -> (&Setting, bool) {
        let repeats = |since: i64, before: &Setting, now: &Setting| {
            (0..before.seconds - now.seconds).contains(&time.saturating_sub(since))
        };
        let is_recorded = self.transitions.last().is_some_and(|last| time <= last.utc);
        let standard = &self.settings[self.last];
        if !is_recorded && let Some((daylight, season)) = self.season(year) {
            let is_repeat = repeats(season[0], standard, daylight) || repeats(season[1], daylight, standard);
            return (if is_in_season(time, season) { daylight } else { standard }, is_repeat);
        }
        let passed = self.transitions.partition_point(|transition| transition.utc <= time);
        let now = if is_recorded { self.after(passed) } else { standard };
        (now, passed > 0 && repeats(self.transitions[passed - 1].utc, self.after(passed - 1), now))
    }
}

/// In the southern hemisphere, the season spans the new year.
fn is_in_season(time: i64, [start, end]: [i64; 2]) -> bool {
    if start < end { (start..end).contains(&time) } else { !(end..start).contains(&time) }
}
