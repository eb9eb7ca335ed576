//! `gc`: control of the cycle collector. Its young generation is number 0, and the rest is number 2.

use std::time::Instant;

use scoria_interp::generator::Resumable;
use scoria_object::heap::collector::{self, COLLECTOR, Generation};
use scoria_object::heap::referents;
use scoria_object::heap::tracking::TABLE as TRACKED;
use scoria_object::prelude::*;

const STATS: i32 = 1;
const SAVE_ALL: i32 = 32;

pub static MODULE: ModuleDef = ModuleDef {
    name: "gc",
    doc: "Control of the collector that frees reference cycles.",
    tables: &[&functions::TABLE],
    classes: &[],
    initialize: |_, module| {
        module.add("garbage", STATE.garbage.get_or_init(List::new));
        module.add("callbacks", STATE.callbacks.get_or_init(List::new));
        for (name, flag) in
            [("STATS", STATS), ("COLLECTABLE", 2), ("UNCOLLECTABLE", 4), ("SAVEALL", SAVE_ALL), ("LEAK", 6 | SAVE_ALL)]
        {
            module.add(&format!("DEBUG_{name}"), flag);
        }
        COLLECTOR.observer.set(Some(observe));
        Ok(())
    },
};

struct State {
    garbage: OptField<Ref<List>>,
    callbacks: OptField<Ref<List>>,
    debug: Cell<i32>,
    started: Cell<Option<Instant>>,
    /// The collector paces its full collections by itself, so these are only reported back.
    older_thresholds: [Cell<i32>; 2],
    /// The generation that `collect` was asked for.
    requested: Cell<Option<usize>>,
    /// Collections and objects freed, by generation.
    totals: [Cell<(usize, usize)>; 3],
}

static STATE: Global<State> = Global::new(State {
    garbage: OptField::empty(),
    callbacks: OptField::empty(),
    debug: Cell::new(0),
    started: Cell::new(None),
    older_thresholds: [const { Cell::new(10) }; 2],
    requested: Cell::new(None),
    totals: [const { Cell::new((0, 0)) }; 3],
});

fn report(fields: [(&str, usize); 3]) -> Value {
    let report = Dict::new();
    fields.into_iter().for_each(|(name, count)| report.define(name, count));
    report.into()
}

fn print_statistics(vm: &Vm, generation: usize, found: Option<usize>) {
    let text = match found {
        None => {
            STATE.started.set(Some(Instant::now()));
            let (young, frozen) = (tracked(Generation::Young).count(), collector::frozen_count());
            let old = tracked(Generation::All).count() - young;
            format!(
                "gc: collecting generation {generation}...\ngc: objects in each generation: {young} 0 {old}\n\
                 gc: objects in permanent generation: {frozen}\n"
            )
        }
        Some(found) => {
            let seconds = STATE.started.take().map_or(0.0, |started| started.elapsed().as_secs_f64());
            format!("gc: done, {found} unreachable, 0 uncollectable, {seconds:.4}s elapsed\n")
        }
    };
    vm.run_aside(|| {
        let stream = vm.sys_attribute(intern!("stderr")).unwrap_or_default();
        _ = vm.call_method(&stream, intern!("write"), &[text.into_value()]).map_err(|_| vm.clear_error());
    });
}

fn observe(vm: &Vm, generation: Generation, found: Option<usize>) {
    let number = STATE.requested.get().unwrap_or(if generation == Generation::All { 2 } else { 0 });
    found.inspect(|found| STATE.totals[number].update(|(runs, freed)| (runs + 1, freed + found)));
    if STATE.debug.get() & STATS != 0 {
        print_statistics(vm, number, found);
    }
    let Some(callbacks) = STATE.callbacks.get().filter(|callbacks| !callbacks.is_empty()) else { return };
    let details = report([("generation", number), ("collected", found.unwrap_or(0)), ("uncollectable", 0)]);
    let arguments = tuple![if found.is_some() { "stop" } else { "start" }, details];
    vm.run_aside(|| {
        for callback in callbacks.iter().filter(|callback| vm.call(callback, &arguments).is_err()) {
            vm.report_unraisable("Exception ignored while calling GC callback", Some(&callback));
        }
    });
}

fn tracked(generation: Generation) -> impl Iterator<Item = Value> {
    collector::tracked_objects(generation).into_iter().map(Value::from)
}

/// Goes before listing up to `count` objects, in a vector that doubles as it grows.
fn ensure_room_to_list(vm: &Vm, count: usize) -> PyResult<()> {
    vm.ensure_room(4 * count * size_of::<Value>())
}

/// The variables of a generator or coroutine that is running, which the collector does not see.
fn running_variables(vm: &Vm, holder: &Value) -> PyResult<Vec<Value>> {
    let is_running = Resumable::of(holder).is_some_and(|resumable| !resumable.is_waiting() && !resumable.is_finished());
    for name in [intern!("cr_frame"), intern!("gi_frame"), intern!("ag_frame")].into_iter().filter(|_| is_running) {
        if let Some(frame) = vm.lookup_attr(holder, name)? {
            return vm.collect(&vm.call_method(&vm.get_attr(&frame, intern!("f_locals"))?, intern!("values"), &[])?);
        }
    }
    Ok(Vec::new())
}

#[methods]
mod functions {
    /// Turn automatic collection on.
    #[function]
    fn enable() {
        COLLECTOR.enabled.set(true);
    }

    /// Turn automatic collection off.
    #[function]
    fn disable() {
        COLLECTOR.enabled.set(false);
    }

    /// Say whether automatic collection is on.
    #[function]
    fn isenabled() -> bool {
        COLLECTOR.enabled.get()
    }

