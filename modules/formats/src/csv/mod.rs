//! `_csv`.

mod dialect;
mod reader;
mod writer;

use std::cell::OnceCell;

use scoria_object::builtin::module_error::ModuleError;
use scoria_object::prelude::*;

use dialect::{Dialect, Quoting};

pub static MODULE: ModuleDef = ModuleDef {
    name: "_csv",
    doc: "Reading and writing comma-separated values.",
    tables: &[&functions::TABLE],
    classes: &[Dialect::class],
    initialize: |vm, module| {
        Quoting::ALL.iter().for_each(|&(quoting, name)| module.add(name, quoting as i32));
        module.add("Reader", reader::Reader::class());
        module.add("Writer", writer::Writer::class());
        module.add("_dialects", dialects());
        ERROR.class(vm).map(|class| module.add_class(class))
    },
};

static ERROR: ModuleError = ModuleError::new("_csv.Error", &exc::Exception);
static FIELD_LIMIT: Global<Cell<isize>> = Global::new(Cell::new(128 * 1024));

fn dialects() -> &'static Dict {
    static DIALECTS: Global<OnceCell<&Dict>> = Global::new(OnceCell::new());
    DIALECTS.get_or_init(|| Dict::new().leak())
}

/// The first of a function's arguments, and the dialect that the others describe.
fn with_dialect<'a>(vm: &Vm, function: &str, args: Args<'a>) -> PyResult<(&'a Value, Ref<Dialect>)> {
    let Some((first, rest)) = args.split_first().filter(|(_, rest)| rest.len() <= 1) else {
        return raise!(vm, TypeError, "{function} expected 1 or 2 arguments, got {}", args.len());
    };
    Ok((
        first,
        vm.call_with(&Dialect::class().as_value(), rest)?.into_ref().expect("the class makes its own instances"),
    ))
}

#[methods]
mod functions {
    /// Return an iterator over the rows in some lines of text.
    #[function("(iterable, /, dialect='excel', **fmtparams)")]
    fn reader(vm: &Vm, args: Args) -> PyResult<Ref<reader::Reader>> {
        let (lines, dialect) = with_dialect(vm, "reader", args)?;
        Ok(reader::Reader::new(vm.iter(lines)?, dialect))
    }

    /// Return an object that writes rows to a file.
    #[function("(fileobj, /, dialect='excel', **fmtparams)")]
    fn writer(vm: &Vm, args: Args) -> PyResult<Ref<writer::Writer>> {
        let (file, dialect) = with_dialect(vm, "writer", args)?;
        match vm.lookup_attr(file, intern!("write"))?.filter(Value::is_callable) {
            Some(write) => Ok(writer::Writer { head: Object::NEW, write, dialect }.create()),
            None => raise!(vm, TypeError, "argument 1 must have a \"write\" method"),
        }
    }

    /// Give a dialect a name.
    #[function("(name, /, dialect='excel', **fmtparams)")]
    fn register_dialect(vm: &Vm, args: Args) -> PyResult<()> {
        let (name, dialect) = with_dialect(vm, "register_dialect", args)?;
        if name.is_a::<Str>() {
            dialects().set(vm, name, dialect.into())
        } else {
            raise!(vm, TypeError, "dialect name must be a string")
        }
    }

    /// Forget a named dialect.
    #[function("(name)")]
    fn unregister_dialect(vm: &Vm, name: &Value) -> PyResult<()> {
        dialects().remove(vm, name)?.map_or_else(|| ERROR.raise(vm, "unknown dialect"), |_| Ok(()))
    }

    /// Return a named dialect.
    #[function("(name)")]
    pub fn get_dialect(vm: &Vm, name: &Value) -> PyResult {
        dialects().get(vm, name)?.map_or_else(|| ERROR.raise(vm, "unknown dialect"), Ok)
    }

    /// Return a list of the dialects' names.
    #[function]
    fn list_dialects() -> Vec<Value> {
        dialects().keys().collect()
    }

    /// Return the greatest length of a field that is read, and set a new one if given.
    #[function("(new_limit=<unrepresentable>)")]
    fn field_size_limit(vm: &Vm, limit: Option<&Value>) -> PyResult<isize> {
        match limit {
            None => Ok(FIELD_LIMIT.get()),
            Some(limit) if limit.is_exactly::<Int>() => Ok(FIELD_LIMIT.replace(vm.to_integer(limit, "ssize_t")?)),
            Some(_) => raise!(vm, TypeError, "limit must be an integer"),
        }
    }
}
