//! Turning a compiled frame back into the interpreter's activations.
//!
//! It happens at once, whoever needs it: a failed guard, a request for a frame object, an invalidation. Each call
//! that the frame stands for gets an activation with every value boxed and counted, and those take the frame's
//! place in the thread's list. When control next reaches the machine code, that finds itself deoptimized and
//! only passes its pending result on to the interpreter.
//!
//! Invariant: nothing here runs Python code or releases a reference, so it is safe in the middle of anything.

use std::rc::Rc;

use scoria_interp::activation::{EMPTY, Running, link};
use scoria_interp::code::Record;
use scoria_interp::tier::{InlinedCalls, Link, SampledCalls};
use scoria_object::thread::frame::{Activation, Owner, before_publishing};
use scoria_object::value::decode_float;
use scoria_object::{Borrowed, Dict, Function, Tuple, Type, Value};
use smallvec::SmallVec;

use super::NativeFrame;
use crate::history::History;
use crate::ir::{Reason, Resume, Template};
use crate::lower::{Location, SavedValue, Tables};
use crate::unit::{self, SITE_BITS, Unit};

/// What the machine code's frame still has to do.
pub struct Deoptimized {
    pub resume: Resume,
    pub is_whole_call: bool,
    /// Released once the interrupted operation has ended.
    pub pending: SmallVec<[Value; 2]>,
}

type Made = Vec<(Location, Value)>;

/// A compiled frame at its current site.
pub struct Stopped<'a> {
    pub unit: Rc<Unit>,
    pub site: usize,
    frame: &'a NativeFrame,
}

impl Stopped<'_> {
    /// `activation` is linked and owned by compiled code.
    pub unsafe fn of(activation: &Activation) -> Self {
        let unit =
            unit::with_site(activation.site.get()).expect("a unit's frames are deoptimized before it is forgotten");
        let address = if unit.resumes_at.is_some() {
            activation.link.get() >> link::FLAG_BITS
        } else {
            std::ptr::from_ref(activation) as usize
        };
        Self { unit, site: activation.site.get() % (1 << SITE_BITS), frame: &*(address as *const NativeFrame) }
    }

    fn tables(&self) -> &Tables {
        self.unit.tables.get().expect("code that is running has been installed")
    }

    pub fn reason(&self) -> Reason {
        self.tables().sites[self.site].site.reason
    }

    fn snapshot(&self) -> &crate::lower::SavedState {
        &self.tables().snapshots[self.tables().sites[self.site].site.snapshot]
    }

    fn word(&self, index: u16) -> *mut u64 {
        (std::ptr::from_ref(self.frame) as usize + 8 * usize::from(index)) as *mut u64
    }

    /// Copies what the stub has saved from registers to the frame, where the snapshot says that it is.
    unsafe fn complete_frame(&self) {
        let saved = self.word(0).byte_sub(crate::lower::SAVED_REGISTERS_DISTANCE);
        for &(home, register) in &self.tables().sites[self.site].in_registers {
            self.word(home).write(saved.add(register.into()).read());
        }
    }

    /// The objects that the frame uses without holding a count.
    pub unsafe fn borrowed(&self) -> impl Iterator<Item = Borrowed<'_>> {
        self.complete_frame();
        let words =
            self.snapshot().entries.iter().filter(|entry| !entry.is_owned).filter_map(|entry| match entry.location {
                Location::Word(index) => Some(*self.word(index)),
                _ => None,
            });
        words.map(|word| Borrowed::from_word(word)).filter(|value| !value.is_immediate())
    }

    /// A counted reference. What is boxed or allocated goes in `made`, so that it has one identity.
    #[inline(always)]
    unsafe fn value(&self, tables: &Tables, location: Location, is_owned: bool, made: &mut Made) -> Value {
        let word = match location {
            Location::Word(index) => *self.word(index),
            Location::Constant(index) => tables.constants[usize::from(index)],
            _ => return self.make(tables, location, made),
        };
        if is_owned { Value::from_word(word) } else { Borrowed::from_word(word).to_value() }
    }

    #[inline(never)]
    unsafe fn make(&self, tables: &Tables, location: Location, made: &mut Made) -> Value {
        if let Some((_, value)) = made.iter().find(|(other, _)| *other == location) {
            return value.clone();
        }
        let float = |bits: u64| {
            if bits == decode_float(EMPTY).to_bits() {
                Value::from_word(EMPTY)
            } else {
                Value::float(f64::from_bits(bits))
            }
        };
        let value = match location {
            Location::Float(index) => float(*self.word(index)),
            Location::FloatConstant(index) => float(tables.constants[usize::from(index)]),
            Location::Unallocated(index) => {
                let (template, items) = &tables.unallocated[usize::from(index)];
                let items = items.iter().map(|&item| self.value(tables, item, false, made)).collect();
                match *template {
                    Some(Template { class, shape }) => (*(class as *const Type)).allocate_shaped(shape, items).into(),
                    None => Tuple::from_vec(items).into(),
                }
            }
            Location::Word(_) | Location::Constant(_) => unreachable!("a word is a value as it stands"),
        };
        if !value.is_immediate() {
            made.push((location, value.clone()));
        }
        value
    }

    /// Replaces the frame, which `link` points to. Returns the outermost call's function.
    pub unsafe fn deoptimize<'a>(&self, link: &Link) -> &'a Function {
        self.complete_frame();
        let (tables, snapshot, original) = (self.tables(), self.snapshot(), Running(link.get()));
        let (mut made, mut entries): (_, &[SavedValue]) = (Made::new(), &snapshot.entries);
        let (mut previous, mut base, mut outermost) = (original.shadow.previous.get(), 0, None);
        for call in &snapshot.calls {
            let record = &*(call.record as *const Record);
            let (activation, first_dead) = if outermost.is_none() && self.unit.resumes_at.is_some() {
                original.shadow.data.set(original.shadow.data.get().with_owner(Owner::Interpreter));
                original.link.set(original.link.get() % (1 << link::FLAG_BITS));
                (original, self.unit.live_registers)
            } else {
                let role = if outermost.is_none() {
                    link::ENTRY
                } else {
                    link::UNCOUNTED | (usize::from(call.is_constructor) * link::CONSTRUCTOR)
                };
                let activation = Running::allocate(record);
                activation.initialize(record, std::ptr::null(), link::ALLOCATED | role);
                (activation, 0)
            };
            // Volatile, because a call of `memset` costs more than these few stores.
            (first_dead..record.register_count).for_each(|register| activation.place(register).write_volatile(EMPTY));
            let function = base + record.register_count;
            while let [entry, rest @ ..] = entries
                && entry.position <= function
            {
                let word = self.value(tables, entry.location, entry.is_owned, &mut made).into_word();
                if entry.position < function {
                    activation.place(entry.position - base).write(word)
                } else {
                    activation.function.set(word as *const Function)
                }
                entries = rest;
            }
            activation.shadow.previous.set(previous);
            activation.go_to(&record.instructions[call.instruction as usize]);
            scoria_interp::monitor::take_up(activation);
            (previous, base) = (activation.0, function.wrapping_add(1));
            outermost.get_or_insert(activation);
        }
        let mut pending = SmallVec::new();
        entries.iter().for_each(|entry| pending.push(self.value(tables, entry.location, entry.is_owned, &mut made)));
        made.into_iter().for_each(|(_, value)| pending.push(value));
        before_publishing();
        link.set(previous);
        let (resume, is_whole_call) = (self.tables().sites[self.site].site.resume, self.unit.resumes_at.is_none());
        self.frame.deoptimized.set(Box::into_raw(Box::new(Deoptimized { resume, is_whole_call, pending })));
        self.frame.in_charge.set(0);
        outermost.expect("a snapshot has a call").function()
    }

    /// Deoptimizes, and counts that as an exit.
    pub unsafe fn leave(&self, link: &Link, reason: Reason) {
        let function = self.deoptimize(link);
        self.unit.note_exit(self.site, reason, Some(function));
    }
}

