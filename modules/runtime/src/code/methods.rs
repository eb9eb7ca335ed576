//! The Python face of code objects.

use scoria_compiler::{local_kind, looks_like_name, opcode, tables};
use scoria_object::builtin::code::{CodeBody, CodeHeader, code_flags};
use scoria_object::native::FromArg;
use scoria_object::prelude::*;
use scoria_object::{Code, Complex};

pub use code::TABLE;

/// The constructor's parameters, in order, by the names that `replace` gives them.
const FIELDS: [&str; 18] = [
    "co_argcount",
    "co_posonlyargcount",
    "co_kwonlyargcount",
    "co_nlocals",
    "co_stacksize",
    "co_flags",
    "co_code",
    "co_consts",
    "co_names",
    "co_varnames",
    "co_filename",
    "co_name",
    "co_qualname",
    "co_firstlineno",
    "co_linetable",
    "co_exceptiontable",
    "co_freevars",
    "co_cellvars",
];

/// A code object from parts that Python code supplied.
pub fn checked(vm: &Vm, header: CodeHeader, mut body: CodeBody) -> PyResult<Ref<Code>> {
    let variadic = (header.flags & (code_flags::VARARGS | code_flags::VARKEYWORDS)).count_ones();
    let parameters = u64::from(header.arg_count) + u64::from(header.keyword_only_count) + u64::from(variadic);
    if header.positional_only_count > header.arg_count || body.local_names.len() != body.local_kinds.len() {
        return raise!(vm, SystemError, "bad argument to internal function");
    }
    if !body.bytecode.len().is_multiple_of(2) {
        return raise!(vm, ValueError, "code: co_code is malformed");
    }
    if (body.local_kinds.iter().filter(|kind| *kind & local_kind::LOCAL != 0).count() as u64) < parameters {
        return raise!(vm, ValueError, "code: co_varnames is too small");
    }
    body.names = interned_names(vm, body.names)?;
    body.local_names = interned_names(vm, body.local_names)?;
    let is_new_name =
        |text: &&Str| !text.is_interned() && text.as_ascii().is_some_and(|text| looks_like_name(text.as_bytes()));
    if body.constants.iter().any(|constant| constant.downcast_exact().is_some_and(|text| is_new_name(&text))) {
        let intern = |constant: &Value| {
            constant
                .downcast_exact()
                .filter(is_new_name)
                .map_or_else(|| constant.clone(), |text| text.interned().into())
        };
        body.constants = Tuple::from_vec(body.constants.iter().map(intern).collect());
    }
    Ok(Code::new(header, body))
}

fn interned_names(vm: &Vm, names: Ref<Tuple>) -> PyResult<Ref<Tuple>> {
    if names.iter().all(|name| name.downcast::<Str>().is_some_and(Str::is_interned)) {
        return Ok(names);
    }
    let interned = names.iter().map(|name| match name.downcast::<Str>() {
        Some(name) => Ok(name.interned().into()),
        None => raise!(vm, TypeError, "name tuples must contain only strings, not '{}'", name.type_name()),
    });
    interned.collect::<PyResult<_>>().map(Tuple::from_vec)
}

/// The offset, opcode and full operand of each instruction.
fn instructions(bytecode: &[u8]) -> impl Iterator<Item = (usize, u8, usize)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let mut arg = 0usize;
        loop {
            let (at, &[op, byte]) = (offset, bytecode.get(offset..)?.first_chunk()?);
            (arg, offset) = (arg << 8 | usize::from(byte), offset + 2 + 2 * opcode::cache_entries(op));
            if op != opcode::EXTENDED_ARG {
                return Some((at, op, arg & 0xffff_ffff));
            }
        }
    })
}

/// The values of [`FIELDS`], as given to `function`.
struct Fields<'a> {
    vm: &'a Vm,
    function: &'static str,
    values: &'a [Value],
}

