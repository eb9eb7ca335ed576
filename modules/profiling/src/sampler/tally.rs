//! The time that has been charged to each stack.

use foldhash::HashMap;
use scoria_interp::frames::sample::NativeCallee;
use scoria_interp::frames::{Awaiters, Position};
use scoria_object::prelude::*;

use super::interrupt::{MAX_DEPTH, Sample};

enum Place {
    Python(Position),
    Native(NativeCallee),
}

#[derive(PartialEq, Eq, Hash)]
struct Stack {
    thread: u64,
    /// Indices of places, innermost first.
    places: Vec<u32>,
    activity: &'static str,
}

#[derive(Default)]
pub struct Tally {
    places: Vec<Place>,
    /// By the address of what the place keeps alive, and the offset in that.
    indices: HashMap<(usize, usize), u32>,
    seconds: HashMap<Stack, f64>,
}

impl Tally {
    fn index_of(&mut self, place: Place) -> u32 {
        let key = match &place {
            Place::Python(site) => (site.code.address(), site.offset),
            Place::Native(NativeCallee::Function(definition)) => (std::ptr::from_ref(*definition) as usize, 0),
            Place::Native(NativeCallee::Class(class)) => (class.address(), 0),
        };
        *self.indices.entry(key).or_insert_with(|| {
            self.places.push(place);
            self.places.len() as u32 - 1
        })
    }

    /// `activity` is what the thread was doing, unless the sample is to say.
    pub fn charge(&mut self, vm: &Vm, sample: &Sample, mut activity: Option<&'static str>, seconds: f64) {
        let (mut awaiters, mut places) = (Awaiters::of(vm), Vec::new());
        let mut program_counter = sample.program_counter;
        for activation in sample.activations() {
            let (mut calls, callee) = activation.calls(std::mem::take(&mut program_counter));
            activity.get_or_insert(match (activation.is_compiled, calls.len()) {
                _ if sample.is_collecting => "collector",
                _ if callee.is_some() => "native",
                (false, _) => "interpreted",
                (true, 0 | 1) => "compiled",
                (true, _) => "inlined",
            });
            if activation.address == awaiters.awaited {
                calls.append(&mut awaiters.calls);
            }
            let found = callee.map(Place::Native).into_iter().chain(calls.into_iter().map(Place::Python));
            places.extend(found.map(|place| self.index_of(place)));
        }
        places.truncate(MAX_DEPTH);
        if let Some(activity) = activity.filter(|_| !places.is_empty()) {
            *self.seconds.entry(Stack { thread: vm.ident.get(), places, activity }).or_default() += seconds;
        }
    }

    /// Each stack as `(thread, places, activity, seconds)`. The places are outermost first, and each is
    /// `(name, filename, first line, line)`, with no filename for a native function.
    pub fn rows(&self) -> Vec<Value> {
        let describe = |place: &Place| match place {
            Place::Python(site) => {
                tuple![&site.code.qualname, site.code.filename(), site.code.first_line, site.line()].into()
            }
            Place::Native(NativeCallee::Function(definition)) => tuple![definition.name, "", 0, 0].into(),
            Place::Native(NativeCallee::Class(class)) => tuple![class.name().to_string(), "", 0, 0].into(),
        };
        let places: Vec<Value> = self.places.iter().map(describe).collect();
        let row = |(stack, &seconds): (&Stack, &f64)| {
            let stack_places = stack.places.iter().rev().map(|&index| places[index as usize].clone()).collect();
            tuple![stack.thread, Tuple::from_vec(stack_places), stack.activity, seconds].into()
        };
        self.seconds.iter().map(row).collect()
    }
}
