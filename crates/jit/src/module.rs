//! `_scoria`, the native half of the `scoria` package.

use scoria_interp::frames;
use scoria_object::Method;
use scoria_object::prelude::*;

use crate::counters::COUNTERS;
use crate::history::History;
use crate::ir::Reason;

pub static MODULES: &[&ModuleDef] = &[&ModuleDef {
    name: "_scoria",
    doc: "The native half of the `scoria` package.",
    tables: &[&functions::TABLE],
    ..ModuleDef::EMPTY
}];

fn dict_of<'a, V: IntoValue>(items: impl IntoIterator<Item = (&'a str, V)>) -> Ref<Dict> {
    let dict = Dict::new();
    items.into_iter().for_each(|(name, value)| dict.define(name, value));
    dict
}

fn describe(site: frames::Position) -> Value {
    (&site.code.qualname, site.code.filename(), site.line()).into_value()
}

fn snake_case(reason: Reason) -> String {
    let words = format!("{reason:?}")
        .chars()
        .flat_map(|letter| letter.is_uppercase().then_some('_').into_iter().chain(letter.to_lowercase()))
        .collect::<String>();
    words[1..].to_owned()
}

#[methods]
mod functions {
    /// The qualified name, file and line of each call in progress, innermost first.
    #[function]
    fn calls(vm: &Vm) -> Vec<Value> {
        frames::call_stack(vm).map(|site| describe(site.position())).collect()
    }

    /// Likewise, with the tasks that await the running one.
    #[function]
    fn awaiting_calls(vm: &Vm) -> Vec<Value> {
        frames::await_stack(vm).into_iter().map(describe).collect()
    }

    /// The runtime's counters, by name.
    #[function]
    fn stats() -> Ref<Dict> {
        dict_of(scoria_object::stats::all())
    }

    /// Whether machine code is installed for a function, or for one of its loops or resumptions.
    #[function("(function, /)")]
    fn is_compiled(vm: &Vm, function: &Value) -> PyResult<bool> {
        let Some(function) =
            function.downcast::<Method>().map_or(function, |method| &method.function).downcast::<Function>()
        else {
            return raise!(
                vm,
                TypeError,
                "is_compiled() argument must be a Python function, not {}",
                function.type_name()
            );
        };
        Ok(scoria_interp::code::Record::existing(function.code())
            .is_some_and(|record| History::of(record).has_installed_code()))
    }

    /// The JIT's counters, with its exits and its fallbacks by reason.
    #[function]
    fn jit_stats() -> Ref<Dict> {
        let reasons: Vec<_> = Reason::ALL.iter().copied().map(snake_case).collect();
        let totals = [
            ("compilations", &COUNTERS.compilations),
            ("invalidations", &COUNTERS.invalidations),
            ("code_bytes", &COUNTERS.code_bytes),
        ];
        let stats = dict_of(totals.map(|(name, counter)| (name, counter.get())));
        stats.define("exits", dict_of(reasons.iter().map(String::as_str).zip(COUNTERS.exits.iter().map(Cell::get))));
        let fallbacks: Vec<_> =
            COUNTERS.fallbacks.borrow().iter().map(|(name, &count)| (name.to_lowercase(), count)).collect();
        stats.define("fallbacks", dict_of(fallbacks.iter().map(|(name, count)| (name.as_str(), *count))));
        stats
    }
}
