//! `_lsprof`: the profiler behind `cProfile`. It is a `sys.monitoring` tool.

use std::sync::LazyLock;
use std::time::Instant;

use foldhash::HashMap;
use scoria_object::prelude::*;
use scoria_object::{BuiltinFunction, MethodDescriptor, StructSequence, struct_sequence};

pub static MODULE: ModuleDef = ModuleDef {
    name: "_lsprof",
    doc: "Counts and times calls.",
    classes: &[Profiler::class],
    initialize: |_, module| {
        [&ENTRY, &SUBENTRY].into_iter().for_each(|sequence| module.add_class(sequence.class()));
        Ok(())
    },
    ..ModuleDef::EMPTY
};

static ENTRY: StructSequence = struct_sequence!(
    c"_lsprof.profiler_entry",
    "The calls of one function.",
    ["code", "callcount", "reccallcount", "totaltime", "inlinetime", "calls"]
);
static SUBENTRY: StructSequence = struct_sequence!(
    c"_lsprof.profiler_subentry",
    "The calls of one function by another.",
    ["code", "callcount", "reccallcount", "totaltime", "inlinetime"]
);

const TOOL_ID: i32 = 2;
const CALLBACKS: [(&str, &str); 9] = [
    ("PY_START", "_pystart_callback"),
    ("PY_RESUME", "_pystart_callback"),
    ("PY_THROW", "_pythrow_callback"),
    ("PY_RETURN", "_pyreturn_callback"),
    ("PY_YIELD", "_pyreturn_callback"),
    ("PY_UNWIND", "_pyreturn_callback"),
    ("CALL", "_ccall_callback"),
    ("C_RETURN", "_creturn_callback"),
    ("C_RAISE", "_creturn_callback"),
];
const NANOSECOND: f64 = 1e-9;

/// Times are in the timer's ticks.
#[derive(Clone, Copy, Default)]
struct Totals {
    calls: u64,
    recursive_calls: u64,
    /// With callees, counting only the outermost of recursive calls.
    total: i64,
    own: i64,
    in_progress: u32,
}

impl Totals {
    fn end_call(&mut self, total: i64, own: i64) {
        self.in_progress = self.in_progress.saturating_sub(1);
        self.calls += 1;
        self.own = self.own.wrapping_add(own);
        match self.in_progress {
            0 => self.total = self.total.wrapping_add(total),
            _ => self.recursive_calls += 1,
        }
    }
}

struct Call {
    function: usize,
    start: i64,
    in_callees: i64,
}

/// Functions are numbered in the order in which they were first called.
#[derive(Default)]
struct Tally {
    /// By the address of the code object or the native function's definition.
    numbers: HashMap<usize, usize>,
    functions: Vec<Totals>,
    /// By caller and callee.
    pairs: HashMap<(usize, usize), Totals>,
    stack: Vec<Call>,
}

impl Tally {
    fn pair(&mut self, callee: usize, counts_pairs: bool) -> Option<&mut Totals> {
        let caller = self.stack.last().filter(|_| counts_pairs)?.function;
        Some(self.pairs.entry((caller, callee)).or_default())
    }

    fn enter(&mut self, function: usize, now: i64, counts_pairs: bool) {
        self.functions[function].in_progress += 1;
        self.pair(function, counts_pairs).into_iter().for_each(|pair| pair.in_progress += 1);
        self.stack.push(Call { function, start: now, in_callees: 0 });
    }

    fn leave(&mut self, now: i64, counts_pairs: bool) {
        let Some(call) = self.stack.pop() else { return };
        let total = now.wrapping_sub(call.start);
        let own = total.wrapping_sub(call.in_callees);
        self.stack.last_mut().into_iter().for_each(|caller| caller.in_callees = caller.in_callees.wrapping_add(total));
        self.functions[call.function].end_call(total, own);
        self.pair(call.function, counts_pairs).into_iter().for_each(|pair| pair.end_call(total, own));
    }
}

/// Counts and times calls while it is enabled.
///
/// `timer` returns seconds as a float, or an int that counts `timeunit` seconds.
#[class(name = "_lsprof.Profiler", subclassable, methods(profiler))]
#[derive(Default)]
struct Profiler {
    head: Object,
    timer: OptField,
    /// For each function, its code object or its description.
    labels: RefCell<Vec<Value>>,
    #[untraced]
    tally: RefCell<Tally>,
    time_unit: Cell<f64>,
    counts_pairs: Cell<bool>,
    counts_builtins: Cell<bool>,
    is_enabled: Cell<bool>,
    is_in_timer: Cell<bool>,
}

