//! Conversion between the compiler's nodes and Python's, field by field.

use std::cell::Cell;

use scoria_compiler::ast::*;
use scoria_object::{
    Bytes, Class, Complex, Float, FrozenSet, Int, IntoValue, List, PyResult, Str, Tuple, Type, Value, Vm, intern, raise,
};

use super::{Classes, Spec};

/// How many times over the compiler may hold the bytes of one name or constant.
const CONSTANT_COPIES: usize = 12;

/// A field's type, as the grammar writes it.
pub struct Description {
    pub name: &'static str,
    pub suffix: &'static str,
}

pub struct Converter<'a> {
    vm: &'a Vm,
    classes: &'static Classes,
    depth: Cell<usize>,
    /// How many nodes have been imported.
    count: Cell<usize>,
}

impl<'a> Converter<'a> {
    pub fn new(vm: &'a Vm) -> PyResult<Self> {
        Ok(Converter { vm, classes: Classes::get(vm)?, depth: Cell::new(0), count: Cell::new(0) })
    }

    /// The name of the class in the table that the value is an instance of, or nothing.
    pub fn concrete_name(&self, value: &Value) -> &'static str {
        let mro = value.class().mro();
        let mut classes = mro.iter().filter_map(Value::downcast::<Type>);
        classes.find_map(|class| self.classes.concrete_names.get(&class.address()).copied()).unwrap_or_default()
    }

    fn blank(&self, name: &str) -> Value {
        super::Node::blank(&self.classes.by_name[name].class).into()
    }

    fn unexpected<T>(&self, sum: &str, value: &Value) -> PyResult<T> {
        raise!(self.vm, TypeError, "expected some sort of {sum}, but got {}", self.vm.repr(value)?)
    }

    fn nested<T>(&self, name: &str, import: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
        if self.depth.get() >= scoria_compiler::MAX_DEPTH {
            return raise!(self.vm, RecursionError, "maximum recursion depth exceeded while traversing '{name}' node");
        }
        self.count.update(|count| count + 1);
        // Each time the tree has doubled, there must be room to double it again and then compile it.
        if self.count.get().is_power_of_two() && self.count.get() >= 1 << 14 {
            self.vm.ensure_room(self.count.get() * 2048)?;
        }
        self.depth.set(self.depth.get() + 1);
        let node = scoria_compiler::recurse(import);
        self.depth.set(self.depth.get() - 1);
        node
    }

    fn required(&self, node: &Value, owner: &str, name: &Str) -> PyResult {
        self.vm
            .lookup_attr(node, name)?
            .map_or_else(|| raise!(self.vm, TypeError, "required field \"{name}\" missing from {owner}"), Ok)
    }
}

pub trait Field: Sized {
    const DESCRIPTION: Description;
    /// Whether `None` is a mistake that gets a message of its own.
    const REJECTS_NONE: bool = true;

    fn export(&self, converter: &Converter) -> Value;
    fn import(converter: &Converter, value: &Value) -> PyResult<Self>;

    fn store(&self, converter: &Converter, node: &Value, name: &Str) {
        if let Some(node) = node.as_object() {
            node.set_own_attribute(name, self.export(converter));
        }
    }

    fn load(converter: &Converter, node: &Value, owner: &str, name: &Str) -> PyResult<Self> {
        match converter.required(node, owner, name)? {
            value if value.is_none() && Self::REJECTS_NONE => {
                raise!(converter.vm, ValueError, "field '{name}' is required for {owner}")
            }
            value => Self::import(converter, &value),
        }
    }
}

const fn plain(name: &'static str) -> Description {
    Description { name: unraw(name), suffix: "" }
}

const fn unraw(name: &str) -> &str {
    if let [b'r', b'#', ..] = name.as_bytes() { name.split_at(2).1 } else { name }
}

impl<T: Field> Field for Box<T> {
    const DESCRIPTION: Description = T::DESCRIPTION;

    fn export(&self, converter: &Converter) -> Value {
        (**self).export(converter)
    }

    fn import(converter: &Converter, value: &Value) -> PyResult<Self> {
        T::import(converter, value).map(Box::new)
    }
}

