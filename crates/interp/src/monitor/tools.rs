//! `sys.monitoring`.

use scoria_object::builtin::weakref::WeakRef;
use scoria_object::prelude::*;
use scoria_object::{Code, Namespace, RUNTIME};

use super::plan::{Bytecode, Plan};
use super::{Event, Watched, marks};
use crate::code::Record;

pub const TOOL_COUNT: usize = 6;
const NAMES: [&str; 19] = [
    "PY_START",
    "PY_RESUME",
    "PY_RETURN",
    "PY_YIELD",
    "CALL",
    "LINE",
    "INSTRUCTION",
    "JUMP",
    "BRANCH_LEFT",
    "BRANCH_RIGHT",
    "STOP_ITERATION",
    "RAISE",
    "EXCEPTION_HANDLED",
    "PY_UNWIND",
    "PY_THROW",
    "RERAISE",
    "C_RETURN",
    "C_RAISE",
    "BRANCH",
];
/// The events that belong to one place in the code, and can be turned on and off there.
const LOCAL: u32 = (1 << Event::Raise as u32) - 1;
const CALL: u32 = 1 << Event::Call as u32;
/// These two come with `CALL`.
const NATIVE_ENDINGS: u32 = 3 << Event::NativeReturn as u32;
/// The older name for both directions of a branch.
const BRANCH: u32 = 1 << 18;
const BOTH_BRANCHES: u32 = 3 << Event::BranchLeft as u32;

struct Tool {
    name: OptField<Ref<Str>>,
    events: Cell<u32>,
    callbacks: [OptField; NAMES.len()],
    /// The code objects for which it has asked for events.
    watched: RefCell<Vec<Ref<WeakRef>>>,
}

static TOOLS: Global<[Tool; TOOL_COUNT]> = Global::new(
    [const {
        Tool {
            name: OptField::empty(),
            events: Cell::new(0),
            callbacks: [const { OptField::empty() }; _],
            watched: RefCell::new(Vec::new()),
        }
    }; _],
);
static RESTARTS: Global<Cell<u32>> = Global::new(Cell::new(0));
/// Whether any event has been disabled since the last restart.
static HAS_DISABLED: Global<Cell<bool>> = Global::new(Cell::new(false));
static SENTINELS: Global<[OptField; 2]> = Global::new([const { OptField::empty() }; 2]);

pub static MODULE: ModuleDef = ModuleDef {
    name: "sys.monitoring",
    doc: "Events from running code, for debuggers, profilers and coverage tools.",
    tables: &[&functions::TABLE],
    classes: &[],
    initialize: |_, module| {
        let events = Namespace::new();
        NAMES.iter().enumerate().for_each(|(bit, name)| events.dict().define(name, 1 << bit));
        events.dict().define("NO_EVENTS", 0);
        module.add("events", events);
        module.add("MISSING", missing());
        module.add("DISABLE", disable());
        [("DEBUGGER_ID", 0), ("COVERAGE_ID", 1), ("PROFILER_ID", 2), ("OPTIMIZER_ID", 5)]
            .into_iter()
            .for_each(|(name, id)| module.add(name, id));
        Ok(())
    },
};

pub fn missing() -> Value {
    SENTINELS[0].get_or_init(|| Object::NEW.create().into())
}

fn disable() -> Value {
    SENTINELS[1].get_or_init(|| Object::NEW.create().into())
}

/// The bit that turns `event` on and off.
fn switch(event: Event) -> u32 {
    if 1 << event as u32 & NATIVE_ENDINGS != 0 { CALL } else { 1 << event as u32 }
}

/// A bit for each tool that wants `event` here.
pub(super) fn listeners(plan: &Plan, bytecode: &Bytecode, event: Event) -> u8 {
    if !RUNTIME.monitors_all_threads.get() {
        return 0;
    }
    if plan.restarts.replace(RESTARTS.get()) != RESTARTS.get() {
        plan.bytecodes.iter().flat_map(|bytecode| &bytecode.disabled).for_each(|disabled| disabled.set(0));
    }
    let wanted =
        |id: usize| (TOOLS[id].events.get() | plan.local_events[id].get()) & !u32::from(bytecode.disabled[id].get());
    (0..TOOL_COUNT).fold(0, |tools, id| tools | u8::from(wanted(id) & switch(event) != 0) << id)
}

