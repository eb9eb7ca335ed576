//! What is known about a value's type, how to find out more, and changing its representation.

use std::mem::offset_of;

use scoria_interp::activation::EMPTY;
use scoria_interp::code::Source;
use scoria_object::value::decode_float;
use scoria_object::{Bool, Borrowed, Class, Float, Int, Object, Type, Value};

use super::emit::address;
use super::{Builder, Held};
use crate::history::History;
use crate::ir::{Id, Op, Reason, Region, Rep, Width};
use crate::runtime::leaves;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Unknown,
    /// An immediate or an immortal, or an unbound variable.
    Uncounted,
    Empty,
    /// An immediate int.
    Int,
    /// An immediate float.
    Float,
    Unboxed,
    /// A variable that is an unboxed float if it is bound, and otherwise the NaN that `EMPTY` decodes to.
    UnboxedOrEmpty,
    Bool,
    /// A heap object of exactly this type.
    Object(*const Type),
    /// A tuple that has not been allocated.
    Pair,
    /// An instance of this class that has not been allocated.
    Instance(*const Type),
}

impl Kind {
    pub fn object<T: Class>() -> Self {
        Self::Object(T::class())
    }

    pub fn of_value(value: &Value) -> Self {
        match value.as_object() {
            _ if value.word() == EMPTY => Self::Empty,
            None if value.as_small_int().is_some() => Self::Int,
            None => Self::Float,
            Some(_) if value.as_bool().is_some() => Self::Bool,
            Some(object) => Self::Object(object.class()),
        }
    }

    pub fn is_unboxed(self) -> bool {
        matches!(self, Self::Unboxed | Self::UnboxedOrEmpty)
    }

    pub fn is_unallocated(self) -> bool {
        matches!(self, Self::Pair | Self::Instance(_))
    }

    /// The kind that it has once it is allocated.
    fn allocated(self) -> Self {
        match self {
            Self::Pair => Self::object::<scoria_object::Tuple>(),
            Self::Instance(class) => Self::Object(class),
            kind => kind,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Unboxed)
    }

    pub fn is_counted(self) -> bool {
        match self {
            Self::Object(class) => !std::ptr::eq(class, Value::none().class()),
            kind => kind == Self::Unknown,
        }
    }

    /// The most precise kind that covers both. Boxing gives an uncounted value unless floats are `wide`.
    pub fn join(self, other: Self, wide: bool) -> Self {
        let is_floating = |kind: Self| kind.is_unboxed() || matches!(kind, Self::Float | Self::Empty);
        let allocates = |kind: Self| wide && kind.is_unboxed();
        match (self, other) {
            _ if self.is_unallocated() || other.is_unallocated() => self.allocated().join(other.allocated(), wide),
            _ if self == other => self,
            _ if self.is_float() && other.is_float() => Self::Unboxed,
            _ if is_floating(self) && is_floating(other) => Self::UnboxedOrEmpty,
            _ if [self, other].into_iter().any(|kind| kind.is_counted() || allocates(kind)) => Self::Unknown,
            _ => Self::Uncounted,
        }
    }
}

