//! `_sqlite3`, on a bundled SQLite.

#![deny(unsafe_code)]

mod adapt;
mod blob;
mod connection;
mod constants;
mod cursor;
mod errors;
mod raw;
mod row;

use connection::Connection;
use scoria_builtins_text::codecs::c_string;
use scoria_object::prelude::*;

pub static MODULES: &[&ModuleDef] = &[&ModuleDef {
    name: "_sqlite3",
    doc: "The SQLite database engine.",
    tables: &[&functions::TABLE, &adapt::functions::TABLE],
    classes: &[Connection::class, cursor::Cursor::class, row::Row::class, blob::Blob::class, adapt::Protocol::class],
    initialize,
}];

fn initialize(vm: &Vm, module: &Module) -> PyResult<()> {
    for (kind, _) in errors::KINDS {
        module.add_class(kind.class(vm)?);
    }
    constants::RESULT_CODES.iter().chain(constants::OTHERS).for_each(|&(name, number)| module.add(name, number));
    module.add("PARSE_DECLTYPES", cursor::PARSE_DECLTYPES);
    module.add("PARSE_COLNAMES", cursor::PARSE_COLNAMES);
    module.add("LEGACY_TRANSACTION_CONTROL", connection::LEGACY);
    module.add("sqlite_version", raw::version());
    module.add("threadsafety", 3);
    module.add("adapters", adapt::adapters());
    module.add("converters", adapt::converters());
    Ok(())
}

#[methods]
mod functions {
    /// Open a database, passing every argument to `factory`, which is `Connection` by default.
    #[function("(*args, **kwargs)")]
    fn connect(vm: &Vm, args: Args) -> PyResult {
        let factory = args.positional().get(5).or(args.kwargs().get("factory"));
        if (2..=8).contains(&args.positional().len()) {
            connection::warn_positional(vm, "sqlite3.connect")?;
        }
        vm.call_with(&factory.cloned().unwrap_or_else(|| Connection::class().to_value()), args)
    }

    /// Whether the text ends with a whole SQL statement.
    #[function("(statement)")]
    fn complete_statement(vm: &Vm, statement: &str) -> PyResult<bool> {
        Ok(raw::is_complete(&c_string(vm, statement)?))
    }

    /// Choose whether exceptions in callbacks go to `sys.unraisablehook`.
    #[function("(enable, /)")]
    fn enable_callback_tracebacks(enable: i32) {
        raw::REPORTS_ERRORS.set(enable != 0);
    }
}
