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
use scoria_object::{Borrowed, Dict, Function, Tuple, Value};
use smallvec::SmallVec;

use super::NativeFrame;
use crate::history::History;
use crate::ir::{Place, Reason, Resume};
use crate::lower::{Location, Tables};
use crate::unit::{self, SITE_BITS, Unit};

/// What the machine code's frame still has to do.
pub struct Deoptimized {
    pub resume: Resume,
    pub is_whole_call: bool,
    /// Released once the interrupted operation has ended.
    pub pending: Vec<Value>,
}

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

    unsafe fn word_at(&self, offset: u32) -> u64 {
        let frame = std::ptr::from_ref(self.frame) as usize;
        let register = self.tables().sites[self.site].in_registers.iter().find(|&&(home, _)| home == offset);
        let saved =
            |&(_, register): &(u32, u8)| frame - crate::lower::SAVED_REGISTERS_DISTANCE + 8 * usize::from(register);
        *(register.map_or(frame + offset as usize, saved) as *const u64)
    }

    /// The objects that the frame uses without holding a count.
    pub unsafe fn borrowed(&self) -> impl Iterator<Item = Borrowed<'_>> {
        let words =
            self.snapshot().entries.iter().filter(|entry| !entry.is_owned).filter_map(|entry| match entry.location {
                Location::Word(offset) => Some(self.word_at(offset)),
                _ => None,
            });
        words.map(|word| Borrowed::from_word(word)).filter(|value| !value.is_immediate())
    }

    /// A counted reference. What is boxed or allocated goes in `made`, so that it has one identity.
    unsafe fn value(&self, location: Location, is_owned: bool, made: &mut SmallVec<[(Location, Value); 4]>) -> Value {
        if let Some((_, value)) = made.iter().find(|(other, _)| *other == location) {
            return value.clone();
        }
        let word = |word| if is_owned { Value::from_word(word) } else { Borrowed::from_word(word).to_value() };
        let float = |bits: u64| {
            if bits == decode_float(EMPTY).to_bits() {
                Value::from_word(EMPTY)
            } else {
                Value::float(f64::from_bits(bits))
            }
        };
        let value = match location {
            Location::Word(offset) => return word(self.word_at(offset)),
            Location::Constant(index) => return word(self.tables().constants[index as usize]),
            Location::Float(offset) => float(self.word_at(offset)),
            Location::FloatConstant(index) => float(self.tables().constants[index as usize]),
            Location::Pair(index) => Tuple::from_vec(
                self.tables().pairs[index as usize].iter().map(|&item| self.value(item, false, made)).collect(),
            )
            .into(),
        };
        if !value.is_immediate() {
            made.push((location, value.clone()));
        }
        value
    }

    /// Replaces the frame, which `link` points to. Returns the outermost call's function.
    pub unsafe fn deoptimize<'a>(&self, link: &Link) -> &'a Function {
        let (snapshot, original) = (self.snapshot(), Running(link.get()));
        let (mut made, mut pending) = (SmallVec::new(), Vec::new());
        let mut entries = snapshot.entries.iter().peekable();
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
            (first_dead..record.register_count).for_each(|register| activation.place(register).write(EMPTY));
            let function = base + u32::from(record.register_count);
            while let Some(entry) =
                entries.next_if(|entry| matches!(entry.place, Place::Register(position) if position <= function))
            {
                let word = self.value(entry.location, entry.is_owned, &mut made).into_word();
                match entry.place {
                    Place::Register(position) if position < function => {
                        activation.place((position - base) as u16).write(word)
                    }
                    _ => activation.function.set(word as *const Function),
                }
            }
            activation.shadow.previous.set(previous);
            activation.go_to(&record.instructions[call.instruction as usize]);
            scoria_interp::monitor::take_up(activation);
            (previous, base) = (activation.0, function + 1);
            outermost.get_or_insert(activation);
        }
        pending.extend(entries.map(|entry| self.value(entry.location, entry.is_owned, &mut made)));
        pending.extend(made.into_iter().map(|(_, value)| value));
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
