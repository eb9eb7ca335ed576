//! The dict of a native class, built from its tables on first use.

use super::Type;
use crate::builtin::descriptor::{ClassMethodDescriptor, GetSet, StaticMethod};
use crate::native::FunctionKind;
use crate::{BuiltinFunction, Class, Dict, MethodDescriptor, Ref, Str, Value};

impl Type {
    #[cold]
    pub(super) fn build_native_dict(&self) -> Ref<Dict> {
        let dict = Dict::new();
        let tables = self.method_tables();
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
        for definition in members.chain(tables.iter().flat_map(|table| table.properties)) {
            dict.set_str(&Str::intern(definition.name), GetSet::new(self, definition));
        }
        dict.set_owner(Some(self));
        self.dict.set(dict.clone());
        dict
    }
}