impl<'a> Builder<'a> {
    /// The Python value that `id` is, if it is a constant.
    pub(super) fn constant(&self, id: Id) -> Option<Borrowed<'a>> {
        let word = self.graph.constant_of(id).filter(|&word| word != 0 && self.graph[id].rep == Rep::Word)?;
        // SAFETY: a constant that stands for a value is one that the code owns, or one that is being watched.
        Some(unsafe { Borrowed::from_word(word as u64) })
    }

    pub(super) fn kind(&self, id: Id) -> Kind {
        if id == self.empty {
            return Kind::Empty;
        }
        if let Some(constant) = self.constant(id) {
            let kind = Kind::of_value(&constant);
            // The type of a constant is only fixed while it is watched.
            return if let Kind::Object(_) = kind
                && !self.depend_on(constant.class())
            {
                Kind::Unknown
            } else {
                kind
            };
        }
        let defined = self.info.get(id.index()).map_or(Kind::Unknown, |info| info.kind);
        match (self.graph[id].rep, self.graph[id].op) {
            (Rep::Float, _) if defined != Kind::UnboxedOrEmpty => Kind::Unboxed,
            (_, Op::Tag) => Kind::Int,
            (_, Op::Pair) => Kind::Pair,
            _ => self.state.facts.iter().rev().find(|(known, _)| *known == id).map_or(defined, |&(_, kind)| kind),
        }
    }

    /// Records the kind that a new value has wherever it is used. What a guard shows about an older value is for `learn`.
    pub(super) fn typed(&mut self, id: Id, kind: Kind) -> Id {
        self.info(id).kind = kind;
        id
    }

    /// Records a kind that holds from here on.
    pub(super) fn learn(&mut self, id: Id, kind: Kind) {
        if self.kind(id) != kind && self.graph[id].op != Op::Constant {
            self.state.facts.push((id, kind));
        }
    }

    /// Has the code invalidated when `class` changes. False if that cannot be arranged.
    pub(super) fn depend_on(&self, class: &Type) -> bool {
        let mut watched = self.watched.borrow_mut();
        watched.contains(&class.address()) || class.watch(self.dependent.clone()) && watched.insert(class.address())
    }

    /// The exact type of a value, if it is known.
    pub(super) fn class_of(&self, id: Id) -> Option<&'a Type> {
        match self.kind(id) {
            Kind::Int => Some(Int::class()),
            Kind::Float | Kind::Unboxed => Some(Float::class()),
            Kind::Bool => Some(Bool::class()),
            Kind::Pair => Some(scoria_object::Tuple::class()),
            // SAFETY: a kind only names a type that is alive while the graph is being built.
            Kind::Object(class) | Kind::Instance(class) => Some(unsafe { &*class }),
            _ => None,
        }
    }

    /// The type that has a version from feedback, with the code made dependent on it.
    pub(super) fn class_with_version(&self, version: u32) -> Option<&'a Type> {
        let class = Type::with_version(version).filter(|class| self.depend_on(class))?;
        // SAFETY: no Python code runs, and nothing is freed, while the graph is being built.
        Some(unsafe { &*std::ptr::from_ref(&*class) })
    }

    /// Whether a value's tag is the one that `test` checks for.
    pub(super) fn has_tag(&mut self, test: Op, id: Id) -> Id {
        let known = match self.kind(id) {
            Kind::Int => Op::IsInt,
            Kind::Float | Kind::Unboxed | Kind::UnboxedOrEmpty => Op::IsFloat,
            Kind::Bool | Kind::Object(_) | Kind::Pair | Kind::Instance(_) => Op::IsObject,
            Kind::Unknown | Kind::Uncounted | Kind::Empty => return self.op(test, &[id]),
        };
        self.truth(known == test)
    }

    /// The immediate int in `id`, still tagged.
    pub(super) fn expect_int(&mut self, id: Id) -> Id {
        let is_int = self.has_tag(Op::IsInt, id);
        self.guard(is_int, Reason::Type);
        if self.graph.constant_of(is_int) == Some(0) {
            return self.small_int(0);
        }
        self.learn(id, Kind::Int);
        id
    }

    /// The type word of a value that may be an immediate, for which it is zero.
    pub(super) fn type_word(&mut self, id: Id) -> Id {
        if let Some(class) = self.class_of(id) {
            let is_immediate = class.is(Int::class()) || class.is(Float::class());
            return self.word(if is_immediate && !matches!(self.kind(id), Kind::Object(_)) {
                0
            } else {
                class.address()
            });
        }
        let is_object = self.has_tag(Op::IsObject, id);
        let readable = self.or_decoy(is_object, id);
        self.load(Region::Fixed, readable, Object::CLASS_OFFSET)
    }

    /// `object` where `condition` holds, and elsewhere something with no type and no shape. Loading from either needs no branch.
    pub(super) fn or_decoy(&mut self, condition: Id, object: Id) -> Id {
        static DECOY: [u64; 4] = [u64::MAX, 0, 0, 0];
        let decoy = self.pointer(&raw const DECOY[2]);
        self.op(Op::Select, &[condition, object, decoy])
    }

    /// Guards that the value in `source` is a heap object of exactly `class`, and returns it.
    pub(super) fn expect_class(&mut self, source: Source, class: &Type) -> Id {
        let id = self.tagged(source);
        if self.kind(id) == Kind::Object(class) {
            return id;
        }
        if self.class_of(id).is_some() {
            // The feedback came from another caller. What follows is dead, but must not be folded on this value.
            let (never, unknown) = (self.truth(false), self.scratch(0));
            self.guard(never, Reason::Type);
            return unknown;
        }
        let is_object = self.has_tag(Op::IsObject, id);
        self.guard(is_object, Reason::Type);
        let actual = self.load(Region::Fixed, id, Object::CLASS_OFFSET);
        self.guard_equal(actual, class.address(), Reason::Type);
        self.learn(id, Kind::Object(class));
        id
    }

    /// The float in `id`. It may be an int if `allows_int`, and boxed if `is_wide`.
    pub(super) fn expect_float(&mut self, id: Id, allows_int: bool, is_wide: bool) -> Id {
        let from_int = |builder: &mut Self| {
            let int = builder.op(Op::Untag, &[id]);
            builder.op(Op::IntToFloat, &[int])
        };
        let from_box =
            |builder: &mut Self| builder.load_as(Width::Float, Region::Fixed, id, offset_of!(Float, value) as i64);
        match self.kind(id) {
            Kind::Unboxed | Kind::UnboxedOrEmpty => return id,
            Kind::Float => return self.op(Op::Decode, &[id]),
            Kind::Int => return from_int(self),
            kind if kind == Kind::object::<Float>() => return from_box(self),
            Kind::Unknown | Kind::Uncounted => {}
            _ => {
                let never = self.truth(false);
                self.guard(never, Reason::Type);
                return self.float(0.0);
            }
        }
        let is_float = self.op(Op::IsFloat, &[id]);
        if !allows_int && !is_wide {
            self.guard(is_float, Reason::Type);
            self.learn(id, Kind::Float);
            return self.op(Op::Decode, &[id]);
        }
        self.either(
            is_float,
            |builder| builder.op(Op::Decode, &[id]),
            |builder| {
                let is_int = builder.op(Op::IsInt, &[id]);
                if !is_wide {
                    builder.guard(is_int, Reason::Type);
                    return from_int(builder);
                }
                let is_boxed = builder.not(is_int);
                let boxed = |builder: &mut Self| {
                    let class = builder.load(Region::Fixed, id, Object::CLASS_OFFSET);
                    builder.guard_equal(class, Float::class().address(), Reason::Type);
                    from_box(builder)
                };
                if allows_int {
                    return builder.either(is_boxed, boxed, from_int);
                }
                builder.guard(is_boxed, Reason::Type);
                boxed(builder)
            },
        )
    }

    /// Whether floats here have been seen not to fit an immediate.
    pub(super) fn has_wide_floats(&self) -> bool {
        History::of(self.start.record()).has_wide_floats()
    }

    /// The word for an unboxed float. Where floats are wide it may be a new object, and is then owned.
    pub(super) fn box_float(&mut self, float: Id) -> Held {
        let word = self.op(Op::Encode, &[float]);
        let (has_tag, is_number) = (self.op(Op::IsFloat, &[word]), self.op(Op::FloatEqual, &[float, float]));
        let may_be_empty = self.kind(float) == Kind::UnboxedOrEmpty;
        let is_number = match may_be_empty {
            true => {
                let is_empty = self.op_with(Op::Equal, word, EMPTY);
                self.op(Op::Or, &[is_number, is_empty])
            }
            false => is_number,
        };
        if self.has_wide_floats() {
            let fits = self.op(Op::And, &[has_tag, is_number]);
            let allocate =
                |builder: &mut Self| builder.call_leaf(address!(leaves::box_float), &[float], Rep::Word, Region::Fixed);
            return Held::owned(self.either(fits, |_| word, allocate));
        }
        self.guard(has_tag, Reason::WideFloat);
        self.guard(is_number, Reason::WideFloat);
        self.learn(word, if may_be_empty { Kind::Uncounted } else { Kind::Float });
        Held::borrowed(word)
    }

    /// A value of a kind that joins to an unboxed one, unboxed.
    pub(super) fn unbox(&mut self, id: Id) -> Id {
        match self.kind(id) {
            Kind::Empty => self.float(decode_float(EMPTY)),
            kind if kind.is_unboxed() => id,
            _ => self.op(Op::Decode, &[id]),
        }
    }

    /// `True` or `False`.
    pub(super) fn bool_of(&mut self, condition: Id) -> Id {
        let [yes, no] = [true, false].map(|truth| self.word(Value::bool(truth).into_word()));
        let id = self.op(Op::Select, &[condition, yes, no]);
        self.typed(id, Kind::Bool)
    }

    pub(super) fn is_true(&mut self, id: Id) -> Id {
        self.op_with(Op::Equal, id, Value::bool(true).into_word())
    }
}
