//! The descriptor behind each field of a named tuple. Attribute caches read through it.

use crate::{Class, Field, Object, PyResult, Ref, Tuple, Type, Value, Vm, class, methods, raise, tuple};

#[class(name = "collections._tuplegetter", methods(getter_methods))]
pub struct TupleGetter {
    head: Object,
    pub index: isize,
    #[member(name = "__doc__")]
    doc: Field,
}

#[methods]
mod getter_methods {
    #[new("(index, doc, /)")]
    fn new(_: &Type, index: isize, doc: Value) -> Ref<TupleGetter> {
        TupleGetter { head: Object::NEW, index, doc: Field::new(doc) }.create()
    }

    #[slot]
    fn __get__(vm: &Vm, getter: &TupleGetter, instance: Option<&Value>, _: &Value) -> PyResult {
        let Some(instance) = instance.and_then(Value::non_none) else { return Ok(getter.to_value()) };
        let Some(tuple) = instance.downcast::<Tuple>() else {
            let (index, found) = (getter.index, instance.type_name());
            return raise!(
                vm,
                TypeError,
                "descriptor for index '{index}' for tuple subclasses doesn't apply to '{found}' object"
            );
        };
        tuple
            .get(getter.index as usize)
            .map_or_else(|| raise!(vm, IndexError, "tuple index out of range"), |item| Ok(item.clone()))
    }

    #[slot]
    fn __set__(vm: &Vm, _: &TupleGetter, _: &Value, value: Option<&Value>) -> PyResult<()> {
        raise!(vm, AttributeError, "can't {} attribute", if value.is_some() { "set" } else { "delete" })
    }

    #[slot]
    fn __repr__(vm: &Vm, getter: &TupleGetter) -> PyResult<crate::TextBuf> {
        vm.repr_items("_tuplegetter(", [Value::int(getter.index as i64), getter.doc.get()], ")")
    }

    #[method]
    fn __reduce__(getter: &TupleGetter) -> Ref<Tuple> {
        tuple![TupleGetter::class(), (getter.index, getter.doc.get())]
    }
}
