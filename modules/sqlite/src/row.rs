//! `sqlite3.Row`.

use scoria_object::prelude::*;

use crate::cursor::Cursor;

/// A result row that can also be indexed by column name.
#[class(name = "sqlite3.Row", methods(row_methods), subclassable)]
pub struct Row {
    head: Object,
    description: Value,
    values: Ref<Tuple>,
}

fn names(row: &Row) -> impl Iterator<Item = &Value> {
    let columns = row.description.downcast::<Tuple>().map_or(&[][..], Tuple::as_slice);
    columns.iter().filter_map(|column| column.downcast::<Tuple>()?.first())
}

#[methods]
mod row_methods {
    #[new("(cursor, data, /)")]
    fn new(class: &Type, cursor: &Cursor, values: Ref<Tuple>) -> Ref<Row> {
        Row { head: Object::NEW, description: cursor.description.get(), values }.create_as(class)
    }

    /// The names of the columns.
    #[method]
    fn keys(this: &Row) -> Vec<Value> {
        names(this).cloned().collect()
    }

    #[slot]
    fn __getitem__(vm: &Vm, this: &Row, key: &Value) -> PyResult {
        if let Some(key) = key.downcast::<Str>() {
            if this.description.is_none() {
                return raise!(vm, IndexError, "No item with key {}", vm.repr(&key.to_value())?);
            }
            let is_match = |name: &Str| {
                name == key || name.as_ascii().zip(key.as_ascii()).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
            };
            let found = names(this).zip(this.values.iter()).find(|(name, _)| name.downcast().is_some_and(is_match));
            return found.map_or_else(|| raise!(vm, IndexError, "No item with that key"), |found| Ok(found.1.clone()));
        }
        if !key.is_a::<Slice>() && vm.index(key).catch(vm, &exc::TypeError)?.is_none() {
            return raise!(vm, IndexError, "Index must be int or string");
        }
        vm.get_item(this.values.value(), key)
    }

    #[slot]
    fn __len__(this: &Row) -> usize {
        this.values.len()
    }

    #[slot]
    fn __iter__(vm: &Vm, this: &Row) -> PyResult {
        vm.iter(this.values.value())
    }

    #[slot]
    fn __hash__(vm: &Vm, this: &Row) -> PyResult<i64> {
        vm.hash(&(&this.description, &this.values).into_value())
    }

    #[slot]
    fn compare(vm: &Vm, this: &Row, other: &Value, op: CompareOp) -> PyResult {
        let Some(other) = other.downcast::<Row>().filter(|_| op.is_equality()) else {
            return Ok(Value::not_implemented());
        };
        let [left, right] = [this, other].map(|row| (&row.description, &row.values).into_value());
        vm.compare(&left, &right, op)
    }
}
