use super::*;
use crate::{Complex, Error, Result};

fn render(spec: &str, default_kind: u8, write: impl Fn(Spec, &mut Vec<u8>) -> Result<()>) -> String {
    let units: Vec<char> = spec.chars().collect();
    let mut out = Vec::new();
    match Spec::parse(&units, default_kind, "T", |_| None).and_then(|spec| write(spec, &mut out)) {
        Ok(()) => String::from_utf8(out).unwrap(),
        Err(Error::Value(message)) => message.into(),
        Err(error) => format!("{error:?}"),
    }
}

#[test]
fn integers() {
    for (value, spec, expected) in [
        (1234, "08,", "0,001,234"),
        (1234, "<08,", "1,234000"),
        (255, "#010_x", "0x000_00ff"),
        (-5, "é=+6", "-éééé5"),
        (46, "^4c", " .  "),
        (3, ".1%", "300.0%"),
        (1, ",x", "Cannot specify ',' with 'x'."),
        (1, "xx", "Invalid format specifier 'xx' for object of type 'T'"),
        (1, "9223372036854775807", "Memory"),
    ] {
        assert_eq!(render(spec, b'd', |spec, out| spec.write_i64(out, value, "T")), expected);
    }
}

#[test]
fn floats() {
    for (value, spec, expected) in [
        (1234.56789012, "020,.7_f", "00,001,234.567_890_1"),
        (1e16, "#", "1.e+16"),
        (123.0, ".3", "1.23e+02"),
        (12.0, ".3", "12.0"),
        (1.0, "#g", "1.00000"),
        (2.5, ".0e", "2e+00"),
        (0.5, ".0f", "0"),
        (-0.001, "z.2f", "0.00"),
        (1e22, ".1f", "10000000000000000000000.0"),
        (f64::INFINITY, "08,F", "00000INF"),
    ] {
        assert_eq!(render(spec, 0, |spec, out| spec.write_float(out, value, "T")), expected);
    }
    let reprs = [1e15, 1e16, 1e-4, 1e-5, -0.0, 5e-324].map(float_repr);
    assert_eq!(reprs, ["1000000000000000.0", "1e+16", "0.0001", "1e-05", "-0.0", "5e-324"]);
}

#[test]
fn complex_numbers_follow_the_locale() {
    let locale = Locale { decimal_point: ",".into(), thousands_separator: "\u{202f}".into(), grouping: vec![3, 2] };
    let value = Complex::new(1234567.5, -1.0);
    let text = render(">15.9n", 0, |spec, out| Spec { locale: Some(&locale), ..spec }.write_complex(out, value, "T"));
    assert_eq!(text, " 12\u{202f}34\u{202f}567,5-1j");
}