impl<T: Field> Field for Option<T> {
    const DESCRIPTION: Description = Description { suffix: "?", ..T::DESCRIPTION };
    const REJECTS_NONE: bool = false;

    fn export(&self, converter: &Converter) -> Value {
        self.as_ref().map(|value| value.export(converter)).unwrap_or_default()
    }

    fn import(converter: &Converter, value: &Value) -> PyResult<Self> {
        value.non_none().map(|value| T::import(converter, value)).transpose()
    }

    fn load(converter: &Converter, node: &Value, _: &str, name: &Str) -> PyResult<Self> {
        Self::import(converter, &converter.vm.lookup_attr(node, name)?.unwrap_or_default())
    }
}

impl<T: Field> Field for Vec<T> {
    const DESCRIPTION: Description =
        Description { suffix: if T::DESCRIPTION.suffix.is_empty() { "*" } else { "?*" }, ..T::DESCRIPTION };

    fn export(&self, converter: &Converter) -> Value {
        self.iter().map(|item| item.export(converter)).collect::<Vec<_>>().into_value()
    }

    fn import(converter: &Converter, list: &Value) -> PyResult<Self> {
        let item = |item: &Value| match T::DESCRIPTION {
            Description { name: "expr", suffix: "" } if item.is_none() => {
                raise!(converter.vm, ValueError, "None disallowed in expression list")
            }
            Description { name: "stmt", .. } if item.is_none() => {
                raise!(converter.vm, ValueError, "None disallowed in statement list")
            }
            _ => T::import(converter, item),
        };
        let Some(list) = list.downcast::<List>() else { return Ok(Vec::new()) };
        converter.vm.ensure_room(list.len() * (8 + 3 * size_of::<T>()))?;
        list.to_vec().iter().map(item).collect()
    }

    fn load(converter: &Converter, node: &Value, owner: &str, name: &Str) -> PyResult<Self> {
        match converter.vm.lookup_attr(node, name)? {
            Some(list) if list.is_a::<List>() => Self::import(converter, &list),
            Some(other) => raise!(
                converter.vm,
                TypeError,
                "{owner} field \"{name}\" must be a list, not a {}",
                other.class().short_name()
            ),
            None => Ok(Vec::new()),
        }
    }
}

impl Field for Name {
    const DESCRIPTION: Description = plain("identifier");

    fn export(&self, _: &Converter) -> Value {
        Str::intern(self).into()
    }

    fn import(converter: &Converter, value: &Value) -> PyResult<Self> {
        let Some(name) = value.downcast_exact::<Str>() else {
            return raise!(converter.vm, TypeError, "AST identifier must be of type str");
        };
        converter.vm.ensure_room(CONSTANT_COPIES * name.len())?;
        Ok(name.to_str(converter.vm)?.into())
    }
}

impl Field for String {
    const DESCRIPTION: Description = plain("string");

    fn export(&self, _: &Converter) -> Value {
        self.as_str().into_value()
    }

    fn import(converter: &Converter, value: &Value) -> PyResult<Self> {
        value.downcast_exact::<Str>().map_or_else(
            || raise!(converter.vm, TypeError, "AST string must be of type str"),
            |text| Ok(text.to_string()),
        )
    }
}

impl Field for i32 {
    const DESCRIPTION: Description = plain("int");
    const REJECTS_NONE: bool = false;

    fn export(&self, _: &Converter) -> Value {
        self.into_value()
    }

    fn import(converter: &Converter, value: &Value) -> PyResult<Self> {
        let vm = converter.vm;
        if value.is_a::<Int>() {
            vm.to_integer(value, "int")
        } else {
            raise!(vm, ValueError, "invalid integer value: {}", vm.repr(value)?)
        }
    }
}

impl Field for Constant {
    const DESCRIPTION: Description = plain("constant");
    const REJECTS_NONE: bool = false;

    fn export(&self, _: &Converter) -> Value {
        crate::code::Constants::new(Str::empty()).object(self)
    }

