//! A unit is one piece of compiled code: its life from request to invalidation.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};

use scoria_interp::activation::Running;
use scoria_interp::code::Record;
use scoria_interp::tier::{self, FunctionEntry};
use scoria_object::thread::frame::Activation;
use scoria_object::watch::{Aspect, Dependent};
use scoria_object::{Function, Global, Value, stats};

use crate::background::{self, Job};
use crate::build::{self, Start};
use crate::counters::COUNTERS;
use crate::history::{History, Mistake};
use crate::ir::Reason;
use crate::lower::{Compiled, Tables};
use crate::{OPTIONS, reclaim, report, runtime};

/// A site's id is its unit's place in the table, above this many bits for its own index. It fits a 32-bit immediate.
pub const SITE_BITS: u32 = 13;
const MAX_UNITS: usize = 1 << (31 - SITE_BITS);
/// Compilation stops while there is this much machine code.
const MAX_CODE_BYTES: u64 = 100 << 20;

/// A function with a hot loop is compiled whole sooner, since that code can be much better than the loop's own.
const CALLS_AFTER_HOT_LOOP: u32 = 100;

pub struct Unit {
    /// Newer units have greater ones. The remainder by `MAX_UNITS` is its place in the table.
    pub id: u64,
    record: *const Record,
    /// The instruction where it takes over an activation, or `None` if it runs whole calls.
    pub resumes_at: Option<usize>,
    /// How many of that activation's registers are live there.
    pub live_registers: u16,
    pub tables: OnceCell<Tables>,
    code: RefCell<Option<std::ops::Range<usize>>>,
    exits: RefCell<Vec<u16>>,
    /// A replacement has been asked for.
    is_superseded: Cell<bool>,
    keep_alive: RefCell<Vec<Value>>,
}

/// The valid units.
static UNITS: Global<RefCell<Vec<Option<Rc<Unit>>>>> = Global::new(RefCell::new(Vec::new()));

static NEWEST_ID: Global<Cell<u64>> = Global::new(Cell::new(0));

pub fn newest_id() -> u64 {
    NEWEST_ID.get()
}

/// The valid unit that has a site with this id.
pub fn with_site(site: usize) -> Option<Rc<Unit>> {
    UNITS.borrow().get(site >> SITE_BITS)?.clone()
}

pub fn with_id(id: u64) -> Option<Rc<Unit>> {
    with_site(place_of(id) << SITE_BITS).filter(|unit| unit.id == id)
}

fn place_of(id: u64) -> usize {
    id as usize % MAX_UNITS
}

/// The next id whose place in the table is free.
fn unused_id() -> Option<u64> {
    (newest_id() + 1..).take(MAX_UNITS).find(|&id| UNITS.borrow().get(place_of(id)).is_none_or(Option::is_none))
}

pub fn compile_function(function: &Function) {
    let record = Record::existing(function.code()).expect("a hot function has run");
    if !record.is_generator && record.namespace == scoria_interp::code::NO_REGISTER {
        compile(Start::Call(function, record));
    }
}

/// # Safety
/// The interpreter owns the activation, and its site follows a loop's back edge, a yield or a send.
pub unsafe fn compile_resume(activation: &Activation) {
    let sample = Running(std::ptr::from_ref(activation).cast_mut());
    let (record, index) = (sample.record(), sample.record().index_of(sample.instruction()));
    if let Some(point) = record.resume_points(index).next() {
        compile(Start::Resume(sample, point.c.get()));
    }
}

