//! Clocks and calendar times.

use std::borrow::Cow;
use std::ffi::CStr;
use std::io;
use std::ptr::null_mut;

use libc::{timespec, tm};

use super::{Plain, Status, ToC, check_code};

calls! {
    fn clock_gettime(clock: i32, time: &mut timespec) -> Status;
    fn clock_settime(clock: i32, time: &timespec) -> Status;
    fn clock_getres(clock: i32, step: &mut timespec) -> Status;
    fn nanosleep(time: &timespec) -> Status as (time, null_mut());
    fn mktime(time: &mut tm) -> i64;
}

unsafe extern "C" {
    pub safe fn tzset();
}

/// The clock of a running Python thread's processor time.
pub fn thread_clock(thread: u64) -> io::Result<i32> {
    let (mut clock, is_running) = (0, scoria_object::thread::threads().any(|other| other.ident.get() == thread));
    // SAFETY: the thread is alive, and cannot end while this one holds the GIL.
    check_code(if is_running { unsafe { libc::pthread_getcpuclockid(thread, &mut clock) } } else { libc::ESRCH })?;
    Ok(clock)
}

#[derive(Clone, Copy)]
pub enum Zone {
    Utc,
    Local,
}

pub struct CalendarTime {
    /// Its `tm_zone` is never read.
    pub fields: tm,
    pub zone: Option<Cow<'static, CStr>>,
}

impl CalendarTime {
    pub fn at(timestamp: i64, zone: Zone) -> io::Result<Self> {
        let mut fields = tm::zeroed();
        // SAFETY: both pointers are to locals. The C library never frees the name of a zone.
        unsafe {
            let converted = match zone {
                Zone::Utc => libc::gmtime_r(&timestamp, &mut fields),
                Zone::Local => libc::localtime_r(&timestamp, &mut fields),
            };
            if converted.is_null() {
                return Err(io::Error::last_os_error());
            }
            Ok(Self { fields, zone: (!fields.tm_zone.is_null()).then(|| CStr::from_ptr(fields.tm_zone).into()) })
        }
    }

    /// `strftime`. Zero is the length both of an empty result and of one that did not fit.
    pub fn format(&self, pattern: &CStr, room: &mut [u8]) -> usize {
        let time = tm { tm_zone: self.zone.as_deref().to_c(), ..self.fields };
        // SAFETY: the call is told the size, the zone is null or a C string, and glibc checks the fields that index names.
        unsafe { libc::strftime(room.as_mut_ptr().cast(), room.len(), pattern.as_ptr(), &time) }
    }
}
