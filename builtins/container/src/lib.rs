//! The methods of the builtin containers, and the builtin iterators.

#![forbid(unsafe_code)]

pub mod adapters;
mod dict;
pub mod dict_views;
mod list;
mod mapping_proxy;
pub mod range;
mod reductions;
mod sequence;
pub mod sequence_iterators;
mod set;
mod slice;
mod sort;
mod tuple;

use scoria_object::builtin::iterators::RangeIterator;
use scoria_object::builtin::mapping_proxy::MappingProxy;
use scoria_object::builtin::mixins::generic;
use scoria_object::prelude::*;
use scoria_object::{Enumerate, FrozenSet, Range, Set};

pub fn install() {
    List::class().extend(&list::list_methods::TABLE);
    Tuple::class().extend(&tuple::tuple_methods::TABLE);
    Dict::class().extend(&dict::dict_methods::TABLE);
    MappingProxy::class().extend(&mapping_proxy::proxy_methods::TABLE);
    Range::class().extend(&range::range_methods::TABLE);
    RangeIterator::class().extend(&range::range_iterator::TABLE);
    Slice::class().extend(&slice::slice_methods::TABLE);
    Set::class().extend(&set::shared_methods::TABLE);
    Set::class().extend(&set::mutable_methods::TABLE);
    FrozenSet::class().extend(&set::shared_methods::TABLE);
    FrozenSet::class().extend(&set::frozen_methods::TABLE);
    for class in [List::class, Tuple::class, Dict::class, MappingProxy::class, Set::class, FrozenSet::class] {
        class().extend(&generic::TABLE);
    }
}

pub fn populate(_: &Vm, builtins: &Module) {
    use adapters::{Filter, Map, Zip};
    let containers = [List::class, Tuple::class, Dict::class, Set::class, FrozenSet::class, Range::class, Slice::class];
    let iterators = [Enumerate::class, Filter::class, Map::class, Zip::class, sequence_iterators::Reversed::class];
    containers.iter().chain(&iterators).for_each(|class| builtins.add_class(class()));
    builtins.add_functions("builtins", &reductions::functions::TABLE);
    builtins.add_functions("builtins", &adapters::functions::TABLE);
}

/// The `__reduce__` of an iterator that is saved as a list of what it has left.
fn reduce_to_list(vm: &Vm, mut remaining: impl Iterator<Item = Value>) -> PyResult<Ref<Tuple>> {
    let list = List::new();
    remaining.try_for_each(|item| vm.check_signals().and_then(|()| list.append(vm, item)))?;
    Ok(tuple![vm.builtin(intern!("iter"))?, tuple![list]])
}
