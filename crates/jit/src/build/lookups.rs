//! Dicts, sets and membership. Where keys have been plain, the runtime is called as a leaf: nothing is saved or counted
//! for the call, and any other key is an exit.

use scoria_interp::code::{Instruction, Source, seen};
use scoria_object::{Class, Dict, FrozenSet, Set, Tuple};

use super::emit::address;
use super::kinds::Kind;
use super::ownership::Held;
use super::{Builder, Path};
use crate::ir::{Id, Op, Reason, Region, Rep};
use crate::runtime::{leaves, operations};

/// The most constants that `in` compares an int with in line.
const MAX_COMPARED: usize = 6;

impl Builder<'_> {
    fn has_plain_keys(&self) -> bool {
        !self.instruction().has_seen(seen::IRREGULAR) && self.may_exit()
    }

    /// Calls a leaf that answers zero if it cannot do its work.
    fn try_leaf(&mut self, function: usize, arguments: &[Id], region: Region) -> Id {
        let result = self.call_leaf(function, arguments, Rep::Word, region);
        self.guard_not_equal(result, 0, Reason::Range);
        result
    }

    /// `dict[key]`
    pub(super) fn dict_item(&mut self, sources: [Source; 2]) -> Path {
        let [dict, key] = sources.map(|source| self.tagged(source));
        let item = if self.has_plain_keys() {
            let no_default = self.word(0);
            Held::borrowed(self.try_leaf(address!(leaves::dict_value), &[dict, key, no_default], Region::Fixed))
        } else {
            Held::owned(self.call(address!(operations::dict_item), &[dict, key]))
        };
        self.produce(&sources, item)
    }

    /// `dict[key] = value`
    pub(super) fn store_dict_item(&mut self, sources: [Source; 3]) -> Option<Path> {
        let [value, dict, key] = self.has_plain_keys().then(|| sources.map(|source| self.tagged(source)))?;
        let old = self.try_leaf(address!(leaves::replace_dict_value), &[dict, key, value], Region::Header);
        self.state.finished.push(Held::owned(old));
        self.consume(&sources);
        Some(self.finish())
    }

    /// `dict.get(key, default)`
    pub(super) fn dict_get(&mut self, dict: Id, sources: &[Source]) -> Option<Path> {
        let key = self.value(sources[0]);
        self.argument_class(key).filter(|class| class.hashes_plainly() && self.may_exit())?;
        let key = self.tagged(sources[0]);
        let default = if let Some(&default) = sources.get(1) { self.tagged(default) } else { self.none() };
        let value = self.try_leaf(address!(leaves::dict_value), &[dict, key, default], Region::Fixed);
        self.finish_call(Held::borrowed(value))
    }

    /// Whether an int is one of a few constant ones.
    fn is_among_ints(&mut self, item: Id, container: Id) -> Option<Id> {
        let constants = self.constant_as::<Tuple>(container).filter(|tuple| tuple.len() <= MAX_COMPARED)?;
        (self.kind(item) == Kind::Int && constants.iter().all(|constant| constant.as_small_int().is_some())).then(
            || {
                constants.iter().fold(self.truth(false), |found, constant| {
                    let equal = self.op_with(Op::Equal, item, constant.word());
                    self.op(Op::Or, &[found, equal])
                })
            },
        )
    }

    fn is_member(&mut self, item: Source, container: Source) -> Id {
        let values = [item, container].map(|source| self.value(source));
        if let Some(found) = self.is_among_ints(values[0], values[1]) {
            return found;
        }
        if !self.has_plain_keys() {
            let found = self.fall_back("contains", address!(operations::contains), &[container, item]);
            return self.is_true(found);
        }
        let function = match self.class_of(values[1]) {
            Some(class) if class.is(Dict::class()) => address!(leaves::dict_contains),
            Some(class) if class.is(Set::class()) || class.is(FrozenSet::class()) => address!(leaves::set_contains),
            _ => address!(leaves::contains),
        };
        let arguments = self.all_tagged(&[container, item]);
        let found = self.try_leaf(function, &arguments, Region::Fixed);
        self.is_true(found)
    }

    pub(super) fn contains(&mut self, item: Source, container: Source) -> Path {
        if !self.instruction().has_seen(seen::KINDS) && self.may_exit() {
            return self.exit(Reason::Unreached);
        }
        let found = self.is_member(item, container);
        let result = self.with_sense(found, self.instruction().has(Instruction::SENSE));
        let result = self.bool_of(result);
        self.produce(&[item, container], Held::borrowed(result))
    }
}
