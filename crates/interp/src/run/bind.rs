//! Binding a call's arguments to a Python function's parameters.

use scoria_object::Code;
use scoria_object::builtin::code::code_flags;
use scoria_object::prelude::*;
use smallvec::SmallVec;

use crate::activation::EMPTY;
use crate::code::Record;

/// Where a parameter's value comes from, in a call whose shape is known beforehand.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Parameter {
    /// The argument at this position, counting keywords' values after the positional ones.
    Argument(usize),
    /// The item of `__defaults__` at this position.
    Default(usize),
    /// The item of `__kwdefaults__` for the parameter at this position.
    KeywordDefault(usize),
    /// A tuple of the arguments at these positions.
    Rest(std::ops::Range<usize>),
    /// A new, empty dict.
    NoKeywords,
}

/// The position of the parameter that a keyword names.
#[inline]
fn parameter_named(code: &Code, keyword: &Str) -> Option<usize> {
    let first = code.positional_only_count as usize;
    let names = code.body().local_names.get(first..(code.arg_count + code.keyword_only_count) as usize)?;
    let same_object = names.iter().position(|name| name.word() == keyword.address() as u64);
    let equal = || names.iter().position(|name| name.downcast::<Str>() == Some(keyword));
    same_object.or_else(|| if keyword.is_interned() { None } else { equal() }).map(|position| first + position)
}

/// How a call with `count` positional arguments and these keywords binds, if it does so without error and
/// without extra keywords.
pub fn plan_binding(
    code: &Code,
    count: usize,
    keywords: Option<&Tuple>,
    default_count: usize,
    has_keyword_default: impl Fn(&Str) -> bool,
) -> Option<Vec<Parameter>> {
    let positional = code.arg_count as usize;
    let mut named: Vec<_> = (0..positional + code.keyword_only_count as usize)
        .map(|index| (index < count.min(positional)).then_some(Parameter::Argument(index)))
        .collect();
    for (position, keyword) in keywords.into_iter().flat_map(|names| names.iter()).enumerate() {
        if named[parameter_named(code, keyword.downcast()?)?].replace(Parameter::Argument(count + position)).is_some() {
            return None;
        }
    }
    let default = |index: usize| {
        if index < positional {
            return (index + default_count).checked_sub(positional).map(Parameter::Default);
        }
        has_keyword_default(code.body().local_names[index].downcast()?).then_some(Parameter::KeywordDefault(index))
    };
    let mut plan: Vec<_> =
        named.into_iter().enumerate().map(|(index, given)| given.or_else(|| default(index))).collect::<Option<_>>()?;
    if code.has_flag(code_flags::VARARGS) {
        plan.push(Parameter::Rest(positional.min(count)..count));
    } else if count > positional {
        return None;
    }
    plan.extend(code.has_flag(code_flags::VARKEYWORDS).then_some(Parameter::NoKeywords));
    Some(plan)
}

/// Writes an owned value for each parameter to `out`, or on failure leaves none there.
///
/// # Safety
/// `out` has room for the record's parameters.
#[inline]
pub unsafe fn bind(
    vm: &Vm,
    function: &Function,
    record: &Record,
    receiver: Option<&Value>,
    args: Args<'_>,
    out: *mut u64,
) -> PyResult<()> {
    let given = usize::from(receiver.is_some()) + args.len();
    if given == record.exact_arguments as usize && !args.has_keywords() {
        if let Some(receiver) = receiver {
            out.write(receiver.clone().into_word());
        }
        let out = out.add(usize::from(receiver.is_some()));
        args.iter().enumerate().for_each(|(index, value)| out.add(index).write(value.clone().into_word()));
        return Ok(());
    }
    (0..usize::from(record.parameter_count)).for_each(|index| out.add(index).write_volatile(EMPTY));
    let parameters = std::slice::from_raw_parts_mut(out.cast::<Value>(), record.parameter_count.into());
    let binder = Binder { vm, function, code: record.code(), given, args };
    binder.bind(receiver, parameters).inspect_err(|_| parameters.fill_with(|| Value::from_word(EMPTY)))
}

struct Binder<'a> {
    vm: &'a Vm,
    function: &'a Function,
    code: &'a Code,
    /// The number of positional arguments, with the receiver.
    given: usize,
    args: Args<'a>,
}

