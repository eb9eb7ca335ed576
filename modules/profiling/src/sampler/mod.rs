//! `_scoria_sampler`, the native half of `scoria.profile`.
//!
//! A thread's time with the GIL is charged to its next sample. Its time without the GIL needs no signal, since the
//! stack cannot change meanwhile: it is charged on the way back, whenever an interval's worth has built up.

mod interrupt;
mod tally;

use std::time::Duration;

use foldhash::HashMap;
use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap};
use interrupt::{Interrupter, Sample};
use scoria_object::HOOKS;
use scoria_object::prelude::*;
use scoria_object::thread::{self, Moment};
use tally::Tally;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_scoria_sampler",
    doc: "The native half of `scoria.profile`.",
    tables: &[&functions::TABLE],
    initialize: |_, _| {
        thread::on_fork_in_child(|_| drop(SAMPLER.take()));
        Ok(())
    },
    ..ModuleDef::EMPTY
};

/// One thread's time, in seconds.
#[derive(Default)]
struct Account {
    /// The clock when it was last read.
    read_at: f64,
    /// What has not been charged to a stack yet.
    with_gil: f64,
    without_gil: f64,
}

impl Account {
    fn advance(&mut self, now: f64) -> f64 {
        now - std::mem::replace(&mut self.read_at, now)
    }
}

struct Sampler {
    interrupter: Interrupter,
    clock: libc::clockid_t,
    interval: f64,
    /// By the thread's identifier.
    accounts: HashMap<u64, Account>,
    tally: Tally,
}

static SAMPLER: Global<RefCell<Option<Sampler>>> = Global::new(RefCell::new(None));

#[expect(unsafe_code)]
fn read(clock: libc::clockid_t) -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the answer.
    unsafe { libc::clock_gettime(clock, &raw mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

impl Sampler {
    fn account(&mut self, vm: &Vm, now: f64) -> &mut Account {
        self.accounts.entry(vm.ident.get()).or_insert(Account { read_at: now, ..Account::default() })
    }

    fn count_time_with_gil(&mut self, vm: &Vm) {
        let now = read(self.clock);
        let account = self.account(vm, now);
        account.with_gil += account.advance(now);
        let Self { interrupter, accounts, tally, .. } = self;
        interrupter.drain(|sample| {
            let account = accounts.entry(vm.ident.get()).or_default();
            tally.charge(vm, sample, None, std::mem::take(&mut account.with_gil));
        });
    }

    fn count_time_without_gil(&mut self, vm: &Vm) {
        let (now, interval) = (read(self.clock), self.interval);
        let account = self.account(vm, now);
        account.without_gil += account.advance(now);
        if account.without_gil >= interval {
            let (seconds, mut sample) = (std::mem::take(&mut account.without_gil), Sample::empty());
            sample.take(vm, 0);
            let activity = if self.clock == libc::CLOCK_MONOTONIC { "waiting" } else { "native" };
            self.tally.charge(vm, &sample, Some(activity), seconds);
        }
    }
}

fn observe(vm: &Vm, moment: Moment) {
    let mut sampler = SAMPLER.borrow_mut();
    let Some(sampler) = sampler.as_mut() else { return };
    match moment {
        Moment::Polled => sampler.count_time_with_gil(vm),
        Moment::TookGil => {
            sampler.count_time_without_gil(vm);
            interrupt::set_holding(true);
        }
        Moment::GivingUpGil | Moment::Ending => {
            interrupt::set_holding(false);
            sampler.count_time_with_gil(vm);
        }
    }
    if moment == Moment::Ending {
        sampler.accounts.remove(&vm.ident.get());
    }
}

#[methods]
mod functions {
    /// Start sampling every thread, by wall time or else by CPU time.
    #[function("(rate, by_wall_time, /)")]
    fn start(vm: &Vm, rate: u32, by_wall_time: bool) -> PyResult<()> {
        if SAMPLER.borrow().is_some() {
            return raise!(vm, RuntimeError, "another profile is being taken");
        }
        let interval = Duration::from_secs(1) / rate.max(1);
        let interrupter = Interrupter::start(interval)
            .or_else(|error| raise!(vm, RuntimeError, "can't start the profiler's thread: {error}"))?;
        let clock = if by_wall_time { libc::CLOCK_MONOTONIC } else { libc::CLOCK_THREAD_CPUTIME_ID };
        let (accounts, tally) = Default::default();
        let mut sampler = Sampler { interrupter, clock, interval: interval.as_secs_f64(), accounts, tally };
        // A thread can read only its own CPU clock, so the others' accounts open when they next run.
        for thread in thread::threads().filter(|&thread| by_wall_time || std::ptr::eq(thread, vm)) {
            sampler.account(thread, read(clock));
        }
        SAMPLER.replace(Some(sampler));
        HOOKS.observe_thread.install(observe);
        Ok(())
    }

    /// Stop sampling, and return `(thread, places, activity, seconds)` for each stack.
    #[function]
    fn stop(vm: &Vm) -> Vec<Value> {
        let Some(mut sampler) = SAMPLER.take() else { return Vec::new() };
        interrupt::set_holding(false);
        sampler.count_time_with_gil(vm);
        if sampler.clock == libc::CLOCK_MONOTONIC {
            let others = thread::threads().filter(|&thread| !std::ptr::eq(thread, vm));
            others.for_each(|thread| sampler.count_time_without_gil(thread));
        }
        sampler.tally.rows()
    }

    /// Draw folded stacks, counted in microseconds, as an interactive SVG. `colors` maps names to 0xRRGGBB.
    #[function("(folded, title, colors, /)")]
    fn flame_graph(vm: &Vm, folded: &Str, title: &Str, colors: &Dict) -> PyResult<String> {
        let mut palette = PaletteMap::default();
        for (name, color) in colors.items() {
            let [_, red, green, blue] = (color.as_small_int().unwrap_or_default() as u32).to_be_bytes();
            palette.insert(vm.str(&name)?, Color::new(red, green, blue));
        }
        let mut options = inferno::flamegraph::Options::default();
        (options.title, options.count_name) = (title.to_string(), "µs".into());
        (options.deterministic, options.bgcolors) = (true, Some(BackgroundColor::Grey));
        options.text_truncate_direction = inferno::flamegraph::TextTruncateDirection::Right;
        options.direction = inferno::flamegraph::Direction::Inverted;
        options.palette_map = Some(&mut palette);
        let mut svg = Vec::new();
        inferno::flamegraph::from_lines(&mut options, folded.to_string().lines(), &mut svg)
            .or_else(|error| raise!(vm, ValueError, "cannot draw these stacks: {error}"))?;
        Ok(String::from_utf8_lossy(&svg).into_owned())
    }
}
