//! A connection's callbacks, settings, blobs and copies.

use std::rc::Rc;
use std::time::Duration;

use libsqlite3_sys as ffi;
use scoria_builtins_text::codecs::c_string;
use scoria_object::Buffer;
use scoria_object::native::Signature;
use scoria_object::prelude::*;

use super::Connection;
use crate::blob::Blob;
use crate::errors::Kind::{OperationalError, ProgrammingError};
use crate::raw::{BlobHandle, Hook, Routine};

fn define(vm: &Vm, this: &Connection, name: &str, arity: i32, routine: Routine, callable: &Value) -> PyResult<()> {
    let database = this.database(vm)?;
    let (noun, parameter, callable) = match routine {
        Routine::Scalar { .. } => ("function", "narg", Some(callable)),
        Routine::Aggregate => ("aggregate", "n_arg", Some(callable)),
        Routine::Window => ("window function", "num_params", callable.non_none()),
    };
    let limit = database.limit(ffi::SQLITE_LIMIT_FUNCTION_ARG, -1);
    if !(-1..=limit).contains(&arity) {
        return ProgrammingError.raise(vm, format!("'{parameter}' must be between -1 and {limit}, not {arity}"));
    }
    match database.define(&c_string(vm, name)?, arity, routine, callable) {
        ffi::SQLITE_OK => Ok(()),
        _ => OperationalError.raise(vm, format!("Error creating {noun}")),
    }
}

/// Binds arguments, of which the first `$deprecated` warn when they are given by name.
macro_rules! parse_deprecated {
    ($vm:ident, $args:ident, $function:literal, $names:expr, $positional:literal, $deprecated:literal) => {{
        static SIGNATURE: Signature = Signature {
            function: $function,
            names: &$names,
            positional_only: 0,
            positional: $positional,
            required: (1 << $positional) - 1,
            takes_rest: false,
            takes_keywords: false,
        };
        let parser = SIGNATURE.parser($vm, None);
        let bound = parser.bind($args)?;
        if $args.len() < $deprecated {
            warn_keywords($vm, $function, &SIGNATURE.names[..$deprecated])?;
        }
        (parser, bound)
    }};
}

fn warn_keywords(vm: &Vm, function: &str, names: &[&str]) -> PyResult<()> {
    let (s, names) = match names {
        [first @ .., last] if !first.is_empty() => ("s", format!("{}' and '{last}", first.join("', '"))),
        _ => ("", names.concat()),
    };
    let message = format!(
        "Passing keyword argument{s} '{names}' to _sqlite3.Connection.{function}() is deprecated. \
         Parameter{s} '{names}' will become positional-only in Python 3.15."
    );
    vm.warn(&exc::DeprecationWarning, message, 1)
}

fn set_hook(vm: &Vm, this: &Connection, hook: Hook, callback: &Value) -> PyResult<()> {
    this.database(vm).map(|database| database.set_hook(hook, callback.non_none()))
}

fn swap_limit(vm: &Vm, this: &Connection, category: i32, limit: i32) -> PyResult<i32> {
    let old = this.database(vm)?.limit(category, limit);
    if old < 0 { ProgrammingError.raise(vm, "'category' is out of bounds") } else { Ok(old) }
}

#[methods]
pub mod extra_methods {
    /// Define an SQL function.
    #[method("(name, narg, func, *, deterministic=False)")]
    fn create_function(vm: &Vm, this: &Connection, args: Args) -> PyResult<()> {
        let (parser, [name, arity, function, deterministic]) =
            parse_deprecated!(vm, args, "create_function", ["name", "narg", "func", "deterministic"], 3, 3);
        let routine = Routine::Scalar { is_deterministic: parser.optional(3, deterministic)?.unwrap_or(false) };
        define(vm, this, parser.required(0, name)?, parser.required(1, arity)?, routine, parser.required(2, function)?)
    }

