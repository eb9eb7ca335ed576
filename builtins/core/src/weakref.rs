//! The methods of weak references, and weak proxies.

use scoria_object::builtin::mixins::generic;
use scoria_object::builtin::weakref::WeakRef;
use scoria_object::native::{ClassSpec, MethodTable};
use scoria_object::prelude::*;

pub fn install() {
    WeakRef::class().extend(&reference::TABLE);
    WeakRef::class().extend(&generic::TABLE);
}

fn describe(kind: &str, reference: &WeakRef, name: &str) -> String {
    match reference.get() {
        Some(object) => format!(
            "<{kind} at {:#x}; to '{}' at {:#x}{name}>",
            reference.address(),
            object.class().full_name(),
            object.id()
        ),
        None => format!("<{kind} at {:#x}; dead>", reference.address()),
    }
}

#[methods]
mod reference {
    fn parse<'a>(vm: &Vm, function: &str, args: Args<'a>) -> PyResult<(&'a Value, Option<&'a Value>)> {
        match args.positional() {
            [object] => Ok((object, None)),
            [object, callback] => Ok((object, callback.non_none())),
            [] => raise!(vm, TypeError, "{function} expected at least 1 argument, got 0"),
            _ => raise!(vm, TypeError, "{function} expected at most 2 arguments, got {}", args.len()),
        }
    }

    #[new("(*args, **kwargs)")]
    fn new(vm: &Vm, class: &Type, args: Args<'_>) -> PyResult<Ref<WeakRef>> {
        let (object, callback) = parse(vm, "__new__", args)?;
        WeakRef::new(vm, class, object, callback.cloned())
    }

    #[init("(*args, **kwargs)")]
    fn init(vm: &Vm, _: &Value, args: Args<'_>) -> PyResult<()> {
        args.reject_keywords(vm, "ref")?;
        parse(vm, "__init__", args).map(drop)
    }

    #[call("()")]
    fn call(reference: &WeakRef) -> Option<Value> {
        reference.get()
    }

    #[slot]
    fn __hash__(vm: &Vm, reference: &WeakRef) -> PyResult<i64> {
        if reference.hash.get() == -1 {
            let Some(object) = reference.get() else { return raise!(vm, TypeError, "weak object has gone away") };
            reference.hash.set(vm.hash(&object)?);
        }
        Ok(reference.hash.get())
    }

    #[slot]
    fn compare(vm: &Vm, left: &WeakRef, right: &WeakRef, op: CompareOp) -> PyResult {
        match left.get().zip(right.get()) {
            Some((left, right)) if op.is_equality() => vm.compare(&left, &right, op),
            _ => crate::equality(op, || Ok(std::ptr::eq(left, right))),
        }
    }

    #[slot]
    fn __repr__(vm: &Vm, reference: &WeakRef) -> PyResult<String> {
        let name = reference.get().map(|object| vm.lookup_special(&object, intern!("__name__"))).transpose()?.flatten();
        let name = name.as_ref().and_then(Value::downcast::<Str>).map(|name| format!(" ({name})"));
        Ok(describe("weakref", reference, &name.unwrap_or_default()))
    }
}

macro_rules! proxy_class {
    ($name:literal $(, $table:expr)?) => {{
        static SPEC: ClassSpec = ClassSpec {
            name: $name,
            doc: "Stands for an object without keeping it alive.",
            base: Some(Type::object),
            tables: &[&proxy::TABLE, &OPERATORS $(, $table)?],
            members: &[],
        };
        Type::native::<WeakRef>(&SPEC, 0, 0)
    }};
}

#[expect(unsafe_code)]
#[unsafe(export_name = "_PyWeakref_ProxyType")]
pub static PROXY: Type = proxy_class!(c"weakref.ProxyType");
#[expect(unsafe_code)]
#[unsafe(export_name = "_PyWeakref_CallableProxyType")]
pub static CALLABLE_PROXY: Type = proxy_class!(c"weakref.CallableProxyType", &callable_proxy::TABLE);

/// The object behind a proxy. Any other value stands for itself.
fn target(vm: &Vm, value: &Value) -> PyResult {
    match WeakRef::of(value).filter(|_| !value.is_a::<WeakRef>()) {
        Some(proxy) => {
            proxy.get().ok_or_else(|| vm.error(&exc::ReferenceError, "weakly-referenced object no longer exists"))
        }
        None => Ok(value.clone()),
    }
}