impl<'a> Fields<'a> {
    fn get<T: FromArg<'a>>(&self, name: &str) -> PyResult<T> {
        let value = &self.values[FIELDS.iter().position(|field| *field == name).expect("a field of code objects")];
        let raise = |mismatch: scoria_object::native::Mismatch| {
            mismatch.raise(self.vm, format_args!("{}() argument '{name}'", self.function), value)
        };
        T::from_arg(self.vm, value).map_err(raise)
    }

    fn count(&self, name: &str) -> PyResult<u32> {
        u32::try_from(self.get::<i32>(name)?)
            .or_else(|_| raise!(self.vm, ValueError, "{name} must be a positive integer"))
    }

    fn bytes(&self, name: &str) -> PyResult<Vec<u8>> {
        let bytes = self.get::<&Bytes>(name)?;
        self.vm.ensure_room(bytes.len()).map(|()| bytes.to_vec())
    }

    fn names(&self, name: &str) -> PyResult<Ref<Tuple>> {
        interned_names(self.vm, self.get(name)?)
    }

    fn build(&self) -> PyResult<Ref<Code>> {
        self.vm.audit("code.__new__", || {
            Tuple::new([6, 10, 11, 0, 1, 2, 3, 4, 5].map(|index| self.values[index].clone()))
        })?;
        let header = CodeHeader {
            arg_count: self.count("co_argcount")?,
            positional_only_count: self.count("co_posonlyargcount")?,
            keyword_only_count: self.count("co_kwonlyargcount")?,
            stack_size: self.count("co_stacksize")?,
            flags: self.count("co_flags")?,
            first_line: self.count("co_firstlineno")? as i32,
            filename: self.get("co_filename")?,
            name: self.get("co_name")?,
            qualname: self.get("co_qualname")?,
        };
        let (bytecode, mut names) = (self.bytes("co_code")?, self.names("co_varnames")?.to_vec());
        if self.count("co_nlocals")? as usize != names.len() {
            return raise!(self.vm, ValueError, "code: co_nlocals != len(co_varnames)");
        }
        let mut kinds = vec![local_kind::LOCAL; names.len()];
        if header.flags & code_flags::OPTIMIZED == 0 {
            // `co_varnames` does not say which locals belong to inlined comprehensions, but the bytecode does.
            for (_, _, slot) in instructions(&bytecode).filter(|&(_, op, _)| op == opcode::LOAD_FAST_AND_CLEAR) {
                let Some(kind) = kinds.get_mut(slot) else {
                    return raise!(self.vm, ValueError, "code: LOAD_FAST_AND_CLEAR oparg {slot} out of range");
                };
                *kind |= local_kind::HIDDEN;
            }
        }
        for (field, kind) in [("co_cellvars", local_kind::CELL), ("co_freevars", local_kind::FREE)] {
            for name in self.names(field)?.iter() {
                match names.iter().position(|local| kind == local_kind::CELL && local.is(name)) {
                    Some(slot) => kinds[slot] |= kind,
                    None => {
                        names.push(name.clone());
                        kinds.push(kind);
                    }
                }
            }
        }
        let body = CodeBody {
            bytecode: bytecode.into(),
            constants: self.get("co_consts")?,
            names: self.get("co_names")?,
            local_names: Tuple::from_vec(names),
            local_kinds: kinds.into(),
            line_table: self.bytes("co_linetable")?.into(),
            exception_table: self.bytes("co_exceptiontable")?.into(),
        };
        checked(self.vm, header, body)
    }
}

/// Stricter than `==`: `1` and `True` differ, and so do `0.0` and `-0.0`.
fn same_constant(vm: &Vm, left: &Value, right: &Value) -> PyResult<bool> {
    vm.check_stack(" in comparison")?;
    let bits = |value: &Value| match value.downcast_exact::<Complex>() {
        Some(complex) => Some([complex.value().re, complex.value().im].map(f64::to_bits)),
        None => value.is_exactly::<Float>().then(|| [value.as_f64().map_or(0, f64::to_bits), 0]),
    };
    if let (Some(left), Some(right)) = (left.downcast_exact::<Tuple>(), right.downcast_exact::<Tuple>()) {
        return left
            .iter()
            .zip(right.iter())
            .try_fold(left.len() == right.len(), |same, (left, right)| Ok(same && same_constant(vm, left, right)?));
    }
    Ok(left.class().is(right.class()) && bits(left) == bits(right) && vm.is_or_equals(left, right)?)
}

fn names_of_kind(code: &Code, kind: u8) -> Ref<Tuple> {
    Tuple::from_vec(code.names_of_kind(kind).cloned().collect())
}

