//! Python functions, bound methods and closure cells.

use std::cell::Cell;
use std::rc::Weak;

use crate::watch::{self, Aspect, Dependent};
use crate::{
    Class, Code, Dict, Field, Module, Object, OptField, RUNTIME, Ref, Str, Trace, Tuple, Value, Visitor,
    assert_offsets, class, flags, intern,
};

/// A function defined in Python.
#[class(name = "function", weakref, dict, flags = flags::METHOD_DESCRIPTOR | flags::SHOWS_FIELDS)]
pub struct Function {
    head: Object,
    #[member(readonly, name = "__globals__")]
    pub globals: Ref<Dict>,
    /// Usually a dict, but it may be any mapping.
    #[member(readonly, name = "__builtins__")]
    pub builtins: Value,
    /// Both are empty while they are the code's.
    name: OptField<Ref<Str>>,
    qualname: OptField<Ref<Str>>,
    code: CodeField,
    defaults: OptField<Ref<Tuple>>,
    keyword_defaults: OptField<Ref<Dict>>,
    /// One cell for each of the code's free variables. Set once, while the function is being made.
    #[member(readonly, name = "__closure__")]
    pub closure: OptField<Ref<Tuple>>,
    /// Empty until it is asked for or assigned.
    pub doc: OptField,
    #[member(name = "__module__")]
    pub module: Field,
    pub annotations: OptField<Ref<Dict>>,
    pub annotate: OptField,
    pub type_params: OptField<Ref<Tuple>>,
    /// Code objects that `__code__` once held, which calls in progress may still be running.
    retired_code: OptField<Ref<Tuple>>,
    pub c_vectorcall: Cell<usize>,
    watched: Cell<bool>,
}

assert_offsets!(Function: globals @ 16, code @ 48, defaults @ 56, closure @ 72);

/// Never empty, even in garbage.
#[repr(transparent)]
struct CodeField(OptField<Ref<Code>>);

impl Trace for CodeField {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        self.0.trace(visitor);
    }
}

/// Compiled code is shared by all of a code object's functions, and assumes the interpreter's builtins unless told this.
#[inline]
fn note_builtins(code: &Code, builtins: &Value) {
    let usual = RUNTIME.builtins();
    if builtins.word() != usual.address() as u64 && !code.has_own_builtins.replace(true) && code.record.get() != 0 {
        watch::notify(usual.address(), Aspect::Whole);
    }
}

impl Function {
    pub const GLOBALS_OFFSET: i32 = 16;
    pub const CODE_OFFSET: i32 = 48;
    pub const DEFAULTS_OFFSET: i32 = 56;
    pub const CLOSURE_OFFSET: i32 = 72;

    /// A function whose builtins are those that `globals` names.
    pub fn new(code: Ref<Code>, globals: Ref<Dict>) -> Ref<Self> {
        let builtins = match globals.get_str(intern!("__builtins__")) {
            Some(builtins) => builtins.downcast::<Module>().map(|module| module.dict().to_value()).unwrap_or(builtins),
            None => RUNTIME.builtins().to_value(),
        };
        Self::with_builtins(code, globals, builtins)
    }

    #[inline]
    pub fn with_builtins(code: Ref<Code>, globals: Ref<Dict>, builtins: Value) -> Ref<Self> {
        note_builtins(&code, &builtins);
        Self {
            head: Object::NEW,
            module: Field::new(globals.get_str(intern!("__name__")).unwrap_or_default()),
            globals,
            builtins,
            name: OptField::empty(),
            qualname: OptField::empty(),
            code: CodeField(OptField::new(code)),
            defaults: OptField::empty(),
            keyword_defaults: OptField::empty(),
            closure: OptField::empty(),
            doc: OptField::empty(),
            annotations: OptField::empty(),
            annotate: OptField::empty(),
            type_params: OptField::empty(),
            retired_code: OptField::empty(),
            c_vectorcall: Cell::new(0),
            watched: Cell::new(false),
        }
        .create()
    }

