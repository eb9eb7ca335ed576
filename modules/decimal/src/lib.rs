//! `_decimal`.
//!
//! Arithmetic on finite numbers whose results are well inside the exponent range is done here, on binary coefficients.
//! Everything else is rare, and goes to the library's `_pydecimal` by way of `_decimal_support`.

#![forbid(unsafe_code)]

mod arithmetic;
mod context;
mod convert;
mod decimal;
mod number;
mod operations;
mod short;
mod signals;
mod transcendental;

use scoria_object::prelude::*;

use arithmetic::Rounding;
use context::Context;
use decimal::Decimal;

pub static MODULES: &[&ModuleDef] = &[&MODULE];

static MODULE: ModuleDef = ModuleDef {
    name: "_decimal",
    doc: "Decimal floating-point arithmetic.",
    tables: &[&context::functions::TABLE],
    classes: &[Decimal::class, Context::class],
    initialize,
};

static DECIMAL_TUPLE: Global<OptField> = Global::new(OptField::empty());

fn initialize(vm: &Vm, module: &Module) -> PyResult<()> {
    signals::add_to(vm, module)?;
    context::add_to(vm, module)?;
    Rounding::ALL.iter().for_each(|(_, name)| module.add(name, Str::intern(name)));
    let limits = [
        ("MAX_PREC", context::LIMIT),
        ("MAX_EMAX", context::LIMIT),
        ("MIN_EMIN", -context::LIMIT),
        ("MIN_ETINY", context::MIN_ETINY),
        ("IEEE_CONTEXT_MAX_BITS", context::IEEE_MAX_BITS),
    ];
    limits.into_iter().for_each(|(name, limit)| module.add(name, limit));
    module.add("HAVE_THREADS", true);
    module.add("HAVE_CONTEXTVAR", true);
    // The versions of the specification and of the C library whose behaviour this follows.
    module.add("__version__", "1.70");

    module.add("__libmpdec_version__", "2.5.1");

    if !DECIMAL_TUPLE.is_set() {
        let class =
            vm.call(&vm.import_from("collections", "namedtuple")?, &tuple!["DecimalTuple", "sign digits exponent"])?;
        vm.set_attr(&class, intern!("__module__"), &"decimal".into_value())?;
        DECIMAL_TUPLE.set(class);
    }
    module.add("DecimalTuple", DECIMAL_TUPLE.get());
    vm.call_method(&vm.import_from("numbers", "Number")?, intern!("register"), &[Decimal::class().to_value()]).map(drop)
}