fn compile(start: Start<'_>) {
    let (record, resumes_at) = (start.record(), matches!(start, Start::Resume(..)).then(|| start.index()));
    if tier::is_paused() || !record.is_worth_compiling() {
        return uninstall(record, resumes_at, tier::resume_threshold());
    }
    let history = History::of(record);
    let is_covered =
        history.units.borrow().iter().any(|unit| unit.resumes_at == resumes_at && !unit.is_superseded.get());
    let Some(id) = unused_id().filter(|_| !is_covered && COUNTERS.code_bytes.get() <= MAX_CODE_BYTES) else { return };
    let unit = Rc::new(Unit {
        id,
        record,
        resumes_at,
        live_registers: start.live_registers() as u16,
        tables: OnceCell::new(),
        code: RefCell::new(None),
        exits: RefCell::default(),
        is_superseded: Cell::new(false),
        keep_alive: RefCell::default(),
    });
    let dependent: Weak<dyn Dependent> = Rc::<Unit>::downgrade(&unit);
    let Some(built) = build::build(start, &dependent) else { return };
    for (name, record, instruction) in built.fallbacks {
        *COUNTERS.fallbacks.borrow_mut().entry(name).or_default() += 1;
        report::note_fallback(record, instruction, name);
    }
    unit.keep_alive.replace(built.keep_alive);
    NEWEST_ID.set(id);
    let length = UNITS.borrow().len().max(place_of(id) + 1);
    UNITS.borrow_mut().resize(length, None);
    UNITS.borrow_mut()[place_of(id)] = Some(unit.clone());
    history.units.borrow_mut().push(unit.clone());

    let (code, options) = (record.code(), OPTIONS.get());
    let name = (options.writes_perf_map || options.dumps)
        .then(|| format!("py::{}@{}:{}", code.qualname, start.index(), code.filename()));
    let globals = std::ptr::from_ref(&*start.function().globals) as usize;
    let target = crate::lower::Target {
        site_prefix: place_of(id) as u32,
        record: std::ptr::from_ref(record) as usize,
        globals,
        is_resume: resumes_at.is_some(),
    };
    background::submit(Job { unit: id, graph: built.graph, target, name: name.unwrap_or_default(), options });
}

/// Sends calls or resumptions to the interpreter, which asks for compilation again after `delay` of them.
fn uninstall(record: &Record, resumes_at: Option<usize>, delay: u32) {
    match resumes_at {
        Some(index) => record.resume_points(index).for_each(|point| {
            point.k.set(0);
            point.feedback.set(delay);
        }),
        None => {
            record.reset_entry();
            record.countdown.set(delay);
        }
    }
}

pub fn discard_all() {
    let units: Vec<_> = UNITS.borrow().iter().flatten().cloned().collect();
    units.iter().for_each(|unit| unit.abandon());
}

impl Unit {
    fn record(&self) -> &Record {
        // SAFETY: the record's history forgets its units when it is dropped, and only valid ones are used.
        unsafe { &*self.record }
    }

    pub fn is_installed(&self) -> bool {
        self.tables.get().is_some()
    }

    pub fn has_site(&self, site: usize) -> bool {
        site >> SITE_BITS == place_of(self.id)
    }

    /// The site that was passed last before `program_counter`, if that is in this unit's code.
    pub fn site_before(&self, program_counter: usize) -> Option<usize> {
        let code = self.code.borrow().clone().filter(|code| code.contains(&program_counter))?;
        let passed =
            self.tables.get()?.site_offsets.partition_point(|&offset| code.start + offset as usize <= program_counter);
        Some(passed.saturating_sub(1))
    }

    /// Makes calls or resumptions go to the code, in place of any older version.
    pub fn install(&self, compiled: Compiled) {
        let record = self.record();
        let older: Vec<_> = History::of(record)
            .units
            .borrow()
            .iter()
            .filter(|unit| unit.resumes_at == self.resumes_at && unit.id < self.id)
            .cloned()
            .collect();
        older.iter().for_each(|unit| unit.retire());
        stats::count(&COUNTERS.compilations);
        self.code.replace(Some(compiled.address..compiled.address + compiled.size));
        self.exits.replace(vec![0; compiled.tables.sites.len()]);
        self.tables.get_or_init(|| compiled.tables);
        match self.resumes_at {
            Some(index) => {
                record.resume_points(index).for_each(|point| point.k.set(compiled.address as u64));
                record.countdown.update(|calls| calls.min(CALLS_AFTER_HOT_LOOP));
            }
            None => {
                // SAFETY: code that runs whole calls is compiled with this signature.
                record.entry.set(unsafe { std::mem::transmute::<usize, FunctionEntry>(compiled.address) });
                record.is_compiled.set(true);
            }
        }
    }

    fn uninstall(&self, delay: u32) {
        uninstall(self.record(), self.resumes_at, delay);
    }

