//! Binding a call's arguments to the parameters of a native function.

use super::{Args, FromArg, Kwargs, Mismatch};
use crate::{Borrowed, PyResult, Raised, Type, Value, Vm, raise};

pub struct Signature {
    /// Empty for a constructor.
    pub function: &'static str,
    pub names: &'static [&'static str],
    pub positional_only: usize,
    /// How many of `names` can be given by position.
    pub positional: usize,
    /// A bit for each name that has no default.
    pub required: u32,
    pub takes_rest: bool,
    pub takes_keywords: bool,
}

/// A signature with what its error messages need.
#[derive(Clone, Copy)]
pub struct Parser<'a> {
    signature: &'static Signature,
    vm: &'a Vm,
    owner: Option<Borrowed<'a>>,
}

impl Signature {
    #[inline(always)]
    pub fn parser<'a>(&'static self, vm: &'a Vm, owner: Option<Borrowed<'a>>) -> Parser<'a> {
        Parser { signature: self, vm, owner }
    }

    #[inline(always)]
    pub fn rest<'a>(&self, args: Args<'a>) -> &'a [Value] {
        args.positional().get(self.positional..).unwrap_or_default()
    }

    #[inline(always)]
    pub fn other_keywords<'a>(&self, args: Args<'a>) -> Kwargs<'a> {
        Kwargs { args, taken: &self.names[self.positional_only..] }
    }

    fn required_positional(&self) -> usize {
        (self.required.trailing_ones() as usize).min(self.positional)
    }
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

