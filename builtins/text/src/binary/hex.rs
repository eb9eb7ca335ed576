//! Bytes as hexadecimal digits.

use scoria_object::Buffer;
use scoria_object::prelude::*;

fn separator_byte(vm: &Vm, separator: &Value, highest: u8) -> PyResult<u8> {
    if vm.len(separator)? != 1 {
        return raise!(vm, ValueError, "sep must be length 1.");
    }
    let code = match (separator.downcast::<Str>(), separator.downcast::<Bytes>()) {
        (Some(string), _) => string.text().try_get(0),
        (_, Some(bytes)) => Text::Latin1(bytes).try_get(0),
        _ => return raise!(vm, TypeError, "sep must be str or bytes."),
    };
    match code {
        Some(code) if code <= highest.into() => Ok(code as u8),
        _ => raise!(vm, ValueError, "sep must be ASCII."),
    }
}

/// By arithmetic, which vectorizes.
#[inline(always)]
fn digits_of(byte: u8) -> [u8; 2] {
    [byte >> 4, byte & 15].map(|digit| digit + if digit < 10 { b'0' } else { b'a' - 10 })
}

/// The value of a hexadecimal digit, or else more than 15.
#[inline(always)]
fn value_of(digit: u8) -> u8 {
    let (decimal, letter) = (digit.wrapping_sub(b'0'), (digit | 0x20).wrapping_sub(b'a'));
    if decimal < 10 { decimal } else { letter.saturating_add(10) }
}

pub fn to_hex(vm: &Vm, bytes: &[u8], separator: Option<&Value>, group: i32) -> PyResult<TextBuf> {
    let separator = separator.map(|separator| separator_byte(vm, separator, 0x7f)).transpose()?;
    grouped_digits(vm, bytes, separator, group).map(TextBuf::from_latin1)
}

/// As [`to_hex`], but any byte may be the separator.
pub fn to_hex_bytes(vm: &Vm, bytes: &[u8], separator: Option<&Value>, group: i32) -> PyResult<Vec<u8>> {
    let separator = separator.map(|separator| separator_byte(vm, separator, 0xff)).transpose()?;
    grouped_digits(vm, bytes, separator, group)
}

fn grouped_digits(vm: &Vm, bytes: &[u8], separator: Option<u8>, group: i32) -> PyResult<Vec<u8>> {
    let separator = separator.filter(|_| group != 0);
    vm.ensure_room(bytes.len() * if separator.is_none() { 2 } else { 3 })?;
    if separator.is_none() {
        return Ok(bytes.iter().flat_map(|&byte| digits_of(byte)).collect());
    }
    let mut out = Vec::with_capacity(bytes.len() * 3);
    for (index, &byte) in bytes.iter().enumerate() {
        let counted = if group > 0 { bytes.len() - index } else { index };
        out.extend(separator.filter(|_| index > 0 && counted.is_multiple_of(group.unsigned_abs() as usize)));
        out.extend(digits_of(byte));
    }
    Ok(out)
}

/// The bytes, if there is nothing but pairs of digits.
pub fn from_hex_pairs(digits: &[u8]) -> Option<Vec<u8>> {
    let (pairs, []) = digits.as_chunks::<2>() else { return None };
    let byte = |&pair: &[u8; 2]| {
        // Both digits at once: a letter has bit 6 set, and its low bits count from 1.
        let pair = u16::from_le_bytes(pair);
        let values = (pair & 0x0f0f) + (pair >> 6 & 0x0101) * 9;
        (values << 4 | values >> 8) as u8
    };
    (digits.iter().fold(0, |bits, &digit| bits | value_of(digit)) < 16).then(|| pairs.iter().map(byte).collect())
}

pub fn from_hex(vm: &Vm, digits: &Value) -> PyResult<Vec<u8>> {
    let invalid =
        |at| vm.error(&exc::ValueError, format_args!("non-hexadecimal number found in fromhex() arg at position {at}"));
    let buffer = Buffer::try_new(vm, digits)?;
    let digits = match (digits.downcast::<Str>(), &buffer) {
        (Some(string), _) => {
            let first_wide = || string.text().chars().take_while(|&code| code < 0x80).count();
            string.as_ascii().ok_or_else(|| invalid(first_wide()))?.as_bytes()
        }
        (_, Some(buffer)) => buffer,
        _ => {
            return raise!(
                vm,
                TypeError,
                "fromhex() argument must be str or bytes-like, not {}",
                digits.class().full_name()
            );
        }
    };
    vm.ensure_room(digits.len() / 2)?;
    if let Some(bytes) = from_hex_pairs(digits) {
        return Ok(bytes);
    }
    let digit = |at: usize| match digits.get(at) {
        Some(&digit) => char::from(digit).to_digit(16).map(|digit| digit as u8).ok_or_else(|| invalid(at)),
        None => raise!(vm, ValueError, "fromhex() arg must contain an even number of hexadecimal digits"),
    };
    let (mut bytes, mut at) = (Vec::with_capacity(digits.len() / 2), 0);
    while let Some(&first) = digits.get(at) {
        if scoria_text::Flavor::Bytes.is_space(first.into()) {
            at += 1;
        } else {
            bytes.push(digit(at)? << 4 | digit(at + 1)?);
            at += 2;
        }
    }
    Ok(bytes)
}
