//! The dict of a native class, built from its tables on first use.

use super::special::{Form, SPECIALS};
use super::wrapper::{SlotWrapper, new_definition};
use super::{Type, flags, slots};
use crate::builtin::descriptor::{ClassMethodDescriptor, GetSet, SlotMember, StaticMethod};
use crate::native::{FunctionKind, MethodTable};
use crate::{BuiltinFunction, Class, Dict, IntoValue, MethodDescriptor, Ref, Str, StructSequence, Value, intern};

impl Type {
    #[cold]
    pub(super) fn build_native_dict(&self) -> Ref<Dict> {
        let dict = Dict::new();
        let tables = self.method_tables();
        self.add_slot_wrappers(&dict, &tables);
        for definition in tables.iter().flat_map(|table| table.functions) {
            let descriptor: Value = match definition.kind {
                FunctionKind::Method => MethodDescriptor::new(self, definition).into(),
                FunctionKind::ClassMethod => ClassMethodDescriptor::new(self, definition).into(),
                FunctionKind::Function | FunctionKind::StaticMethod => {
                    StaticMethod::new(BuiltinFunction::new(definition, self.to_value(), Value::none()).into()).into()
                }
            };
            dict.set_str(&Str::intern(definition.name), descriptor);
        }
        let members = self.spec.iter().flat_map(|spec| spec.members);
        let adds_dict =
            self.has_flag(flags::MANAGED_DICT) && !self.base().is_some_and(|base| base.has_flag(flags::MANAGED_DICT));
        let implied =
            &super::INSTANCE_PROPERTIES.properties[..usize::from(adds_dict || self.is(&crate::exc::BaseExceptionType))];
        for definition in implied.iter().chain(members).chain(tables.iter().flat_map(|table| table.properties)) {
            let descriptor: Value = match definition.is_member {
                true => SlotMember::for_field(self, definition).into(),
                false => GetSet::new(self, definition).into(),
            };
            dict.set_str(&Str::intern(definition.name), descriptor);
        }
        if dict.entry_for_str(intern!("__doc__")).is_none() {
            dict.set_str(intern!("__doc__"), self.spec.map(|spec| spec.doc).filter(|doc| !doc.is_empty()).into_value());
        }
        if self.is(crate::Interpolation::class()) {
            dict.define("__match_args__", crate::tuple!["value", "expression", "conversion", "format_spec"]);
        }
        StructSequence::of(self).inspect(|sequence| sequence.add_class_attributes(&dict));
        dict.set_owner(Some(self));
        self.dict.set(dict.clone());
        dict
    }

    fn add_slot_wrappers(&self, dict: &Dict, tables: &[&MethodTable]) {
        let mut own = [false; slots::COUNT];
        tables.iter().flat_map(|table| table.slots).for_each(|slot| own[slot.index] = true);
        if self.base().is_none() {
            // For `object`, an empty slot stands for the default behaviour.
            [slots::COMPARE.0, slots::GETATTRIBUTE.0, slots::SETATTR.0, slots::INIT.0]
                .into_iter()
                .for_each(|index| own[index] = true);
        }
        for special in SPECIALS
            .iter()
            .filter(|special| own[special.slot()] || special.second_slot().is_some_and(|index| own[index]))
        {
            let method: Value = match special.form {
                Form::New => BuiltinFunction::new(new_definition(), self.to_value(), Value::none()).into(),
                _ => SlotWrapper::new(self, special).into(),
            };
            dict.set_str(special.name.get(), method);
        }
        if own[slots::COMPARE.0] && self.slot(slots::HASH).is_none() {
            dict.set_str(intern!("__hash__"), Value::none());
        }
    }
}