/// A bit for each event that some tool wants somewhere in the code.
pub(super) fn wanted_events(plan: &Plan) -> u32 {
    if !RUNTIME.monitors_all_threads.get() {
        return 0;
    }
    let events = TOOLS.iter().zip(&plan.local_events).fold(0, |all, (tool, own)| all | tool.events.get() | own.get());
    if events & CALL == 0 { events } else { events | NATIVE_ENDINGS }
}

pub(super) fn wants_local_events(plan: &Plan) -> bool {
    wanted_events(plan) & LOCAL != 0
}

pub(super) fn report(
    watched: &Watched<'_>,
    bytecode: &Bytecode,
    tools: u8,
    event: Event,
    details: &[Value],
) -> PyResult<()> {
    let place = if event == Event::Line { bytecode.line.into_value() } else { bytecode.offset.into_value() };
    let (vm, leading) = (watched.vm, [watched.frame.code().into(), place]);
    for (id, tool) in TOOLS.iter().enumerate().rev().filter(|(id, _)| tools >> id & 1 != 0) {
        let callback = tool.callbacks[event as usize].get();
        let answer =
            callback.map(|callback| Args::new(details).prepend(&leading, |args| vm.call_with(&callback, args)));
        if !answer.transpose()?.is_some_and(|answer| answer.is(&disable())) {
            watched.plan.is_noisy.update(|is_noisy| is_noisy || switch(event) & LOCAL != 0);
            continue;
        }
        if 1 << event as u32 & LOCAL == 0 {
            tool.callbacks[event as usize].clear();
            return raise!(vm, ValueError, "Cannot disable {} events. Callback removed.", NAMES[event as usize]);
        }
        let covers_both = switch(event) & BOTH_BRANCHES != 0 && tool.callbacks[BRANCH.ilog2() as usize].is_set();
        bytecode.disabled[id]
            .update(|disabled| disabled | if covers_both { BOTH_BRANCHES } else { switch(event) } as u16);
        watched.plan.revision.update(|revision| revision.wrapping_add(1));
        HAS_DISABLED.set(true);
    }
    Ok(())
}

fn tool(vm: &Vm, id: i32) -> PyResult<&'static Tool> {
    TOOLS.get(id as usize).map_or_else(|| raise!(vm, ValueError, "invalid tool {id} (must be between 0 and 5)"), Ok)
}

/// The events to store for a tool that asks for `events`, of which only `allowed` exist.
fn checked_events(vm: &Vm, id: i32, events: i32, allowed: u32) -> PyResult<u32> {
    let (tool, mut events) = (tool(vm, id)?, events as u32);
    if events & !(allowed | NATIVE_ENDINGS | BRANCH) != 0 {
        return raise!(vm, ValueError, "invalid {}event set {events:#x}", if allowed == LOCAL { "local " } else { "" });
    }
    if events & NATIVE_ENDINGS != 0 && !events & (NATIVE_ENDINGS | CALL) != 0 {
        return raise!(vm, ValueError, "cannot set C_RETURN or C_RAISE events independently");
    }
    if events & BRANCH != 0 {
        events |= BOTH_BRANCHES;
    }
    if tool.name.is_set() {
        Ok(events & !(NATIVE_ENDINGS | BRANCH))
    } else {
        raise!(vm, ValueError, "tool {id} is not in use")
    }
}

fn record<'a>(vm: &Vm, id: i32, code: &'a Value) -> PyResult<&'a Record> {
    let Some(code) = code.downcast::<Code>() else { return raise!(vm, TypeError, "code must be a code object") };
    tool(vm, id)?;
    Record::of(vm, code)
}

/// Stores the events that a tool wants, from one code object or from all.
fn change_events(stored: &Cell<u32>, events: u32, only: Option<&Record>) {
    let before = stored.replace(events);
    let is_listening =
        |tool: &Tool| tool.events.get() != 0 || tool.watched.borrow().iter().any(|code| code.get().is_some());
    let was_on = RUNTIME.monitors_all_threads.replace(TOOLS.iter().any(is_listening));
    if events & !before != 0 {
        marks::widen(only);
    } else if events != before || was_on != RUNTIME.monitors_all_threads.get() {
        marks::narrow(only);
    }
}

#[methods]
mod functions {
    /// Claim a tool number.
    #[function("(tool_id, name, /)")]
    fn use_tool_id(vm: &Vm, id: i32, name: Value) -> PyResult<()> {
        let (tool, name) =
            (tool(vm, id)?, name.into_ref::<Str>().or_else(|_| raise!(vm, ValueError, "tool name must be a str"))?);
        if tool.name.is_set() {
            return raise!(vm, ValueError, "tool {id} is already in use");
        }
        tool.name.set(name);
        Ok(())
    }