    /// Define an aggregate from a class with `step` and `finalize`.
    #[method("(name, n_arg, aggregate_class)")]
    fn create_aggregate(vm: &Vm, this: &Connection, args: Args) -> PyResult<()> {
        let (parser, [name, arity, class]) =
            parse_deprecated!(vm, args, "create_aggregate", ["name", "n_arg", "aggregate_class"], 3, 3);
        let (name, arity) = (parser.required(0, name)?, parser.required(1, arity)?);
        define(vm, this, name, arity, Routine::Aggregate, parser.required(2, class)?)
    }

    /// Define a window function from a class with `step`, `inverse`, `value` and `finalize`.
    #[method("(name, num_params, aggregate_class, /)")]
    fn create_window_function(vm: &Vm, this: &Connection, name: &str, arity: i32, class: &Value) -> PyResult<()> {
        define(vm, this, name, arity, Routine::Window, class)
    }

    /// Define an order for text, or remove it with `None`.
    #[method("(name, callback, /)")]
    fn create_collation(vm: &Vm, this: &Connection, name: &str, callback: &Value) -> PyResult<()> {
        let database = this.database(vm)?;
        if !callback.is_none() && !callback.is_callable() {
            return raise!(vm, TypeError, "parameter must be callable");
        }
        database.define_collation(vm, &c_string(vm, name)?, callback.non_none())
    }

    /// Have a callback allow or deny each access.
    #[method("(authorizer_callback)")]
    fn set_authorizer(vm: &Vm, this: &Connection, args: Args) -> PyResult<()> {
        let (parser, [callback]) = parse_deprecated!(vm, args, "set_authorizer", ["authorizer_callback"], 1, 1);
        set_hook(vm, this, Hook::Authorizer, parser.required(0, callback)?)
    }

    /// Have a callback run every `n` instructions. A true result stops the query.
    #[method("(progress_handler, n)")]
    fn set_progress_handler(vm: &Vm, this: &Connection, args: Args) -> PyResult<()> {
        let (parser, [callback, interval]) =
            parse_deprecated!(vm, args, "set_progress_handler", ["progress_handler", "n"], 2, 1);
        set_hook(vm, this, Hook::Progress(parser.required(1, interval)?), parser.required(0, callback)?)
    }

    /// Have a callback receive each statement that runs.
    #[method("(trace_callback)")]
    fn set_trace_callback(vm: &Vm, this: &Connection, args: Args) -> PyResult<()> {
        let (parser, [callback]) = parse_deprecated!(vm, args, "set_trace_callback", ["trace_callback"], 1, 1);
        set_hook(vm, this, Hook::Trace, parser.required(0, callback)?)
    }

    /// Stop the running queries. Any thread may call this.
    #[method]
    fn interrupt(vm: &Vm, this: &Connection) -> PyResult<()> {
        this.database_for_any_thread(vm).map(|database| database.interrupt())
    }

    /// Change a limit, and return its old value.
    #[method("(category, limit, /)")]
    fn setlimit(vm: &Vm, this: &Connection, category: i32, limit: i32) -> PyResult<i32> {
        swap_limit(vm, this, category, limit)
    }

    /// The value of a limit.
    #[method("(category, /)")]
    fn getlimit(vm: &Vm, this: &Connection, category: i32) -> PyResult<i32> {
        swap_limit(vm, this, category, -1)
    }

    /// Allow or forbid the loading of SQLite extensions.
    #[method("(enable, /)")]
    fn enable_load_extension(vm: &Vm, this: &Connection, enable: bool) -> PyResult<()> {
        vm.audit("sqlite3.enable_load_extension", || tuple![this, enable])?;
        this.database(vm)?.allow_extensions(vm, enable)
    }

    /// Load an SQLite extension from a shared library.
    #[method("(name, /, *, entrypoint=None)")]
    fn load_extension(vm: &Vm, this: &Connection, path: &str, entry: Option<&str>) -> PyResult<()> {
        vm.audit("sqlite3.load_extension", || tuple![this, path])?;

        let (path, entry) = (c_string(vm, path)?, entry.map(|entry| c_string(vm, entry)).transpose()?);
        this.database(vm)?
            .load_extension(&path, entry.as_deref())
            .or_else(|message| OperationalError.raise(vm, &message))
    }

