//! Frames, code objects and running code.

use scoria_codeflags::flags::{FUTURE_MASK, OPTIMIZED};
use scoria_interp::frames::{self, Frame};
use scoria_interp::generator::Resumable;
use scoria_object::{Code, Traceback};

use super::family;
use crate::prelude::*;

family! { (vm: &Vm, frame: Obj) -> Value, |name| vm.get_attr(&frame, name);
    PyFrame_GetGlobals = intern!("f_globals"), PyFrame_GetBuiltins = intern!("f_builtins"), PyFrame_GetLocals = intern!("f_locals"),
}

family! { (vm: &Vm, code: Obj) -> Value, |name| vm.get_attr(&code, name);
    PyCode_GetCode = intern!("co_code"), PyCode_GetVarnames = intern!("co_varnames"),
    PyCode_GetCellvars = intern!("co_cellvars"), PyCode_GetFreevars = intern!("co_freevars"),
}

/// `RESUME`, and then `raise AssertionError`.
const EMPTY_BYTECODE: &[u8] = &[128, 0, 81, 0, 104, 1];
/// Three code units on the first line, without columns.
const EMPTY_LINE_TABLE: &[u8] = &[0x80 | 13 << 3 | 2, 0];

fn mode_name(vm: &Vm, start: c_int) -> PyResult<&'static str> {
    ["single", "exec", "eval"].get((start - 256) as usize).copied().map_or_else(|| bad_call(vm), Ok)
}

#[exports]
mod exported {
    pub fn PyEval_GetFrame(vm: &Vm) -> Ptr {
        frames::frame_at(vm, 0).as_deref().map_or(null(), lend)
    }

    pub fn PyThreadState_GetFrame(thread: *const Vm) -> Option<Ref<Frame>> {
        frames::frame_at(&*thread, 0)
    }

    pub fn PyEval_GetFrameGlobals(vm: &Vm) -> Option<Ref<Dict>> {
        frames::globals(vm)
    }

    pub fn PyEval_GetGlobals(vm: &Vm) -> Ptr {
        frames::globals(vm).as_deref().map_or(null(), lend)
    }

    pub fn PyEval_GetFrameBuiltins(vm: &Vm) -> Value {
        frames::builtins(vm)
    }

    pub fn PyEval_GetBuiltins(vm: &Vm) -> Ptr {
        frames::builtins(vm).word() as Ptr
    }

    pub fn PyEval_GetFrameLocals(vm: &Vm) -> PyResult {
        frames::locals(vm)
    }

    /// The result lasts until this thread next asks.
    pub fn PyEval_GetLocals(vm: &Vm) -> PyResult<Ptr> {
        let locals = frames::locals(vm)?;
        vm.c_dict.get_or_init(Dict::new).define("PyEval_GetLocals", &locals);
        Ok(locals.word() as Ptr)
    }

    pub fn PyEval_GetFuncName(vm: &Vm, function: Obj) -> PyResult<*const c_char> {
        let own = function.downcast::<Function>().map(|function| Ok(function.name().to_str(vm)?.as_ptr().cast()));
        own.unwrap_or(Ok(function.class().c_name().as_ptr()))
    }

    pub fn PyEval_GetFuncDesc(function: Obj) -> *const c_char {
        if function.is_a::<Function>() { c"()" } else { c" object" }.as_ptr()
    }

    pub fn PyFrame_New(vm: &Vm, _thread: usize, code: &Code, globals: &Dict) -> PyResult<Ref<Frame>> {
        Frame::unstarted(vm, Function::new(code.to_ref(), globals.to_ref()))
    }

    pub fn PyFrame_GetBack(frame: &Frame) -> Option<Ref<Frame>> {
        frame.back()
    }

    pub fn PyFrame_GetCode(frame: &Frame) -> Ref<Code> {
        frame.code()
    }

    pub fn PyFrame_GetLineNumber(frame: &Frame) -> c_int {
        frame.line()
    }

    pub fn PyFrame_GetLasti(frame: &Frame) -> c_int {
        frame.offset() as c_int
    }

    pub fn PyFrame_GetGenerator(vm: &Vm, frame: Obj) -> PyResult<Option<Value>> {
        Ok(vm.get_attr(&frame, intern!("f_generator"))?.non_none().cloned())
    }

    pub fn PyFrame_GetVar(vm: &Vm, frame: Obj, name: &Str) -> PyResult {
        let found = vm.lookup_item(&vm.get_attr(&frame, intern!("f_locals"))?, &name.as_value())?;
        found.ok_or_else(|| vm.name_error(name, format_args!("variable '{name}' does not exist")))
    }

    pub fn PyTraceBack_Here(vm: &Vm, frame: &Frame) -> PyResult<()> {
        let Some(error) = vm.error.get() else { return bad_call(vm) };
        let (next, last_instruction, line) =
            (OptField::new(error.traceback.get()), frame.offset() as i32, Cell::new(frame.line()));
        error
            .traceback
            .set(Traceback { head: Object::NEW, next, frame: frame.to_value(), last_instruction, line }.create());
        Ok(())
    }

    pub fn PyGen_GetCode(vm: &Vm, generator: Obj) -> PyResult {
        Resumable::of(&generator).map_or_else(|| bad_call(vm), |_| vm.get_attr(&generator, intern!("gi_code")))
    }