/// For something that needs the frame object.
pub unsafe fn on_request(link: &Link) {
    Stopped::of(&*link.get()).leave(link, Reason::Inspected);
}

pub unsafe fn describe(activation: &Activation, visit: InlinedCalls<'_>) {
    for call in Stopped::of(activation).snapshot().calls.iter().rev() {
        let record = &*(call.record as *const Record);
        visit(record, &record.instructions[call.instruction as usize], &*(call.globals as *const Dict));
    }
}

pub fn describe_sample(record: &Record, site: usize, program_counter: usize, visit: SampledCalls<'_>) -> bool {
    let units = History::of(record).units.borrow();
    // Compiled code names its site only before calls, so the program counter knows better.
    let interrupted = units.iter().find_map(|unit| Some((unit, unit.site_before(program_counter)?)));
    let named = || Some((units.iter().find(|unit| unit.has_site(site))?, site % (1 << SITE_BITS)));
    let snapshot = interrupted.or_else(named).and_then(|(unit, site)| {
        let tables = unit.tables.get()?;
        tables.snapshots.get(tables.sites.get(site)?.site.snapshot)
    });
    for call in snapshot.iter().flat_map(|snapshot| snapshot.calls.iter().rev()) {
        // SAFETY: the records of a valid unit's calls are alive.
        let record = unsafe { &*(call.record as *const Record) };
        visit(record, &record.instructions[call.instruction as usize]);
    }
    interrupted.is_some()
}

/// Deoptimizes every frame, on any thread, that is running a unit.
pub fn all_frames_of(unit: &Unit) {
    for vm in scoria_object::thread::stacks() {
        let mut link = &vm.top_frame;
        // SAFETY: each link is a thread's own or a linked activation's, and compiled code names its site before it
        // calls anything that could invalidate it.
        unsafe {
            while let Some(activation) = link.get().as_ref() {
                if activation.shadow.data.get().owner() == Owner::Jit && unit.has_site(activation.site.get()) {
                    Stopped::of(activation).deoptimize(link);
                }
                link = &(*link.get()).shadow.previous;
            }
        }
    }
}
