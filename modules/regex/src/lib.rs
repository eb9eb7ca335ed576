//! `_sre`: the patterns and matches of `re`.

#![deny(unsafe_code)]

mod matching;
mod pattern;
mod subject;
mod template;

use scoria_object::prelude::*;
use scoria_regex::{CompileError, Locale, Regex};
use scoria_text::unicode;

use pattern::Pattern;
use template::Template;

pub static MODULES: &[&ModuleDef] = &[&MODULE];

static MODULE: ModuleDef = ModuleDef {
    name: "_sre",
    doc: "The engine behind the re module.",
    tables: &[&functions::TABLE],
    initialize: |_, module| {
        module.add("MAGIC", scoria_regex::MAGIC);
        module.add("CODESIZE", size_of::<u32>());
        module.add("MAXREPEAT", scoria_regex::MAX_REPEAT);
        module.add("MAXGROUPS", scoria_regex::MAX_GROUPS);
        Ok(())
    },
    ..ModuleDef::EMPTY
};

// SAFETY (all three): these functions are defined for every byte value.
#[expect(unsafe_code)]
const CURRENT_LOCALE: Locale = Locale {
    is_alphanumeric: |byte| unsafe { libc::isalnum(byte.into()) } != 0,
    to_lower: |byte| unsafe { libc::tolower(byte.into()) } as u8,
    to_upper: |byte| unsafe { libc::toupper(byte.into()) } as u8,
};

#[methods]
mod functions {
    /// Make a pattern object from the code that `re` has compiled.
    #[function("(pattern, flags, code, groups, groupindex, indexgroup)")]
    fn compile(
        vm: &Vm,
        source: Value,
        flags: i32,
        code: &List,
        groups: isize,
        numbers: Ref<Dict>,
        names: Ref<Tuple>,
    ) -> PyResult<Ref<Pattern>> {
        let word = |word: Value| match word.as_i64().map(u32::try_from) {
            Some(Ok(word)) => Ok(word),
            _ if word.is_a::<Int>() => raise!(vm, OverflowError, "regular expression code size limit exceeded"),
            _ => raise!(vm, TypeError, "an integer is required"),
        };
        let code: Box<[u32]> = code.iter().map(word).collect::<PyResult<_>>()?;
        let is_bytes = source
            .non_none()
            .map(|source| subject::Subject::new(vm, source))
            .transpose()?
            .map(|subject| subject.is_bytes());
        let regex = Regex::new(&code, groups as usize, CURRENT_LOCALE).or_else(|error| match error {
            CompileError::InvalidCode => raise!(vm, RuntimeError, "invalid SRE code"),
            CompileError::TooDeep => raise!(vm, RecursionError, "the regular expression is nested too deeply"),
        })?;
        Ok(Pattern {
            head: Object::NEW,
            pattern: source,
            flags,
            groups: groups as usize,
            numbers,
            names,
            is_bytes,
            code,
            regex,
            template: OptField::empty(),
            template_source: OptField::empty(),
        }
        .create())
    }

    /// Make a replacement template from a list of alternating literals and group numbers.
    #[function("(pattern, items, /)")]
    fn template(vm: &Vm, _: &Value, items: &List) -> PyResult<Ref<Template>> {
        Template::new(vm, &items.to_vec())
    }

    /// Return the number of bytes in a code word.
    #[function]
    fn getcodesize() -> usize {
        size_of::<u32>()
    }

    #[function("(character, /)")]
    fn ascii_iscased(code: i32) -> bool {
        u8::try_from(code).is_ok_and(|byte| byte.is_ascii_alphabetic())
    }

    #[function("(character, /)")]
    fn unicode_iscased(code: u32) -> bool {
        unicode::to_lower(code) != code || unicode::to_upper(code) != code
    }

    #[function("(character, /)")]
    fn ascii_tolower(code: i32) -> i32 {
        u8::try_from(code).map_or(code, |byte| byte.to_ascii_lowercase().into())
    }

    #[function("(character, /)")]
    fn unicode_tolower(code: u32) -> u32 {
        unicode::to_lower(code)
    }
}