impl Parser<'_> {
    /// The argument for each named parameter. The required ones are all present.
    #[inline(always)]
    pub fn bind<'a, const N: usize>(self, args: Args<'a>) -> PyResult<[Option<&'a Value>; N]> {
        let signature = self.signature;
        let fits = signature.takes_rest || args.len() <= signature.positional;
        let least = (u32::BITS - signature.required.leading_zeros()) as usize;
        if !args.has_keywords() && fits && args.len() >= least && least <= signature.positional {
            return Ok(std::array::from_fn(|index| {
                args.positional().get(index).filter(|_| index < signature.positional)
            }));
        }
        let mut bound = [None; N];
        self.bind_slowly(args, &mut bound)?;
        Ok(bound)
    }

    #[inline(always)]
    pub fn required<'a, T: FromArg<'a>>(self, index: usize, value: Option<&'a Value>) -> PyResult<T> {
        let Some(value) = value else { unreachable!() };
        T::from_arg(self.vm, value).map_err(|mismatch| self.wrong_type(index, value, mismatch))
    }

    #[inline(always)]
    pub fn optional<'a, T: FromArg<'a>>(self, index: usize, value: Option<&'a Value>) -> PyResult<Option<T>> {
        value.map(|value| self.required(index, Some(value))).transpose()
    }

    /// The name of the native class that the call was made on.
    fn class_name(self) -> Option<String> {
        let owner = self.owner?;
        let class = owner.downcast::<Type>().unwrap_or(owner.class());
        let native = std::iter::successors(Some(class), |class| class.base()).find(|class| !class.is_heap_type())?;
        Some(native.short_name().to_string())
    }

    fn name(self) -> String {
        if self.signature.function.is_empty() {
            self.class_name().unwrap_or_default()
        } else {
            self.signature.function.to_owned()
        }
    }

    /// A function that is declared with the name `function` has none, as some of CPython's parsers do.
    fn callee(self) -> String {
        if self.signature.function == "function" { self.name() } else { format!("{}()", self.name()) }
    }

    fn qualified_name(self) -> String {
        match self.class_name().filter(|_| !self.signature.function.is_empty()) {
            Some(class) => format!("{class}.{}", self.signature.function),
            None => self.name(),
        }
    }

    #[cold]
    fn wrong_type(self, index: usize, value: &Value, mismatch: Mismatch) -> Raised {
        let (signature, name) = (self.signature, self.name());
        let argument = match index < signature.positional_only {
            true if signature.names.len() == 1 => String::new(),
            true => format!(" {}", index + 1),
            false => format!(" '{}'", signature.names[index]),
        };
        mismatch.raise(self.vm, format_args!("{name}() argument{argument}"), value)
    }

    #[inline(never)]
    fn bind_slowly<'a>(self, args: Args<'a>, bound: &mut [Option<&'a Value>]) -> PyResult<()> {
        let (signature, vm) = (self.signature, self.vm);
        let takes_no_keywords = signature.positional_only == signature.names.len() && !signature.takes_keywords;
        if takes_no_keywords && args.has_keywords() {
            return raise!(vm, TypeError, "{}() takes no keyword arguments", self.qualified_name());
        }
        let too_many = !signature.takes_rest && args.len() > signature.positional;
        if too_many || args.len() < signature.required_positional().min(signature.positional_only) {
            return if takes_no_keywords { self.wrong_count(args.len()) } else { self.wrong_positional_count(args) };
        }
        bound
            .iter_mut()
            .take(signature.positional)
            .zip(args.positional())
            .for_each(|(slot, value)| *slot = Some(value));

        let mut unexpected = None;
        for (keyword, value) in args.keywords() {
            match (signature.positional_only..bound.len()).find(|&index| keyword == signature.names[index]) {
                Some(index) if bound[index].replace(value).is_some() => {
                    let (name, position) = (self.name(), index + 1);
                    return raise!(
                        vm,
                        TypeError,
                        "argument for {name}() given by name ('{keyword}') and position ({position})"
                    );
                }
                None if !signature.takes_keywords => unexpected = unexpected.or(Some(keyword)),
                _ => {}
            }
        }
        if let Some(index) =
            (0..bound.len()).find(|&index| signature.required >> index & 1 != 0 && bound[index].is_none())
        {
            let (name, parameter) = (self.callee(), signature.names[index]);
            return raise!(vm, TypeError, "{name} missing required argument '{parameter}' (pos {})", index + 1);
        }
        match unexpected {
            Some(keyword) => {
                let this = if signature.function == "function" { "this " } else { "" };
                raise!(vm, TypeError, "{this}{} got an unexpected keyword argument '{keyword}'", self.callee())
            }
            None => Ok(()),
        }
    }

    /// The error of a function that takes only positional arguments.
    fn wrong_count(self, given: usize) -> PyResult<()> {
        let (signature, vm) = (self.signature, self.vm);
        let (least, most) = (signature.required_positional(), signature.positional);
        let is_exact = least == most && !signature.takes_rest;
        if is_exact && most <= 1 && !signature.function.is_empty() {
            let wanted = if most == 0 { "no arguments" } else { "exactly one argument" };
            return raise!(vm, TypeError, "{}() takes {wanted} ({given} given)", self.qualified_name());
        }
        let (bound, count) = if given < least { ("at least ", least) } else { ("at most ", most) };
        let bound = if is_exact { "" } else { bound };
        raise!(vm, TypeError, "{} expected {bound}{count} argument{}, got {given}", self.name(), plural(count))
    }

    /// The error of a function that also takes keywords.
    fn wrong_positional_count(self, args: Args<'_>) -> PyResult<()> {
        let (signature, vm, name, given) = (self.signature, self.vm, self.callee(), args.len());
        let (least, most, all) = (signature.required_positional(), signature.positional, signature.names.len());
        if args.all().len() > all && !signature.takes_keywords && !signature.takes_rest {
            return raise!(
                vm,
                TypeError,
                "{name} takes at most {all} argument{} ({} given)",
                plural(all),
                args.all().len()
            );
        }
        if most == 0 {
            return raise!(vm, TypeError, "{name} takes no positional arguments");
        }
        let count = if given > most { most } else { least.min(signature.positional_only) };
        let bound = match given > most {
            true if least < most => "at most",
            false if count < most || signature.takes_rest => "at least",
            _ => "exactly",
        };
        raise!(vm, TypeError, "{name} takes {bound} {count} positional argument{} ({given} given)", plural(count))
    }
}
