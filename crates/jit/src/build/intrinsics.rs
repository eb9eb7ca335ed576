//! Builtins that are compiled in place of being called. Each gives up, having emitted at most guards, if its
//! arguments are not the kind that it handles.

use scoria_interp::code::Source;
use scoria_object::{
    BuiltinFunction, Class, CompareOp, Float, Int, List, MethodDescriptor, Module, Object, Ref, Str, Tuple, Type,
    Value, intern,
};

use super::emit::address;
use super::{Builder, Held, Kind, Path};
use crate::ir::{Id, Op, Reason, Region, Rep, Width};
use crate::runtime::leaves;

/// Floats below this in size truncate to an immediate int.
const MAX_TRUNCATED: f64 = (1_u64 << 61) as f64;

impl<'a> Builder<'a> {
    /// The type that a call's first argument is known to have, or has always had.
    pub(super) fn argument_class(&self, id: Id) -> Option<&'a Type> {
        let seen =
            || self.may_speculate().then(|| self.class_with_version(self.instruction().argument_version()?)).flatten();
        self.class_of(id).or_else(seen)
    }

    /// An argument as an immediate int or an unboxed float, by the type of the first.
    fn number(&mut self, id: Id, first: Id) -> Option<Id> {
        let class = self.class_of(id).or_else(|| self.argument_class(first)).filter(|_| self.may_speculate())?;
        if class.is(Float::class()) {
            return Some(self.expect_float(id, false, self.has_wide_floats()));
        }
        (class.is(Int::class()) && !matches!(self.kind(id), Kind::Object(_))).then(|| self.expect_int(id))
    }

    fn as_float(&mut self, id: Id) -> Option<Id> {
        let is_mixed =
            self.class_of(id).is_none() && self.instruction().argument_version().is_none() && self.may_exit();
        let number = if is_mixed { self.expect_float(id, true, self.has_wide_floats()) } else { self.number(id, id)? };
        Some(if self.graph[number].rep == Rep::Float { number } else { self.expect_float(number, true, false) })
    }

    pub(super) fn function_intrinsic(&mut self, builtin: &BuiltinFunction, sources: &[Source]) -> Option<Path> {
        let module = builtin.module.get();
        let module = module.downcast::<Str>().filter(|_| builtin.receiver.is_exactly::<Module>())?.as_ascii()?;
        let values: Vec<_> = sources.iter().map(|&source| self.value(source)).collect();
        let result = match (module, builtin.definition.name, &values[..]) {
            ("builtins", "len", &[value]) if self.kind(value) == Kind::Pair => {
                self.small_int(self.graph[value].arguments.len() as i64)
            }
            ("builtins", "len", &[value]) => {
                let class = self.argument_class(value).filter(|class| Self::keeps_length(class))?;
                let object = self.expect_class(sources[0], class);
                let length = self.length_of(object, class)?;
                self.op(Op::Tag, &[length])
            }
            ("builtins", "isinstance", &[value, classes]) => self.is_instance(sources[0], value, classes)?,
            ("builtins", "id", &[value])
                if self.may_exit() && !self.argument_class(value).is_some_and(|class| class.is(Float::class())) =>
            {
                let word = self.tagged(sources[0]);
                let id = self.call_leaf(address!(leaves::id), &[word], Rep::Word, Region::Fixed);
                self.guard_not_equal(id, 0, Reason::Range);
                self.typed(id, Kind::Int)
            }
            ("builtins", "abs", &[value]) => match self.number(value, value)? {
                float if self.graph[float].rep == Rep::Float => self.op(Op::FloatAbs, &[float]),
                int => {
                    let (two, zero) = (self.word(2), self.small_int(0));
                    let choice = [self.op(Op::Less, &[int, zero]), self.checked(Op::CheckedSub, two, int), int];
                    let result = self.op(Op::Select, &choice);
                    self.typed(result, Kind::Int)
                }
            },
            ("builtins", name @ ("min" | "max"), &[first, second]) if self.may_exit() => {
                let (first, second) = (self.number(first, first)?, self.number(second, first)?);
                if self.graph[first].rep != self.graph[second].rep
                    || self.has_wide_floats() && self.graph[first].rep == Rep::Float
                {
                    return None;
                }
                let second_wins = self.order(if name == "min" { CompareOp::Lt } else { CompareOp::Gt }, second, first);
                let result = self.op(Op::Select, &[second_wins, second, first]);
                if self.graph[result].rep == Rep::Word {
                    self.learn(result, Kind::Int)
                }
                result
            }
            ("builtins", "ord", &[value]) if self.may_exit() && self.argument_class(value)?.is(Str::class()) => {
                let string = self.expect_class(sources[0], Str::class());
                let (length, state) = (
                    self.length_of(string, Str::class())?,
                    self.load_as(Width::U32, Region::Fixed, string, Str::STATE_OFFSET),
                );
                let form = self.op_with(Op::And, state, Str::COMPACT_ASCII);
                self.guard_equal(length, 1, Reason::Range);
                self.guard_equal(form, Str::COMPACT_ASCII, Reason::Range);
                let code = self.load_as(Width::U8, Region::Fixed, string, Str::ASCII_DATA_OFFSET);
                self.op(Op::Tag, &[code])
            }
            ("builtins", "chr", &[value]) if self.may_exit() => {
                let code = self.expect_int(value);
                let code = self.op(Op::Untag, &[code]);
                let is_latin1 = self.op_with(Op::Below, code, 256);
                self.guard(is_latin1, Reason::Range);
                self.character(code)
            }
            ("math", "sqrt", &[value]) => {
                let float = self.as_float(value)?;
                let root = self.op(Op::SquareRoot, &[float]);
                self.expect_number(root)
            }
            ("math", "fabs", &[value]) => {
                let float = self.as_float(value)?;
                self.op(Op::FloatAbs, &[float])
            }
            ("math", name @ ("sin" | "cos" | "exp" | "log"), &[value]) => {
                let functions =
                    [address!(leaves::sin), address!(leaves::cos), address!(leaves::exp), address!(leaves::log)];
                let (function, float) = (
                    functions[["sin", "cos", "exp", "log"].iter().position(|&other| other == name)?],
                    self.as_float(value)?,
                );
                let result = self.call_leaf(function, &[float], Rep::Float, Region::Fixed);
                self.expect_number(result)
            }
            _ => return None,
        };
        self.finish_call(Held::borrowed(result))
    }

    /// The classes in a constant, or in a tuple of constants, if their metaclasses do not customize `isinstance`.
    fn plain_classes(&self, id: Id) -> Option<Vec<Ref<Type>>> {
        let values: Vec<Value> = match self.constant(id) {
            Some(constant) => {
                constant.downcast_exact::<Tuple>().map_or(std::slice::from_ref(&*constant), Tuple::as_slice).to_vec()
            }
            None if self.kind(id) == Kind::Pair => self.graph[id]
                .arguments
                .iter()
                .map(|&item| Some(self.constant(item)?.to_value()))
                .collect::<Option<_>>()?,
            None => return None,
        };
        let check = |metaclass: &Type| metaclass.lookup(intern!("__instancecheck__")).map(|check| check.word());
        let is_plain = |metaclass: &Type| check(metaclass) == check(Type::class()) && self.depend_on(metaclass);
        values
            .into_iter()
            .map(|value| value.into_ref::<Type>().ok().filter(|class| is_plain(class.header().class())))
            .collect()
    }

    fn is_instance(&mut self, source: Source, value: Id, classes: Id) -> Option<Id> {
        let classes = self.plain_classes(classes)?;
        let Some(class) = self.argument_class(value).filter(|class| self.depend_on(class)) else {
            let value = self.may_exit().then(|| self.tagged(source))?;
            let words: Vec<_> = classes.iter().map(|class| self.word(class.address())).collect();
            let arguments = [value, self.scratch_with(&words), self.word(words.len())];
            let answer = self.call_leaf(address!(leaves::is_instance), &arguments, Rep::Word, Region::Fixed);
            self.guard_not_equal(answer, 0, Reason::Type);
            return Some(self.typed(answer, Kind::Bool));
        };
        let answer = classes.iter().any(|other| class.is_subtype_of(other));
        if !answer && !class.reports_own_class() {
            return None;
        }
        if self.class_of(value).is_none() {
            match class.is(Int::class()) || class.is(Float::class()) {
                true => _ = self.number(value, value)?,
                false => _ = self.expect_class(source, class),
            }
        }
        let answer = self.truth(answer);
        Some(self.bool_of(answer))
    }

    /// `type(word)`, borrowed.
    fn type_of(&mut self, word: Id) -> Id {
        let [int, float] = [Int::class(), Float::class()].map(|class| self.word(class.address()));
        let (is_int, is_object) = (self.has_tag(Op::IsInt, word), self.has_tag(Op::IsObject, word));
        // Nothing watches this class, so assigning `__class__` would not invalidate the code.
        let readable = self.or_decoy(is_object, word);
        let class = self.load(Region::Header, readable, Object::CLASS_OFFSET);
        let choice = [is_object, class, self.op(Op::Select, &[is_int, int, float])];
        self.op(Op::Select, &choice)
    }

    pub(super) fn class_intrinsic(&mut self, class: &Type, sources: &[Source]) -> Option<Path> {
        let &[source] = sources else { return None };
        let value = self.value(source);
        let result = if class.is(Float::class()) && !self.has_wide_floats() {
            self.argument_class(value)?;
            self.as_float(value)?
        } else if class.is(Int::class()) {
            match self.number(value, value)? {
                float if self.graph[float].rep == Rep::Float => {
                    let bounds = [self.op(Op::FloatAbs, &[float]), self.float(MAX_TRUNCATED)];
                    let fits = self.op(Op::FloatLess, &bounds);
                    self.guard(fits, Reason::Range);
                    let int = self.op(Op::FloatToInt, &[float]);
                    self.op(Op::Tag, &[int])
                }
                int => int,
            }
        } else if class.is(Str::class()) && self.may_exit() && self.argument_class(value)?.is(class) {
            self.expect_class(source, class);
            let string = self.take(source);
            return self.finish_call(string);
        } else if class.is(Type::class()) {
            let Some(known) = self.class_of(value) else {
                let word = self.tagged(source);
                let class = self.type_of(word);
                self.retain(class);
                return self.finish_call(Held::owned(class));
            };
            let known = self.word(known.address());
            self.retain(known);
            return self.finish_call(Held::owned(known));
        } else {
            return None;
        };
        self.finish_call(Held::borrowed(result))
    }

    pub(super) fn method_intrinsic(
        &mut self,
        method: &MethodDescriptor,
        receiver: Id,
        sources: &[Source],
    ) -> Option<Path> {
        match (method.definition.name, sources) {
            ("append", &[item]) if method.owner.is(List::class()) && self.may_speculate() => {
                self.append(receiver, item);
                let none = self.none();
                self.finish_call(Held::borrowed(none))
            }
            ("get", [_] | [_, _]) if method.owner.is(scoria_object::Dict::class()) => self.dict_get(receiver, sources),
            ("pop", []) if method.owner.is(List::class()) && self.may_exit() => {
                let item = self.call_leaf(address!(leaves::pop_list), &[receiver], Rep::Word, Region::Header);
                self.guard_not_equal(item, 0, Reason::Range);
                self.finish_call(Held::owned(item))
            }
            _ => None,
        }
    }
}
