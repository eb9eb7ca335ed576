//! `_operator`.

mod getters;

use scoria_object::Buffer;

use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_operator",
    doc: "Python's operators as functions.",
    tables: &[&operators::TABLE, &functions::TABLE],
    classes: &[getters::ItemGetter::class, getters::AttrGetter::class, getters::MethodCaller::class],
    ..ModuleDef::EMPTY
};

macro_rules! operators {
    ($($method:ident($kind:ident) { $($name:ident $op:ident $symbol:literal,)* })*) => {
        #[methods]
        mod operators {$($(
            #[doc = $symbol]
            #[function("(a, b, /)")]
            fn $name(vm: &Vm, left: &Value, right: &Value) -> PyResult {
                vm.$method(left, right, $kind::$op)
            }
        )*)*}
    };
}

operators! {
    binary(BinaryOp) {
        add Add "a + b", sub Sub "a - b", mul Mul "a * b", matmul MatMul "a @ b", truediv TrueDiv "a / b",
        floordiv FloorDiv "a // b", r#mod Mod "a % b", pow Pow "a ** b", lshift LShift "a << b", rshift RShift "a >> b",
        and_ And "a & b", or_ Or "a | b", xor Xor "a ^ b",
    }
    in_place(BinaryOp) {
        iadd Add "a += b", isub Sub "a -= b", imul Mul "a *= b", imatmul MatMul "a @= b", itruediv TrueDiv "a /= b",
        ifloordiv FloorDiv "a //= b", imod Mod "a %= b", ipow Pow "a **= b", ilshift LShift "a <<= b",
        irshift RShift "a >>= b", iand And "a &= b", ior Or "a |= b", ixor Xor "a ^= b",
    }
    compare(CompareOp) {
        lt Lt "a < b", le Le "a <= b", eq Eq "a == b", ne Ne "a != b", gt Gt "a > b", ge Ge "a >= b",
    }
}

fn check_concatenation(vm: &Vm, left: &Value, right: &Value) -> PyResult<()> {
    let adds = left.class().slot(slots::ADD).or(left.class().slot(slots::IADD)).is_some();
    if left.class().slot(slots::CONCAT).is_some() || adds && left.is_sequence() && right.is_sequence() {
        return Ok(());
    }
    raise!(vm, TypeError, "'{}' object can't be concatenated", left.type_name())
}

/// Takes a time that depends only on the length of `known`.
fn equal_in_constant_time(given: &[u8], known: &[u8]) -> bool {
    let same_length = given.len() == known.len();
    let compared = if same_length { given } else { known };
    let ((words, rest), (known_words, known_rest)) = (compared.as_chunks(), known.as_chunks());
    let words =
        words.iter().zip(known_words).map(|(&left, &right)| u64::from_ne_bytes(left) ^ u64::from_ne_bytes(right));
    let differences = words.chain(rest.iter().zip(known_rest).map(|(left, right)| u64::from(left ^ right)));
    differences.fold(u64::from(!same_length), |all, difference| std::hint::black_box(all | difference)) == 0
}

#[methods]
mod functions {
    /// -a
    #[function("(a, /)")]
    fn neg(vm: &Vm, operand: &Value) -> PyResult {
        vm.negative(operand)
    }

    /// +a
    #[function("(a, /)")]
    fn pos(vm: &Vm, operand: &Value) -> PyResult {
        vm.positive(operand)
    }

    /// abs(a)
    #[function("(a, /)")]
    fn abs(vm: &Vm, operand: &Value) -> PyResult {
        vm.absolute(operand)
    }

    /// ~a
    #[function("(a, /)")]
    #[function("(a, /)", name = "inv")]
    fn invert(vm: &Vm, operand: &Value) -> PyResult {
        vm.invert(operand)
    }

    /// Return a as an int, through `__index__`.
    #[function("(a, /)")]
    fn index(vm: &Vm, operand: &Value) -> PyResult {
        vm.index(operand)
    }

    /// bool(a)
    #[function("(a, /)")]
    fn truth(truth: bool) -> bool {
        truth
    }

    /// not a
    #[function("(a, /)")]
    fn not_(truth: bool) -> bool {
        !truth
    }

