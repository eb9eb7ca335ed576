//! The arguments of a call: borrowed positional values, then the values of the keywords.

use std::marker::PhantomData;

use smallvec::SmallVec;

use crate::{Borrowed, Class, Dict, PyResult, Ref, Str, Tuple, Value, Vm, raise};

/// Dereferences to the positional arguments.
#[derive(Clone, Copy)]
pub struct Args<'a> {
    values: *const Value,
    count: usize,
    /// Distinct strings, and never an empty tuple.
    names: Option<&'a Tuple>,
    borrow: PhantomData<&'a [Value]>,
}

impl<'a> Args<'a> {
    pub const NONE: Self = Self::new(&[]);

    #[inline(always)]
    pub const fn new(positional: &'a [Value]) -> Self {
        Self { values: positional.as_ptr(), count: positional.len(), names: None, borrow: PhantomData }
    }

    /// The last of `values` belong to `names`, a tuple of distinct strings.
    #[inline]
    pub fn with_keywords(values: &'a [Value], names: Option<&'a Tuple>) -> Self {
        let names = names.filter(|names| !names.is_empty());
        let count = values.len().checked_sub(names.map_or(0, |names| names.len())).expect("a value for each name");
        Self { count, names, ..Self::new(values) }
    }

    /// # Safety
    /// `values` has `count` values and then one for each of `names`, all alive for the lifetime.
    #[inline(always)]
    pub unsafe fn from_raw(values: *const Value, count: usize, names: Option<&'a Tuple>) -> Self {
        Self { values, count, names, borrow: PhantomData }
    }

    #[inline(always)]
    pub fn positional(self) -> &'a [Value] {
        // SAFETY: the invariant of `from_raw`.
        unsafe { std::slice::from_raw_parts(self.values, self.count) }
    }

    /// The positional values and then the keywords' values.
    #[inline(always)]
    pub fn all(self) -> &'a [Value] {
        // SAFETY: the invariant of `from_raw`.
        unsafe { std::slice::from_raw_parts(self.values, self.count + self.names.map_or(0, |names| names.len())) }
    }

    #[inline(always)]
    pub fn keyword_names(self) -> Option<&'a Tuple> {
        self.names
    }

    #[inline(always)]
    pub fn has_keywords(self) -> bool {
        self.names.is_some()
    }

    #[inline]
    pub fn keywords(self) -> impl Iterator<Item = (&'a Str, &'a Value)> + Clone {
        let names = self.names.map_or(&[][..], Tuple::as_slice).iter();
        names.map(|name| name.downcast().expect("keyword names are strings")).zip(&self.all()[self.count..])
    }

    /// All the keywords.
    pub fn kwargs(self) -> Kwargs<'a> {
        Kwargs { args: self, taken: &[] }
    }

    pub fn reject_keywords(self, vm: &Vm, function: &str) -> PyResult<()> {
        if self.has_keywords() { raise!(vm, TypeError, "{function}() takes no keyword arguments") } else { Ok(()) }
    }

    /// The first positional argument and the others.
    #[inline]
    pub fn split_first(self) -> Option<(&'a Value, Self)> {
        let first = self.positional().first()?;
        Some((first, Self { values: self.values.wrapping_add(1), count: self.count - 1, ..self }))
    }

    /// Passes `call` these arguments with `leading` before them.
    #[inline]
    pub fn prepend<R>(self, leading: &[Value], call: impl FnOnce(Args<'_>) -> R) -> R {
        let mut values = SmallVec::<[Borrowed<'_>; 8]>::with_capacity(leading.len() + self.all().len());
        values.extend(leading.iter().map(Value::borrow));
        values.extend(self.all().iter().map(Value::borrow));
        call(Args::with_keywords(Borrowed::as_values(&values), self.names))
    }
}

impl std::ops::Deref for Args<'_> {
    type Target = [Value];

    #[inline(always)]
    fn deref(&self) -> &[Value] {
        self.positional()
    }
}

/// The keywords that no named parameter took.
#[derive(Clone, Copy)]
pub struct Kwargs<'a> {
    pub(super) args: Args<'a>,
    pub(super) taken: &'static [&'static str],
}

impl<'a> Kwargs<'a> {
    pub fn iter(self) -> impl Iterator<Item = (&'a Str, &'a Value)> + Clone {
        self.args.keywords().filter(move |(name, _)| !self.taken.iter().any(|taken| *name == *taken))
    }

    pub fn is_empty(self) -> bool {
        self.iter().next().is_none()
    }

    pub fn get(self, wanted: &str) -> Option<&'a Value> {
        self.iter().find_map(|(name, value)| (name == wanted).then_some(value))
    }

    /// Refuses keywords in the `__new__` of `T`, unless a subclass's `__init__` is there to take them.
    #[inline]
    pub fn reject_in_new<T: Class>(self, vm: &Vm, class: &crate::Type) -> PyResult<()> {
        if self.is_empty() || !class.shares_slot(T::class(), crate::slots::INIT) {
            return Ok(());
        }
        raise!(vm, TypeError, "{}() takes no keyword arguments", T::class().short_name())
    }

    pub fn to_dict(self) -> Ref<Dict> {
        let dict = Dict::new();
        self.iter().for_each(|(name, value)| dict.set_str(name, value.clone()));
        dict
    }
}

/// Arguments that were put together for a call.
pub struct OwnedArgs {
    values: SmallVec<[Value; 8]>,
    names: Option<Ref<Tuple>>,
}

impl OwnedArgs {
    pub fn new<'a>(positional: &[Value], keywords: impl IntoIterator<Item = (&'a Str, &'a Value)>) -> Self {
        let mut values: SmallVec<_> = positional.iter().cloned().collect();
        let (names, keyword_values): (Vec<_>, Vec<_>) =
            keywords.into_iter().map(|(name, value)| (name.to_value(), value.clone())).unzip();
        values.extend(keyword_values);
        Self { values, names: (!names.is_empty()).then(|| Tuple::from_vec(names)) }
    }

    /// The arguments of `f(*positional, **keywords)`.
    pub fn from_dict(vm: &Vm, positional: &[Value], keywords: &Dict) -> PyResult<Self> {
        if !keywords.keys().all(|key| key.is_a::<Str>()) {
            return raise!(vm, TypeError, "keywords must be strings");
        }
        let names = (!keywords.is_empty()).then(|| Tuple::from_exact_iter(keywords.len(), keywords.keys()));
        Ok(Self { values: positional.iter().cloned().chain(keywords.values()).collect(), names })
    }

    #[inline]
    pub fn as_args(&self) -> Args<'_> {
        Args::with_keywords(&self.values, self.names.as_deref())
    }
}
