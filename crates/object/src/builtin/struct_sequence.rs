//! Native named tuples, such as `os.stat_result`. Hidden fields lie after the tuple's last item.

use std::ffi::CStr;

use crate::native::{ClassSpec, MethodTable, PropertyDef};
use crate::prelude::*;
use crate::{Visitor, heap};

/// Declares a [`StructSequence`] class. A field named `""` is reached only by index.
///
/// ```text
/// static TIMES: StructSequence = struct_sequence!(c"posix.times_result", "Doc.", ["user", "system"]);
/// static STAT: StructSequence = struct_sequence!(c"os.stat_result", "Doc.", ["st_mode"], hidden = ["st_rdev"]);
/// static FLAGS: StructSequence = struct_sequence!(c"sys.flags", "Doc.", ["debug"], constructor = NO_CONSTRUCTOR);
/// ```
#[macro_export]
macro_rules! struct_sequence {
    ($name:literal, $doc:expr, [$($shown:literal),* $(,)?] $(, hidden = [$($hidden:literal),* $(,)?])? $(, constructor = $constructor:path)? $(,)?) => {{
        use $crate::builtin::struct_sequence as sequence;
        const FIELDS: &[&str] = &[$($shown,)* $($($hidden),*)?];
        static MEMBERS: [$crate::native::PropertyDef; FIELDS.len()] = sequence::members(FIELDS);
        static TABLES: [&$crate::native::MethodTable; 2] = [&sequence::METHODS, [$(&$constructor,)? &sequence::CONSTRUCTOR][0]];
        static SPEC: $crate::native::ClassSpec = sequence::spec($name, $doc, &TABLES, &MEMBERS);
        sequence::StructSequence::declare(&SPEC, <[&str]>::len(&[$($shown),*]))
    }};
}

pub use common::TABLE as METHODS;
pub use constructor::TABLE as CONSTRUCTOR;

/// For a class that only the runtime instantiates.
pub static NO_CONSTRUCTOR: MethodTable =
    MethodTable { functions: &[], properties: &[], slots: &[], constructor_signature: "" };

#[repr(C)]
pub struct StructSequence {
    class: Type,
    fields: &'static [PropertyDef],
    shown: usize,
}

/// The layout of instances.
#[class(manual_trace)]
struct Record(Tuple);

pub const fn spec(
    name: &'static CStr,
    doc: &'static str,
    tables: &'static [&'static MethodTable],
    members: &'static [PropertyDef],
) -> ClassSpec {
    ClassSpec { name, doc, base: Some(Tuple::class), tables, members }
}

