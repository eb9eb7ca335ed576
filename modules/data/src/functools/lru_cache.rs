//! The wrapper that `lru_cache` makes. Its dict's order is the order of use, so it needs no linked list.

use scoria_object::builtin::dict::Hashed;
use scoria_object::prelude::*;

use super::binds;

/// A function that remembers its most recent results.
#[class(name = "functools._lru_cache_wrapper", dict, weakref, flags = flags::METHOD_DESCRIPTOR, methods(cache_methods, binds))]
pub struct LruCache {
    head: Object,
    function: Value,
    results: Ref<Dict>,
    limit: Option<usize>,
    typed: bool,
    hits: Cell<u64>,
    misses: Cell<u64>,
    info_class: Value,
}

impl LruCache {
    #[inline]
    fn key(&self, args: Args) -> Value {
        match args.all() {
            _ if self.typed || args.has_keywords() => {
                // The wrapper's class separates the keywords, being something that no caller passes.
                let marker = args.has_keywords().then(|| Self::class().to_value());
                let keywords = args.keywords().flat_map(|(name, value)| [name.to_value(), value.clone()]);
                let types = args.all().iter().filter(|_| self.typed).map(|value| value.class().to_value());
                Tuple::from_vec(args.iter().cloned().chain(marker).chain(keywords).chain(types).collect()).into()
            }
            [only] if only.is_exactly::<Int>() || only.is_exactly::<Str>() => only.clone(),
            all => Tuple::from_slice(all).into(),
        }
    }
}

#[methods]
mod cache_methods {
    #[new("(user_function, maxsize, typed, cache_info_type)")]
    fn new(
        vm: &Vm,
        _: &Type,
        function: Value,
        limit: &Value,
        typed: bool,
        info_class: Value,
    ) -> PyResult<Ref<LruCache>> {
        if !function.is_callable() {
            return raise!(vm, TypeError, "the first argument must be callable");
        }
        if !limit.is_none() && limit.class().slot(slots::INDEX).is_none() {
            return raise!(vm, TypeError, "maxsize should be integer or None");
        }
        let limit = limit
            .non_none()
            .map(|limit| vm.to_index(limit, &exc::OverflowError))
            .transpose()?
            .map(|limit| limit.max(0) as usize);
        let (hits, misses) = Default::default();
        Ok(LruCache { head: Object::NEW, function, results: Dict::new(), limit, typed, hits, misses, info_class }
            .create())
    }

    #[call("(*args, **kwargs)")]
    fn call(vm: &Vm, cache: &LruCache, args: Args) -> PyResult {
        if cache.limit == Some(0) {
            cache.misses.update(|misses| misses + 1);
            return vm.call_with(&cache.function, args);
        }
        crate::ensure_copies(vm, 2 * args.len())?;
        let key = cache.key(args);
        let key = Hashed::known(&key, vm.hash(&key)?);
        let known = if cache.limit.is_some() {
            cache.results.move_to_end(vm, key, true)?
        } else {
            cache.results.get_hashed(vm, key)?
        };
        if let Some(result) = known {
            cache.hits.update(|hits| hits + 1);
            return Ok(result);
        }
        cache.misses.update(|misses| misses + 1);
        let result = vm.call_with(&cache.function, args)?;
        cache.results.set_hashed(vm, key, result.clone())?;
        if cache.limit.is_some_and(|limit| cache.results.len() > limit) {
            cache.results.pop_first();
        }
        Ok(result)
    }

    /// Return the numbers of hits and misses, the limit and the current size.
    #[method]
    fn cache_info(vm: &Vm, cache: &LruCache) -> PyResult {
        vm.call(&cache.info_class, &tuple![cache.hits.get(), cache.misses.get(), cache.limit, cache.results.len()])
    }

    /// Forget all results and statistics.
    #[method]
    fn cache_clear(cache: &LruCache) {
        cache.hits.set(0);
        cache.misses.set(0);
        cache.results.clear();
    }

    #[method]
    fn __reduce__(vm: &Vm, cache: &Value) -> PyResult {
        vm.get_attr(cache, intern!("__qualname__"))
    }

    #[method]
    fn __copy__(cache: Value) -> Value {
        cache
    }

    #[method("(memo, /)")]
    fn __deepcopy__(cache: Value, _: &Value) -> Value {
        cache
    }
}
