//! `unicodedata`.

use scoria_object::FromArg;
use scoria_object::native::Mismatch;
use scoria_object::prelude::*;
use scoria_ucd::{Form, Version};

pub static MODULE: ModuleDef = ModuleDef {
    name: "unicodedata",
    doc: "The Unicode Character Database.",
    classes: &[Database::class],
    initialize: |_, module| {
        // The module's functions are the methods of the current database, with the module as their receiver.
        module.add_functions("unicodedata", &database::TABLE);
        module.add("unidata_version", Version::Current.number());
        module.add("ucd_3_2_0", Database(Object::NEW).create());
        Ok(())
    },
    ..ModuleDef::EMPTY
};

const LONGEST_NAME: usize = 256;

/// The database as it was in an earlier version of Unicode.
#[class(name = "unicodedata.UCD", methods(database))]
struct Database(Object);

/// The receiver: the module or the old database.
struct Edition(Version);

impl FromArg<'_> for Edition {
    fn from_arg(_: &Vm, value: &Value) -> Result<Self, Mismatch> {
        Ok(Self(if value.is_a::<Database>() { Version::Old } else { Version::Current }))
    }
}

struct Character(u32);

impl FromArg<'_> for Character {
    fn from_arg(_: &Vm, value: &Value) -> Result<Self, Mismatch> {
        let string = value.downcast::<Str>().filter(|string| string.len() == 1);
        string.map(|string| Self(string.text().get(0))).ok_or(Mismatch::Expected("a unicode character"))
    }
}

fn or_default(vm: &Vm, found: Option<impl IntoValue>, default: Option<Value>, complaint: &str) -> PyResult {
    found.map(IntoValue::into_value).or(default).ok_or_else(|| vm.error(&exc::ValueError, complaint))
}

#[methods]
mod database {
    #[getter]
    fn unidata_version(edition: Edition) -> &'static str {
        edition.0.number()
    }

    /// Return a character's general category, such as 'Lu'.
    #[method("(chr, /)")]
    fn category(edition: Edition, character: Character) -> &'static str {
        edition.0.category(character.0)
    }

    /// Return a character's bidirectional class, or '' if it has none.
    #[method("(chr, /)")]
    fn bidirectional(edition: Edition, character: Character) -> &'static str {
        edition.0.bidirectional(character.0)
    }

    /// Return a character's East Asian width.
    #[method("(chr, /)")]
    fn east_asian_width(edition: Edition, character: Character) -> &'static str {
        edition.0.east_asian_width(character.0)
    }

    /// Return a character's canonical combining class.
    #[method("(chr, /)")]
    fn combining(edition: Edition, character: Character) -> u8 {
        edition.0.combining(character.0)
    }

    /// Return 1 if a character is mirrored in right-to-left text, and otherwise 0.
    #[method("(chr, /)")]
    fn mirrored(edition: Edition, character: Character) -> u8 {
        edition.0.is_mirrored(character.0).into()
    }

    /// Return a character's decomposition as hexadecimal code points, or '' if it has none.
    #[method("(chr, /)")]
    fn decomposition(edition: Edition, character: Character) -> String {
        edition.0.decomposition(character.0)
    }

    /// Return the value of a decimal digit, or else `default` if it is given.
    #[method("(chr, default=<unrepresentable>, /)")]
    fn decimal(vm: &Vm, edition: Edition, character: Character, default: Option<Value>) -> PyResult {
        or_default(vm, edition.0.decimal(character.0), default, "not a decimal")
    }

    /// Return the value of any digit, or else `default` if it is given.
    #[method("(chr, default=<unrepresentable>, /)")]
    fn digit(vm: &Vm, _: Edition, character: Character, default: Option<Value>) -> PyResult {
        or_default(vm, scoria_text::unicode::digit_value(character.0), default, "not a digit")
    }

    /// Return a character's numeric value as a float, or else `default` if it is given.
    #[method("(chr, default=<unrepresentable>, /)")]
    fn numeric(vm: &Vm, edition: Edition, character: Character, default: Option<Value>) -> PyResult {
        or_default(vm, edition.0.numeric(character.0), default, "not a numeric character")
    }

    /// Return a character's name, or else `default` if it is given.
    #[method("(chr, default=<unrepresentable>, /)")]
    fn name(vm: &Vm, edition: Edition, character: Character, default: Option<Value>) -> PyResult {
        or_default(vm, edition.0.name(character.0), default, "no such name")
    }

    /// Return the character or the sequence that has this name.
    #[method("(name, /)")]
    fn lookup(vm: &Vm, edition: Edition, name: &Value) -> PyResult<TextBuf> {
        let name = crate::codecs::text_or_bytes(vm, name)?;
        if name.len() > LONGEST_NAME {
            return raise!(vm, KeyError, "name too long");
        }
        let name = String::from_utf8_lossy(&name);
        edition
            .0
            .text_named(&name)
            .ok_or_else(|| vm.error(&exc::KeyError, format_args!("undefined character name '{name}'")))
    }

    /// Return a string in the normal form 'NFC', 'NFD', 'NFKC' or 'NFKD'.
    #[method("(form, unistr, /)")]
    fn normalize(vm: &Vm, edition: Edition, form: &Str, string: &Str) -> PyResult<Ref<Str>> {
        let form = match form.as_ascii() {
            _ if string.is_empty() => return Ok(string.to_exact()),
            Some("NFC") => Form::Nfc,
            Some("NFD") => Form::Nfd,
            Some("NFKC") => Form::Nfkc,
            Some("NFKD") => Form::Nfkd,
            _ => return raise!(vm, ValueError, "invalid normalization form"),
        };
        if string.is_ascii() || Version::is_surely_normal(string.text(), form) {
            return string.try_exact(vm);
        }
        Str::try_from_buf(vm, &edition.0.normalize(string.text(), form))
    }

    /// Return whether a string is already in a normal form.
    #[method("(form, unistr, /)")]
    fn is_normalized(vm: &Vm, edition: Edition, form: &Str, string: &Str) -> PyResult<bool> {
        Ok(*normalize(vm, edition, form, string)? == *string)
    }
}
