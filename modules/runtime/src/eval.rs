//! `compile`, `eval` and `exec`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use scoria_compiler::ast::Mod;
use scoria_compiler::{Mode, Options, flags as compile_flags};
use scoria_interp::frames;
use scoria_object::builtin::code::local_kinds;
use scoria_object::prelude::*;
use scoria_object::{Buffer, CellObject, Code, RUNTIME};

use crate::config::Config;
use crate::{code, source};

pub use builtins::TABLE as BUILTINS;

const IGNORE_COOKIE: u32 = 0x800;
const ACCEPTED_FLAGS: u32 = compile_flags::FUTURE_MASK
    | compile_flags::NESTED
    | compile_flags::DONT_IMPLY_DEDENT
    | compile_flags::OPTIMIZED_AST
    | compile_flags::TYPE_COMMENTS
    | compile_flags::ALLOW_TOP_LEVEL_AWAIT
    | compile_flags::ALLOW_INCOMPLETE_INPUT
    | IGNORE_COOKIE;

pub fn options(mode: Mode, flags: u32) -> Options {
    let (optimize, max_int_digits) = (Config::get().optimize, RUNTIME.int_max_str_digits.get());
    Options { mode, flags, optimize, max_int_digits, ..Options::default() }
}

pub fn compile_text(vm: &Vm, text: &str, filename: &Str, options: &Options) -> PyResult<Ref<Code>> {
    compile_tree(vm, source::parse(vm, text, filename, options)?, filename, options)
}

fn compile_tree(vm: &Vm, tree: Mod, filename: &Str, options: &Options) -> PyResult<Ref<Code>> {
    let compiled = source::report(vm, filename, |warnings| scoria_compiler::compile_tree(tree, options, warnings))?;
    let code = code::Constants::new(filename).code(&compiled);
    scoria_compiler::discard(compiled);
    Ok(code)
}

/// Passes `read` the text of a string or of a bytes-like object.
pub fn with_text<T>(
    vm: &Vm,
    source: &Value,
    filename: &Str,
    function: &str,
    read: impl FnOnce(&str) -> PyResult<T>,
) -> PyResult<T> {
    if let Some(text) = source.downcast::<Str>() {
        return read(text.to_str(vm)?);
    }
    let Some(bytes) = Buffer::try_new(vm, source)? else {
        let other = if function == "compile" { "AST" } else { "code" };
        return raise!(vm, TypeError, "{function}() arg 1 must be a string, bytes or {other} object");
    };
    // Warning handlers run in between, and could change a mutable buffer.
    vm.ensure_room(bytes.len())?;
    let copy = bytes.to_vec();
    read(&source::decode(vm, &copy, filename)?)
}

/// `os.fsdecode`, refusing what no file can be called.
pub fn file_name(vm: &Vm, path: &Value) -> PyResult<Ref<Str>> {
    let path =
        if path.is_a::<Str>() { path.clone() } else { vm.call_native("posix", "fspath", std::slice::from_ref(path))? };
    let name = match path.downcast::<Bytes>() {
        Some(bytes) => vm.ensure_room(6 * bytes.len()).map(|()| crate::os_str(OsStr::from_bytes(bytes)))?,
        None => {
            path.into_ref::<Str>().or_else(|_| raise!(vm, TypeError, "expected str, bytes or os.PathLike object"))?
        }
    };
    if name.text().chars().any(|character| character == 0) {
        return raise!(vm, ValueError, "embedded null character");
    }
    Ok(name)
}

fn inherited_flags(vm: &Vm) -> u32 {
    frames::call_stack(vm).next().map_or(0, |caller| caller.code.flags & compile_flags::FUTURE_MASK)
}

/// The globals and locals that `eval` or `exec` runs in.
fn namespaces(
    vm: &Vm,
    function: &str,
    globals: Option<&Value>,
    locals: Option<&Value>,
) -> PyResult<(Ref<Dict>, Value)> {
    let is_mapping = |value: &Value| value.class().slot(slots::GETITEM).is_some();
    let given = match (globals.map(|globals| globals.downcast::<Dict>().ok_or(globals)).transpose(), function) {
        (Ok(given), _) => given,
        (Err(other), "exec") => {
            return raise!(vm, TypeError, "exec() globals must be a dict, not {}", other.type_name());
        }
        (Err(other), _) if is_mapping(other) => {
            return raise!(vm, TypeError, "globals must be a real dict; try eval(expr, {{}}, mapping)");
        }
        (Err(_), _) => return raise!(vm, TypeError, "globals must be a dict"),
    };
    let Some(globals) = given.map(Class::to_ref).or_else(|| frames::globals(vm)) else {
        return raise!(vm, TypeError, "{function} must be given globals and locals when called without a frame");
    };
    let locals = match locals {
        Some(locals) if is_mapping(locals) => locals.clone(),
        Some(other) if function == "exec" => {
            return raise!(vm, TypeError, "locals must be a mapping or None, not {}", other.type_name());
        }
        Some(_) => return raise!(vm, TypeError, "locals must be a mapping"),
        None if given.is_some() => globals.to_value(),
        None => frames::locals(vm)?,
    };
    if globals.get_str(intern!("__builtins__")).is_none() {
        globals.set_str(intern!("__builtins__"), frames::builtins(vm));
    }
    Ok((globals, locals))
}

fn to_code(vm: &Vm, source: &Value, mode: Mode) -> PyResult<Ref<Code>> {
    let (filename, function) = (intern!("<string>"), if mode == Mode::Eval { "eval" } else { "exec" });
    let code = match source.downcast::<Code>() {
        Some(code) => code.to_ref(),
        None => with_text(vm, source, filename, function, |text| {
            vm.ensure_room(text.len())?;
            vm.audit("compile", || tuple![text.as_bytes().into_value(), filename.to_value()])?;
            let text = if mode == Mode::Eval { text.trim_start_matches([' ', '\t']) } else { text };
            compile_text(vm, text, filename, &options(mode, inherited_flags(vm)))
        })?,
    };
    vm.audit("exec", || tuple![code.to_value()])?;
    Ok(code)
}