macro_rules! operators {
    ($($op:ident)*; $($unary:ident $apply:expr),*) => {&[
        $(
            BinaryOp::$op.slot().define(|vm, this, other| vm.binary(&target(vm, this)?, &target(vm, other)?, BinaryOp::$op)),
            BinaryOp::$op.reflected_slot().define(|vm, this, other| vm.binary(&target(vm, other)?, &target(vm, this)?, BinaryOp::$op)),
            BinaryOp::$op.in_place_slot().define(|vm, this, other| vm.in_place(&target(vm, this)?, &target(vm, other)?, BinaryOp::$op)),
        )*
        $(slots::$unary.define(|vm, this| $apply(vm, &target(vm, this)?).map(Value::from)),)*
    ]};
}

static OPERATORS: MethodTable = MethodTable {
    slots: operators!(
        Add And FloorDiv LShift MatMul Mul Mod Or Pow RShift Sub TrueDiv Xor;
        NEG Vm::negative, POS Vm::positive, ABS Vm::absolute, INVERT Vm::invert, INDEX Vm::index, STR Vm::str, ITER Vm::iter
    ),
    functions: &[],
    properties: &[],
    constructor_signature: "",
};

#[methods]
mod proxy {
    #[slot]
    fn __repr__(this: &Value) -> Option<String> {
        WeakRef::of(this).map(|proxy| describe("weakproxy", proxy, ""))
    }

    #[slot]
    fn __getattribute__(vm: &Vm, this: &Value, name: &Str) -> PyResult {
        vm.get_attr(&target(vm, this)?, name)
    }

    #[slot]
    fn __setattr__(vm: &Vm, this: &Value, name: &Str, value: Option<&Value>) -> PyResult<()> {
        vm.store_attr(&target(vm, this)?, name, value)
    }

    #[slot]
    fn compare(vm: &Vm, this: &Value, other: &Value, op: CompareOp) -> PyResult {
        vm.compare(&target(vm, this)?, &target(vm, other)?, op)
    }

    #[slot]
    fn __divmod__(vm: &Vm, this: &Value, other: &Value) -> PyResult {
        vm.binary(&target(vm, this)?, &target(vm, other)?, BinaryOp::DivMod)
    }

    #[slot]
    fn __rdivmod__(vm: &Vm, this: &Value, other: &Value) -> PyResult {
        __divmod__(vm, other, this)
    }

    #[slot]
    fn pow_mod(vm: &Vm, this: &Value, exponent: &Value, modulus: &Value) -> PyResult {
        vm.power(&target(vm, this)?, &target(vm, exponent)?, &target(vm, modulus)?)
    }

    #[slot]
    fn __int__(vm: &Vm, this: &Value) -> PyResult {
        vm.call_one(&Int::class().as_value(), &target(vm, this)?)
    }

    #[slot]
    fn __float__(vm: &Vm, this: &Value) -> PyResult {
        vm.call_one(&Float::class().as_value(), &target(vm, this)?)
    }

    #[slot]
    fn __bool__(vm: &Vm, this: &Value) -> PyResult<bool> {
        vm.truth(&target(vm, this)?)
    }

    #[slot]
    fn __len__(vm: &Vm, this: &Value) -> PyResult<usize> {
        vm.len(&target(vm, this)?)
    }

    #[slot]
    fn __contains__(vm: &Vm, this: &Value, item: &Value) -> PyResult<bool> {
        vm.contains(&target(vm, this)?, item)
    }

    #[slot]
    fn __getitem__(vm: &Vm, this: &Value, key: &Value) -> PyResult {
        vm.get_item(&target(vm, this)?, &target(vm, key)?)
    }

    #[slot]
    fn __setitem__(vm: &Vm, this: &Value, key: &Value, value: &Value) -> PyResult<()> {
        vm.set_item(&target(vm, this)?, key, value)
    }

    #[slot]
    fn __delitem__(vm: &Vm, this: &Value, key: &Value) -> PyResult<()> {
        vm.del_item(&target(vm, this)?, key)
    }

    #[slot]
    fn __next__(vm: &Vm, this: &Value) -> PyResult<Option<Value>> {
        let iterator = target(vm, this)?;
        if !iterator.is_iterator() {
            return raise!(vm, TypeError, "Weakref proxy referenced a non-iterator '{}' object", iterator.type_name());
        }
        vm.next_or_stop(&iterator)
    }

    #[method]
    fn __bytes__(vm: &Vm, this: &Value) -> PyResult {
        vm.call_method(&target(vm, this)?, intern!("__bytes__"), &[])
    }

    #[method]
    fn __reversed__(vm: &Vm, this: &Value) -> PyResult {
        vm.call_method(&target(vm, this)?, intern!("__reversed__"), &[])
    }
}

#[methods]
mod callable_proxy {
    #[call("(*args, **kwargs)")]
    fn call(vm: &Vm, this: &Value, args: Args<'_>) -> PyResult {
        vm.call_with(&target(vm, this)?, args)
    }
}
