//! Contexts, and the current one.

use std::cell::OnceCell;

use scoria_object::BuiltinFunction;
use scoria_object::prelude::*;

use crate::arithmetic::{Rounding, Settings};
use crate::operations::{context_operations, radix};
use crate::signals::{self, CLAMPED, DIVISION_BY_ZERO, INVALID_OPERATION, OUT_OF_MEMORY, OVERFLOW, UNDERFLOW};

/// The greatest precision, and the greatest magnitude of `Emin` and `Emax`.
pub const LIMIT: i64 = 999_999_999_999_999_999;
pub const MIN_ETINY: i64 = 1 - 2 * LIMIT;
pub const IEEE_MAX_BITS: i64 = 512;

const DEFAULT: Settings = Settings {
    precision: 28,
    rounding: Rounding::HalfEven,
    min_exponent: -999_999,
    max_exponent: 999_999,
    clamp: false,
    capitals: true,
};
const DEFAULT_TRAPS: u32 = INVALID_OPERATION | DIVISION_BY_ZERO | OVERFLOW;

/// The precision, rounding and limits of arithmetic, which signals it has raised, and which of them are exceptions.
#[class(name = "decimal.Context", subclassable, methods(context_methods, context_operations, radix))]
pub struct Context {
    head: Object,
    pub settings: Cell<Settings>,
    #[member(name = "_flag_bits")]
    flags: Cell<u32>,
    #[member(name = "_trap_bits")]
    pub traps: Cell<u32>,
}

struct Shared {
    variable: Value,
    /// The variable's `get` method.
    read: Ref<BuiltinFunction>,
    /// `DefaultContext`, `BasicContext` and `ExtendedContext`, which are only ever copied.
    templates: [Ref<Context>; 3],
}

static SHARED: Global<OnceCell<Shared>> = Global::new(OnceCell::new());

#[inline]
fn shared() -> &'static Shared {
    SHARED.get().expect("the module has been imported")
}

pub fn add_to(vm: &Vm, module: &Module) -> PyResult<()> {
    let variable = vm.call_one(&vm.import_from("_contextvars", "ContextVar")?, &"current_context".into_value())?;
    let read = scoria_object::native::receiver(vm, &vm.get_attr(&variable, intern!("get"))?)?;
    let basic = Context::with(
        Settings { precision: 9, rounding: Rounding::HalfUp, ..DEFAULT },
        DEFAULT_TRAPS | UNDERFLOW | CLAMPED,
    );
    let templates =
        [Context::with(DEFAULT, DEFAULT_TRAPS), basic, Context::with(Settings { precision: 9, ..DEFAULT }, 0)]
            .map(Context::create);
    let shared = SHARED.get_or_init(|| Shared { variable, read, templates });
    ["DefaultContext", "BasicContext", "ExtendedContext"]
        .iter()
        .zip(&shared.templates)
        .for_each(|(name, template)| module.add(name, template));
    Ok(())
}

pub fn parse_rounding(vm: &Vm, name: &Value) -> PyResult<Rounding> {
    let found = name.downcast::<Str>().and_then(|name| Rounding::ALL.iter().find(|(_, known)| name == *known));
    let names = || Rounding::ALL.map(|(_, name)| name).join(", ");
    found.map_or_else(
        || raise!(vm, TypeError, "valid values for rounding are: [{}]", names()),
        |&(rounding, _)| Ok(rounding),
    )
}

impl Context {
    pub fn with(settings: Settings, traps: u32) -> Self {
        Self { head: Object::NEW, settings: Cell::new(settings), flags: Cell::new(0), traps: Cell::new(traps) }
    }

    fn without_flags(&self) -> Self {
        Self::with(self.settings.get(), self.traps.get())
    }

    #[inline]
    pub fn current(vm: &Vm) -> PyResult<Ref<Self>> {
        let read = &shared().read;
        read.definition.call(vm, &read.receiver, Args::new(&[Value::none()]))?.into_ref().or_else(|_| {
            let fresh = shared().templates[0].without_flags().create();
            fresh.make_current(vm).map(|()| fresh)
        })
    }

    fn make_current(&self, vm: &Vm) -> PyResult<()> {
        vm.call_method(&shared().variable, intern!("set"), &[self.to_value()]).map(drop)
    }

    /// A `context` argument.
    #[inline]
    pub fn given_or_current(vm: &Vm, given: Option<&Value>) -> PyResult<Ref<Self>> {
        given.map_or_else(
            || Self::current(vm),
            |given| given.clone().into_ref().or_else(|_| raise!(vm, TypeError, "optional argument must be a context")),
        )
    }

    /// Records conditions, and raises if one is trapped.
    #[inline]
    pub fn signal(&self, vm: &Vm, conditions: u32) -> PyResult<()> {
        if conditions & OUT_OF_MEMORY != 0 {
            return Err(vm.memory_error());
        }
        self.note(conditions);
        if signals::as_flags(conditions) & self.traps.get() == 0 {
            Ok(())
        } else {
            Err(signals::raise(vm, conditions, self.traps.get()))
        }
    }