pub const fn members<const N: usize>(names: &[&'static str]) -> [PropertyDef; N] {
    macro_rules! getters {
        ($($index:literal)*) => { [$(|_, record| Ok(StructSequence::all_fields(record)[$index].clone())),*] };
    }
    const GETTERS: [slots::Unary; 32] =
        getters!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
    let mut members = [const { PropertyDef { name: "", doc: "", is_member: true, get: GETTERS[0], set: None } }; N];
    let mut index = 0;
    while index < N {
        members[index].name = names[index];
        members[index].get = GETTERS[index];
        index += 1;
    }
    members
}

impl StructSequence {
    pub const fn declare(spec: &'static ClassSpec, shown: usize) -> Self {
        Self { class: Type::native::<Record>(spec, 0, 8), fields: spec.members, shown }
    }

    pub fn class(&'static self) -> &'static Type {
        &self.class
    }

    pub fn of(class: &Type) -> Option<&Self> {
        // SAFETY: only `declare` gives a class this layout, and such a class has no subclasses.
        class.has_layout_of::<Record>().then(|| unsafe { class.header().cast() })
    }

    /// An instance with these fields, shown ones first. Those left out are `None`.
    pub fn create(&self, fields: impl IntoIterator<Item = Value>) -> Value {
        let mut given = smallvec::SmallVec::<[Value; 20]>::new();
        given.extend(fields);
        let record = heap::create_with_tail(Record(Tuple::unfilled()), &self.class, 8 * self.fields.len());
        for index in 0..self.fields.len() {
            let field = given.get_mut(index).map(std::mem::take).unwrap_or_default();
            // SAFETY: the tail has room for every field.
            unsafe { record.0.items_pointer().add(index).write(field) };
        }
        record.0.length.set(self.shown);
        record.into()
    }

    /// The shown and the hidden fields of an instance. Empty for any other value.
    pub fn all_fields(instance: &Value) -> &[Value] {
        let Some((class, tuple)) = Self::of(instance.class()).zip(instance.downcast::<Tuple>()) else { return &[] };
        // SAFETY: `create` wrote that many items.
        unsafe { std::slice::from_raw_parts(tuple.items_pointer(), class.fields.len()) }
    }

    /// The fields that the call `class(sequence, dict)` asks for.
    pub fn parse(&self, vm: &Vm, sequence: &Value, dict: Option<&Value>) -> PyResult<Vec<Value>> {
        let (name, least, most) = (self.class.name(), self.shown, self.fields.len());
        if !sequence.is_iterable() {
            return raise!(vm, TypeError, "constructor requires a sequence");
        }
        let mut fields = vm.collect(sequence)?;
        let Ok(dict) = dict.map(|dict| dict.downcast::<Dict>().ok_or(())).transpose() else {
            return raise!(vm, TypeError, "{name}() takes a dict as second arg, if any");
        };
        let given = fields.len();
        if !(least..=most).contains(&given) {
            let wanted = match given < least {
                _ if least == most => format!("a {least}"),
                true => format!("an at least {least}"),
                false => format!("an at most {most}"),
            };
            return raise!(vm, TypeError, "{name}() takes {wanted}-sequence ({given}-sequence given)");
        }
        let named: Vec<_> = self.fields[given..].iter().map(|field| dict?.get_str(&Str::intern(field.name))).collect();
        if named.iter().flatten().count() < dict.map_or(0, Dict::len) {
            return raise!(vm, TypeError, "{name}() got duplicate or unexpected field name(s)");
        }
        fields.extend(named.into_iter().map(Option::unwrap_or_default));
        Ok(fields)
    }

    fn shown_names(&self) -> impl Iterator<Item = &'static str> {
        self.fields[..self.shown].iter().map(|field| field.name).filter(|name| !name.is_empty())
    }

    pub(crate) fn add_class_attributes(&self, dict: &Dict) {
        let names: Vec<Value> = self.shown_names().map(|name| Str::intern(name).into()).collect();
        dict.define("n_sequence_fields", self.shown);
        dict.define("n_fields", self.fields.len());
        dict.define("n_unnamed_fields", self.shown - names.len());
        dict.define("__match_args__", Tuple::from_vec(names));
        dict.remove_str(Str::empty());
    }
}

impl Trace for Record {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        StructSequence::all_fields(&self.as_value()).iter().for_each(|field| visitor.visit(field));
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        // The tuple then releases the hidden fields with its own.
        self.0.length.set(StructSequence::all_fields(&self.as_value()).len());
    }
}

fn class_of(class: &Type) -> &StructSequence {
    StructSequence::of(class).expect("only struct sequences have these methods")
}

#[methods]
mod constructor {
    #[new("(sequence, dict=<unrepresentable>)")]
    fn new(vm: &Vm, class: &Type, sequence: &Value, dict: Option<&Value>) -> PyResult {
        Ok(class_of(class).create(class_of(class).parse(vm, sequence, dict)?))
    }
}

#[methods]
mod common {
    #[slot]
    fn __repr__(vm: &Vm, record: &Tuple) -> PyResult<String> {
        let class = record.header().class();
        let names = class_of(class).fields.iter().map(|field| field.name).filter(|name| !name.is_empty());
        let parts = names.zip(record.iter()).map(|(name, field)| Ok(format!("{name}={}", vm.repr(field)?)));
        Ok(format!("{}({})", class.name(), parts.collect::<PyResult<Vec<_>>>()?.join(", ")))
    }

    #[method]
    fn __reduce__(record: &Value) -> Ref<Tuple> {
        let (class, hidden) = (class_of(record.class()), Dict::new());
        let fields = StructSequence::all_fields(record);
        class.fields.iter().zip(fields).skip(class.shown).for_each(|(field, value)| hidden.define(field.name, value));
        tuple![record.class(), (Tuple::from_slice(&fields[..class.shown]), hidden)]
    }

    /// Return a copy in which the named fields have new values.
    #[method("(**changes)")]
    fn __replace__(vm: &Vm, record: &Value, changes: Kwargs<'_>) -> PyResult {
        let class = class_of(record.class());
        if class.shown_names().count() < class.shown {
            let name = record.type_name();
            return raise!(vm, TypeError, "__replace__() is not supported for {name} because it has unnamed field(s)");
        }
        let unknown = changes.iter().filter(|(name, _)| class.fields.iter().all(|field| *name != field.name));
        let unknown: Vec<_> = unknown.map(|(name, _)| name.to_value()).collect();
        if !unknown.is_empty() {
            return raise!(vm, TypeError, "got unexpected field name(s): {}", vm.repr(&unknown.into_value())?);
        }
        let fields = class.fields.iter().zip(StructSequence::all_fields(record));
        Ok(class.create(fields.map(|(field, old)| changes.get(field.name).unwrap_or(old).clone())))
    }
}