#[methods]
mod builtins {
    /// Compile source text or a syntax tree into a code object, or into a tree if `flags` asks for one.
    ///
    /// `mode` is 'exec' for a module, 'eval' for an expression and 'single' for an interactive statement.
    #[function("(source, filename, mode, flags=0, dont_inherit=False, optimize=-1, *, _feature_version=-1)")]
    fn compile(
        vm: &Vm,
        source: &Value,
        filename: &Value,
        mode: &str,
        flags: i32,
        dont_inherit: bool,
        optimize: i32,
        feature_version: i32,
    ) -> PyResult {
        let (filename, flags) = (file_name(vm, filename)?, flags as u32);
        let wants_tree = flags & compile_flags::ONLY_AST != 0;
        let mode = match mode {
            _ if flags & !ACCEPTED_FLAGS != 0 => return raise!(vm, ValueError, "compile(): unrecognised flags"),
            _ if !(-1..=2).contains(&optimize) => return raise!(vm, ValueError, "compile(): invalid optimize value"),
            _ if mode.contains('\0') => return raise!(vm, ValueError, "embedded null character"),
            "exec" => Mode::Exec,
            "eval" => Mode::Eval,
            "single" => Mode::Single,
            "func_type" if wants_tree => Mode::FuncType,
            "func_type" => return raise!(vm, ValueError, "compile() mode 'func_type' requires flag PyCF_ONLY_AST"),
            _ if wants_tree => {
                return raise!(vm, ValueError, "compile() mode must be 'exec', 'eval', 'single' or 'func_type'");
            }
            _ => return raise!(vm, ValueError, "compile() mode must be 'exec', 'eval' or 'single'"),
        };
        let mut options = options(mode, flags | if dont_inherit { 0 } else { inherited_flags(vm) });
        options.optimize = u8::try_from(optimize).unwrap_or(options.optimize);
        options.feature_version =
            u8::try_from(feature_version).ok().filter(|_| wants_tree).unwrap_or(options.feature_version);
        vm.ensure_room(source.downcast::<Str>().map_or(0, |text| 4 * text.len()))?;
        let encoded = || source.downcast::<Str>().and_then(Str::as_str).map(|text| text.as_bytes().into_value());
        vm.audit("compile", || tuple![encoded().unwrap_or_else(|| source.clone()), filename.to_value()])?;

        let simplify = flags & compile_flags::OPTIMIZED_AST == compile_flags::OPTIMIZED_AST;
        let parse = |text: &str| source::parse(vm, text, &filename, &options);
        let mut tree = match crate::ast::is_node(source) {
            true if wants_tree && !simplify => {
                return crate::ast::check_mode(vm, source, mode).map(|()| source.clone());
            }
            true => crate::ast::import(vm, source, mode)?,
            false => with_text(vm, source, &filename, "compile", parse)?,
        };
        if !wants_tree {
            return compile_tree(vm, tree, &filename, &options).map(Value::from);
        }
        let prepared =
            source::report(vm, &filename, |warnings| scoria_compiler::prepare(&mut tree, &options, simplify, warnings));
        let exported = prepared.and_then(|_| crate::ast::export(vm, &tree));
        scoria_compiler::discard(tree);
        exported
    }

    /// Return the value of an expression, given as source or as a code object.
    ///
    /// It runs in the caller's namespaces unless `globals`, and perhaps `locals`, are given.
    #[function("(source, /, globals=None, locals=None)")]
    fn eval(vm: &Vm, source: &Value, globals: Option<&Value>, locals: Option<&Value>) -> PyResult {
        let (globals, locals) = namespaces(vm, "eval", globals, locals)?;
        let code = to_code(vm, source, Mode::Eval)?;
        if code.names_of_kind(local_kinds::FREE).next().is_some() {
            return raise!(vm, TypeError, "code object passed to eval() may not contain free variables");
        }
        scoria_interp::run_code(vm, &code, &globals, Some(&locals), None)
    }

    /// Run statements, given as source or as a code object.
    ///
    /// They run in the caller's namespaces unless `globals`, and perhaps `locals`, are given. `closure` supplies the
    /// cells of a code object that has free variables.
    #[function("(source, /, globals=None, locals=None, *, closure=None)")]
    fn exec(
        vm: &Vm,
        source: &Value,
        globals: Option<&Value>,
        locals: Option<&Value>,
        closure: Option<&Value>,
    ) -> PyResult<()> {
        let (globals, locals) = namespaces(vm, "exec", globals, locals)?;
        if closure.is_some() && !source.is_a::<Code>() {
            return raise!(vm, TypeError, "closure can only be used when source is a code object");
        }
        let code = to_code(vm, source, Mode::Exec)?;
        let wanted = code.names_of_kind(local_kinds::FREE).count();
        let cells = closure
            .and_then(Value::downcast_exact::<Tuple>)
            .filter(|cells| cells.iter().all(Value::is_a::<CellObject>));
        if wanted == 0 && closure.is_some() {
            return raise!(vm, TypeError, "cannot use a closure with this code object");
        }
        if cells.map_or(0, |cells| cells.len()) != wanted {
            return raise!(vm, TypeError, "code object requires a closure of exactly length {wanted}");
        }
        scoria_interp::run_code(vm, &code, &globals, Some(&locals), cells.map(Class::to_ref)).map(drop)
    }
}
