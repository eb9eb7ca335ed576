//! `str.translate` and its tables.

use scoria_object::prelude::*;
use scoria_text::unicode::MAX_CHAR;

/// Appends what `table` maps `code` to.
fn push_mapped(vm: &Vm, out: &mut TextBuf, table: &Value, code: u32) -> PyResult<()> {
    let key = code.into_value();
    let mapped = match table.downcast_exact::<Dict>() {
        Some(dict) => dict.get(vm, &key)?,
        None => vm.get_item(table, &key).catch(vm, &exc::LookupError)?,
    };
    let mapped = mapped.unwrap_or(key);
    if let Some(string) = mapped.downcast::<Str>() {
        out.push_text(string.text());
    } else if mapped.is_a::<Int>() {
        match mapped.as_i64().map(u32::try_from) {
            Some(Ok(code @ ..=MAX_CHAR)) => out.push(code),
            _ => return raise!(vm, ValueError, "character mapping must be in range(0x110000)"),
        }
    } else if !mapped.is_none() {
        return raise!(vm, TypeError, "character mapping must return integer, None or str");
    }
    Ok(())
}

const UNKNOWN: u8 = 0xff;
const DELETED: u8 = 0xfe;

/// Translates leading characters for as long as `known` has their answers, and returns their number.
fn push_known(out: &mut TextBuf, units: &[u8], known: &[u8; 256]) -> usize {
    let (mut block, mut len, mut read) = ([0; 128], 0, 0);
    for answer in units.iter().take(block.len()).map(|&unit| known[usize::from(unit)]) {
        if answer == UNKNOWN {
            break;
        }
        block[len % block.len()] = answer;
        (len, read) = (len + usize::from(answer != DELETED), read + 1);
    }
    out.push_text(Text::Latin1(&block[..len]));
    read
}

pub fn translate(vm: &Vm, text: Text, table: &Value) -> PyResult<TextBuf> {
    let (mut out, mut known, mut at) = (TextBuf::with_capacity(text.len()), [UNKNOWN; 256], 0);
    while let Some(code) = text.try_get(at) {
        match (known[..128].get_mut(code as usize), text) {
            (None, _) => push_mapped(vm, &mut out, table, code)?,
            (Some(answer @ &mut UNKNOWN), _) => {
                let start = out.len();
                push_mapped(vm, &mut out, table, code)?;
                match out.try_text().ok_or_else(|| vm.memory_error())?.slice_from(start) {
                    added if added.is_empty() => *answer = DELETED,
                    added if added.len() == 1 && added.get(0) < 0x80 => *answer = added.get(0) as u8,
                    _ => {}
                }
            }
            (_, Text::Latin1(units)) => at += push_known(&mut out, &units[at..], &known) - 1,
            (Some(&mut DELETED), _) => {}
            (Some(&mut answer), _) => out.push(answer.into()),
        }
        at += 1;
    }
    Ok(out)
}

pub fn table_from_strings(vm: &Vm, from: &Value, to: Text, deleted: Text) -> PyResult<Ref<Dict>> {
    let Some(from) = from.downcast::<Str>() else {
        return raise!(vm, TypeError, "first maketrans argument must be a string if there is a second argument");
    };
    if from.len() != to.len() {
        return raise!(vm, ValueError, "the first two maketrans arguments must have equal length");
    }
    let table = Dict::new();
    for (code, mapped) in from.text().chars().zip(to.chars().map(Some)).chain(deleted.chars().map(|code| (code, None)))
    {
        table.set(vm, &code.into_value(), mapped.into_value())?;
    }
    Ok(table)
}

pub fn table_from_dict(vm: &Vm, source: &Value) -> PyResult<Ref<Dict>> {
    let Some(source) = source.downcast_exact::<Dict>() else {
        return raise!(vm, TypeError, "if you give only one argument to maketrans it must be a dict");
    };
    let table = Dict::new();
    for (key, mapped) in source.items() {
        let code = match key.downcast::<Str>() {
            Some(string) if string.len() == 1 => string.text().get(0).into_value(),
            Some(_) => return raise!(vm, ValueError, "string keys in translate table must be of length 1"),
            None if key.is_a::<Int>() => key,
            None => return raise!(vm, TypeError, "keys in translate table must be strings or integers"),
        };
        table.set(vm, &code, mapped)?;
    }
    Ok(table)
}