    /// Records conditions without trapping.
    #[inline]
    pub fn note(&self, conditions: u32) {
        self.flags.update(|flags| flags | signals::as_flags(conditions));
    }

    pub fn exponent_mark(&self) -> char {
        if self.settings.get().capitals { 'E' } else { 'e' }
    }

    fn configure(&self, vm: &Vm, name: &str, value: &Value) -> PyResult<()> {
        let within = |low, high, range: &str| match vm.to_integer::<i64>(value, "ssize_t")? {
            number if (low..=high).contains(&number) => Ok(number),
            _ => raise!(vm, ValueError, "valid {range}"),
        };
        let mut settings = self.settings.get();
        match name {
            "prec" => settings.precision = within(1, LIMIT, "range for prec is [1, MAX_PREC]")?,
            "Emin" => settings.min_exponent = within(-LIMIT, 0, "range for Emin is [MIN_EMIN, 0]")?,
            "Emax" => settings.max_exponent = within(0, LIMIT, "range for Emax is [0, MAX_EMAX]")?,
            "capitals" => settings.capitals = within(0, 1, "values for capitals are 0 or 1")? == 1,
            "clamp" => settings.clamp = within(0, 1, "values for clamp are 0 or 1")? == 1,
            "rounding" => settings.rounding = parse_rounding(vm, value)?,
            "flags" => self.flags.set(signals::to_bits(vm, value)?),
            _ => self.traps.set(signals::to_bits(vm, value)?),
        }
        self.settings.set(settings);
        Ok(())
    }

    /// Applies the constructor's arguments.
    fn configure_all<'a>(&self, vm: &Vm, arguments: impl Iterator<Item = (&'a str, &'a Value)>) -> PyResult<()> {
        for (name, value) in arguments {
            if !ATTRIBUTES.contains(&name) {
                return raise!(vm, TypeError, "Context() got an unexpected keyword argument '{name}'");
            }
            value.non_none().map_or(Ok(()), |value| self.configure(vm, name, value))?;
        }
        Ok(())
    }

    fn signal_dict(&self, vm: &Vm, bits: &str) -> PyResult {
        vm.call(&vm.import_from("_decimal_support", "SignalDict")?, &tuple![self, bits])
    }
}

const ATTRIBUTES: [&str; 8] = ["prec", "rounding", "Emin", "Emax", "capitals", "clamp", "flags", "traps"];

fn named(keywords: Kwargs<'_>) -> impl Iterator<Item = (&str, &Value)> {
    keywords.iter().map(|(name, value)| (name.as_str().unwrap_or_default(), value))
}

