//! Numbers on the heap: big and boxed ints, bools, boxed floats and complex numbers.

use scoria_numeric::BigRef;

use crate::value::{SMALL_INT_MAX, SMALL_INT_MIN};
use crate::{Class, Object, PyResult, Ref, Type, Value, Vm, assert_offsets, class, flags, heap};

/// int(x=0, /) or int(text, /, base=10) is an integer of any size.
#[class(name = "int", subclassable, item_size = 4, flags = flags::LONG_SUBCLASS | flags::MATCH_SELF, symbol = INT)]
pub struct Int {
    head: Object,
    /// The number of 30-bit digits that follow, shifted by 3, over the sign: 0 plus, 1 zero, 2 minus.
    tag: usize,
}

/// `True` or `False`.
#[class(name = "bool", item_size = 4, symbol = BOOL)]
pub struct Bool {
    int: Int,
    digit: u32,
}

/// A double-precision floating-point number.
#[class(name = "float", subclassable, flags = flags::MATCH_SELF)]
pub struct Float {
    head: Object,
    pub value: f64,
}

/// A complex number with floating-point parts.
#[class(name = "complex", subclassable)]
pub struct Complex {
    head: Object,
    #[member(readonly)]
    pub real: f64,
    #[member(readonly)]
    pub imag: f64,
}

assert_offsets!(Int: tag @ 16);
assert_offsets!(Bool: digit @ 24);
assert_offsets!(Float: value @ 16);
assert_offsets!(Complex: real @ 16, imag @ 24);

impl Bool {
    pub(crate) const fn new_static(truth: bool) -> Self {
        let int = Int { head: Object::new_static(&raw const BOOL), tag: if truth { 1 << 3 } else { 1 } };
        Self { int, digit: truth as u32 }
    }
}

#[repr(C)]
struct SharedBox(Int, u32);

const FIRST_SHARED: i64 = -5;

/// The boxes of -5 to 256, which C may compare by address.
static SHARED_BOXES: crate::Global<[SharedBox; 262]> = crate::Global::new({
    const fn of(int: i64) -> SharedBox {
        let tag = if int == 0 { 1 } else { 1 << 3 | if int < 0 { 2 } else { 0 } };
        SharedBox(Int { head: Object::new_static(&raw const INT), tag }, int.unsigned_abs() as u32)
    }
    let (mut boxes, mut index) = ([const { of(0) }; 262], 0);
    while index < boxes.len() {
        boxes[index] = of(index as i64 + FIRST_SHARED);
        index += 1;
    }
    boxes
});

/// How many digits a magnitude has, and the digits.
#[inline(always)]
fn split_into_digits(magnitude: u64) -> (usize, [u32; 3]) {
    let digits = [0, 30, 60].map(|shift| (magnitude >> shift) as u32 & scoria_numeric::big::DIGIT_MASK);
    ((u64::BITS - magnitude.leading_zeros()).div_ceil(30) as usize, digits)
}

