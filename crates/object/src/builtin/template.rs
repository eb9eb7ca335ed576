//! The values of t-strings.

use super::mixins::{generic, self_iterator};
use crate::prelude::*;

/// The literal strings of a t-string and the interpolations between them.
#[class(name = "string.templatelib.Template", methods(template_methods, generic))]
pub struct Template {
    head: Object,
    /// One more than there are interpolations.
    #[member(readonly)]
    strings: Ref<Tuple>,
    #[member(readonly)]
    interpolations: Ref<Tuple>,
}

/// One replacement field of a t-string.
#[class(name = "string.templatelib.Interpolation", methods(interpolation, generic))]
pub struct Interpolation {
    head: Object,
    #[member(readonly)]
    value: Value,
    #[member(readonly)]
    expression: Value,
    #[member(readonly)]
    conversion: Value,
    #[member(readonly)]
    format_spec: Value,
}

#[class(name = "string.templatelib.TemplateIter", methods(template_iterator, self_iterator))]
struct TemplateIterator {
    head: Object,
    template: Ref<Template>,
    /// Even for a string and odd for an interpolation.
    position: Cell<usize>,
}

impl Template {
    pub fn new(strings: Ref<Tuple>, interpolations: Ref<Tuple>) -> Ref<Self> {
        Self { head: Object::NEW, strings, interpolations }.create()
    }

    fn from_parts<'a>(vm: &Vm, parts: impl Iterator<Item = &'a Value>) -> PyResult<Ref<Self>> {
        let (mut strings, mut interpolations, mut last) = (Vec::new(), Vec::new(), Str::empty().to_ref());
        for part in parts {
            if let Some(string) = part.downcast::<Str>() {
                Str::append(vm, &mut last, string)?;
            } else if part.is_a::<Interpolation>() {
                strings.push(std::mem::replace(&mut last, Str::empty().to_ref()).into());
                interpolations.push(part.clone());
            } else {
                let found = part.class().full_name();
                return raise!(
                    vm,
                    TypeError,
                    "Template.__new__ *args need to be of type 'str' or 'Interpolation', got {found}"
                );
            }
        }
        strings.push(last.into());
        Ok(Self::new(Tuple::from_vec(strings), Tuple::from_vec(interpolations)))
    }

    fn part(&self, position: usize) -> Option<&Value> {
        if position.is_multiple_of(2) { &self.strings } else { &self.interpolations }.get(position / 2)
    }

    fn parts(&self) -> impl Iterator<Item = &Value> {
        (0..).map_while(|position| self.part(position))
    }
}

impl Interpolation {
    /// `conversion` is `None` or one of the strings `"a"`, `"r"` and `"s"`.
    pub fn new(value: Value, expression: Value, conversion: Value, format_spec: Value) -> Ref<Self> {
        Self { head: Object::NEW, value, expression, conversion, format_spec }.create()
    }
}

#[methods]
mod template_methods {
    #[new("(*args)")]
    fn new(vm: &Vm, _: &Type, args: &[Value]) -> PyResult<Ref<Template>> {
        Template::from_parts(vm, args.iter())
    }

    /// The value of each interpolation.
    #[getter]
    fn values(vm: &Vm, template: &Template) -> PyResult<Ref<Tuple>> {
        let values = template.interpolations.iter().map(|part| vm.get_attr(part, intern!("value")));
        values.collect::<PyResult<_>>().map(Tuple::from_vec)
    }

    #[slot]
    fn __iter__(template: Ref<Template>) -> Ref<TemplateIterator> {
        TemplateIterator { head: Object::NEW, template, position: Cell::new(0) }.create()
    }

    #[slot]
    fn concat(vm: &Vm, left: &Template, right: &Value) -> PyResult<Ref<Template>> {
        let Some(right) = right.downcast::<Template>() else {
            let (name, found) = (Template::class().name(), right.class().full_name());
            return raise!(vm, TypeError, "can only concatenate {name} (not \"{found}\") to {name}");
        };
        Template::from_parts(vm, left.parts().chain(right.parts()))
    }

    #[slot]
    fn __repr__(vm: &Vm, template: &Template) -> PyResult<String> {
        let (strings, interpolations) = (vm.repr(template.strings.value())?, vm.repr(template.interpolations.value())?);
        Ok(format!("Template(strings={strings}, interpolations={interpolations})"))
    }

    #[method]
    fn __reduce__(vm: &Vm, template: &Template) -> PyResult<Ref<Tuple>> {
        let rebuild = vm.import_from("string.templatelib", "_template_unpickle")?;
        Ok(tuple![rebuild, tuple![&template.strings, &template.interpolations]])
    }
}

#[methods]
mod template_iterator {
    #[slot]
    fn __next__(iterator: &TemplateIterator) -> Option<Value> {
        let parts = std::iter::from_fn(|| {
            let part = iterator.template.part(iterator.position.get())?;
            iterator.position.update(|position| position + 1);
            Some(part)
        });
        { parts }.find(|part| !part.downcast::<Str>().is_some_and(Str::is_empty)).cloned()
    }
}

#[methods]
mod interpolation {
    #[new("(value, expression='', conversion=None, format_spec='')")]
    fn new(
        vm: &Vm,
        _: &Type,
        value: Value,
        expression: Option<&Str>,
        conversion: Option<&Str>,
        format_spec: Option<&Str>,
    ) -> PyResult<Ref<Interpolation>> {
        if conversion.is_some_and(|conversion| !matches!(conversion.as_ascii(), Some("a" | "r" | "s"))) {
            return raise!(vm, ValueError, "Interpolation() argument 'conversion' must be one of 's', 'a' or 'r'");
        }
        let or_empty = |text: Option<&Str>| text.unwrap_or(Str::empty()).to_value();
        Ok(Interpolation::new(value, or_empty(expression), conversion.into_value(), or_empty(format_spec)))
    }

    #[slot]
    fn __repr__(vm: &Vm, part: &Interpolation) -> PyResult<String> {
        let fields = [&part.value, &part.expression, &part.conversion, &part.format_spec];
        let fields = fields.into_iter().map(|field| Ok(vm.repr(field)?.to_string())).collect::<PyResult<Vec<_>>>()?;
        Ok(format!("Interpolation({})", fields.join(", ")))
    }

    #[method]
    fn __reduce__(part: &Interpolation) -> Ref<Tuple> {
        tuple![Interpolation::class(), tuple![&part.value, &part.expression, &part.conversion, &part.format_spec]]
    }
}
