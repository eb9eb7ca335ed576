//! The read-only view that a class gives of its namespace.

use crate::{Class, Object, Ref, Value, class, flags};

/// A read-only view of a mapping.
#[class(name = "mappingproxy", flags = flags::MAPPING)]
pub struct MappingProxy {
    head: Object,
    pub mapping: Value,
}

impl MappingProxy {
    pub fn new(mapping: Value) -> Ref<Self> {
        Self { head: Object::NEW, mapping }.create()
    }
}