    /// Turn an option on or off.
    #[method("(op, enable=True, /)")]
    fn setconfig(vm: &Vm, this: &Connection, option: i32, enable: bool) -> PyResult<()> {
        let state = this.database(vm)?.configure(vm, option, enable.into())?;
        if state == enable { Ok(()) } else { OperationalError.raise(vm, "Unable to set config") }
    }

    /// Whether an option is on.
    #[method("(op, /)")]
    fn getconfig(vm: &Vm, this: &Connection, option: i32) -> PyResult<bool> {
        this.database(vm)?.configure(vm, option, -1)
    }

    /// Open a stored blob.
    #[method("(table, column, rowid, /, *, readonly=False, name='main')")]
    fn blobopen(
        vm: &Vm,
        this: &Connection,
        table: &str,
        column: &str,
        row: i64,
        is_read_only: bool,
        name: Option<&str>,
    ) -> PyResult<Ref<Blob>> {
        let place = [&*c_string(vm, name.unwrap_or("main"))?, &*c_string(vm, table)?, &*c_string(vm, column)?];
        let handle = BlobHandle::open(vm, this.database(vm)?, place, row, !is_read_only)?;
        let handle = Rc::new(RefCell::new(Some(Rc::new(handle))));
        if let Some(session) = &mut *this.session.borrow_mut() {
            session.blobs.retain(|blob| blob.strong_count() > 0);
            session.blobs.push(Rc::downgrade(&handle));
        }
        Ok(Blob::new(this, handle))
    }

    /// Iterate over SQL statements that recreate the database.
    #[method("(*, filter=None)")]
    fn iterdump(vm: &Vm, this: &Connection, filter: Option<Value>) -> PyResult {
        this.database_for_any_thread(vm)?;
        let keywords = Dict::new();
        keywords.define("filter", filter);
        vm.call_with_dict(&vm.import_from("sqlite3.dump", "_iterdump")?, &[this.to_value()], Some(&keywords))
    }

    /// Copy the database to another connection, `pages` at a time.
    #[method("(target, *, pages=-1, progress=None, name='main', sleep=0.25)")]
    fn backup(
        vm: &Vm,
        this: &Connection,
        target: &Connection,
        pages: i32,
        progress: Option<&Value>,
        name: Option<&str>,
        sleep: f64,
    ) -> PyResult<()> {
        let (source, target) = (this.database(vm)?, target.database_for_any_thread(vm)?);
        if Rc::ptr_eq(&source, &target) {
            return raise!(vm, ValueError, "target cannot be the same connection instance");
        }
        if progress.is_some_and(|progress| !progress.is_callable()) {
            return raise!(vm, TypeError, "progress argument must be a callable");
        }
        let (name, pause) = (c_string(vm, name.unwrap_or("main"))?, Duration::try_from_secs_f64(sleep));
        source.back_up(vm, &target, &name, if pages == 0 { -1 } else { pages }, pause.unwrap_or_default(), |status| {
            progress.map_or(Ok(()), |progress| vm.call(progress, &status.map(IntoValue::into_value)).map(drop))
        })
    }

    /// The bytes that the database would have as a file.
    #[method("(*, name='main')")]
    fn serialize(vm: &Vm, this: &Connection, name: Option<&str>) -> PyResult<Ref<Bytes>> {
        let name = name.unwrap_or("main");
        let image = this.database(vm)?.serialize(vm, &c_string(vm, name)?)?;
        image.map_or_else(|| OperationalError.raise(vm, format!("unable to serialize '{name}'")), Ok)
    }

    /// Reopen the database in memory, with the contents from `serialize`.
    #[method("(data, /, *, name='main')")]
    fn deserialize(vm: &Vm, this: &Connection, data: Buffer, name: Option<&str>) -> PyResult<()> {
        this.database(vm)?.deserialize(vm, &c_string(vm, name.unwrap_or("main"))?, &data)
    }
}