#[methods]
mod context_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _args: Args) -> Ref<Context> {
        shared().templates[0].without_flags().create_as(class)
    }

    #[init("(prec=None, rounding=None, Emin=None, Emax=None, capitals=None, clamp=None, flags=None, traps=None)")]
    fn init(vm: &Vm, context: &Context, args: Args) -> PyResult<()> {
        if args.len() > ATTRIBUTES.len() {
            return raise!(
                vm,
                TypeError,
                "Context() takes at most {} arguments ({} given)",
                ATTRIBUTES.len(),
                args.len()
            );
        }
        context.configure_all(vm, ATTRIBUTES.into_iter().zip(args.positional()).chain(named(args.kwargs())))
    }

    #[slot]
    fn __setattr__(vm: &Vm, context: &Context, name: &Str, value: Option<&Value>) -> PyResult<()> {
        match (name.as_ascii().filter(|name| ATTRIBUTES.contains(name)), value) {
            (_, None) => raise!(vm, AttributeError, "context attributes cannot be deleted"),
            (Some("flags" | "traps"), Some(value)) if value.is_a::<List>() => {
                raise!(vm, TypeError, "argument must be a signal dict")
            }
            (Some(name), Some(value)) => context.configure(vm, name, value),
            (None, _) => vm.generic_set_attr(&context.as_value(), name, value),
        }
    }

    #[getter]
    fn prec(context: &Context) -> i64 {
        context.settings.get().precision
    }

    #[getter]
    fn rounding(context: &Context) -> Ref<Str> {
        Str::intern(Rounding::ALL[context.settings.get().rounding as usize].1)
    }

    #[getter(name = "Emin")]
    fn min_exponent(context: &Context) -> i64 {
        context.settings.get().min_exponent
    }

    #[getter(name = "Emax")]
    fn max_exponent(context: &Context) -> i64 {
        context.settings.get().max_exponent
    }

    #[getter]
    fn capitals(context: &Context) -> i64 {
        context.settings.get().capitals.into()
    }

    #[getter]
    fn clamp(context: &Context) -> i64 {
        context.settings.get().clamp.into()
    }

    #[getter]
    fn flags(vm: &Vm, context: &Context) -> PyResult {
        context.signal_dict(vm, "_flag_bits")
    }

    #[getter]
    fn traps(vm: &Vm, context: &Context) -> PyResult {
        context.signal_dict(vm, "_trap_bits")
    }

    /// Return the least exponent of a subnormal result.
    #[method(name = "Etiny")]
    fn tiny_exponent(context: &Context) -> i64 {
        min_exponent(context) - prec(context) + 1
    }

    /// Return the greatest exponent when `clamp` is set.
    #[method(name = "Etop")]
    fn top_exponent(context: &Context) -> i64 {
        max_exponent(context) - prec(context) + 1
    }

    /// Return the bit that stands for a signal in `_flag_bits` and `_trap_bits`.
    #[staticmethod("(signal, /)")]
    fn _signal_bit(vm: &Vm, signal: &Value) -> PyResult<u32> {
        signals::to_bit(vm, signal)
    }

    /// Forget the signals that have been raised.
    #[method]
    fn clear_flags(context: &Context) {
        context.flags.set(0);
    }

    /// Let no signal raise an exception.
    #[method]
    fn clear_traps(context: &Context) {
        context.traps.set(0);
    }

    /// Return an independent context in the same state.
    #[method]
    #[method(name = "__copy__")]
    pub fn copy(context: &Context) -> Ref<Context> {
        Context { flags: context.flags.clone(), ..context.without_flags() }.create()
    }

    #[method]
    fn __reduce__(context: &Context) -> Ref<Tuple> {
        let [flags, traps] = [&context.flags, &context.traps].map(|bits| signals::list(bits.get()));
        let (least, greatest) = (min_exponent(context), max_exponent(context));
        tuple![
            context.head.class(),
            tuple![prec(context), rounding(context), least, greatest, capitals(context), clamp(context), flags, traps]
        ]
    }

    #[slot]
    fn __repr__(context: &Context) -> String {
        let [flags, traps] = [&context.flags, &context.traps].map(|bits| signals::describe(bits.get()));
        let limits = format!("Emin={}, Emax={}", min_exponent(context), max_exponent(context));
        let switches = format!("capitals={}, clamp={}", capitals(context), clamp(context));
        format!(
            "Context(prec={}, rounding={}, {limits}, {switches}, flags={flags}, traps={traps})",
            prec(context),
            rounding(context)
        )
    }
}

#[class(name = "decimal.ContextManager", methods(manager_methods))]
struct ContextManager {
    head: Object,
    inside: Ref<Context>,
    outside: Ref<Context>,
}

#[methods]
mod manager_methods {
    #[method]
    fn __enter__(vm: &Vm, manager: &ContextManager) -> PyResult<Ref<Context>> {
        manager.inside.make_current(vm).map(|()| manager.inside.clone())
    }

    #[method("(*details)")]
    fn __exit__(vm: &Vm, manager: &ContextManager, _: &[Value]) -> PyResult<()> {
        manager.outside.make_current(vm)
    }
}

#[methods]
pub mod functions {
    /// Return the current context.
    #[function]
    fn getcontext(vm: &Vm) -> PyResult<Ref<Context>> {
        Context::current(vm)
    }

    /// Make a context the current one.
    #[function("(context, /)")]
    fn setcontext(vm: &Vm, context: &Context) -> PyResult<()> {
        let is_template = shared().templates.iter().any(|template| std::ptr::eq(&**template, context));
        if is_template { context.without_flags().create().make_current(vm) } else { context.make_current(vm) }
    }

    /// Return a context manager that makes a copy of `ctx` current, with the given attributes changed.
    #[function("(ctx=None, **kwargs)")]
    fn localcontext(vm: &Vm, model: Option<&Value>, changes: Kwargs) -> PyResult<Ref<ContextManager>> {
        let inside = context_methods::copy(&*Context::given_or_current(vm, model)?);
        inside.configure_all(vm, named(changes))?;
        Ok(ContextManager { head: Object::NEW, inside, outside: Context::current(vm)? }.create())
    }

    /// Return the context of the IEEE 754 decimal format with that many bits.
    #[function("(bits, /)", name = "IEEEContext")]
    fn ieee_context(vm: &Vm, bits: i64) -> PyResult<Ref<Context>> {
        if !(1..=IEEE_MAX_BITS).contains(&bits) || bits % 32 != 0 {
            return raise!(vm, ValueError, "argument must be a multiple of 32, with a maximum of {IEEE_MAX_BITS}");
        }
        let max_exponent = 3 << (bits / 16 + 3);
        Ok(Context::with(
            Settings {
                precision: 9 * bits / 32 - 2,
                min_exponent: 1 - max_exponent,
                max_exponent,
                clamp: true,
                ..DEFAULT
            },
            0,
        )
        .create())
    }
}