    /// The current code. It lives as long as the function, even if `__code__` is assigned.
    #[inline(always)]
    pub fn code(&self) -> &Code {
        // SAFETY: the field is never empty, and `set_code` keeps the old object.
        unsafe { &*(self.code.0.peek().unwrap_unchecked().address() as *const Code) }
    }

    /// `code` must have as many free variables as the closure has cells.
    pub fn set_code(&self, code: Ref<Code>) {
        self.will_change();
        note_builtins(&code, &self.builtins);
        self.name.set(self.name());
        self.qualname.set(self.qualname());
        self.doc.set(self.docstring());
        let mut retired = self.retired_code.get().map_or_else(Vec::new, |retired| retired.to_vec());
        retired
            .extend(self.code.0.replace(code).map(Value::from).filter(|old| !retired.iter().any(|kept| kept.is(old))));
        self.retired_code.set(Tuple::from_vec(retired));
    }

    #[inline]
    pub fn name(&self) -> Ref<Str> {
        self.name.get().unwrap_or_else(|| self.code().name.clone())
    }

    #[inline]
    pub fn qualname(&self) -> Ref<Str> {
        self.qualname.get().unwrap_or_else(|| self.code().qualname.clone())
    }

    /// Whether `__name__` or `__qualname__` may differ from the code's.
    #[inline]
    pub fn is_renamed(&self) -> bool {
        self.name.is_set() || self.qualname.is_set()
    }

    pub fn set_name(&self, name: Ref<Str>) {
        self.name.set(name);
    }

    pub fn set_qualname(&self, qualname: Ref<Str>) {
        self.qualname.set(qualname);
    }

    /// `__doc__`.
    pub fn docstring(&self) -> Value {
        self.doc.get_or_init(|| self.code().docstring().cloned().unwrap_or_default())
    }

    #[inline]
    pub fn defaults(&self) -> Option<Ref<Tuple>> {
        self.defaults.get()
    }

    pub fn set_defaults(&self, defaults: Option<Ref<Tuple>>) {
        self.will_change();
        self.defaults.set(defaults);
    }

    #[inline]
    pub fn keyword_defaults(&self) -> Option<Ref<Dict>> {
        self.keyword_defaults.get()
    }

    pub fn set_keyword_defaults(&self, defaults: Option<Ref<Dict>>) {
        self.will_change();
        self.keyword_defaults.set(defaults);
    }

    /// Tells `dependent` when the code or the defaults are replaced, or the function is freed.
    pub fn watch(&self, dependent: Weak<dyn Dependent>) {
        self.watched.set(true);
        watch::add(self.address(), Aspect::Whole, dependent);
    }

    #[inline]
    fn will_change(&self) {
        if self.watched.replace(false) {
            watch::notify(self.address(), Aspect::Whole);
        }
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        self.will_change();
    }
}

/// A callable bound to the object that it was looked up on.
#[class(name = "method", weakref, flags = flags::SHOWS_FIELDS)]
pub struct Method {
    head: Object,
    #[member(readonly, name = "__func__")]
    pub function: Value,
    #[member(readonly, name = "__self__")]
    pub receiver: Value,
    c_reserved: usize,
    pub c_vectorcall: Cell<usize>,
}

assert_offsets!(Method: function @ 16, receiver @ 24, c_vectorcall @ 40);

impl Method {
    #[inline]
    pub fn new(function: Value, receiver: Value) -> Ref<Self> {
        Self { head: Object::NEW, function, receiver, c_reserved: 0, c_vectorcall: Cell::new(0) }.create()
    }
}

/// A variable that nested functions share.
#[class(name = "cell")]
pub struct CellObject {
    head: Object,
    pub contents: OptField,
}

assert_offsets!(CellObject: contents @ 16);

impl CellObject {
    pub const CONTENTS_OFFSET: i32 = 16;

    #[inline]
    pub fn new(contents: Option<Value>) -> Ref<Self> {
        Self { head: Object::NEW, contents: OptField::new(contents) }.create()
    }
}
