//! Factorials, permutations and combinations, multiplied as balanced trees so that fast multiplication applies.

use crate::big::check_size;
use crate::{Big, BigRef, Poll, Result};

/// `top * (top - 1) * ...`, with `count` factors. The count is at most `top`.
pub fn falling_factorial(top: BigRef, count: u64, poll: Poll) -> Result<Big> {
    check_size(top.bit_length().saturating_mul(count))?;
    let small = top
        .to_u64()
        .and_then(|top| (0..count).try_fold(1u128, |product, step| product.checked_mul((top - step).into())));
    match small {
        Some(product) => Ok(Big::from(product)),
        None if count <= 1 => top.pow_u64(count),
        None => {
            let half = count / 2;
            let lower = falling_factorial((top - Big::from(half).view()).view(), count - half, poll)?;
            let upper = falling_factorial(top, half, poll)?;
            poll()?;
            upper.view().times(lower.view(), poll)
        }
    }
}

pub fn factorial(value: u64, poll: Poll) -> Result<Big> {
    falling_factorial(Big::from(value).view(), value, poll)
}

/// The rows of Pascal's triangle whose entries fit in a word, up to the middle of the last.
static TRIANGLE: [[u64; 34]; 68] = {
    let (mut rows, mut total) = ([[0; 34]; 68], 0);
    while total < rows.len() {
        rows[total][0] = 1;
        let mut count = 1;
        while count <= total && count < rows[0].len() {
            rows[total][count] = rows[total - 1][count - 1] + rows[total - 1][count];
            count += 1;
        }
        total += 1;
    }
    rows
};

/// [`binomial`], if it is in the table.
#[inline]
pub fn small_binomial(total: usize, count: usize) -> Option<u64> {
    TRIANGLE.get(total)?.get(count.min(total.checked_sub(count)?)).copied()
}

/// The number of ways to choose `count` of `total`. The count is at most `total`, and best at most half of it.
pub fn binomial(total: BigRef, count: u64, poll: Poll) -> Result<Big> {
    let small = total.to_u64().and_then(|total| {
        (0..count).try_fold(1u128, |ways, step| Some(ways.checked_mul((total - step).into())? / u128::from(step + 1)))
    });
    if let Some(ways) = small {
        return Ok(Big::from(ways));
    }
    if count <= 64 {
        return falling_factorial(total, count, poll)?.view().floor_div(factorial(count, poll)?.view(), poll);
    }
    check_size(count)?;
    // Choosing in two rounds counts each outcome once for every way to split it, and keeps the operands small.
    let half = count / 2;
    let second_round = binomial((total - Big::from(half).view()).view(), count - half, poll)?;
    let both_rounds = binomial(total, half, poll)?.view().times(second_round.view(), poll)?;
    poll()?;
    both_rounds.view().floor_div(binomial(Big::from(count).view(), half, poll)?.view(), poll)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::UNINTERRUPTED;

    #[test]
    fn binomials_are_ratios_of_factorials() {
        assert_eq!(factorial(25, UNINTERRUPTED).unwrap().view().to_string(), "15511210043330985984000000");
        let divisor = factorial(200, UNINTERRUPTED)
            .unwrap()
            .view()
            .times(factorial(300, UNINTERRUPTED).unwrap().view(), UNINTERRUPTED)
            .unwrap();
        assert_eq!(
            binomial(Big::from(500u64).view(), 200, UNINTERRUPTED),
            factorial(500, UNINTERRUPTED).unwrap().view().floor_div(divisor.view(), UNINTERRUPTED)
        );
        assert_eq!(factorial(1 << 60, UNINTERRUPTED), Err(crate::Error::Memory));
    }
}