fn is_unbound(parameter: &Value) -> bool {
    parameter.word() == EMPTY
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

impl Binder<'_> {
    #[inline(never)]
    fn bind(&self, receiver: Option<&Value>, parameters: &mut [Value]) -> PyResult<()> {
        let code = self.code;
        let (positional, named) = (code.arg_count as usize, (code.arg_count + code.keyword_only_count) as usize);
        let mut values = receiver.into_iter().chain(self.args.positional()).cloned();
        parameters[..positional].iter_mut().zip(&mut values).for_each(|(parameter, value)| *parameter = value);
        if code.has_flag(code_flags::VARARGS) {
            parameters[named] = Tuple::from_exact_iter(self.given.saturating_sub(positional), values).into();
        }
        let other_keywords = code.has_flag(code_flags::VARKEYWORDS).then(Dict::new);
        for (keyword, value) in self.args.keywords() {
            match (parameter_named(code, keyword), &other_keywords) {
                (Some(index), _) if is_unbound(&parameters[index]) => parameters[index] = value.clone(),
                (Some(_), _) => return self.fail(format_args!("got multiple values for argument '{keyword}'")),
                (None, Some(dict)) => dict.set_str(keyword, value.clone()),
                (None, None) => return self.unexpected_keyword(keyword),
            }
        }
        if let Some((dict, last)) = other_keywords.zip(parameters.last_mut()) {
            *last = dict.into();
        }
        if self.given > positional && !code.has_flag(code_flags::VARARGS) {
            return self
                .too_many(parameters[positional..named].iter().filter(|parameter| !is_unbound(parameter)).count());
        }
        if self.given < positional {
            let defaults = self.function.defaults();
            let defaults = defaults.as_deref().map_or(&[][..], Tuple::as_slice);
            let with_defaults = parameters[..positional].iter_mut().rev().zip(defaults.iter().rev());
            with_defaults
                .filter(|(parameter, _)| is_unbound(parameter))
                .for_each(|(parameter, default)| *parameter = default.clone());
            self.require(&parameters[..positional], 0, "positional")?;
        }
        if named > positional {
            if let Some(defaults) = self.function.keyword_defaults() {
                for (parameter, name) in
                    parameters[positional..named].iter_mut().zip(&code.body().local_names[positional..])
                {
                    if is_unbound(parameter)
                        && let Some(default) = defaults.get(self.vm, name)?
                    {
                        *parameter = default;
                    }
                }
            }
            self.require(&parameters[positional..named], positional, "keyword-only")?;
        }
        Ok(())
    }

    #[cold]
    fn fail(&self, problem: std::fmt::Arguments<'_>) -> PyResult<()> {
        raise!(self.vm, TypeError, "{}() {problem}", self.function.qualname())
    }

    fn name(&self, index: usize) -> &Str {
        self.code.body().local_names[index].downcast().unwrap_or(Str::empty())
    }

    /// Checks that `parameters`, which start at `first`, are all bound.
    #[inline]
    fn require(&self, parameters: &[Value], first: usize, kind: &str) -> PyResult<()> {
        if parameters.iter().any(is_unbound) { self.missing(parameters, first, kind) } else { Ok(()) }
    }

    #[cold]
    fn missing(&self, parameters: &[Value], first: usize, kind: &str) -> PyResult<()> {
        let unbound = parameters.iter().enumerate().filter(|(_, parameter)| is_unbound(parameter));
        let names: SmallVec<[_; 4]> = unbound.map(|(index, _)| format!("'{}'", self.name(first + index))).collect();
        let list = match &names[..] {
            [first, second] => format!("{first} and {second}"),
            [others @ .., last] if !others.is_empty() => format!("{}, and {last}", others.join(", ")),
            _ => names.concat(),
        };
        self.fail(format_args!("missing {} required {kind} argument{}: {list}", names.len(), plural(names.len())))
    }

    #[cold]
    fn too_many(&self, keyword_only: usize) -> PyResult<()> {
        let (most, given) = (self.code.arg_count as usize, self.given);
        let takes = match self.function.defaults().map_or(0, |defaults| defaults.len()) {
            0 => format!("{most} positional argument{}", plural(most)),
            defaults => format!("from {} to {most} positional arguments", most as isize - defaults as isize),
        };
        let were_given = match keyword_only {
            0 => format!("{given} {}", if given == 1 { "was" } else { "were" }),
            count => format!(
                "{given} positional argument{} (and {count} keyword-only argument{}) were",
                plural(given),
                plural(count)
            ),
        };
        self.fail(format_args!("takes {takes} but {were_given} given"))
    }

    #[cold]
    fn unexpected_keyword(&self, keyword: &Str) -> PyResult<()> {
        let first = self.code.positional_only_count as usize;
        let passed = |name: &&Str| self.args.keywords().any(|(keyword, _)| keyword == *name);
        let misused: Vec<_> = (0..first).map(|index| self.name(index)).filter(passed).map(Str::to_string).collect();
        if !misused.is_empty() {
            return self.fail(format_args!(
                "got some positional-only arguments passed as keyword arguments: '{}'",
                misused.join(", ")
            ));
        }
        let names = &self.code.body().local_names[first..(self.code.arg_count + self.code.keyword_only_count) as usize];
        let suggest = self.vm.import_from("_suggestions", "_generate_suggestions");
        let nearest =
            suggest.and_then(|suggest| self.vm.call(&suggest, &[List::from_slice(names).into(), keyword.to_value()]));
        let nearest = nearest.catch(self.vm, &exc::Exception)?;
        let hint = nearest.as_ref().and_then(Value::downcast::<Str>).map(|name| format!(". Did you mean '{name}'?"));
        self.fail(format_args!("got an unexpected keyword argument '{keyword}'{}", hint.unwrap_or_default()))
    }
}