    /// Takes the unit out of the table.
    pub fn forget(&self) {
        UNITS.borrow_mut()[place_of(self.id)] = None;
        reclaim::free_later(self.code.take(), self.keep_alive.take());
    }

    /// Deoptimizes the frames that are running the code, which is never entered again.
    fn retire(&self) {
        if self.is_installed() {
            runtime::deoptimize::all_frames_of(self);
        }
        self.forget();
        History::of(self.record()).units.borrow_mut().retain(|unit| unit.id != self.id);
    }

    /// For a unit whose compilation will never finish, or whose code is no longer wanted.
    pub fn abandon(&self) {
        self.uninstall(tier::resume_threshold());
        self.retire();
    }

    /// Counts an exit. Once a site has had enough, what was guessed there is noted and the code is replaced.
    /// `function` is the one whose call the unit was running.
    pub fn note_exit(&self, site: usize, reason: Reason, function: Option<&Function>) {
        stats::count(&COUNTERS.exits[reason as usize]);
        if reason == Reason::Exception && !OPTIONS.get().reports {
            return;
        }
        let (history, Some(tables)) = (History::of(self.record()), self.tables.get()) else { return };
        let calls = &tables.snapshots[tables.sites[site].site.snapshot].calls;
        let innermost = &calls[calls.len() - 1];
        // SAFETY: the records of a valid unit's calls are alive.
        let (record, at) = (unsafe { &*(innermost.record as *const Record) }, innermost.instruction as usize);
        report::note_exit(record, &record.instructions[at], reason);
        let mistake = match reason {
            _ if crate::lower::IS_EXIT_FORCED.take() => return,
            Reason::Exception | Reason::Interpreted => return,
            Reason::Interrupted if tables.sites[site].site.reason == Reason::Interrupted => return,
            Reason::Inspected if calls.len() == 1 => return,
            Reason::Unreached | Reason::WideFloat | Reason::Inspected => None,
            Reason::Interrupted => Some(Mistake::Finalizer),
            Reason::Borrow => Some(Mistake::Borrow),
            Reason::LoopEntry => Some(Mistake::LoopEntry),
            Reason::Hoisted => Some(Mistake::Hoisting),
            _ => Some(Mistake::Guard),
        };
        let count = self.exits.borrow()[site].saturating_add(1);
        self.exits.borrow_mut()[site] = count;
        if count != if OPTIONS.get().is_eager { 2 } else { 24 } {
            return;
        }
        mistake.inspect(|&mistake| History::of(record).note(at, mistake, self));
        match reason {
            Reason::WideFloat => history.has_wide_floats.set(true),
            Reason::Inspected => History::of(record).is_inspected.set(true),
            _ => {}
        }
        if OPTIONS.get().dumps {
            let (outer, inner) = (&self.record().code().qualname, &record.code().qualname);
            eprintln!("exit from {outer}: {reason:?} at {inner}@{at} ({:?})", record.instructions[at].op.get());
        }
        if history.is_final() || self.is_superseded.replace(true) {
            return;
        }
        history.recompilations.set(history.recompilations.get() + 1);
        match function
            .filter(|function| self.resumes_at.is_none() && std::ptr::eq(function.code(), self.record().code()))
        {
            Some(function) => compile_function(function),
            None => self.uninstall(if OPTIONS.get().is_eager { 2 } else { 30 }),
        }
    }
}

impl Dependent for Unit {
    fn invalidate(&self, cause: Aspect) {
        if with_id(self.id).is_none() {
            return;
        }
        let history = History::of(self.record());
        stats::count(&COUNTERS.invalidations);
        report::note_invalidation(self.record(), cause);
        history.invalidations.set(history.invalidations.get() + 1);
        history
            .changed_globals
            .set(history.changed_globals.get() + u32::from(matches!(cause, Aspect::Key(_) | Aspect::Layout)));
        if OPTIONS.get().dumps {
            eprintln!("invalidated {}: {cause:?}", self.record().code().qualname);
        }
        // Code whose assumptions keep failing waits twice as long each time.
        self.uninstall(tier::call_threshold() << history.invalidations.get().saturating_sub(2).min(16));
        self.retire();
    }
}