    fn import(converter: &Converter, value: &Value) -> PyResult<Self> {
        let items = |items: Vec<Value>| {
            converter.nested("Constant", || items.iter().map(|item| Self::import(converter, item)).collect())
        };
        Ok(if value.is_none() {
            Constant::None
        } else if value.is(&Value::ellipsis()) {
            Constant::Ellipsis
        } else if let Some(truth) = value.as_bool() {
            Constant::Bool(truth)
        } else if let Some(int) = value.as_int().filter(|_| value.is_exactly::<Int>()) {
            converter.vm.ensure_room(CONSTANT_COPIES * size_of_val(int.view().digits))?;
            let mut bytes = vec![0; int.view().bit_length() as usize / 8 + 1];
            int.view().to_bytes(&mut bytes, true, true);
            Constant::int(num_bigint::BigInt::from_signed_bytes_le(&bytes))
        } else if let Some(float) = value.as_f64().filter(|_| value.is_exactly::<Float>()) {
            Constant::Float(float)
        } else if let Some(complex) = value.downcast_exact::<Complex>() {
            Constant::Complex(complex.value().re, complex.value().im)
        } else if let Some(text) = value.downcast_exact::<Str>() {
            converter.vm.ensure_room(CONSTANT_COPIES * text.len())?;
            Constant::Str(crate::text::encode(text).into())
        } else if let Some(bytes) = value.downcast_exact::<Bytes>() {
            converter.vm.ensure_room(CONSTANT_COPIES * bytes.len())?;
            Constant::Bytes(bytes.as_slice().into())
        } else if let Some(tuple) = value.downcast_exact::<Tuple>() {
            converter.vm.ensure_room(CONSTANT_COPIES * size_of::<Constant>() * tuple.len())?;
            Constant::Tuple(items(tuple.to_vec())?)
        } else if let Some(set) = value.downcast_exact::<FrozenSet>() {
            converter.vm.ensure_room(CONSTANT_COPIES * size_of::<Constant>() * set.len())?;
            Constant::FrozenSet(items(set.iter().collect())?)
        } else {
            return raise!(converter.vm, TypeError, "got an invalid type in Constant: {}", value.class().short_name());
        })
    }
}

/// A position is no attribute itself: it is spread over four of the node that it belongs to.
impl Field for Position {
    const DESCRIPTION: Description = plain("");

    fn export(&self, _: &Converter) -> Value {
        unreachable!("positions are stored")
    }

    fn import(_: &Converter, _: &Value) -> PyResult<Self> {
        unreachable!("positions are loaded")
    }

    fn store(&self, converter: &Converter, node: &Value, _: &Str) {
        self.line.store(converter, node, intern!("lineno"));
        self.column.store(converter, node, intern!("col_offset"));
        self.end_line.store(converter, node, intern!("end_lineno"));
        self.end_column.store(converter, node, intern!("end_col_offset"));
    }

    fn load(converter: &Converter, node: &Value, owner: &str, _: &Str) -> PyResult<Self> {
        let (line, column) = (
            i32::load(converter, node, owner, intern!("lineno"))?,
            i32::load(converter, node, owner, intern!("col_offset"))?,
        );
        let end_line = Option::load(converter, node, owner, intern!("end_lineno"))?.unwrap_or(line);
        let end_column = Option::load(converter, node, owner, intern!("end_col_offset"))?.unwrap_or(column);
        Ok(Position { line, column, end_line, end_column })
    }
}

