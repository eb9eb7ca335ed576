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
    Binder { vm, function, code: record.code(), given, args }.bind_all(receiver, out, record.parameter_count.into())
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

/// Binds a parameter that is unbound, and so has nothing to release.
#[inline(always)]
fn fill(parameter: &mut Value, value: Value) {
    std::mem::forget(std::mem::replace(parameter, value));
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

impl Binder<'_> {
    #[inline(never)]
    unsafe fn bind_all(self, receiver: Option<&Value>, out: *mut u64, count: usize) -> PyResult<()> {
        let (positional, skipped) = (self.code.arg_count as usize, usize::from(receiver.is_some()));
        let argument =
            |index: usize| receiver.filter(|_| index == 0).unwrap_or_else(|| &self.args[index - skipped]).clone();
        let taken = self.given.min(positional);
        (0..taken).for_each(|index| out.add(index).write(argument(index).into_word()));
        // Volatile, because a call of `memset` costs more than these few stores.
        (taken..count).for_each(|index| out.add(index).write_volatile(EMPTY));
        let (parameters, named) = (
            std::slice::from_raw_parts_mut(out.cast::<Value>(), count),
            positional + self.code.keyword_only_count as usize,
        );
        if self.code.has_flag(code_flags::VARARGS) {
            fill(
                &mut parameters[named],
                Tuple::from_exact_iter(self.given - taken, (taken..self.given).map(argument)).into(),
            );
        }
        self.bind_rest(parameters, positional, named).inspect_err(|_| parameters.fill_with(|| Value::from_word(EMPTY)))
    }

    /// Binds the keywords and the defaults.
    #[inline(always)]
    fn bind_rest(&self, parameters: &mut [Value], positional: usize, named: usize) -> PyResult<()> {
        let code = self.code;
        let mut missing = named - self.given.min(positional);
        if self.args.has_keywords() || code.has_flag(code_flags::VARKEYWORDS) {
            missing -= self.bind_keywords(parameters)?;
        }
        if self.given > positional && !code.has_flag(code_flags::VARARGS) {
            return self
                .too_many(parameters[positional..named].iter().filter(|parameter| !is_unbound(parameter)).count());
        }
        if missing == 0 {
            return Ok(());
        }
        let defaults = self.function.defaults();
        let defaults = defaults.as_deref().map_or(&[][..], Tuple::as_slice);
        for index in self.given..positional {
            if is_unbound(&parameters[index]) {
                let Some(position) = (index + defaults.len()).checked_sub(positional) else {
                    return self.missing(&parameters[..positional - defaults.len()], 0, "positional");
                };
                fill(&mut parameters[index], defaults[position].clone());
            }
        }
        if named > positional {
            self.bind_keyword_defaults(&mut parameters[positional..named], positional)
        } else {
            Ok(())
        }
    }

    /// Returns how many of the named parameters it has bound.
    #[inline(always)]
    fn bind_keywords(&self, parameters: &mut [Value]) -> PyResult<usize> {
        let (others, mut bound) = (self.code.has_flag(code_flags::VARKEYWORDS).then(Dict::new), 0);
        for (keyword, value) in self.args.keywords() {
            match (parameter_named(self.code, keyword), &others) {
                (Some(index), _) if is_unbound(&parameters[index]) => {
                    fill(&mut parameters[index], value.clone());
                    bound += 1;
                }
                (Some(_), _) => self.fail(format_args!("got multiple values for argument '{keyword}'"))?,
                (None, Some(dict)) => dict.set_str(keyword, value.clone()),
                (None, None) => self.unexpected_keyword(keyword)?,
            }
        }
        if let Some((dict, last)) = others.zip(parameters.last_mut()) {
            fill(last, dict.into());
        }
        Ok(bound)
    }

    /// `parameters` are the keyword-only ones, which start at `first`.
    fn bind_keyword_defaults(&self, parameters: &mut [Value], first: usize) -> PyResult<()> {
        if let Some(defaults) = self.function.keyword_defaults() {
            for (parameter, name) in parameters.iter_mut().zip(&self.code.body().local_names[first..]) {
                if is_unbound(parameter)
                    && let Some(default) = defaults.get(self.vm, name)?
                {
                    fill(parameter, default);
                }
            }
        }
        if parameters.iter().any(is_unbound) { self.missing(parameters, first, "keyword-only") } else { Ok(()) }
    }

    #[cold]
    fn fail(&self, problem: std::fmt::Arguments<'_>) -> PyResult<()> {
        raise!(self.vm, TypeError, "{}() {problem}", self.function.qualname())
    }

    fn name(&self, index: usize) -> &Str {
        self.code.body().local_names[index].downcast().unwrap_or(Str::empty())
    }

    /// Names the unbound ones of `parameters`, which start at `first`.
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
        let arguments = [List::from_slice(names).into(), keyword.to_value()];
        let nearest =
            self.vm.call_native("_suggestions", "_generate_suggestions", &arguments).catch(self.vm, &exc::Exception)?;
        let hint = nearest.as_ref().and_then(Value::downcast::<Str>).map(|name| format!(". Did you mean '{name}'?"));
        self.fail(format_args!("got an unexpected keyword argument '{keyword}'{}", hint.unwrap_or_default()))
    }
}
