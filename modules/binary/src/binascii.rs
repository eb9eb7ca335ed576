//! `binascii`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use scoria_builtins_text::binary::{from_hex_pairs, to_hex_bytes};
use scoria_object::Buffer;
use scoria_object::builtin::module_error::ModuleError;
use scoria_object::native::{FromArg, Mismatch};
use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "binascii",
    doc: "Conversion between binary data and its ASCII encodings.",
    tables: &[&functions::TABLE],
    initialize: |vm, module| {
        [&ERROR, &INCOMPLETE].iter().try_for_each(|error| error.class(vm).map(|class| module.add_class(class)))
    },
    ..ModuleDef::EMPTY
};

static ERROR: ModuleError = ModuleError::new("binascii.Error", &exc::ValueError);
static INCOMPLETE: ModuleError = ModuleError::new("binascii.Incomplete", &exc::Exception);

/// A bytes-like object or an ASCII string.
enum Ascii<'a> {
    Text(&'a str),
    Bytes(Buffer),
}

impl<'a> FromArg<'a> for Ascii<'a> {
    fn from_arg(vm: &Vm, value: &'a Value) -> Result<Self, Mismatch> {
        Ok(match value.downcast::<Str>().map(Str::as_ascii) {
            Some(Some(text)) => Self::Text(text),
            Some(None) => raise!(vm, ValueError, "string argument should contain only ASCII characters")?,
            None => Self::Bytes(Buffer::new(vm, value).or_else(|_| {
                raise!(vm, TypeError, "argument should be bytes, buffer or ASCII string, not '{}'", value.type_name())
            })?),
        })
    }
}

impl std::ops::Deref for Ascii<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

/// The low 32 bits of an int.
fn wrapped(vm: &Vm, value: Option<&Value>) -> PyResult<u32> {
    value.map_or(Ok(0), |value| Ok(vm.index(value)?.as_int().map_or(0, |int| int.view().wrapping_u64() as u32)))
}

fn hex_pair(high: u8, low: u8) -> Option<u8> {
    Some((char::from(high).to_digit(16)? << 4 | char::from(low).to_digit(16)?) as u8)
}

/// Packs six-bit groups into bytes, dropping any bits left over.
fn join_sextets(sextets: &[u8]) -> Vec<u8> {
    let group = |four: &[u8]| {
        (0..4).fold(0, |bits, index| bits << 6 | u32::from(four.get(index).copied().unwrap_or(0))).to_be_bytes()
    };
    let mut bytes = Vec::with_capacity(sextets.len() * 3 / 4);
    sextets.chunks(4).for_each(|four| bytes.extend_from_slice(&group(four)[1..four.len()]));
    bytes
}

fn sextet_of(letter: u8) -> Option<u8> {
    match letter {
        b'A'..=b'Z' => Some(letter - b'A'),
        b'a'..=b'z' => Some(letter - b'a' + 26),
        b'0'..=b'9' => Some(letter - b'0' + 52),
        b'+' => Some(62),
        b'/' => Some(63),
        _ => None,
    }
}

/// Decodes what the library refuses: Python skips stray characters unless it is strict, and has its own complaints.
fn decode_irregular_base64(input: &[u8], strict: bool) -> Result<Vec<u8>, String> {
    let (mut sextets, mut pads) = (Vec::with_capacity(input.len()), 0);
    for &byte in input {
        let in_quad = sextets.len() % 4;
        let complaint = match (byte, sextet_of(byte)) {
            (b'=', _) => {
                pads += 1;
                match in_quad {
                    0 if sextets.is_empty() => "Leading padding not allowed",
                    1 if strict => break,
                    2 | 3 if in_quad + pads <= 4 => continue,
                    _ => "Excess padding not allowed",
                }
            }
            (_, None) => "Only base64 data is allowed",
            (_, Some(sextet)) => {
                sextets.push(sextet);
                match std::mem::take(&mut pads) {
                    0 => continue,
                    pads if in_quad + pads == 4 => "Excess data after padding",
                    _ => "Discontinuous padding not allowed",
                }
            }
        };
        if strict {
            return Err(complaint.into());
        }
    }
    match sextets.len() % 4 {
        1 => Err(format!(
            "Invalid base64-encoded string: number of data characters ({}) cannot be 1 more than a multiple of 4",
            sextets.len()
        )),
        in_quad @ (2 | 3) if in_quad + pads < 4 => Err("Incorrect padding".into()),
        _ => Ok(join_sextets(&sextets)),
    }
}