    /// Remove all of a tool's events and callbacks.
    #[function("(tool_id, /)")]
    fn clear_tool_id(vm: &Vm, id: i32) -> PyResult<()> {
        let tool = tool(vm, id)?;
        for code in tool.watched.take().iter().filter_map(|code| code.get()) {
            record(vm, id, &code)?.plan().local_events[id as usize].set(0);
        }
        change_events(&tool.events, 0, None);
        tool.callbacks.iter().for_each(OptField::clear);
        Ok(())
    }

    /// Clear a tool and give its number up.
    #[function("(tool_id, /)")]
    fn free_tool_id(vm: &Vm, id: i32) -> PyResult<()> {
        clear_tool_id(vm, id)?;
        tool(vm, id).map(|tool| tool.name.clear())
    }

    /// Return the name of the tool that has a number, or None.
    #[function("(tool_id, /)")]
    fn get_tool(vm: &Vm, id: i32) -> PyResult<Option<Ref<Str>>> {
        tool(vm, id).map(|tool| tool.name.get())
    }

    /// Set a tool's callback for one event, and return the previous one.
    #[function("(tool_id, event, func, /)")]
    fn register_callback(vm: &Vm, id: i32, event: i32, callback: Option<Value>) -> PyResult<Option<Value>> {
        let tool = tool(vm, id)?;
        if event.count_ones() != 1 {
            return raise!(vm, ValueError, "The callback can only be set for one event at a time");
        }
        let Some(slot) = tool.callbacks.get(event.trailing_zeros() as usize) else {
            return raise!(vm, ValueError, "invalid event {event}");
        };
        vm.audit("sys.monitoring.register_callback", || tuple![callback.clone()])?;
        if event as u32 == BRANCH {
            [Event::BranchLeft, Event::BranchRight]
                .into_iter()
                .for_each(|side| tool.callbacks[side as usize].set(callback.clone()));
        } else if event as u32 & BOTH_BRANCHES != 0 {
            tool.callbacks[BRANCH.ilog2() as usize].clear();
        }
        Ok(slot.replace(callback))
    }

    /// Return the events that a tool hears from all code.
    #[function("(tool_id, /)")]
    fn get_events(vm: &Vm, id: i32) -> PyResult<u32> {
        tool(vm, id).map(|tool| tool.events.get())
    }

    /// Set the events that a tool hears from all code.
    #[function("(tool_id, event_set, /)")]
    fn set_events(vm: &Vm, id: i32, events: i32) -> PyResult<()> {
        change_events(&tool(vm, id)?.events, checked_events(vm, id, events, BRANCH - 1)?, None);
        Ok(())
    }

    /// Return the events that a tool hears from one code object.
    #[function("(tool_id, code, /)")]
    fn get_local_events(vm: &Vm, id: i32, code: &Value) -> PyResult<u32> {
        record(vm, id, code).map(|record| record.plan().local_events[id as usize].get())
    }

    /// Set the events that a tool hears from one code object.
    #[function("(tool_id, code, event_set, /)")]
    fn set_local_events(vm: &Vm, id: i32, code: &Value, events: i32) -> PyResult<()> {
        let (record, events, watched) =
            (record(vm, id, code)?, checked_events(vm, id, events, LOCAL)?, &tool(vm, id)?.watched);
        let stored = &record.plan().local_events[id as usize];
        match (stored.get(), events) {
            (0, 1..) => watched.borrow_mut().push(WeakRef::new(vm, WeakRef::class(), code, None)?),
            (1.., 0) => watched.borrow_mut().retain(|other| other.get().is_some_and(|other| !other.is(code))),
            _ => {}
        }
        change_events(stored, events, Some(record));
        Ok(())
    }

    /// Turn on again every event that a callback turned off by returning `DISABLE`.
    #[function]
    fn restart_events() {
        if HAS_DISABLED.take() {
            RESTARTS.set(RESTARTS.get().wrapping_add(1));
            if RUNTIME.monitors_all_threads.get() {
                marks::widen(None);
            }
        }
    }

    /// Return, for each event that is on for all code, a bit for each tool that hears it.
    #[function]
    fn _all_events() -> Ref<Dict> {
        let all = Dict::new();
        for (bit, name) in NAMES.iter().enumerate() {
            let tools =
                TOOLS.iter().enumerate().fold(0, |tools, (id, tool)| tools | (tool.events.get() >> bit & 1) << id);
            (tools != 0).then(|| all.define(name, tools));
        }
        all
    }
}
