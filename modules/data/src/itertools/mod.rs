//! `itertools`.

mod combinatoric;
mod grouping;
mod infinite;
mod selecting;

use scoria_builtins_container::sequence_iterators::next_of_list;
use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "itertools",
    doc: "Building blocks for iterators.",
    tables: &[&grouping::functions::TABLE],
    classes: &[
        combinatoric::Product::class,
        combinatoric::Permutations::class,
        combinatoric::Combinations::class,
        combinatoric::CombinationsWithReplacement::class,
        grouping::Accumulate::class,
        grouping::Batched::class,
        grouping::GroupBy::class,
        grouping::Group::class,
        grouping::Pairwise::class,
        grouping::Tee::class,
        grouping::ZipLongest::class,
        infinite::Count::class,
        infinite::Cycle::class,
        infinite::Repeat::class,
        selecting::Chain::class,
        selecting::Compress::class,
        selecting::DropWhile::class,
        selecting::FilterFalse::class,
        selecting::IteratorSlice::class,
        selecting::StarMap::class,
        selecting::TakeWhile::class,
    ],
    ..ModuleDef::EMPTY
};

type Step = PyResult<Option<Value>>;

/// The next item of an iterator that is let go of when it ends or fails.
#[inline(always)]
fn next_or_release(vm: &Vm, source: &OptField) -> Step {
    if let Some(item) = source.get().and_then(|iterator| next_of_list(&iterator)) {
        return Ok(Some(item));
    }
    let item = source.get().map_or(Ok(None), |iterator| vm.next(&iterator));
    if !matches!(item, Ok(Some(_))) {
        source.clear();
    }
    item
}