fn spec(name: &'static str, base: Option<&'static str>, mut fields: Vec<(&'static str, Description)>) -> Spec {
    let has_position = fields.pop_if(|(name, _)| *name == "position").is_some();
    Spec { name, base: base.map(unraw), fields, is_abstract: false, has_position }
}

fn abstract_spec(name: &'static str, has_position: bool) -> Spec {
    Spec { is_abstract: true, has_position, ..spec(unraw(name), None, Vec::new()) }
}

macro_rules! field_name {
    ($field:ident) => {
        intern!(unraw(stringify!($field)))
    };
}

macro_rules! described {
    ($($field:ident: $type:ty),*) => {
        vec![$((unraw(stringify!($field)), <$type>::DESCRIPTION)),*]
    };
}

macro_rules! sum_field {
    ($name:ident $python:ident { $($variant:ident { $($field:ident: $type:ty),* })* }) => {
        impl Field for $name {
            const DESCRIPTION: Description = plain(stringify!($python));

            fn export(&self, converter: &Converter) -> Value {
                match self {$(
                    Self::$variant { $($field),* } => {
                        let node = converter.blank(stringify!($variant));
                        $($field.store(converter, &node, field_name!($field));)*
                        node
                    }
                )*}
            }

            fn import(converter: &Converter, node: &Value) -> PyResult<Self> {
                match converter.concrete_name(node) {
                    $(stringify!($variant) => Ok(Self::$variant {
                        $($field: Field::load(converter, node, stringify!($variant), field_name!($field))?),*
                    }),)*
                    _ => converter.unexpected(Self::DESCRIPTION.name, node),
                }
            }
        }
    };
}

macro_rules! variant_specs {
    ($python:ident { $($variant:ident { $($fields:tt)* })* }) => {
        [$(spec(stringify!($variant), Some(stringify!($python)), described!($($fields)*))),*]
    };
}

macro_rules! generate {
    (
        choices { $($choice:ident $choice_name:ident { $($option:ident)* })* }
        records { $($record:ident $record_name:ident { $($field:ident: $type:ty),* })* }
        sums { $($sum:ident $sum_name:ident $variants:tt)* }
        located { $($node:ident $kind:ident $node_name:ident $kinds:tt)* }
    ) => {
        pub(super) fn specs() -> Vec<Spec> {
            let mut specs = vec![$(spec(stringify!($record_name), None, described!($($field: $type),*))),*];
            $(
                specs.push(abstract_spec(stringify!($choice_name), false));
                specs.extend([$(stringify!($option)),*].map(|name| spec(name, Some(stringify!($choice_name)), Vec::new())));
            )*
            $(
                specs.push(abstract_spec(stringify!($sum_name), false));
                specs.extend(variant_specs!($sum_name $variants));
            )*
            $(
                specs.push(abstract_spec(stringify!($node_name), true));
                specs.extend(variant_specs!($node_name $kinds));
            )*
            specs
        }

        $(impl Field for $choice {
            const DESCRIPTION: Description = plain(stringify!($choice_name));

            fn export(&self, converter: &Converter) -> Value {
                converter.classes.by_name[[$(stringify!($option)),*][*self as usize]].shared.clone()
            }

            fn import(converter: &Converter, node: &Value) -> PyResult<Self> {
                match converter.concrete_name(node) {
                    $(stringify!($option) => Ok(Self::$option),)*
                    _ => converter.unexpected(stringify!($choice_name), node),
                }
            }
        })*

        $(impl Field for $record {
            const DESCRIPTION: Description = plain(stringify!($record_name));

            fn export(&self, converter: &Converter) -> Value {
                let node = converter.blank(stringify!($record_name));
                $(self.$field.store(converter, &node, field_name!($field));)*
                node
            }

            fn import(converter: &Converter, node: &Value) -> PyResult<Self> {
                Ok(Self { $($field: Field::load(converter, node, stringify!($record_name), field_name!($field))?),* })
            }
        })*

        $(sum_field!($sum $sum_name $variants);)*

        $(
            sum_field!($kind $node_name $kinds);

            impl Field for $node {
                const DESCRIPTION: Description = $kind::DESCRIPTION;

                fn export(&self, converter: &Converter) -> Value {
                    let node = scoria_compiler::recurse(|| self.kind.export(converter));
                    self.position.store(converter, &node, Str::empty());
                    node
                }

                fn import(converter: &Converter, node: &Value) -> PyResult<Self> {
                    let name = Self::DESCRIPTION.name;
                    let position = Position::load(converter, node, name, Str::empty())?;
                    Ok(Self { position, kind: converter.nested(name, || $kind::import(converter, node))? })
                }
            }
        )*
    };
}

scoria_compiler::with_ast_table!(generate);