impl Profiler {
    fn has_own_unit(&self) -> bool {
        self.timer.is_set() && self.time_unit.get() > 0.0
    }

    /// A timer that fails must not disturb the program, so it reads as zero.
    fn now(&self, vm: &Vm) -> i64 {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        let Some(timer) = self.timer.get() else { return ORIGIN.elapsed().as_nanos() as i64 };
        let was_in_timer = self.is_in_timer.replace(true);
        let reading = vm.call(&timer, &[]);
        self.is_in_timer.set(was_in_timer);
        let ticks = reading.and_then(|reading| match self.has_own_unit() {
            true => vm.to_integer(&reading, "long long"),
            false => vm.to_f64(&reading).map(|seconds| (seconds / NANOSECOND).round() as i64),
        });
        ticks.unwrap_or_else(|Raised| {
            vm.report_unraisable("Exception ignored while calling _lsprof timer", Some(&timer));
            0
        })
    }

    fn enter(&self, vm: &Vm, key: usize, label: impl FnOnce() -> PyResult) -> PyResult<()> {
        let is_known = self.tally.borrow().numbers.contains_key(&key);
        if !is_known {
            let (label, mut tally) = (label()?, self.tally.borrow_mut());
            self.labels.borrow_mut().push(label);
            let number = tally.functions.len();
            tally.functions.push(Totals::default());
            tally.numbers.insert(key, number);
        }
        let (now, mut tally) = (self.now(vm), self.tally.borrow_mut());
        if let Some(&function) = tally.numbers.get(&key) {
            tally.enter(function, now, self.counts_pairs.get());
        }
        Ok(())
    }

    fn leave(&self, vm: &Vm) {
        if !self.tally.borrow().stack.is_empty() {
            let now = self.now(vm);
            self.tally.borrow_mut().leave(now, self.counts_pairs.get());
        }
    }

    /// What identifies a native function, if its calls are counted.
    fn native_key(&self, callable: &Value, first: &Value) -> Option<usize> {
        let definition = match callable.downcast_exact::<MethodDescriptor>() {
            Some(method) => Some(method.definition).filter(|_| first.class().is_subtype_of(&method.owner)),
            None => callable.downcast::<BuiltinFunction>().map(|function| function.definition),
        };
        definition.filter(|_| self.counts_builtins.get()).map(|definition| std::ptr::from_ref(definition) as usize)
    }

    fn refuse_in_timer(&self, vm: &Vm, action: &str) -> PyResult<()> {
        if self.is_in_timer.get() {
            raise!(vm, RuntimeError, "cannot {action} profiler in external timer")
        } else {
            Ok(())
        }
    }
}

fn describe_native(vm: &Vm, callable: &Value) -> PyResult {
    let Some(function) = callable.downcast::<BuiltinFunction>() else { return vm.repr(callable).map(Value::from) };
    let name = function.definition.name;
    if let Some(method) = function.receiver.class().lookup(&Str::intern(name)) {
        return vm.repr(&method).map(Value::from);
    }
    let module = function.module.get().downcast::<Str>().map_or_else(String::new, |module| format!("{module}."));
    Ok(format!("<built-in method {module}{name}>").into_value())
}

/// Registers the profiler's callbacks and asks for their events, or undoes that.
fn listen(vm: &Vm, profiler: &Profiler, on: bool) -> PyResult<()> {
    let monitoring = vm.import_from("sys", "monitoring")?;
    let call = |function: &str, arguments: &[Value]| vm.call_method(&monitoring, &Str::intern(function), arguments);
    if !on {
        return call("free_tool_id", &tuple![TOOL_ID]).map(drop);
    }
    call("use_tool_id", &tuple![TOOL_ID, "cProfile"])?;
    let (events, mut wanted) = (vm.get_attr(&monitoring, intern!("events"))?, 0);
    for (event, callback) in CALLBACKS {
        let event = vm.get_attr(&events, &Str::intern(event))?;
        wanted |= event.as_i64().unwrap_or(0);
        call("register_callback", &tuple![TOOL_ID, event, vm.get_attr(&profiler.as_value(), &Str::intern(callback))?])?;
    }
    call("set_events", &tuple![TOOL_ID, wanted]).map(drop)
}