fn encode_quoted_printable(vm: &Vm, data: &[u8], quote_tabs: bool, is_text: bool, header: bool) -> PyResult<Vec<u8>> {
    const LINE_LENGTH: usize = 76;
    let uses_crlf = data.iter().position(|&byte| byte == b'\n').is_some_and(|end| data[..end].ends_with(b"\r"));
    let newline: &[u8] = if uses_crlf { b"\r\n" } else { b"\n" };
    let (mut out, mut column, mut rest) = (Vec::new(), 0, data);
    let escape = |out: &mut Vec<u8>, byte: u8| {
        let digit = |value: u8| b"0123456789ABCDEF"[usize::from(value)];
        out.extend([b'=', digit(byte >> 4), digit(byte & 15)]);
    };
    while let [byte, after @ ..] = rest {
        out.try_reserve(b"=\r\n=FF".len()).or_raise(vm)?;
        if let Some(next_line) = rest.strip_prefix(b"\n").or(rest.strip_prefix(b"\r\n")).filter(|_| is_text) {
            if let Some(blank) = out.pop_if(|last| matches!(last, b' ' | b'\t')) {
                escape(&mut out, blank);
            }
            out.extend(newline);
            (column, rest) = (0, next_line);
            continue;
        }
        let escaped = match byte {
            b'_' => header,
            b'.' => column == 0 && matches!(after.first(), None | Some(b'\n' | b'\r' | 0)),
            b'\r' | b'\n' => !is_text,
            b' ' | b'\t' => quote_tabs || after.is_empty(),
            _ => *byte == b'=' || !byte.is_ascii_graphic(),
        };
        let width = if escaped { 3 } else { 1 };
        if column + width >= LINE_LENGTH && (escaped || after.first().is_some_and(|&next| next != b'\n')) {
            out.push(b'=');
            out.extend(newline);
            column = 0;
        }
        if escaped {
            escape(&mut out, *byte)
        } else {
            out.push(if header && *byte == b' ' { b'_' } else { *byte })
        }
        (column, rest) = (column + width, after);
    }
    Ok(out)
}

#[methods]
mod functions {
    /// Encode as one line of base64.
    #[function("(data, /, *, newline=True)")]
    fn b2a_base64(vm: &Vm, data: Buffer, newline: bool) -> PyResult<Ref<Bytes>> {
        Bytes::build(vm, data.len().div_ceil(3) * 4 + usize::from(newline), |out| {
            let length = STANDARD.encode_slice(&*data, out).expect("the output has room");
            out[length..].fill(b'\n');
        })
    }

    /// Decode base64. Characters outside its alphabet are skipped, unless `strict_mode` is true.
    #[function("(string, /, *, strict_mode=False)")]
    fn a2b_base64(vm: &Vm, text: Ascii, strict: bool) -> PyResult<Vec<u8>> {
        vm.ensure_room(text.len())?;
        if let Ok(bytes) = STANDARD.decode(&*text) {
            return Ok(bytes);
        }
        vm.ensure_room(2 * text.len())?;
        let without_line_breaks = || {
            let mut joined = Vec::with_capacity(text.len());
            text.split(u8::is_ascii_whitespace).for_each(|line| joined.extend_from_slice(line));
            joined
        };
        match (!strict).then(|| STANDARD.decode(without_line_breaks())) {
            Some(Ok(bytes)) => Ok(bytes),
            _ => decode_irregular_base64(&text, strict).or_else(|complaint| ERROR.raise(vm, complaint)),
        }
    }

    /// Encode as hexadecimal, with `sep` between groups of bytes counted from the right, or from the left if negative.
    #[function("(data, sep=<unrepresentable>, bytes_per_sep=1)")]
    #[function("(data, sep=<unrepresentable>, bytes_per_sep=1)", name = "hexlify")]
    fn b2a_hex(vm: &Vm, data: Buffer, separator: Option<&Value>, group: i32) -> PyResult<Vec<u8>> {
        to_hex_bytes(vm, &data, separator, group)
    }

    /// Decode hexadecimal digits.
    #[function("(hexstr, /)")]
    #[function("(hexstr, /)", name = "unhexlify")]
    fn a2b_hex(vm: &Vm, text: Ascii) -> PyResult<Vec<u8>> {
        if text.len() % 2 == 1 {
            return ERROR.raise(vm, "Odd-length string");
        }
        vm.ensure_room(text.len() / 2)?;
        from_hex_pairs(&text).map_or_else(|| ERROR.raise(vm, "Non-hexadecimal digit found"), Ok)
    }