/// Runs of bytecode on one line, as `(start, end, line)`.
fn line_runs(code: &Code) -> Vec<(usize, usize, i32)> {
    let mut runs: Vec<(usize, usize, i32)> = Vec::new();
    for entry in tables::line_entries(&code.body().line_table, code.first_line) {
        match runs.last_mut() {
            Some((_, end, line)) if *line == entry.position.line => *end = entry.end,
            _ => runs.push((entry.start, entry.end, entry.position.line)),
        }
    }
    runs
}

fn known(number: i32) -> Option<i32> {
    (number >= 0).then_some(number)
}

#[methods]
mod code {
    #[new(
        "(argcount, posonlyargcount, kwonlyargcount, nlocals, stacksize, flags, codestring, constants, names, varnames, filename, name, qualname, firstlineno, linetable, exceptiontable, freevars=(), cellvars=(), /)"
    )]
    fn new(vm: &Vm, _class: &Type, args: Args<'_>) -> PyResult<Ref<Code>> {
        args.reject_keywords(vm, "code")?;
        let mut values = args.to_vec();
        match values.len() {
            count @ ..16 => return raise!(vm, TypeError, "code expected at least 16 arguments, got {count}"),
            count @ 19.. => return raise!(vm, TypeError, "code expected at most 18 arguments, got {count}"),
            _ => values.resize(FIELDS.len(), Tuple::empty().into()),
        }
        Fields { vm, function: "code", values: &values }.build()
    }

    /// Return a copy of the code object with the given `co_*` fields changed.
    #[method("(**changes)")]
    #[method("(**changes)", name = "__replace__")]
    fn replace(vm: &Vm, code: &Code, changes: Kwargs<'_>) -> PyResult<Ref<Code>> {
        if let Some((name, _)) = changes.iter().find(|(name, _)| !FIELDS.iter().any(|field| *name == *field)) {
            return raise!(vm, TypeError, "replace() got an unexpected keyword argument '{name}'");
        }
        let value = |field: &&str| {
            changes
                .get(field)
                .map_or_else(|| vm.get_attr(&code.as_value(), &Str::intern(field)), |value| Ok(value.clone()))
        };
        Fields { vm, function: "replace", values: &FIELDS.iter().map(value).collect::<PyResult<Vec<_>>>()? }.build()
    }

    #[getter]
    #[getter(name = "_co_code_adaptive")]
    fn co_code(code: &Code) -> &[u8] {
        &code.body().bytecode
    }

    #[getter]
    fn co_consts(code: &Code) -> Ref<Tuple> {
        code.body().constants.clone()
    }

    #[getter]
    fn co_names(code: &Code) -> Ref<Tuple> {
        code.body().names.clone()
    }

    #[getter]
    fn co_varnames(code: &Code) -> Ref<Tuple> {
        names_of_kind(code, local_kind::LOCAL)
    }

    #[getter]
    fn co_cellvars(code: &Code) -> Ref<Tuple> {
        names_of_kind(code, local_kind::CELL)
    }

    #[getter]
    fn co_freevars(code: &Code) -> Ref<Tuple> {
        names_of_kind(code, local_kind::FREE)
    }

    #[getter]
    fn co_nlocals(code: &Code) -> usize {
        code.names_of_kind(local_kind::LOCAL).count()
    }

    #[getter]
    fn co_linetable(code: &Code) -> &[u8] {
        &code.body().line_table
    }

    #[getter]
    fn co_exceptiontable(code: &Code) -> &[u8] {
        &code.body().exception_table
    }

    #[getter]
    fn co_lnotab(vm: &Vm, code: &Code) -> PyResult<Vec<u8>> {
        vm.warn(&exc::DeprecationWarning, "co_lnotab is deprecated, use co_lines instead.", 1)?;
        let (mut table, mut offset, mut line) = (Vec::new(), 0, code.first_line);
        for (start, _, next_line) in line_runs(code).into_iter().filter(|run| run.2 >= 0) {
            while line != next_line {
                let bytes = (start - offset).min(255);
                let lines = if start - offset > 255 { 0 } else { (next_line - line).clamp(-128, 127) };
                table.extend([bytes as u8, lines as u8]);
                (offset, line) = (offset + bytes, line + lines);
            }
        }
        Ok(table)
    }

    /// Iterate over `(start, end, line)` for each run of bytecode.
    #[method("()")]
    fn co_lines(vm: &Vm, code: &Code) -> PyResult {
        let runs = line_runs(code).into_iter().map(|(start, end, line)| (start, end, known(line)).into_value());
        vm.iter(Tuple::from_vec(runs.collect()).value())
    }

    /// Iterate over `(line, end_line, column, end_column)` for each code unit.
    #[method("()")]
    fn co_positions(vm: &Vm, code: &Code) -> PyResult {
        // A byte of the table covers at most eight units, each a word in a vector that doubles, and then in a tuple.
        vm.ensure_room(code.body().line_table.len() * 8 * 3 * size_of::<Value>())?;
        let units = tables::line_entries(&code.body().line_table, code.first_line).flat_map(|entry| {
            let tables::Position { line, end_line, column, end_column } = entry.position;
            let position = Tuple::new([line, end_line, column, end_column].map(|number| known(number).into_value()));
            std::iter::repeat_n(position.into(), (entry.end - entry.start) / 2)
        });
        vm.iter(Tuple::from_vec(units.collect()).value())
    }

    /// Iterate over `(source, left, right)`, the offsets of each branch and of its two successors.
    #[method("()")]
    fn co_branches(vm: &Vm, code: &Code) -> PyResult {
        let branches = instructions(&code.body().bytecode).filter_map(|(at, op, arg)| {
            let next = at + 2 + 2 * opcode::cache_entries(op);
            let branch = match op {
                opcode::FOR_ITER => (at, next, next + 2 * arg + 4),
                opcode::POP_JUMP_IF_FALSE..=opcode::POP_JUMP_IF_TRUE => (at, next + 2, next + 2 * arg),
                opcode::END_ASYNC_FOR => next.checked_sub(2 * arg).map(|source| (source, source + 4, next))?,
                _ => return None,
            };
            Some(branch.into_value())
        });
        vm.iter(Tuple::from_vec(branches.collect()).value())
    }

    #[method("(oparg)")]
    fn _varname_from_oparg(vm: &Vm, code: &Code, oparg: isize) -> PyResult {
        let name = usize::try_from(oparg).ok().and_then(|slot| code.body().local_names.get(slot));
        name.cloned().ok_or_else(|| vm.error(&exc::IndexError, "tuple index out of range"))
    }

    #[slot]
    fn __repr__(vm: &Vm, code: &Code) -> PyResult<String> {
        let (name, address, file) = (&code.name, code.address(), code.filename());
        let line = if code.first_line == 0 { -1 } else { code.first_line };
        vm.ensure_room(8 * (name.len() + file.len()))?;
        Ok(format!("<code object {name} at {address:#x}, file \"{file}\", line {line}>"))
    }

    #[slot]
    fn compare(vm: &Vm, left: &Code, right: &Code, op: CompareOp) -> PyResult {
        if !op.is_equality() {
            return Ok(Value::not_implemented());
        }
        let numbers = |code: &Code| {
            (code.flags, code.arg_count, code.positional_only_count, code.keyword_only_count, code.first_line)
        };
        let same_names = |left: &Tuple, right: &Tuple| left.iter().map(Value::word).eq(right.iter().map(Value::word));
        let (a, b) = (left.body(), right.body());
        let equal = *left.name == *right.name
            && numbers(left) == numbers(right)
            && (&a.bytecode, &a.line_table, &a.exception_table) == (&b.bytecode, &b.line_table, &b.exception_table)
            && same_names(&a.names, &b.names)
            && same_names(&a.local_names, &b.local_names)
            && same_constant(vm, a.constants.value(), b.constants.value())?;
        Ok(Value::bool(equal == (op == CompareOp::Eq)))
    }

    #[slot]
    fn __hash__(vm: &Vm, code: &Code) -> PyResult<i64> {
        let body = code.body();
        let tables = [&body.bytecode, &body.line_table].map(|table| scoria_object::builtin::string::hash_bytes(table));
        vm.hash(
            tuple![
                &code.name,
                code.first_line,
                code.flags,
                code.arg_count,
                code.positional_only_count,
                code.keyword_only_count,
                &body.local_names,
                &body.constants,
                &body.names,
                tables[0],
                tables[1]
            ]
            .value(),
        )
    }
}