    /// Collect now, and return the number of unreachable objects found.
    #[function("(generation=2)")]
    fn collect(vm: &Vm, generation: i32) -> PyResult<usize> {
        let Ok(number @ 0..=2) = usize::try_from(generation) else {
            return raise!(vm, ValueError, "invalid generation");
        };
        let outer = STATE.requested.replace(Some(number));
        let found = collector::collect(vm, if number == 0 { Generation::Young } else { Generation::All });
        STATE.requested.set(outer);
        collector::reset_pacing();
        Ok(found)
    }

    /// Set the debugging flags. With `DEBUG_SAVEALL`, unreachable objects go to `garbage`.
    #[function("(flags, /)")]
    fn set_debug(flags: i32) {
        STATE.debug.set(flags);
        COLLECTOR.save_garbage.set(STATE.garbage.get().filter(|_| flags & SAVE_ALL != 0));
    }

    /// Return the debugging flags.
    #[function]
    fn get_debug() -> i32 {
        STATE.debug.get()
    }

    /// Set how many new containers start a collection. Zero means that none does.
    #[function("(threshold0, threshold1=<unrepresentable>, threshold2=<unrepresentable>, /)")]
    fn set_threshold(young: i32, second: Option<i32>, third: Option<i32>) {
        COLLECTOR.threshold.set(young.max(0) as usize);
        collector::reset_pacing();
        STATE
            .older_thresholds
            .iter()
            .zip([second, third])
            .for_each(|(cell, given)| cell.set(given.unwrap_or(cell.get())));
    }

    /// Return the thresholds.
    #[function]
    fn get_threshold() -> (usize, i32, i32) {
        (COLLECTOR.threshold.get(), STATE.older_thresholds[0].get(), STATE.older_thresholds[1].get())
    }

    /// Return the number of containers made since the last collection, and two zeros.
    #[function]
    fn get_count(vm: &Vm) -> PyResult<(usize, i32, i32)> {
        ensure_room_to_list(vm, collector::young_count())?;
        Ok((tracked(Generation::Young).count(), 0, 0))
    }

    /// Return the number of collections and of objects freed, for each generation.
    #[function]
    fn get_stats() -> Vec<Value> {
        let totals = STATE.totals.iter().map(Cell::get);
        totals
            .map(|(runs, freed)| report([("collections", runs), ("collected", freed), ("uncollectable", 0)]))
            .collect()
    }

    /// Return the objects that the collector tracks, or those of one generation.
    #[function("(generation=None)")]
    fn get_objects(vm: &Vm, generation: Option<isize>) -> PyResult<Vec<Value>> {
        vm.audit("gc.get_objects", || tuple![generation.unwrap_or(-1)])?;
        ensure_room_to_list(vm, TRACKED.top.get())?;
        match generation {
            None | Some(-1) => Ok(tracked(Generation::All).collect()),
            Some(0) => Ok(tracked(Generation::Young).collect()),
            Some(1) => Ok(Vec::new()),
            Some(2) => {
                let mut all: Vec<_> = tracked(Generation::All).collect();
                all.truncate(all.len() - tracked(Generation::Young).count());
                Ok(all)
            }
            Some(3..) => {
                raise!(vm, ValueError, "generation parameter must be less than the number of available generations (3)")
            }
            Some(_) => raise!(vm, ValueError, "generation parameter cannot be negative"),
        }
    }

    /// Return the objects that the given ones refer to.
    #[function("(*objs)")]
    fn get_referents(vm: &Vm, objects: &[Value]) -> PyResult<Vec<Value>> {
        vm.audit("gc.get_referents", || tuple![Tuple::from_slice(objects)])?;
        referents_of(vm, objects)
    }

    fn referents_of(vm: &Vm, objects: &[Value]) -> PyResult<Vec<Value>> {
        let mut found = Vec::new();
        for object in objects.iter().filter_map(Value::as_object).filter(|object| object.is_tracked()) {
            found.try_extend(vm, &referents(vm, object)?)?;
        }
        Ok(found)
    }

    /// Return the tracked objects that refer to any of the given ones.
    #[function("(*objs)")]
    fn get_referrers(vm: &Vm, objects: &[Value]) -> PyResult<Vec<Value>> {
        vm.audit("gc.get_referrers", || tuple![Tuple::from_slice(objects)])?;
        ensure_room_to_list(vm, TRACKED.top.get())?;
        let is_wanted = |child: &Value| objects.iter().any(|object| object.is(child));
        let mut holders = Vec::new();
        for holder in tracked(Generation::All) {
            let mut children =
                referents_of(vm, std::slice::from_ref(&holder))?.into_iter().chain(running_variables(vm, &holder)?);
            if children.any(|child| is_wanted(&child)) {
                holders.push(holder);
            }
        }
        Ok(holders)
    }

    /// Say whether the collector tracks the object.
    #[function("(obj, /)")]
    fn is_tracked(object: &Value) -> bool {
        object.as_object().is_some_and(Object::is_tracked)
    }

    /// Say whether the object's finalizer has run.
    #[function("(obj, /)")]
    fn is_finalized(object: &Value) -> bool {
        object.as_object().is_some_and(Object::is_finalized)
    }

    /// Exempt every object that exists now from future collections.
    #[function]
    fn freeze() {
        collector::freeze();
    }

    /// Let the frozen objects be collected again.
    #[function]
    fn unfreeze() {
        collector::unfreeze();
    }

    /// Return the number of frozen objects.
    #[function]
    fn get_freeze_count() -> usize {
        collector::frozen_count()
    }
}