    /// Encode up to 45 bytes as a uuencoded line.
    #[function("(data, /, *, backtick=False)")]
    fn b2a_uu(vm: &Vm, data: Buffer, backtick: bool) -> PyResult<Vec<u8>> {
        if data.len() > 45 {
            return ERROR.raise(vm, "At most 45 bytes at once");
        }
        let bits =
            |three: &[u8]| (0..3).fold(0, |bits, index| bits << 8 | u32::from(three.get(index).copied().unwrap_or(0)));
        let sextets = data.chunks(3).flat_map(|three| [18, 12, 6, 0].map(|shift| (bits(three) >> shift & 63) as u8));
        let letter = |sextet: u8| if sextet == 0 && backtick { b'`' } else { b' ' + sextet };
        Ok(std::iter::once(data.len() as u8).chain(sextets).map(letter).chain([b'\n']).collect())
    }

    /// Decode a uuencoded line.
    #[function("(string, /)")]
    fn a2b_uu(vm: &Vm, text: Ascii) -> PyResult<Vec<u8>> {
        let Some((count, rest)) = text.split_first() else { return ERROR.raise(vm, "Missing length byte") };
        let needed = (usize::from(count.wrapping_sub(b' ') & 63) * 4).div_ceil(3);
        let (body, trailing) = rest.split_at(needed.min(rest.len()));
        let sextet = |&byte: &u8| match byte {
            b'\n' | b'\r' => Some(0),
            b' '..=b'`' => Some((byte - b' ') & 63),
            _ => None,
        };
        let Some(mut sextets) = body.iter().map(sextet).collect::<Option<Vec<_>>>() else {
            return ERROR.raise(vm, "Illegal char");
        };
        sextets.resize(needed, 0);
        if trailing.iter().all(|byte| sextet(byte) == Some(0)) {
            Ok(join_sextets(&sextets))
        } else {
            ERROR.raise(vm, "Trailing garbage")
        }
    }

    /// Encode as quoted-printable. Line ends are kept if `istext`, and spaces become underscores if `header`.
    #[function("(data, quotetabs=False, istext=True, header=False)")]
    fn b2a_qp(vm: &Vm, data: Buffer, quote_tabs: bool, is_text: bool, header: bool) -> PyResult<Vec<u8>> {
        encode_quoted_printable(vm, &data, quote_tabs, is_text, header)
    }

    /// Decode quoted-printable. Underscores become spaces if `header`.
    #[function("(data, header=False)")]
    fn a2b_qp(vm: &Vm, text: Ascii, header: bool) -> PyResult<Vec<u8>> {
        let (mut out, mut rest) = (Vec::new(), &*text);
        out.try_reserve_exact(text.len()).or_raise(vm)?;
        loop {
            let (byte, after) = match rest {
                [] | [b'='] => return Ok(out),
                [b'=', b'\n' | b'\r', ..] => (None, rest.splitn(2, |&byte| byte == b'\n').nth(1).unwrap_or_default()),
                [b'=', b'=', after @ ..] => (Some(b'='), after),
                [b'=', high, low, after @ ..] if let Some(byte) = hex_pair(*high, *low) => (Some(byte), after),
                [b'_', after @ ..] if header => (Some(b' '), after),
                [byte, after @ ..] => (Some(*byte), after),
            };
            out.extend(byte);
            rest = after;
        }
    }

    /// Continue a CRC-32 checksum.
    #[function("(data, crc=0, /)")]
    fn crc32(vm: &Vm, data: Buffer, start: Option<&Value>) -> PyResult<u32> {
        let mut hasher = crc32fast::Hasher::new_with_initial(wrapped(vm, start)?);
        hasher.update(&data);
        Ok(hasher.finalize())
    }

    /// Continue a 16-bit CRC with the CCITT polynomial.
    #[function("(data, crc, /)")]
    fn crc_hqx(vm: &Vm, data: Buffer, start: &Value) -> PyResult<u16> {
        Ok(data.iter().fold(wrapped(vm, Some(start))? as u16, |crc, &byte| {
            let top = crc >> 8 ^ u16::from(byte);
            let top = top ^ top >> 4;
            crc << 8 ^ top << 12 ^ top << 5 ^ top
        }))
    }
}