impl Int {
    #[inline]
    pub fn view(&self) -> BigRef<'_> {
        // SAFETY: the tag counts the digits that follow the struct.
        let digits =
            unsafe { std::slice::from_raw_parts((self.address() + size_of::<Self>()) as *const u32, self.tag >> 3) };
        BigRef { negative: self.tag & 3 == 2, digits }
    }

    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        let view = self.view();
        match view.digits {
            [digit] => Some(if view.negative { -i64::from(*digit) } else { i64::from(*digit) }),
            _ => view.to_i64(),
        }
    }

    /// An exact `int`: an immediate if it fits.
    #[inline]
    pub fn from_big(int: BigRef<'_>) -> Value {
        match int.digits.len() {
            0..=3 if let Some(small @ SMALL_INT_MIN..=SMALL_INT_MAX) = int.to_i64() => Value::int(small),
            _ => Self::new_as(Self::class(), int).into(),
        }
    }

    #[inline(never)]
    pub fn from_i128(int: i128) -> Value {
        if let Ok(small @ SMALL_INT_MIN..=SMALL_INT_MAX) = i64::try_from(int) {
            return Value::int(small);
        }
        let magnitude = int.unsigned_abs();
        let length = (u128::BITS - magnitude.leading_zeros()).div_ceil(30) as usize;
        let payload = Self { head: Object::NEW, tag: length << 3 | (2 * usize::from(int < 0)) };
        let digits = [0, 30, 60, 90, 120].map(|shift| (magnitude >> shift) as u32 & scoria_numeric::big::DIGIT_MASK);
        let object = heap::create_with_tail(payload, Self::class(), if length > 4 { 20 } else { 16 });
        // SAFETY: the tail has room for four digits, and for the fifth if there is one.
        unsafe {
            let tail = (object.address() + size_of::<Self>()) as *mut u32;
            tail.copy_from_nonoverlapping(digits.as_ptr(), 4);
            if length > 4 {
                tail.add(4).write(digits[4]);
            }
        }
        object.into()
    }

    /// An exact `int` whose `length` digits `write` fills in, returning whether it is negative. The top ones may be zero.
    #[inline(always)]
    pub fn build(vm: &Vm, length: usize, write: impl FnOnce(&mut [u32]) -> bool) -> PyResult {
        let object = heap::try_create_with_tail(Self { head: Object::NEW, tag: 1 }, Self::class(), 4 * length);
        let object = object.ok_or_else(|| vm.memory_error())?;
        let address = object.address();
        // SAFETY: the tail has room for `length` digits, and nothing else refers to the object yet.
        let digits = unsafe {
            let tail = (address + size_of::<Self>()) as *mut u32;
            tail.write_bytes(0, length);
            std::slice::from_raw_parts_mut(tail, length)
        };
        let negative = write(digits);
        let used = digits.iter().rposition(|&digit| digit != 0).map_or(0, |top| top + 1);
        if used <= 3 || used < length / 2 {
            return Ok(Self::from_big(BigRef { negative: negative && used > 0, digits: &digits[..used] }));
        }
        // SAFETY: the object is still private, and has that many digits.
        unsafe { (*(address as *mut Self)).tag = used << 3 | (2 * usize::from(negative)) };
        Ok(object.into())
    }

    /// An int as C sees it, always on the heap.
    #[inline]
    pub fn boxed(int: i64) -> Ref<Self> {
        if let Some(shared) = SHARED_BOXES.get(int.wrapping_sub(FIRST_SHARED) as usize) {
            return shared.0.to_ref();
        }
        let magnitude = int.unsigned_abs();
        let (length, digits) = split_into_digits(magnitude);
        let tag = length << 3 | (2 * usize::from(int < 0));
        // One size for all but the largest, so that the size class is a constant.
        let object = match length {
            ..=2 => heap::create_with_tail(Self { head: Object::NEW, tag }, Self::class(), 8),
            _ => return Self::new_as(Self::class(), BigRef { negative: int < 0, digits: &digits }),
        };
        // SAFETY: the tail has room for two digits.
        unsafe { ((object.address() + size_of::<Self>()) as *mut [u32; 2]).write([digits[0], digits[1]]) };
        object
    }

    /// An instance of `int` or a subclass, always on the heap.
    pub fn new_as(class: &Type, int: BigRef<'_>) -> Ref<Self> {
        let sign = if int.digits.is_empty() { 1 } else { 2 * usize::from(int.negative) };
        let payload = Self { head: Object::NEW, tag: int.digits.len() << 3 | sign };
        let object = heap::create_with_tail(payload, class, 4 * int.digits.len().max(1));
        let digits = if int.digits.is_empty() { &[0] } else { int.digits };
        // SAFETY: the tail was allocated for these digits.
        unsafe {
            ((object.address() + size_of::<Self>()) as *mut u32).copy_from_nonoverlapping(digits.as_ptr(), digits.len())
        };
        object
    }
}

impl Float {
    #[inline(never)]
    pub fn boxed(value: f64) -> Ref<Self> {
        Self { head: Object::NEW, value }.create()
    }

    pub fn new_as(class: &Type, value: f64) -> Ref<Self> {
        Self { head: Object::NEW, value }.create_as(class)
    }
}

impl Complex {
    pub fn new(value: scoria_numeric::Complex) -> Ref<Self> {
        Self::new_as(Self::class(), value)
    }

    pub fn new_as(class: &Type, value: scoria_numeric::Complex) -> Ref<Self> {
        Self { head: Object::NEW, real: value.re, imag: value.im }.create_as(class)
    }

    pub fn value(&self) -> scoria_numeric::Complex {
        scoria_numeric::Complex { re: self.real, im: self.imag }
    }
}

/// The digits of an int in either form.
pub enum IntDigits<'a> {
    Small { negative: bool, length: usize, digits: [u32; 3] },
    Heap(BigRef<'a>),
}

impl IntDigits<'_> {
    #[inline]
    pub fn view(&self) -> BigRef<'_> {
        match self {
            Self::Small { negative, length, digits } => BigRef { negative: *negative, digits: &digits[..*length] },
            Self::Heap(int) => *int,
        }
    }
}

impl Value {
    /// The digits, if this is an `int` in any form, a `bool` or an instance of a subclass.
    #[inline]
    pub fn as_int(&self) -> Option<IntDigits<'_>> {
        let Some(small) = self.as_small_int() else {
            return self.downcast::<Int>().map(|int| IntDigits::Heap(int.view()));
        };
        let (length, digits) = split_into_digits(small.unsigned_abs());
        Some(IntDigits::Small { negative: small < 0, length, digits })
    }

    /// The number, if this is an `int` in any form and it fits.
    #[inline]
    pub fn as_i64(&self) -> Option<i64> {
        self.as_small_int().or_else(|| self.downcast::<Int>()?.to_i64())
    }

    /// The number, if this is a `float` in any form or an instance of a subclass.
    #[inline]
    pub fn as_f64(&self) -> Option<f64> {
        self.as_small_float().or_else(|| Some(self.downcast::<Float>()?.value))
    }
}
