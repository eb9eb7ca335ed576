//! `time`.

use std::ffi::CString;

use scoria_builtins_text::codecs::{c_string, fs_decode};
use scoria_object::prelude::*;
use scoria_object::{Namespace, StructSequence, struct_sequence};

use crate::arguments::convert;
use crate::constants::add_constants;
use crate::sys::{self, CalendarTime, Plain, Zone};
use crate::waiting::{Deadline, NANOSECONDS, blocking, to_duration, to_nanoseconds, to_timespec};

static STRUCT_TIME: StructSequence = struct_sequence!(
    c"time.struct_time",
    "A date and a time of day, with Monday as day 0 of the week and January 1 as day 1 of the year.",
    ["tm_year", "tm_mon", "tm_mday", "tm_hour", "tm_min", "tm_sec", "tm_wday", "tm_yday", "tm_isdst"],
    hidden = ["tm_zone", "tm_gmtoff"]
);

pub static MODULE: ModuleDef = ModuleDef {
    name: "time",
    doc: "Clocks, sleeping, and conversions between timestamps and calendar times.",
    tables: &[&clocks::TABLE, &calendar::TABLE],
    classes: &[|| STRUCT_TIME.class()],
    initialize: |vm, module| {
        let constants = constants!(
            CLOCK_REALTIME CLOCK_MONOTONIC CLOCK_MONOTONIC_RAW CLOCK_PROCESS_CPUTIME_ID CLOCK_THREAD_CPUTIME_ID
            CLOCK_BOOTTIME CLOCK_TAI _STRUCT_TM_ITEMS = 11
        );
        add_constants(module, constants);
        describe_zone(vm, module)
    },
};

/// Sets `timezone`, `altzone`, `daylight` and `tzname`, from this year's January and July.
fn describe_zone(vm: &Vm, module: &Module) -> PyResult<()> {
    const YEAR: i64 = (365 * 24 + 6) * 3600;
    let january = read_clock(vm, libc::CLOCK_REALTIME)? / NANOSECONDS / YEAR * YEAR;
    let [first, second] = [january, january + YEAR / 2].map(|time| CalendarTime::at(time, Zone::Local));
    let (first, second) = (first.or_raise(vm)?, second.or_raise(vm)?);
    let (standard, summer) =
        if first.fields.tm_gmtoff > second.fields.tm_gmtoff { (second, first) } else { (first, second) };
    module.add("timezone", -standard.fields.tm_gmtoff);
    module.add("altzone", -summer.fields.tm_gmtoff);
    module.add("daylight", i32::from(standard.fields.tm_gmtoff != summer.fields.tm_gmtoff));
    module.add("tzname", (zone_name(&standard), zone_name(&summer)));
    Ok(())
}

fn zone_name(time: &CalendarTime) -> Option<Ref<Str>> {
    time.zone.as_ref().map(|name| fs_decode(name.to_bytes()))
}

#[inline]
fn read_clock(vm: &Vm, clock: libc::clockid_t) -> PyResult<i64> {
    let mut time = libc::timespec::zeroed();
    sys::clock_gettime(clock, &mut time).or_raise(vm)?;
    Ok(time.tv_sec * NANOSECONDS + time.tv_nsec)
}

#[inline]
fn read_seconds(vm: &Vm, clock: libc::clockid_t) -> PyResult<f64> {
    Ok(read_clock(vm, clock)? as f64 / 1e9)
}

