//! The interpreter's helpers. Most are simply called, and a few have a shorter way for the type that they have met.

use scoria_interp::Coroutine;
use scoria_interp::code::Source;
use scoria_interp::helpers::{Helper, awaiting, building, exceptions};
use scoria_object::{Class, Dict, Function, Str, Type, flags};

use super::emit::address;
use super::kinds::Kind;
use super::ownership::Held;
use super::{Builder, Path};
use crate::ir::{Id, Op, Region, Rep, Width};
use crate::runtime::leaves;

impl<'a> Builder<'a> {
    pub(super) fn helper(&mut self) -> Path {
        // SAFETY: the instruction is a `Helper`.
        let (helper, sources) = (unsafe { self.instruction().helper() }, self.operands());
        let values = self.all_tagged(&sources);
        if let Some(path) = self.shortcut(helper, &sources, &values) {
            return path;
        }
        self.note_fallback(helper.name);
        let arguments = [self.function().id, self.scratch_with(&values), self.word(values.len())];
        let result = self.call(helper.run as usize, &arguments);
        let is_any = |others: &[&Helper]| others.iter().any(|other| std::ptr::eq(helper, *other));
        if is_any(&[&building::DICT]) {
            self.typed(result, Kind::object::<Dict>());
        } else if is_any(&[&scoria_interp::helpers::functions::FUNCTION]) {
            self.typed(result, Kind::object::<Function>());
        }
        self.produce(&sources, Held::owned(result))
    }

    /// The class that a helper's first operand has always had.
    fn first_class(&self, values: &[Id]) -> Option<&'a Type> {
        self.other_class(*values.first()?).filter(|_| self.may_exit())
    }

    /// Ends a helper whose result is its first operand.
    fn pass_through(&mut self, sources: &[Source]) -> Path {
        let value = self.take(sources[0]);
        self.produce(&sources[1..], value)
    }

    /// `None` where the helper must still be called.
    fn shortcut(&mut self, helper: &Helper, sources: &[Source], values: &[Id]) -> Option<Path> {
        let is = |other: &Helper| std::ptr::eq(helper, other);
        if is(&awaiting::AWAITABLE) {
            self.await_new_coroutine(sources, values[0]);
            None
        } else if is(&building::DICT) && values.is_empty() {
            let dict = self.call_leaf(address!(leaves::new_dict), &[], Rep::Word, Region::Fixed);
            let dict = self.typed(dict, Kind::object::<Dict>());
            Some(self.produce(&[], Held::owned(dict)))
        } else if is(&building::DICT_ADD) && self.kind(values[2]) == Kind::object::<Dict>() {
            let key_class = self.class_of(values[0]).or_else(|| self.first_class(values))?;
            (key_class.hashes_plainly() && self.may_exit())
                .then(|| self.store_dict_item([sources[1], sources[2], sources[0]]))?
        } else if is(&building::FORMAT) && values.len() == 1
            || is(&building::CONVERT) && self.constant(values[1])?.as_small_int() == Some(1)
        {
            let class = self.first_class(values).filter(|class| class.is(Str::class()))?;
            self.expect_class(sources[0], class);
            Some(self.pass_through(sources))
        } else if is(&exceptions::CONTEXT_METHOD) || is(&exceptions::CONTEXT_RECEIVER) {
            let (class, which) = (self.first_class(values)?, self.constant(values[1])?.as_small_int()?);
            let method = class
                .lookup(exceptions::context_method_name(which as u32))
                .filter(|method| method.class().has_flag(flags::METHOD_DESCRIPTOR))?;
            self.expect_class(sources[0], class);
            let method = Held::borrowed(self.word(method.word()));
            Some(if is(&exceptions::CONTEXT_METHOD) {
                self.produce(sources, method)
            } else {
                self.pass_through(sources)
            })
        } else {
            None
        }
    }

    /// A coroutine that has not started is its own iterator.
    fn await_new_coroutine(&mut self, sources: &[Source], awaited: Id) {
        let actual = self.type_word(awaited);
        let is_coroutine = self.op_with(Op::Equal, actual, Coroutine::class().address());
        let state = self.either(
            is_coroutine,
            |builder| builder.load_as(Width::U8, Region::Volatile, awaited, Coroutine::STATE_OFFSET),
            |builder| builder.word(1),
        );
        let is_new = self.op_with(Op::Equal, state, 0);
        let _ = self.case(is_new, |builder| builder.pass_through(sources));
    }
}
