//! `math`: the functions of many numbers.

use scoria_numeric::math::{DotProduct, ExactSum, norm};
use scoria_object::Bool;
use scoria_object::prelude::*;

/// The factors as floats, if one is a float and the other a float or an int.
fn float_factors(vm: &Vm, left: &Value, right: &Value) -> PyResult<Option<(f64, f64)>> {
    let is_plain =
        |factor: &Value| factor.is_exactly::<Float>() || factor.is_exactly::<Int>() || factor.is_exactly::<Bool>();
    if !(left.is_exactly::<Float>() && is_plain(right) || right.is_exactly::<Float>() && is_plain(left)) {
        return Ok(None);
    }
    Ok(Some((vm.to_f64(left)?, vm.to_f64(right)?)))
}

fn norm_of(vm: &Vm, mut coordinates: impl ExactSizeIterator<Item = PyResult<f64>>) -> PyResult<f64> {
    let mut floats = Vec::new();
    floats.try_reserve_exact(coordinates.len()).or_raise(vm)?;
    coordinates.try_for_each(|coordinate| coordinate.map(|float| floats.push(float)))?;
    Ok(norm(&floats))
}

#[methods]
pub mod functions {
    /// Return the sum of some floats, rounded only once.
    #[function("(seq, /)")]
    fn fsum(vm: &Vm, terms: &Value) -> PyResult<f64> {
        let mut sum = ExactSum::default();
        vm.iterate(terms)?.try_for_each(|term| sum.add(vm.to_f64(&term?)?).or_raise(vm))?;
        sum.total().or_raise(vm)
    }

    /// Return `start` times all the items.
    #[function("(iterable, /, *, start=1)")]
    fn prod(vm: &Vm, factors: &Value, start: Option<Value>) -> PyResult {
        vm.iterate(factors)?.try_fold(start.unwrap_or(Value::int(1)), |product, factor| {
            let factor = factor?;
            match (
                product.as_small_int().zip(factor.as_small_int()),
                product.as_small_float().zip(factor.as_small_float()),
            ) {
                (Some((left, right)), _) if let Some(product) = left.checked_mul(right) => Ok(Value::int(product)),
                (_, Some((left, right))) => Ok(Value::float(left * right)),
                _ => vm.binary(&product, &factor, BinaryOp::Mul),
            }
        })
    }

    /// Return the sum of the products of corresponding items. Floats are summed in extended precision.
    #[function("(p, q, /)")]
    fn sumprod(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        let (mut lefts, mut rights) = (vm.iterate(left)?, vm.iterate(right)?);
        let (mut total, mut floats) = (Value::int(0), None::<DotProduct>);
        // Only floats that follow nothing but machine ints are summed apart. Any other total may add in its own way.
        let mut is_plain = true;
        loop {
            let pair = match (lefts.next().transpose()?, rights.next().transpose()?) {
                (Some(left), Some(right)) => Some((left, right)),
                (None, None) => None,
                _ => return raise!(vm, ValueError, "Inputs are not the same length"),
            };
            if is_plain
                && let Some((left, right)) = &pair
                && let Some((left, right)) = float_factors(vm, left, right)?
                && let Some(sum) = floats.unwrap_or_default().plus(left, right)
            {
                floats = Some(sum);
                continue;
            }
            if let Some(floats) = floats.take() {
                is_plain = false;
                total = vm.binary(&total, &Value::float(floats.total()), BinaryOp::Add)?;
            }
            let Some((left, right)) = pair else { return Ok(total) };
            total = vm.binary(&total, &vm.binary(&left, &right, BinaryOp::Mul)?, BinaryOp::Add)?;
            is_plain &= [&left, &right, &total].iter().all(|int| int.is_exactly::<Int>() && int.as_i64().is_some());
        }
    }

    /// Return the distance from the origin to the point with these coordinates.
    #[function("(*coordinates)")]
    fn hypot(vm: &Vm, coordinates: &[Value]) -> PyResult<f64> {
        Ok(match coordinates {
            [x, y] => norm(&[vm.to_f64(x)?, vm.to_f64(y)?]),
            _ => norm_of(vm, coordinates.iter().map(|coordinate| vm.to_f64(coordinate)))?,
        })
    }

    /// Return the distance between two points, each a sequence of coordinates.
    #[function("(p, q, /)")]
    fn dist(vm: &Vm, from: &Value, to: &Value) -> PyResult<f64> {
        let (from, to) = (Tuple::from_iterable(vm, from)?, Tuple::from_iterable(vm, to)?);
        if from.len() != to.len() {
            return raise!(vm, ValueError, "both points must have the same number of dimensions");
        }
        let offsets = from.iter().zip(to.iter()).map(|(from, to)| Ok(vm.to_f64(from)? - vm.to_f64(to)?));
        norm_of(vm, offsets)
    }
}
