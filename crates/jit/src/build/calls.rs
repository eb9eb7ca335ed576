//! Calls: inlined, direct to another compiled function or a native one, or generic.

use std::mem::offset_of;

use scoria_interp::activation::EMPTY;
use scoria_interp::code::{Instruction, Op as Bytecode, Record, Source, seen};
use scoria_interp::run::calls::plain_initializer;
use scoria_interp::run::{Parameter, plan_binding};
use scoria_object::heap::alloc::MAX_SMALL;
use scoria_object::native::FunctionDef;
use scoria_object::types::shape::ShapeId;
use scoria_object::{
    BuiltinFunction, Class, Code, Dict, Function, Method, MethodDescriptor, Str, Tuple, Type, Value, intern, slots,
};

use super::emit::address;
use super::{Builder, Held, Kind, Path};
use crate::ir::{Id, Op, Reason, Region, Rep, Resume, Width};
use crate::runtime::{leaves, operations};

/// The most instructions in an inlined function, and in one that has a loop.
const MAX_INLINED: usize = 90;
const MAX_INLINED_LOOP: usize = 30;
/// Once this many instructions have been translated, only functions of `ALWAYS_INLINED` are inlined.
const INLINING_BUDGET: usize = 350;
const ALWAYS_INLINED: usize = 10;
const MAX_DEPTH: usize = 6;

/// A Python function that is about to be called.
#[derive(Clone, Copy)]
struct Callee<'a> {
    id: Id,
    record: &'a Record,
    /// The function itself, if it is a watched constant.
    constant: Option<&'a Function>,
    /// Its globals, if they are known.
    globals: Option<&'a Dict>,
}

/// An argument: an operand of the instruction, or a value borrowed from one.
#[derive(Clone, Copy)]
enum Argument {
    Operand(Source),
    Value(Id),
}