    /// a is b
    #[function("(a, b, /)")]
    fn is_(left: &Value, right: &Value) -> bool {
        left.is(right)
    }

    /// a is not b
    #[function("(a, b, /)")]
    fn is_not(left: &Value, right: &Value) -> bool {
        !left.is(right)
    }

    /// a is None
    #[function("(a, /)")]
    fn is_none(operand: &Value) -> bool {
        operand.is_none()
    }

    /// a is not None
    #[function("(a, /)")]
    fn is_not_none(operand: &Value) -> bool {
        !operand.is_none()
    }

    /// a + b, for sequences
    #[function("(a, b, /)")]
    fn concat(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        check_concatenation(vm, left, right).and_then(|()| vm.binary(left, right, BinaryOp::Add))
    }

    /// a += b, for sequences
    #[function("(a, b, /)")]
    fn iconcat(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        check_concatenation(vm, left, right).and_then(|()| vm.in_place(left, right, BinaryOp::Add))
    }

    /// b in a
    #[function("(a, b, /)")]
    fn contains(vm: &Vm, container: &Value, item: &Value) -> PyResult<bool> {
        vm.contains(container, item)
    }

    /// Return the number of items of a that equal b.
    #[function("(a, b, /)", name = "countOf")]
    fn count_of(vm: &Vm, iterable: &Value, wanted: &Value) -> PyResult<usize> {
        vm.iterate(iterable)?.map(|item| vm.is_or_equals(&item?, wanted).map(usize::from)).sum()
    }

    /// Return the position of the first item of a that equals b.
    #[function("(a, b, /)", name = "indexOf")]
    fn index_of(vm: &Vm, iterable: &Value, wanted: &Value) -> PyResult<usize> {
        for (index, item) in vm.iterate(iterable)?.enumerate() {
            if vm.is_or_equals(&item?, wanted)? {
                return Ok(index);
            }
        }
        raise!(vm, ValueError, "sequence.index(x): x not in sequence")
    }

    /// `a[b]`
    #[function("(a, b, /)")]
    fn getitem(vm: &Vm, container: &Value, key: &Value) -> PyResult {
        vm.get_item(container, key)
    }

    /// `a[b] = c`
    #[function("(a, b, c, /)")]
    fn setitem(vm: &Vm, container: &Value, key: &Value, value: &Value) -> PyResult<()> {
        vm.set_item(container, key, value)
    }

    /// `del a[b]`
    #[function("(a, b, /)")]
    fn delitem(vm: &Vm, container: &Value, key: &Value) -> PyResult<()> {
        vm.del_item(container, key)
    }

    /// Return an object's length, or else its own estimate of it, or else `default`.
    #[function("(obj, default=0, /)")]
    fn length_hint(vm: &Vm, object: &Value, default: isize) -> PyResult<isize> {
        vm.length_hint(object, default as usize).map(|hint| hint as isize)
    }

    /// obj(*args, **kwargs)
    #[function("(obj, /, *args, **kwargs)")]
    fn call(vm: &Vm, args: Args) -> PyResult {
        let Some((callee, args)) = args.split_first() else {
            return raise!(vm, TypeError, "call expected at least 1 argument, got 0");
        };
        vm.call_with(callee, args)
    }

    /// Return a == b, for ASCII strings or bytes, in a time that does not reveal where they differ.
    #[function("(a, b, /)")]
    fn _compare_digest(vm: &Vm, left: &Value, right: &Value) -> PyResult<bool> {
        if let Some((left, right)) = left.downcast::<Str>().zip(right.downcast::<Str>()) {
            return match left.as_ascii().zip(right.as_ascii()) {
                Some((left, right)) => Ok(equal_in_constant_time(left.as_bytes(), right.as_bytes())),
                None => raise!(vm, TypeError, "comparing strings with non-ASCII characters is not supported"),
            };
        }
        if !left.is_buffer() && !right.is_buffer() {
            let (left, right) = (left.type_name(), right.type_name());
            return raise!(
                vm,
                TypeError,
                "unsupported operand types(s) or combination of types: '{left}' and '{right}'"
            );
        }
        let bytes = |value| Buffer::new(vm, value);
        Ok(equal_in_constant_time(&bytes(left)?, &bytes(right)?))
    }
}