#[methods]
mod profiler {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _: Args) -> Ref<Profiler> {
        Profiler::default().create_as(class)
    }

    #[init("(timer=None, timeunit=0.0, subcalls=True, builtins=True)")]
    fn init(this: &Profiler, timer: Option<Value>, unit: f64, subcalls: bool, builtins: bool) {
        this.time_unit.set(unit);
        this.counts_pairs.set(subcalls);
        this.counts_builtins.set(builtins);
        this.timer.set(timer);
    }

    /// Start counting. `subcalls` keeps each caller's share apart, and `builtins` counts native functions too.
    #[method("(subcalls=True, builtins=True)")]
    fn enable(vm: &Vm, this: &Profiler, subcalls: bool, builtins: bool) -> PyResult<()> {
        this.counts_pairs.set(subcalls);
        this.counts_builtins.set(builtins);
        listen(vm, this, true).map(|()| this.is_enabled.set(true))
    }

    /// Stop counting, and end the calls that are in progress.
    #[method]
    fn disable(vm: &Vm, this: &Profiler) -> PyResult<()> {
        this.refuse_in_timer(vm, "disable")?;
        if this.is_enabled.take() {
            listen(vm, this, false)?;
        }
        let depth = this.tally.borrow().stack.len();
        (0..depth).for_each(|_| this.leave(vm));
        Ok(())
    }

    /// Forget what has been counted.
    #[method]
    fn clear(vm: &Vm, this: &Profiler) -> PyResult<()> {
        this.refuse_in_timer(vm, "clear")?;
        drop((this.tally.take(), this.labels.take()));
        Ok(())
    }

    /// Return a `profiler_entry` for each function that has been called. Its times are in seconds.
    #[method]
    fn getstats(this: &Profiler) -> Vec<Value> {
        let (tally, labels) = (this.tally.borrow(), this.labels.borrow());
        let unit = if this.has_own_unit() { this.time_unit.get() } else { NANOSECOND };
        let fields = |function: usize, totals: &Totals| {
            let [total, own] = [totals.total, totals.own].map(|ticks| ticks as f64 * unit);
            tuple![&labels[function], totals.calls, totals.recursive_calls, total, own].to_vec()
        };
        let mut callees = vec![Vec::new(); labels.len()];
        for (&(caller, callee), totals) in &tally.pairs {
            callees[caller].push(SUBENTRY.create(fields(callee, totals)));
        }
        let called = tally.functions.iter().zip(callees).enumerate().filter(|(_, (totals, _))| totals.calls > 0);
        let entry = |(function, (totals, callees)): (usize, (&Totals, Vec<Value>))| {
            let callees = (!callees.is_empty()).then_some(callees).into_value();
            ENTRY.create(fields(function, totals).into_iter().chain([callees]))
        };
        called.map(entry).collect()
    }

    #[method("(code, instruction_offset, /)")]
    fn _pystart_callback(vm: &Vm, this: &Profiler, code: &Value, _: &Value) -> PyResult<()> {
        this.enter(vm, code.word() as usize, || Ok(code.clone()))
    }

    #[method("(code, instruction_offset, exception, /)")]
    fn _pythrow_callback(vm: &Vm, this: &Profiler, code: &Value, offset: &Value, _: &Value) -> PyResult<()> {
        _pystart_callback(vm, this, code, offset)
    }

    #[method("(code, instruction_offset, retval, /)")]
    fn _pyreturn_callback(vm: &Vm, this: &Profiler, _: &Value, _: &Value, _: &Value) {
        this.leave(vm);
    }

    #[method("(code, instruction_offset, callable, self_arg, /)")]
    fn _ccall_callback(
        vm: &Vm,
        this: &Profiler,
        _: &Value,
        _: &Value,
        callable: &Value,
        first: &Value,
    ) -> PyResult<()> {
        this.native_key(callable, first).map_or(Ok(()), |key| this.enter(vm, key, || describe_native(vm, callable)))
    }

    #[method("(code, instruction_offset, callable, self_arg, /)")]
    fn _creturn_callback(vm: &Vm, this: &Profiler, _: &Value, _: &Value, callable: &Value, first: &Value) {
        this.native_key(callable, first).inspect(|_| this.leave(vm));
    }
}