impl<'a> Builder<'a> {
    /// A constant's object, for as long as the graph is being built.
    pub(super) fn constant_as<T: Class>(&self, id: Id) -> Option<&'a T> {
        // SAFETY: no Python code runs, and nothing is freed, while the graph is being built.
        self.constant(id)?.downcast::<T>().map(|object| unsafe { &*std::ptr::from_ref(object) })
    }

    fn constant_callee(&self, id: Id) -> Option<Callee<'a>> {
        let function = self.constant_as::<Function>(id)?;
        let record = Record::existing(function.code())?;
        function.watch(self.dependent.clone());
        Some(Callee { id, record, constant: Some(function), globals: Some(&function.globals) })
    }

    /// Guards that a function has the code that the call has always seen.
    fn expect_code(&mut self, id: Id) -> Option<Callee<'a>> {
        let instruction = self.instruction();
        let record = Record::with_id(instruction.feedback.get())?;
        let code = self.load(Region::Header, id, Function::CODE_OFFSET);
        self.guard_equal(code, record.code().address(), Reason::Callee);
        if !std::ptr::eq(record, self.start.record()) {
            self.keep_alive.push(record.code().to_value());
        }
        let globals = Some(self.context().globals)
            .filter(|_| !instruction.has_seen(seen::FOREIGN) && self.may_exit() && self.is_worth_inlining(record));
        if let Some(globals) = globals {
            let actual = self.load(Region::Fixed, id, Function::GLOBALS_OFFSET);
            self.guard_equal(actual, globals.address(), Reason::Callee);
        }
        Some(Callee { id, record, constant: None, globals })
    }

    fn is_worth_inlining(&self, record: &Record) -> bool {
        let size = record.instructions.len();
        let has_loop = || record.instructions.iter().any(|instruction| instruction.op.get() == Bytecode::Loop);
        let is_small = size <= ALWAYS_INLINED && self.translated <= 4 * INLINING_BUDGET
            || self.translated + size <= INLINING_BUDGET
                && size <= if has_loop() { MAX_INLINED_LOOP } else { MAX_INLINED };
        let is_recursive = self.contexts.iter().any(|context| std::ptr::eq(context.record, record));
        let is_plain = !record.is_generator && record.namespace == scoria_interp::code::NO_REGISTER;
        is_small
            && is_plain
            && !is_recursive
            && record.is_worth_compiling()
            && self.contexts.len() < MAX_DEPTH
            && !crate::history::History::of(record).is_inspected()
    }

    /// The Python function that instances of `class` have as a special method.
    pub(super) fn python_method(&mut self, class: &Type, name: &Str) -> Option<Id> {
        let method = class.lookup(name).filter(|method| method.is_exactly::<Function>() && self.depend_on(class))?;
        Some(self.word(method.word()))
    }

    pub(super) fn can_inline(&self, function: Id, count: usize) -> bool {
        self.constant_callee(function)
            .is_some_and(|callee| self.is_worth_inlining(callee.record) && self.plan(callee, count, None).is_some())
    }

    fn plan(&self, callee: Callee<'a>, count: usize, keywords: Option<&Tuple>) -> Option<Vec<Parameter>> {
        let default_count = match callee.constant {
            Some(function) => function.defaults().map_or(0, |defaults| defaults.len()),
            // The call has worked before, and `guard_defaults` sees that it still does.
            None => callee.record.code().arg_count as usize * usize::from(self.may_exit()),
        };
        let keyword_defaults = callee.constant.and_then(Function::keyword_defaults);
        let has_keyword_default =
            |name: &Str| keyword_defaults.as_ref().is_some_and(|dict| dict.entry_for_str(name).is_some());
        plan_binding(callee.record.code(), count, keywords, default_count, has_keyword_default)
            .filter(|_| callee.record.namespace == scoria_interp::code::NO_REGISTER)
    }

    /// Calls the constant function behind a property, a subscript or an operator. The operands stay in place
    /// until it has returned.
    pub(super) fn call_method(&mut self, function: Id, sources: &[Source]) -> Path {
        let arguments: Vec<_> = sources.iter().map(|&source| Argument::Value(self.value(source))).collect();
        if let Some(path) =
            self.constant_callee(function).and_then(|callee| self.call_python(callee, &arguments, None, false))
        {
            return path;
        }
        let values = self.all_tagged(sources);
        self.state.finished.push(Held::borrowed(function));
        let arguments = [function, self.scratch_with(&values), self.word(values.len()), self.word(0)];
        let result = self.call(address!(operations::call), &arguments);
        self.complete(Held::owned(result))
    }

    /// Ends an instruction whose call was really made. That may have been long, and the next poll could be inside the
    /// `finally` that is to clean up after Ctrl-C.
    fn complete_call(&mut self, result: Held) -> Path {
        let path = self.complete(result);
        if self.contexts.iter().any(|context| context.record.is_protected(&context.record.instructions[context.at])) {
            self.poll(self.next_index());
        }
        path
    }

    /// Ends the instruction whose Python function has returned `result`.
    fn complete(&mut self, result: Held) -> Path {
        let instruction = self.instruction();
        match instruction.op.get() {
            Bytecode::Call => self.consume(&[&[instruction.source_b()], &self.operands()[..]].concat()),
            op if op.is_store() => {
                self.state.finished.push(result);
                self.consume(&[instruction.source_a(), instruction.source_b(), instruction.source_c()]);
                return self.finish();
            }
            _ => self.consume(&[instruction.source_b(), instruction.source_c()]),
        }
        self.produce(&[], result)
    }

    /// For a function that is not a constant: guards that it has the defaults that the plan uses, and returns the address
    /// of their tuple, moved on by their size.
    fn guard_defaults(&mut self, callee: Callee<'a>, plan: &[Parameter]) -> Option<Id> {
        let first = plan
            .iter()
            .position(|parameter| matches!(parameter, Parameter::Default(_)))
            .filter(|_| callee.constant.is_none())?;
        let defaults = self.load(Region::Header, callee.id, Function::DEFAULTS_OFFSET);
        self.guard_not_equal(defaults, 0, Reason::Callee);
        let bounds = [
            self.word(callee.record.code().arg_count as usize - first - 1),
            self.load(Region::Volatile, defaults, Tuple::LENGTH_OFFSET),
        ];
        let has_enough = self.op(Op::Below, &bounds);
        self.guard(has_enough, Reason::Callee);
        let size = self.op_with(Op::ShiftLeft, bounds[1], 3);
        Some(self.op(Op::Add, &[defaults, size]))
    }

    /// The value of each parameter. All boxing is done by then, so nothing that follows can exit.
    fn bind(&mut self, callee: Callee<'a>, plan: &[Parameter], arguments: &[Argument], as_words: bool) -> Vec<Held> {
        // Allocating one argument must not leave another that stands for the same object.
        let as_words =
            as_words || plan.iter().any(|parameter| matches!(parameter, Parameter::Rest(rest) if !rest.is_empty()));
        let (end_of_defaults, mut ids) = (self.guard_defaults(callee, plan), Vec::new());
        for &argument in arguments {
            let id = match argument {
                Argument::Operand(source) => self.value(source),
                // An earlier argument's allocation may have replaced this one.
                Argument::Value(id) => arguments
                    .iter()
                    .zip(&ids)
                    .find(|(earlier, _)| matches!(earlier, Argument::Value(other) if *other == id))
                    .map_or(id, |(_, &made)| made),
            };
            ids.push(if as_words { self.make_word(id) } else { id });
        }
        let take = |builder: &mut Self, position: usize| {
            let is_owned = matches!(arguments[position], Argument::Operand(source) if builder.take(source).is_owned);
            Held { id: ids[position], is_owned, is_in_place: false }
        };
        let parameter = |parameter: &Parameter| match parameter {
            &Parameter::Argument(position) => take(self, position),
            &Parameter::Default(position) if let Some(end) = end_of_defaults => {
                let distance = i64::from(callee.record.code().arg_count) - position as i64;
                Held::borrowed(self.load(Region::Volatile, end, i64::from(Tuple::ITEMS_OFFSET) - 8 * distance))
            }
            &Parameter::Default(position) => Held::borrowed(self.word(
                callee.constant.and_then(Function::defaults).map_or(EMPTY, |defaults| defaults[position].word()),
            )),
            &Parameter::KeywordDefault(position) => {
                let name = callee.record.code().body().local_names[position].downcast();
                let default = callee
                    .constant
                    .and_then(Function::keyword_defaults)
                    .zip(name)
                    .and_then(|(dict, name)| self.watched_value(&dict, name));
                Held::borrowed(default.expect("the plan found this default"))
            }
            Parameter::Rest(rest) => {
                let items: Vec<_> = rest.clone().map(|position| take(self, position)).collect();
                let items = self.owned_words(&items);
                let arguments = [self.scratch_with(&items), self.word(items.len())];
                let tuple = self.call_leaf(address!(leaves::new_tuple), &arguments, Rep::Word, Region::Fixed);
                Held::owned(self.typed(tuple, Kind::object::<Tuple>()))
            }
            Parameter::NoKeywords => {
                let dict = self.call_leaf(address!(leaves::new_dict), &[], Rep::Word, Region::Fixed);
                Held::owned(self.typed(dict, Kind::object::<Dict>()))
            }
        };
        plan.iter().map(parameter).collect()
    }

    fn owned_words(&mut self, values: &[Held]) -> Vec<Id> {
        values.iter().filter(|held| !held.is_owned).for_each(|held| self.retain(held.id));
        values.iter().map(|held| held.id).collect()
    }

    /// `None` if the arguments do not bind simply, in which case nothing has been emitted.
    fn call_python(
        &mut self,
        callee: Callee<'a>,
        arguments: &[Argument],
        keywords: Option<&Tuple>,
        is_constructor: bool,
    ) -> Option<Path> {
        let plan = self.plan(callee, arguments.len() - keywords.map_or(0, |names| names.len()), keywords)?;
        let globals = callee.globals.filter(|_| self.is_worth_inlining(callee.record));
        let parameters = self.bind(callee, &plan, arguments, globals.is_none() || !callee.record.cells.is_empty());
        let Some(globals) = globals else {
            let entry = self.pointer(&raw const callee.record.entry);
            return Some(self.call_entry(callee.id, entry, &parameters, is_constructor));
        };
        self.push_context(callee.record, globals, self.state.registers.len());
        self.context_mut().is_constructor = is_constructor;
        self.enter_registers(parameters, Held::borrowed(callee.id));
        self.state.finished.retain(|held| held.is_owned);
        self.translate_from(0);
        self.contexts.pop();
        Some(Path::Ended)
    }

    /// Calls through a record's entry, whose address is `entry`.
    fn call_entry(&mut self, function: Id, entry: Id, parameters: &[Held], is_constructor: bool) -> Path {
        let words = self.owned_words(parameters);
        // The callee borrows its function, which a snapshot must therefore keep alive.
        self.state.finished.push(Held::borrowed(function));
        let (entry, arguments) = (self.load(Region::Volatile, entry, 0), [function, self.scratch_with(&words)]);
        if !is_constructor {
            let result = self.call_address(entry, &arguments, Resume::WithResult);
            return self.complete_call(Held::owned(result));
        }
        let result = self.call_address(entry, &arguments, Resume::WithInstance);
        let is_none = self.op_with(Op::Equal, result, Value::none().into_word());
        self.either(is_none, |_| result, |builder| builder.call(address!(operations::reject_init_result), &[result]));
        let instance = self.take(self.instruction().source_b());
        self.complete_call(instance)
    }

    pub(super) fn return_from_inlined(&mut self, source: Source) -> Path {
        let (value, caller) = (self.value(source), &self.contexts[self.contexts.len() - 2]);
        let is_operator = caller.record.instructions[caller.at].op.get().is_binary();
        if self.context().is_constructor {
            let word = self.make_word(value);
            self.guard_equal(word, Value::none().into_word(), Reason::Type);
        } else if is_operator && self.class_of(value).is_none_or(|class| class.is(Value::not_implemented().class())) {
            let word = self.make_word(value);
            self.guard_not_equal(word, Value::not_implemented().into_word(), Reason::Type);
        }
        let mut result = self.take(source);
        let context = self.contexts.pop().expect("an inlined call has a context");
        let locals = self.state.registers.split_off(context.base);
        // A return has no feedback on what it frees, but what was not loaded from elsewhere was probably made for it.
        for held in locals.iter().filter(|held| held.is_owned) {
            let info = self.info(held.id);
            info.often_dies |= info.origin.is_none_or(|(region, _)| region == Region::Volatile);
        }
        self.state.finished.extend(locals.into_iter().rev());
        if context.is_constructor {
            self.state.finished.push(result);
            result = self.take(self.instruction().source_b());
        }
        let path = self.complete(result);
        let path = self.join_next(path);
        self.contexts.push(context);
        path
    }

    pub(super) fn translate_call(&mut self) -> Path {
        let instruction = self.instruction();
        // SAFETY: the instruction is a `Call`.
        let (count, keywords) = unsafe { (instruction.arguments().0.len(), instruction.arguments().1) };
        let operands = self.operands();
        let mut sources = &operands[..count];
        if instruction.seen.get() & seen::KINDS == 0 && self.may_exit() {
            return self.exit(Reason::Unreached);
        }
        if instruction.has(Instruction::MAYBE_SELF) {
            let first = self.value(sources[0]);
            match self.kind(first) {
                Kind::Empty => sources = &sources[1..],
                Kind::Unknown | Kind::Uncounted | Kind::UnboxedOrEmpty => {
                    let (first, with_self) = (self.make_word(first), instruction.has_seen(seen::WITH_SELF));
                    if with_self == instruction.has_seen(seen::WITHOUT_SELF) || !self.may_speculate() {
                        return self.call_generically(sources, keywords, true);
                    }
                    let is_absent = self.op_with(Op::Equal, first, EMPTY);
                    let is_as_seen = self.with_sense(is_absent, !with_self);
                    self.guard(is_as_seen, Reason::Callee);
                    sources = &sources[usize::from(!with_self)..];
                }
                _ => {}
            }
        }
        self.call_known(sources, keywords).unwrap_or_else(|| self.call_generically(sources, keywords, false))
    }

    fn call_generically(&mut self, sources: &[Source], keywords: Option<&Tuple>, may_lack_self: bool) -> Path {
        self.call_runtime(
            if may_lack_self { address!(operations::call_method) } else { address!(operations::call) },
            sources,
            keywords,
        )
    }

    /// Has `function` make the call, given the callee, the values, their number and the keywords' names.
    fn call_runtime(&mut self, function: usize, sources: &[Source], keywords: Option<&Tuple>) -> Path {
        self.note_fallback("call");
        let (callee, values) = (self.tagged(self.instruction().source_b()), self.all_tagged(sources));
        let names = self.pointer(keywords.map_or(std::ptr::null(), std::ptr::from_ref));
        let arguments = [callee, self.scratch_with(&values), self.word(values.len()), names];
        let result = self.call(function, &arguments);
        self.complete_call(Held::owned(result))
    }

    fn call_known(&mut self, sources: &[Source], keywords: Option<&Tuple>) -> Option<Path> {
        let instruction = self.instruction();
        let source = instruction.source_b();
        let (mut id, mut arguments): (_, Vec<_>) =
            (self.tagged(source), sources.iter().copied().map(Argument::Operand).collect());
        let seen = if self.may_speculate() {
            instruction.seen.get() & seen::KINDS & !(seen::FOREIGN | seen::WITH_SELF | seen::WITHOUT_SELF)
        } else {
            0
        };
        if self.constant(id).is_none() {
            // SAFETY: the instruction is a `Call`, whose header is null or a static definition.
            let native = unsafe { (instruction.list_header().get() as *const FunctionDef).as_ref() };
            match seen {
                seen::FUNCTION => {
                    let function = self.expect_class(source, Function::class());
                    let callee = self.expect_code(function)?;
                    return self.call_python(callee, &arguments, keywords, false);
                }
                seen::BOUND_FUNCTION => {
                    let method = self.expect_class(source, Method::class());
                    let [function, receiver] = [offset_of!(Method, function), offset_of!(Method, receiver)]
                        .map(|offset| self.load(Region::Fixed, method, offset as i64));
                    let actual = self.type_word(function);
                    self.guard_equal(actual, Function::class().address(), Reason::Callee);
                    arguments.insert(0, Argument::Value(receiver));
                    let callee = self.expect_code(function)?;
                    return self.call_python(callee, &arguments, keywords, false);
                }
                seen::BUILTIN => {
                    let builtin = self.expect_class(source, BuiltinFunction::class());
                    let [definition, receiver] =
                        [offset_of!(BuiltinFunction, definition), offset_of!(BuiltinFunction, receiver)]
                            .map(|offset| self.load(Region::Fixed, builtin, offset as i64));
                    self.guard_equal(definition, std::ptr::from_ref(native?) as usize, Reason::Callee);
                    return Some(self.call_native(native?, receiver, sources, keywords));
                }
                seen::CLASS => {
                    let class = self.class_with_version(instruction.feedback.get())?;
                    self.guard_equal(id, class.address(), Reason::Callee);
                    id = self.word(class.address());
                }
                seen::OTHER => {
                    let class = self.class_with_version(instruction.feedback.get())?;
                    return self.call_instance(class, arguments, keywords);
                }
                _ if seen == seen::FUNCTION | seen::POLYMORPHIC && keywords.is_none() => {
                    return self.call_any_function(sources);
                }
                _ => return None,
            }
        }
        if let Some(class) = self.constant_as::<Type>(id) {
            return self.call_class(class, sources, keywords).or_else(|| self.construct(class, sources, keywords));
        }
        if let Some(builtin) = self.constant_as::<BuiltinFunction>(id) {
            let receiver = self.word(builtin.receiver.word());
            let intrinsic = keywords.is_none().then(|| self.function_intrinsic(builtin, sources)).flatten();
            return Some(
                intrinsic.unwrap_or_else(|| self.call_native(builtin.definition, receiver, sources, keywords)),
            );
        }
        if let Some((method, (&first, rest))) = self.constant_as::<MethodDescriptor>(id).zip(sources.split_first()) {
            let receiver = self.tagged(first);
            self.class_of(receiver).filter(|class| {
                class.is_subtype_of(&method.owner) && rest.len() >= keywords.map_or(0, |names| names.len())
            })?;
            let intrinsic = keywords.is_none().then(|| self.method_intrinsic(method, receiver, rest)).flatten();
            return Some(intrinsic.unwrap_or_else(|| self.call_native(method.definition, receiver, rest, keywords)));
        }
        if let Some(method) = self.constant_as::<Method>(id) {
            id = self.word(method.function.word());
            arguments.insert(0, Argument::Value(self.word(method.receiver.word())));
        }
        if let Some(class) = self
            .class_of(id)
            .filter(|class| class.is_heap_type() && self.constant(id).is_some() && id == self.register(instruction.b))
        {
            return self.call_instance(class, arguments, keywords);
        }
        let callee = self.constant_callee(id)?;
        self.call_python(callee, &arguments, keywords, false)
    }

    /// Calls whatever function the callee is through its entry, if that takes the arguments as they stand.
    fn call_any_function(&mut self, sources: &[Source]) -> Option<Path> {
        let function = self.expect_class(self.instruction().source_b(), Function::class());
        let words = self.all_tagged(sources);
        let code = self.load(Region::Header, function, Function::CODE_OFFSET);
        let record = self.load(Region::Header, code, Code::RECORD_OFFSET);
        let is_new = self.op_with(Op::Equal, record, 0);
        let has_run = self.not(is_new);
        let count = self.either(
            has_run,
            |builder| builder.load_as(Width::U32, Region::Header, record, offset_of!(Record, exact_arguments) as i64),
            |builder| builder.word(-1),
        );
        let is_exact = self.op_with(Op::Equal, count, sources.len());
        let _ = self.case(is_exact, |builder| {
            let parameters: Vec<_> = sources
                .iter()
                .zip(words)
                .map(|(&source, word)| Held::owned(builder.take_owned(source, word)))
                .collect();
            let entry = builder.op_with(Op::Add, record, offset_of!(Record, entry));
            builder.call_entry(function, entry, &parameters, false)
        });
        None
    }

    fn call_native(
        &mut self,
        definition: &FunctionDef,
        receiver: Id,
        sources: &[Source],
        keywords: Option<&Tuple>,
    ) -> Path {
        let values = [vec![receiver], self.all_tagged(sources)].concat();
        let scratch = self.scratch_with(&values);
        let count = sources.len() - keywords.map_or(0, |names| names.len());
        let arguments = [
            scratch,
            self.op_with(Op::Add, scratch, 8),
            self.word(count),
            self.pointer(keywords.map_or(std::ptr::null(), std::ptr::from_ref)),
            self.pointer(definition),
        ];
        let result = self.call(definition.entry as usize, &arguments);
        self.complete_call(Held::owned(result))
    }

    /// Ends a call that was translated to a value.
    pub(super) fn finish_call(&mut self, result: Held) -> Option<Path> {
        Some(self.complete(result))
    }

    fn call_class(&mut self, class: &'a Type, sources: &[Source], keywords: Option<&Tuple>) -> Option<Path> {
        if !class.is_heap_type() {
            return keywords
                .is_none()
                .then(|| self.start_loop_without_call(class, sources).or_else(|| self.class_intrinsic(class, sources)))
                .flatten();
        }
        let initializer =
            plain_initializer(class).filter(|_| self.depend_on(class) && self.depend_on(class.header().class()))?;
        let initializer = self.word(initializer.address());
        let callee = self.constant_callee(initializer)?;
        self.plan(callee, 1 + sources.len() - keywords.map_or(0, |names| names.len()), keywords)
            .filter(|_| super::instances::room_for(class).1 + 24 <= MAX_SMALL)?;

        // Nothing may exit once the instance has replaced the class in its register.
        let keeps_arguments = self.is_worth_inlining(callee.record)
            && callee.record.cells.is_empty()
            && !callee.record.code().has_flag(scoria_object::builtin::code::code_flags::VARARGS);
        if !keeps_arguments {
            self.settle_arguments(sources);
        }
        let unallocated = keeps_arguments.then(|| self.unallocated_instance(class)).flatten().map(Held::borrowed);
        let held = unallocated.unwrap_or_else(|| Held::owned(self.allocate_instance(class, ShapeId::EMPTY, &[])));
        let instance = held.id;
        self.assign(self.instruction().b, held);
        let arguments: Vec<_> =
            [Argument::Value(instance)].into_iter().chain(sources.iter().copied().map(Argument::Operand)).collect();
        self.call_python(callee, &arguments, keywords, true)
    }

    /// Calls a class without going through its metaclass.
    fn construct(&mut self, class: &Type, sources: &[Source], keywords: Option<&Tuple>) -> Option<Path> {
        Some(class.header().class()).filter(|metaclass| {
            metaclass.shares_slot(Type::class(), slots::CALL) && self.depend_on(class) && self.depend_on(metaclass)
        })?;
        Some(self.call_runtime(address!(operations::construct), sources, keywords))
    }

    /// Calls the Python `__call__` of an object whose class is known.
    fn call_instance(&mut self, class: &Type, mut arguments: Vec<Argument>, keywords: Option<&Tuple>) -> Option<Path> {
        let method = self.python_method(class, intern!("__call__"))?;
        let callee = self.constant_callee(method)?;
        arguments.insert(0, Argument::Value(self.expect_class(self.instruction().source_b(), class)));
        self.call_python(callee, &arguments, keywords, false)
    }

    /// Replaces unboxed floats among the operands by their words.
    fn settle_arguments(&mut self, sources: &[Source]) {
        for &source in sources {
            let (id, word) = (self.value(source), self.tagged(source));
            self.state
                .registers
                .iter_mut()
                .filter(|held| held.id == id && id != word)
                .for_each(|held| *held = Held::borrowed(word));
        }
    }
}