macro_rules! clocks {
    ($($(#[doc = $doc:literal])* $seconds:ident $nanoseconds:ident $clock:ident;)*) => {
        static NAMED_CLOCKS: &[(&str, &str, libc::clockid_t)] = &[$((stringify!($seconds), stringify!($clock), libc::$clock)),*];

        #[methods]
        mod clocks {
            $(
                $(#[doc = $doc])*
                #[function]
                fn $seconds(vm: &Vm) -> PyResult<f64> {
                    read_seconds(vm, libc::$clock)
                }

                $(#[doc = $doc])*
                /// The result is an int of nanoseconds.
                #[function]
                fn $nanoseconds(vm: &Vm) -> PyResult<i64> {
                    read_clock(vm, libc::$clock)
                }
            )*
        }
    };
}

clocks! {
    /// Return the time since the epoch.
    time time_ns CLOCK_REALTIME;
    /// Return the time on a clock that never goes back.
    monotonic monotonic_ns CLOCK_MONOTONIC;
    /// Return the time on the finest clock, for measuring durations.
    perf_counter perf_counter_ns CLOCK_MONOTONIC;
    /// Return the processor time that this process has used.
    process_time process_time_ns CLOCK_PROCESS_CPUTIME_ID;
    /// Return the processor time that this thread has used.
    thread_time thread_time_ns CLOCK_THREAD_CPUTIME_ID;
}

/// The calendar time at a timestamp, or now.
fn time_at(vm: &Vm, seconds: Option<&Value>, zone: Zone) -> PyResult<CalendarTime> {
    let nanoseconds = match seconds {
        Some(seconds) => to_nanoseconds(vm, seconds, f64::floor)?,
        None => read_clock(vm, libc::CLOCK_REALTIME)?.into(),
    };
    CalendarTime::at(to_timespec(nanoseconds).tv_sec, zone).or_raise(vm)
}

fn to_struct_time(whole: &CalendarTime) -> Value {
    let time = &whole.fields;
    let rest = [
        time.tm_mon + 1,
        time.tm_mday,
        time.tm_hour,
        time.tm_min,
        time.tm_sec,
        (time.tm_wday + 6) % 7,
        time.tm_yday + 1,
        time.tm_isdst,
    ];
    let numbers = [i64::from(time.tm_year) + 1900].into_iter().chain(rest.map(i64::from)).map(Value::int);
    STRUCT_TIME.create(numbers.chain([zone_name(whole).into_value(), Value::int(time.tm_gmtoff)]))
}

fn from_tuple(vm: &Vm, value: &Value, function: &str) -> PyResult<CalendarTime> {
    let Some(items) = value.downcast::<Tuple>() else {
        return raise!(vm, TypeError, "Tuple or struct_time argument required");
    };
    let Ok(items) = <&[Value; 9]>::try_from(items.as_slice()) else {
        return raise!(vm, TypeError, "{function}(): illegal time tuple argument");
    };
    let field = |index: usize| convert::<i32>(vm, &items[index]);
    let mut time = libc::tm::zeroed();
    time.tm_year = field(0)?.checked_sub(1900).ok_or_else(|| vm.error(&exc::OverflowError, "year out of range"))?;
    (time.tm_mon, time.tm_mday, time.tm_hour, time.tm_min) =
        (field(1)?.saturating_sub(1), field(2)?, field(3)?, field(4)?);
    (time.tm_sec, time.tm_wday) = (field(5)?, field(6)?.wrapping_add(1) % 7);
    (time.tm_yday, time.tm_isdst) = (field(7)?.saturating_sub(1), field(8)?);
    let mut zone = None;
    if value.class().is(STRUCT_TIME.class()) {
        let all = StructSequence::all_fields(value);
        zone = convert::<Option<&str>>(vm, &all[9])?.map(|name| c_string(vm, name)).transpose()?;

        time.tm_gmtoff = convert::<Option<i64>>(vm, &all[10])?.unwrap_or(0);
    }
    Ok(CalendarTime { fields: time, zone: zone.map(Into::into) })
}

/// A time to print: the given one with its fields checked, or now. Zero stands for the first month or day.
fn printable(vm: &Vm, value: Option<&Value>, function: &str) -> PyResult<CalendarTime> {
    let Some(value) = value else { return time_at(vm, None, Zone::Local) };
    let CalendarTime { fields: mut time, zone } = from_tuple(vm, value, function)?;
    for (field, least, most, has_zero, name) in [
        (&mut time.tm_mon, 0, 11, true, "month"),
        (&mut time.tm_mday, 1, 31, true, "day of month"),
        (&mut time.tm_hour, 0, 23, false, "hour"),
        (&mut time.tm_min, 0, 59, false, "minute"),
        (&mut time.tm_sec, 0, 61, false, "seconds"),
        (&mut time.tm_wday, 0, 6, false, "day of week"),
        (&mut time.tm_yday, 0, 365, true, "day of year"),
    ] {
        *field += i32::from(has_zero && *field == least - 1);
        if !(least..=most).contains(field) {
            return raise!(vm, ValueError, "{name} out of range");
        }
    }
    time.tm_isdst = time.tm_isdst.clamp(-1, 1);
    Ok(CalendarTime { fields: time, zone })
}

fn in_english(time: &libc::tm) -> String {
    let day = &"SunMonTueWedThuFriSat"[3 * time.tm_wday as usize..][..3];
    let month = &"JanFebMarAprMayJunJulAugSepOctNovDec"[3 * time.tm_mon as usize..][..3];
    let libc::tm { tm_mday, tm_hour, tm_min, tm_sec, tm_year, .. } = time;
    format!("{day} {month}{tm_mday:3} {tm_hour:02}:{tm_min:02}:{tm_sec:02} {}", i64::from(*tm_year) + 1900)
}

/// Formats a run of ASCII without NULs.
fn push_formatted(vm: &Vm, out: &mut TextBuf, run: Text, time: &CalendarTime) -> PyResult<()> {
    vm.ensure_room(2 * run.len())?;
    let pattern = CString::new(Vec::from_iter(run.chars().map(|code| code as u8))).unwrap_or_default();
    let mut size = 256 + run.len();
    loop {
        vm.ensure_room(3 * size)?;
        let mut text = vec![0; size];
        let length = time.format(&pattern, &mut text);
        if length > 0 || size >= 256 * run.len() {
            out.push_text(fs_decode(&text[..length]).text());
            return Ok(());
        }
        size *= 2;
    }
}

#[methods]
mod calendar {
    /// Suspend this thread for a number of seconds.
    #[function("(seconds, /)")]
    fn sleep(vm: &Vm, seconds: &Value) -> PyResult<()> {
        vm.audit("time.sleep", || tuple![seconds])?;
        let Some(duration) = to_duration(vm, seconds)? else {
            return raise!(vm, ValueError, "sleep length must be non-negative");
        };
        let deadline = Deadline::after(Some(duration));
        let left = || to_timespec(deadline.left().unwrap_or(duration).as_nanos() as i128);
        // A signal that has already arrived would not interrupt the wait.
        vm.check_signals()?;
        blocking(vm, || sys::nanosleep(&left()))
    }

    /// Return a clock's time in seconds.
    #[function("(clk_id, /)")]
    fn clock_gettime(vm: &Vm, clock: i32) -> PyResult<f64> {
        read_seconds(vm, clock)
    }

    /// Return a clock's time in nanoseconds.
    #[function("(clk_id, /)")]
    fn clock_gettime_ns(vm: &Vm, clock: i32) -> PyResult<i64> {
        read_clock(vm, clock)
    }

    /// Set a clock's time in seconds.
    #[function("(clk_id, time, /)")]
    fn clock_settime(vm: &Vm, clock: i32, time: &Value) -> PyResult<()> {
        clock_settime_ns(vm, clock, to_nanoseconds(vm, time, f64::floor)?)
    }

    /// Set a clock's time in nanoseconds.
    #[function("(clk_id, time, /)")]
    fn clock_settime_ns(vm: &Vm, clock: i32, time: i128) -> PyResult<()> {
        sys::clock_settime(clock, &to_timespec(time)).or_raise(vm)
    }

    /// Return a clock's resolution in seconds.
    #[function("(clk_id, /)")]
    fn clock_getres(vm: &Vm, clock: i32) -> PyResult<f64> {
        let mut step = libc::timespec::zeroed();
        sys::clock_getres(clock, &mut step).or_raise(vm)?;
        Ok(step.tv_sec as f64 + step.tv_nsec as f64 * 1e-9)
    }

    /// Return the clock of a running thread's processor time.
    #[function("(thread_id, /)")]
    fn pthread_getcpuclockid(vm: &Vm, thread: u64) -> PyResult<i32> {
        sys::thread_clock(thread).or_raise(vm)
    }

    /// Describe the clock behind one of this module's functions.
    #[function("(name, /)")]
    fn get_clock_info(vm: &Vm, name: &str) -> PyResult<Ref<Namespace>> {
        let Some(&(_, symbol, clock)) = NAMED_CLOCKS.iter().find(|clock| clock.0 == name) else {
            return raise!(vm, ValueError, "unknown clock");
        };
        let info = Namespace::new();
        info.dict().define("implementation", format!("clock_gettime({symbol})"));
        info.dict().define("monotonic", clock != libc::CLOCK_REALTIME);
        info.dict().define("adjustable", clock == libc::CLOCK_REALTIME);
        info.dict().define("resolution", clock_getres(vm, clock)?);
        Ok(info)
    }

    /// Return the calendar time in UTC at a timestamp, or now.
    #[function("(seconds=None, /)")]
    fn gmtime(vm: &Vm, seconds: Option<&Value>) -> PyResult {
        Ok(to_struct_time(&time_at(vm, seconds, Zone::Utc)?))
    }

    /// Return the local calendar time at a timestamp, or now.
    #[function("(seconds=None, /)")]
    fn localtime(vm: &Vm, seconds: Option<&Value>) -> PyResult {
        Ok(to_struct_time(&time_at(vm, seconds, Zone::Local)?))
    }

    /// Return the timestamp of a local calendar time.
    #[function("(tuple, /)")]
    fn mktime(vm: &Vm, tuple: &Value) -> PyResult<f64> {
        let mut time = from_tuple(vm, tuple, "mktime")?.fields;
        // -1 is also a valid timestamp, but only success sets the day of the week.
        time.tm_wday = -1;
        let timestamp = sys::mktime(&mut time);
        if time.tm_wday == -1 {
            raise!(vm, OverflowError, "mktime argument out of range")
        } else {
            Ok(timestamp as f64)
        }
    }

    /// Return a calendar time, or now, as in 'Sat Jun  6 16:26:11 1998'.
    #[function("(tuple=<unrepresentable>, /)")]
    fn asctime(vm: &Vm, tuple: Option<&Value>) -> PyResult<String> {
        Ok(in_english(&printable(vm, tuple, "asctime")?.fields))
    }

    /// Return `asctime(localtime(seconds))`.
    #[function("(seconds=None, /)")]
    fn ctime(vm: &Vm, seconds: Option<&Value>) -> PyResult<String> {
        Ok(in_english(&time_at(vm, seconds, Zone::Local)?.fields))
    }

    /// Return a calendar time, or now, laid out by the C library's `%` directives.
    #[function("(format, tuple=<unrepresentable>, /)")]
    fn strftime(vm: &Vm, format: Text, tuple: Option<&Value>) -> PyResult<TextBuf> {
        let (time, mut out, mut start) = (printable(vm, tuple, "strftime")?, TextBuf::new(), 0);
        for (index, code) in format.chars().enumerate().filter(|(_, code)| !(1..0x80).contains(code)) {
            push_formatted(vm, &mut out, format.slice(start..index), &time)?;
            out.push(code);
            start = index + 1;
        }
        push_formatted(vm, &mut out, format.slice(start..format.len()), &time).map(|()| out)
    }

    /// Parse a string as a calendar time, by the directives of `strftime`.
    #[function("(*args)")]
    fn strptime(vm: &Vm, arguments: &[Value]) -> PyResult {
        vm.call(&vm.import_from("_strptime", "_strptime_time")?, arguments)
    }

    /// Take the local time zone from the environment variable TZ again.
    #[function]
    fn tzset(vm: &Vm) -> PyResult<()> {
        sys::tzset();
        vm.import("time")?.downcast().map_or(Ok(()), |module| describe_zone(vm, module))
    }
}
