//! Replacement templates, such as `\1-\2`.

use scoria_object::prelude::*;

use crate::pattern::Pattern;
use crate::subject::{Span, Subject};

#[class(name = "_sre.SRE_Template")]
pub struct Template {
    head: Object,
    opening: Value,
    /// Each group number with the literal that follows it.
    rest: Vec<(usize, Value)>,
}

impl Template {
    pub fn new(vm: &Vm, items: &[Value]) -> PyResult<Ref<Self>> {
        let invalid = || vm.error(&exc::TypeError, "invalid template");
        let (opening, rest) = items.split_first().filter(|(_, rest)| rest.len() % 2 == 0).ok_or_else(invalid)?;
        let reference = |pair: &[Value]| match pair[0].as_i64().map(usize::try_from) {
            Some(Ok(group)) => Ok((group, pair[1].clone())),
            _ if pair[0].is_a::<Int>() => Err(invalid()),
            _ => raise!(vm, TypeError, "an integer is required"),
        };
        Ok(Self {
            head: Object::NEW,
            opening: opening.clone(),
            rest: rest.chunks(2).map(reference).collect::<PyResult<_>>()?,
        }
        .create())
    }

    /// Has `re` parse a replacement.
    pub fn parse(vm: &Vm, pattern: &Pattern, replacement: &Value) -> PyResult<Ref<Self>> {
        if let Some((template, source)) = pattern.template.get().zip(pattern.template_source.get())
            && source.word() == replacement.word()
        {
            return Ok(template);
        }
        // Its cache needs something hashable.
        let exact = Subject::new(vm, replacement).and_then(|source| source.slice(vm, (0, source.text().len())))?;
        let template = vm.call(&vm.import_from("re", "_compile_template")?, &[pattern.to_value(), exact.clone()])?;
        let template: Ref<Self> = template.into_ref().or_else(|other| {
            raise!(vm, RuntimeError, "the result of compiling a replacement string is {}", other.type_name())
        })?;
        drop((pattern.template.replace(template.clone()), pattern.template_source.replace(exact)));
        Ok(template)
    }

    pub fn expand(
        &self,
        vm: &Vm,
        out: &mut TextBuf,
        subject: &Subject,
        groups: usize,
        span: impl Fn(usize) -> Option<Span>,
    ) -> PyResult<()> {
        subject.append(vm, out, &self.opening)?;
        for (group, literal) in &self.rest {
            if *group > groups {
                return raise!(vm, IndexError, "no such group");
            }
            let part = subject.part(span(*group).unwrap_or_default());

            out.push_text(part);
            subject.append(vm, out, literal)?;
        }
        Ok(())
    }
}
