//! `strftime`, `strptime` and `str`.

use scoria_object::prelude::*;

use crate::date::Date;
use crate::datetime::DateTime;
use crate::{iso, zone};

/// `time.strftime`, after filling in the directives that it does not know.
pub fn strftime(
    vm: &Vm,
    format: &Str,
    fields: &Value,
    year: i32,
    microsecond: i32,
    zone: Option<&Value>,
    moment: &Value,
) -> PyResult {
    let (mut expanded, mut codes) = (TextBuf::default(), format.text().chars().peekable());
    while let Some(code) = codes.next() {
        let Some(directive) = codes.next_if(|_| code == u32::from(b'%')) else {
            expanded.push(code);
            continue;
        };
        let offset = |separator| Ok(iso::offset_text(zone::offset(vm, zone, intern!("utcoffset"), moment)?, separator));
        match char::from_u32(directive).unwrap_or_default() {
            'f' => expanded.push_str(&format!("{microsecond:06}")),
            'z' => expanded.push_str(&offset("")?),
            ':' if codes.next_if_eq(&u32::from(b'z')).is_some() => expanded.push_str(&offset(":")?),
            'Z' => {
                let name = zone::name(vm, zone, moment)?.unwrap_or_else(|| Str::empty().to_ref());
                name.text()
                    .chars()
                    .for_each(|code| expanded.push_repeated(code, if code == u32::from(b'%') { 2 } else { 1 }));
            }
            // The C library does not pad early years.
            'Y' if year < 1000 => expanded.push_str(&format!("{year:04}")),
            'C' if year < 1000 => expanded.push_str(&format!("{:02}", year / 100)),
            'F' if year < 1000 => expanded.push_str(&format!("{year:04}-%m-%d")),
            'G' if year <= 1000 => {
                let plain = vm.call(&vm.import_from("time", "strftime")?, &["%G".into_value(), fields.clone()])?;
                expanded.push_str(&format!("{:0>4}", vm.str(&plain)?.to_string()));
            }
            _ => expanded.extend([code, directive]),
        }
    }
    vm.call(&vm.import_from("time", "strftime")?, &[expanded.try_into_value(vm)?, fields.clone()])
}

/// What dates and times do alike.
#[methods]
pub mod formattable {
    #[slot]
    fn __str__(vm: &Vm, this: &Value) -> PyResult {
        let separator = this.is_a::<DateTime>().then(|| " ".into_value());
        vm.call_method(this, intern!("isoformat"), separator.as_slice())
    }

    #[method("(format, /)")]
    fn __format__(vm: &Vm, this: &Value, format: &Str) -> PyResult {
        if format.is_empty() {
            vm.str(this).map(Value::from)
        } else {
            vm.call_method(this, intern!("strftime"), &[format.to_value()])
        }
    }

    /// Parse a string with a format like that of `strftime`.
    #[classmethod("(string, format, /)")]
    fn strptime(vm: &Vm, class: &Type, text: Ref<Str>, format: Ref<Str>) -> PyResult {
        let parser = match class {
            _ if class.extends::<DateTime>() => "_strptime_datetime_datetime",
            _ if class.extends::<Date>() => "_strptime_datetime_date",
            _ => "_strptime_datetime_time",
        };
        vm.call(&vm.import_from("_strptime", parser)?, &tuple![class, text, format])
    }
}
