//! Native functions, and the descriptors that the interpreter's caches see through.

use std::cell::Cell;

use crate::foreign::{GetSetDef, MemberDef, MethodDef};
use crate::native::{FunctionDef, PropertyDef};
use crate::{Class, Field, Object, OptField, Ref, Str, Type, Value, assert_offsets, class, flags};

/// A native function, or a native method with its receiver.
#[class(name = "builtin_function_or_method", weakref, flags = flags::SHOWS_FIELDS)]
pub struct BuiltinFunction {
    head: Object,
    /// Like `c_vectorcall`, null until C sees the function.
    pub c_definition: Cell<*const MethodDef>,
    /// The module, the class or the instance.
    pub receiver: Value,
    #[member(name = "__module__")]
    pub module: Field,
    #[untraced]
    pub definition: &'static FunctionDef,
    pub c_vectorcall: Cell<usize>,
}

assert_offsets!(BuiltinFunction: c_definition @ 16, receiver @ 24, module @ 32, c_vectorcall @ 48);

impl BuiltinFunction {
    pub fn new(definition: &'static FunctionDef, receiver: Value, module: Value) -> Ref<Self> {
        let (c_definition, c_vectorcall) = Default::default();
        Self { head: Object::NEW, c_definition, receiver, module: Field::new(module), definition, c_vectorcall }
            .create()
    }
}

macro_rules! native_descriptors {
    ($($(#[$attribute:meta])* $name:ident($definition:ty, $c_definition:ty);)*) => {$(
        $(#[$attribute])*
        pub struct $name {
            head: Object,
            #[member(readonly, name = "__objclass__")]
            pub owner: Ref<Type>,
            #[member(readonly, name = "__name__")]
            #[untraced]
            pub name: Ref<Str>,
            #[untraced]
            pub definition: &'static $definition,
            pub c_definition: Cell<*const $c_definition>,
            pub c_vectorcall: Cell<usize>,
        }

        assert_offsets!($name: owner @ 16, name @ 24, c_definition @ 40);

        impl $name {
            pub fn new(owner: &Type, definition: &'static $definition) -> Ref<Self> {
                Self::named(owner, Str::intern(definition.name), definition)
            }

            pub fn named(owner: &Type, name: Ref<Str>, definition: &'static $definition) -> Ref<Self> {
                let (c_definition, c_vectorcall) = Default::default();
                Self { head: Object::NEW, owner: owner.to_ref(), name, definition, c_definition, c_vectorcall }.create()
            }
        }
    )*};
}

native_descriptors! {
    /// A method of a native class.
    #[class(name = "method_descriptor", flags = flags::METHOD_DESCRIPTOR | flags::SHOWS_FIELDS)]
    MethodDescriptor(FunctionDef, MethodDef);
    /// A class method of a native class.
    #[class(name = "classmethod_descriptor", flags = flags::SHOWS_FIELDS)]
    ClassMethodDescriptor(FunctionDef, MethodDef);
    /// A computed attribute of a native class.
    #[class(name = "getset_descriptor")]
    GetSet(PropertyDef, GetSetDef);
}

impl GetSet {
    /// The C definition, which stands in for `definition` if there is one.
    #[inline]
    pub fn foreign(&self) -> Option<&GetSetDef> {
        // SAFETY: an extension keeps the definition for as long as its type.
        unsafe { self.c_definition.get().as_ref() }
    }
}

/// One of a class's `__slots__`, or a field of a native class.
#[class(name = "member_descriptor")]
pub struct SlotMember {
    head: Object,
    #[member(readonly, name = "__objclass__")]
    pub owner: Ref<Type>,
    #[member(readonly, name = "__name__")]
    pub name: Ref<Str>,
    offset: usize,
    /// The definition of a field of a type from C.
    #[untraced]
    pub foreign: Option<&'static MemberDef>,
    #[untraced]
    pub native: Option<&'static PropertyDef>,
}

impl SlotMember {
    pub fn new(owner: &Type, name: Ref<Str>, offset: usize) -> Ref<Self> {
        assert!(owner.data().member_offsets.contains(&(offset as u32)));
        Self { head: Object::NEW, owner: owner.to_ref(), name, offset, foreign: None, native: None }.create()
    }

    pub fn for_field(owner: &Type, definition: &'static PropertyDef) -> Ref<Self> {
        let (owner, name) = (owner.to_ref(), Str::intern(definition.name));
        Self { head: Object::NEW, owner, name, offset: 0, foreign: None, native: Some(definition) }.create()
    }

    pub fn for_foreign_field(owner: &Type, name: Ref<Str>, definition: &'static MemberDef) -> Ref<Self> {
        Self { head: Object::NEW, owner: owner.to_ref(), name, offset: 0, foreign: Some(definition), native: None }
            .create()
    }

    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Whether instances of `class` have this slot.
    pub fn applies_to(&self, class: &Type) -> bool {
        class.is_subtype_of(&self.owner) && class.data().member_offsets.contains(&(self.offset as u32))
    }

    /// The slot in `instance`, if it has one.
    pub fn field<'a>(&self, instance: &'a Value) -> Option<&'a OptField> {
        // SAFETY: the instance's type lists the offset as one of its slots.
        instance
            .as_object()
            .filter(|object| self.applies_to(object.class()))
            .map(|object| unsafe { object.at(self.offset as isize) })
    }
}

/// An attribute that functions compute, set and delete.
#[class(name = "property", subclassable)]
#[derive(Default)]
pub struct Property {
    head: Object,
    #[member(readonly)]
    pub fget: OptField,
    #[member(readonly)]
    pub fset: OptField,
    #[member(readonly)]
    pub fdel: OptField,
    pub doc: OptField,
    pub name: OptField,
    pub doc_is_getters: Cell<bool>,
}

/// A function that is bound to the class and not to the instance.
#[class(name = "classmethod", subclassable, dict)]
#[derive(Default)]
pub struct ClassMethod {
    head: Object,
    #[member(readonly, name = "__func__")]
    pub callable: Field,
}

/// A function in a class that is bound to nothing.
#[class(name = "staticmethod", subclassable, dict)]
#[derive(Default)]
pub struct StaticMethod {
    head: Object,
    #[member(readonly, name = "__func__")]
    pub callable: Field,
}

impl ClassMethod {
    pub fn new(callable: Value) -> Ref<Self> {
        Self { head: Object::NEW, callable: Field::new(callable) }.create()
    }
}

impl StaticMethod {
    pub fn new(callable: Value) -> Ref<Self> {
        Self { head: Object::NEW, callable: Field::new(callable) }.create()
    }
}

/// Looks attributes up in the classes that follow one in an object's MRO.
#[class(name = "super", subclassable)]
#[derive(Default)]
pub struct Super {
    head: Object,
    #[member(readonly, name = "__thisclass__")]
    pub this_class: OptField<Ref<Type>>,
    #[member(readonly, name = "__self__")]
    pub instance: OptField,
    #[member(readonly, name = "__self_class__")]
    pub instance_class: OptField<Ref<Type>>,
}

impl Type {
    /// The attribute that `super(after, instance_of_self)` finds, unbound.
    pub fn lookup_after(&self, after: &Self, name: &Str) -> Option<Value> {
        let mro = self.mro();
        let classes = mro.iter().filter_map(|class| class.downcast::<Self>()).skip_while(|class| !class.is(after));
        classes.skip(1).find_map(|class| {
            let dict = class.dict();
            let entry = dict.entry_for_str(name)?;
            // So that replacing it changes the version, on which callers cache the answer.
            entry.watch();
            Some(entry.value())
        })
    }
}