    pub fn PyCode_NewEmpty(vm: &Vm, file: &CStr, name: &str, line: c_int) -> PyResult {
        let (file, none, nothing) =
            (scoria_builtins_text::codecs::fs_decode(file.to_bytes()), Tuple::empty(), &[0_u8; 0][..]);
        let parts = tuple![
            0,
            0,
            0,
            0,
            1,
            0,
            EMPTY_BYTECODE,
            &none,
            &none,
            &none,
            file,
            name,
            name,
            line,
            EMPTY_LINE_TABLE,
            nothing
        ];
        vm.call(&Code::class().as_value(), &parts)
    }

    pub fn PyUnstable_Code_NewWithPosOnlyArgs(
        vm: &Vm,
        arguments: c_int,
        positional_only: c_int,
        keyword_only: c_int,
        locals: c_int,
        stack: c_int,
        code_flags: c_int,
        bytecode: Obj,
        constants: Obj,
        names: Obj,
        variables: Obj,
        free: Obj,
        cells: Obj,
        file: Obj,
        name: Obj,
        qualname: Obj,
        line: c_int,
        lines: Obj,
        handlers: Obj,
    ) -> PyResult {
        let counts = [arguments, positional_only, keyword_only, locals, stack, code_flags].map(IntoValue::into_value);
        let parts =
            tuple![bytecode, constants, names, variables, file, name, qualname, line, lines, handlers, free, cells];
        vm.call(&Code::class().as_value(), &[&counts[..], &parts].concat())
    }

    pub fn PyCode_Addr2Line(code: &Code, offset: c_int) -> c_int {
        let site = |offset| frames::CallSite { code: code.to_ref(), globals: Dict::new(), offset };
        usize::try_from(offset).map_or(code.first_line, |offset| site(offset).line())
    }

    pub fn PyEval_EvalCode(vm: &Vm, code: Obj, globals: Obj, locals: Option<Obj>) -> PyResult {
        call_in(vm, "builtins", "eval", &tuple![code, globals, locals])
    }

    /// `keywords` holds each name and then its value.
    pub fn PyEval_EvalCodeEx(
        vm: &Vm,
        code: &Code,
        globals: &Dict,
        locals: Option<Obj>,
        positional: *const Value,
        positional_count: c_int,
        keywords: *const [Value; 2],
        keyword_count: c_int,
        defaults: *const Value,
        default_count: c_int,
        keyword_defaults: Option<Obj>,
        closure: Option<Obj>,
    ) -> PyResult {
        let defaults = Tuple::from_slice(items(defaults, default_count.max(0) as usize));
        let parts = tuple![code, globals, (), defaults, closure, keyword_defaults];
        // The constructor checks that the closure fits the code.
        let function = vm.call(&Function::class().as_value(), &parts)?;
        if code.flags & OPTIMIZED == 0 {
            let closure = closure.and_then(|closure| closure.to_value().into_ref().ok());
            return scoria_interp::run_code(vm, code, globals, locals.as_deref(), closure);
        }
        let named = Dict::new();
        for [name, value] in items(keywords, keyword_count.max(0) as usize) {
            named.set(vm, name, value.clone())?;
        }
        vm.call_with_dict(&function, items(positional, positional_count.max(0) as usize), Some(&named))
    }

    /// Runs a frame from `PyFrame_New`, with its globals as its locals, or else raises the exception that is set.
    pub fn PyEval_EvalFrameEx(vm: &Vm, frame: &Frame, throws: bool) -> PyResult {
        if throws {
            return Err(crate::calling::failure(vm));
        }
        PyEval_EvalCode(
            vm,
            Obj::from_word(frame.code().value().word()),
            Obj::from_word(frame.globals().value().word()),
            None,
        )
    }

    pub fn PyEval_EvalFrame(vm: &Vm, frame: &Frame) -> PyResult {
        PyEval_EvalFrameEx(vm, frame, false)
    }

    pub fn PyEval_MergeCompilerFlags(vm: &Vm, given: &mut c_int) -> bool {
        *given |= frames::call_stack(vm).next().map_or(0, |site| site.code.flags & FUTURE_MASK) as c_int;
        *given != 0
    }

    pub fn Py_CompileStringExFlags(
        vm: &Vm,
        source: &CStr,
        file: &str,
        start: c_int,
        given: Option<&mut c_int>,
        level: c_int,
    ) -> PyResult {
        // The others say how the source is encoded, which `compile` works out for itself.
        const PUBLIC: c_int = !0x900;
        let parts = tuple![
            source.to_bytes(),
            file,
            mode_name(vm, start)?,
            given.map_or(0, |given| *given & PUBLIC),
            true,
            level
        ];
        call_in(vm, "builtins", "compile", &parts)
    }

    pub fn Py_CompileString(vm: &Vm, source: &CStr, file: &str, start: c_int) -> PyResult {
        Py_CompileStringExFlags(vm, source, file, start, None, -1)
    }

    pub fn PyRun_StringFlags(
        vm: &Vm,
        source: &CStr,
        start: c_int,
        globals: Obj,
        locals: Option<Obj>,
        given: Option<&mut c_int>,
    ) -> PyResult {
        let code = Py_CompileStringExFlags(vm, source, "<string>", start, given, -1)?;
        PyEval_EvalCode(vm, Obj::from_word(code.word()), globals, locals)
    }

    pub fn PyRun_SimpleStringFlags(vm: &Vm, source: &CStr, given: Option<&mut c_int>) -> c_int {
        let run = |globals: Value| PyRun_StringFlags(vm, source, 257, Obj::from_word(globals.word()), None, given);
        vm.import_from("__main__", "__dict__")
            .and_then(run)
            .map_or_else(|Raised| crate::api::errors::raising::PyErr_Print(vm).map_or(-1, |_| -1), |_| 0)
    }
}
