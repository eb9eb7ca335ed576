//! The parser object: its handlers, settings and methods.

use std::rc::Rc;

use scoria_object::Buffer;
use scoria_object::builtin::module_error::ModuleError;
use scoria_object::prelude::*;

use crate::document::{Run, State};
use crate::dtd::{Dtd, Limit};
use crate::errors::Code;
use crate::input::Position;
use crate::scan::Stop;

pub static ERROR: ModuleError = ModuleError::new("xml.parsers.expat.ExpatError", &exc::Exception);

/// A `str`, or `None`.
pub fn text<'a>(text: impl Into<Option<&'a str>>) -> Value {
    text.into().map_or_else(Value::none, |text| Str::new(text).into())
}

macro_rules! parser_with_handlers {
    ($($handler:ident $name:tt,)*) => {
        /// Parses one XML document or entity, calling handlers for what it finds.
        #[class(name = "pyexpat.xmlparser", methods(xmlparser))]
        pub struct Parser {
            head: Object,
            $(#[member(name = $name)] pub $handler: Field,)*
            #[member(readonly)] intern: Field,
            #[member] #[untraced] pub ordered_attributes: Cell<bool>,
            #[member] #[untraced] pub specified_attributes: Cell<bool>,
            #[member] #[untraced] pub namespace_prefixes: Cell<bool>,
            #[member] #[untraced] pub buffer_text: Cell<bool>,
            #[untraced] text_limit: Cell<usize>,
            #[untraced] held_text: RefCell<String>,
            /// Borrowed for as long as a call of `Parse` lasts.
            #[untraced] state: RefCell<State>,
            #[untraced] pub dtd: Rc<Dtd>,
            #[untraced] pub separator: Option<String>,
            #[untraced] pub base: RefCell<Option<String>>,
            /// The text being parsed, and where in it the current token starts.
            #[untraced] pub buffer: RefCell<Option<Rc<String>>>,
            #[untraced] pub offset: Cell<usize>,
            #[untraced] pub position: Cell<Position>,
            #[untraced] error: Cell<Option<Code>>,
            /// Names and errors take ElementTree's form.
            #[untraced] pub serves_tree: Cell<bool>,
            #[untraced] is_entity: bool,
            #[untraced] has_started: Cell<bool>,
            #[untraced] pub expands: Cell<bool>,
            #[untraced] pub defers: Cell<bool>,
            #[untraced] pub uses_foreign_dtd: Cell<bool>,
            #[untraced] pub parameter_parsing: Cell<i32>,
        }

        impl Parser {
            pub fn new(state: State, dtd: Rc<Dtd>, separator: Option<String>, intern: Value) -> Ref<Self> {
                Self {
                    head: Object::NEW,
                    $($handler: Field::default(),)*
                    intern: Field::new(intern),
                    text_limit: Cell::new(8192),
                    is_entity: state.is_entity,
                    state: RefCell::new(state),
                    dtd,
                    separator,
                    expands: Cell::new(true),
                    defers: Cell::new(true),
                    ordered_attributes: Default::default(),
                    specified_attributes: Default::default(),
                    namespace_prefixes: Default::default(),
                    buffer_text: Default::default(),
                    held_text: Default::default(),
                    base: Default::default(),
                    buffer: Default::default(),
                    offset: Default::default(),
                    position: Default::default(),
                    error: Default::default(),
                    has_started: Default::default(),
                    serves_tree: Default::default(),
                    uses_foreign_dtd: Default::default(),
                    parameter_parsing: Default::default(),
                }
                .create()
            }

            fn copy_handlers(&self, other: &Self) {
                $(self.$handler.set(other.$handler.get());)*
            }
        }
    };
}

parser_with_handlers! {
    start_element "StartElementHandler",
    end_element "EndElementHandler",
    instruction "ProcessingInstructionHandler",
    characters "CharacterDataHandler",
    unparsed_entity "UnparsedEntityDeclHandler",
    notation "NotationDeclHandler",
    start_namespace "StartNamespaceDeclHandler",
    end_namespace "EndNamespaceDeclHandler",
    comment "CommentHandler",
    start_cdata "StartCdataSectionHandler",
    end_cdata "EndCdataSectionHandler",
    default "DefaultHandler",
    default_expanding "DefaultHandlerExpand",
    not_standalone "NotStandaloneHandler",
    external_entity "ExternalEntityRefHandler",
    start_doctype "StartDoctypeDeclHandler",
    end_doctype "EndDoctypeDeclHandler",
    entity_declaration "EntityDeclHandler",
    xml_declaration "XmlDeclHandler",
    element_declaration "ElementDeclHandler",
    attribute_declaration "AttlistDeclHandler",
    skipped_entity "SkippedEntityHandler",
}

impl Parser {
    pub fn default_handler(&self) -> &Field {
        if self.expands.get() { &self.default_expanding } else { &self.default }
    }

    pub fn interned(&self, vm: &Vm, name: Value) -> PyResult {
        match self.intern.get().downcast::<Dict>() {
            Some(names) if !name.is_none() => names.set_default(vm, &name, &name),
            _ => Ok(name),
        }
    }

    /// Calls a handler, if it is still set once the text before its event has been delivered.
    pub fn call(&self, vm: &Vm, handler: &Field, arguments: &[Value]) -> PyResult<Option<Value>> {
        if !handler.is_none() {
            self.flush(vm)?;
        }
        if handler.is_none() { Ok(None) } else { vm.call(&handler.get(), arguments).map(Some) }
    }

    fn flush(&self, vm: &Vm) -> PyResult<()> {
        if self.held_text.borrow().is_empty() {
            return Ok(());
        }
        let held = self.held_text.borrow().as_str().try_into_value(vm)?;
        self.held_text.borrow_mut().clear();
        self.call(vm, &self.characters, &[held]).map(drop)
    }

    pub fn add_text(&self, vm: &Vm, data: &str) -> PyResult<()> {
        if self.held_text.borrow().len() + data.len() > self.text_limit.get() {
            self.flush(vm)?;
        }
        if self.buffer_text.get() && data.len() <= self.text_limit.get() {
            let mut held = self.held_text.borrow_mut();
            return held.try_reserve(data.len()).or_raise(vm).map(|()| held.push_str(data));
        }
        self.call(vm, &self.characters, &[data.try_into_value(vm)?]).map(drop)
    }

    fn root_dtd(&self, vm: &Vm) -> PyResult<&Dtd> {
        if self.is_entity { ERROR.raise(vm, "parser must be a root parser") } else { Ok(&self.dtd) }
    }

    fn raise<T>(&self, vm: &Vm, code: Code) -> PyResult<T> {
        self.raise_saying(vm, code, code.message())
    }

    pub fn raise_saying<T>(&self, vm: &Vm, code: Code, message: &str) -> PyResult<T> {
        let (line, column) = (self.position.get().line_breaks + 1, self.position.get().column);
        let class = if self.serves_tree.get() { &crate::tree::PARSE_ERROR } else { &ERROR }.class(vm)?;
        let error = vm.new_exception(class, &[format!("{message}: line {line}, column {column}").into_value()])?;
        let set = |name, value| vm.set_attr(error.value(), name, &value);
        set(intern!("code"), code.number().into_value())?;
        if self.serves_tree.get() {
            set(intern!("position"), (line, column).into_value())?;
        } else {
            set(intern!("offset"), column.into_value())?;
            set(intern!("lineno"), line.into_value())?;
        }
        Err(vm.throw(error))
    }

    pub fn parse(&self, vm: &Vm, data: &Value, is_final: bool) -> PyResult<i32> {
        match data.downcast::<Str>() {
            Some(data) => self.feed(vm, data.to_str(vm)?.as_bytes(), true, is_final),
            None => self.feed(vm, &Buffer::new(vm, data)?, false, is_final),
        }
    }

    fn feed(&self, vm: &Vm, bytes: &[u8], is_text: bool, is_final: bool) -> PyResult<i32> {
        let Ok(mut state) = self.state.try_borrow_mut() else {
            return raise!(vm, RuntimeError, "cannot call Parse() from within a handler");
        };
        if let Some(code) = self.error.get() {
            return self.raise(vm, code);
        }
        if !self.has_started.replace(true) && is_text {
            state.input.forced = Some("utf-8".to_owned());
        }
        let outcome = Run { vm, parser: self, state: &mut state }.feed(bytes, is_final);
        drop(state);
        match outcome {
            Ok(()) | Err(Stop::More) => self.flush(vm).map(|()| 1),
            Err(Stop::Bad(code, _)) => {
                self.error.set(Some(code));
                self.raise(vm, code)
            }
            Err(Stop::Raised) => {
                self.error.set(Some(Code::Aborted));
                Err(Raised)
            }
        }
    }
}

fn change_threshold(vm: &Vm, limit: &Limit, threshold: &Value) -> PyResult<()> {
    if vm.to_saturated_index(threshold)? < 0 {
        return raise!(vm, ValueError, "value must be positive");
    }
    vm.to_integer(threshold, "unsigned long long").map(|threshold| limit.threshold.set(Some(threshold)))
}

fn change_factor(vm: &Vm, limit: &Limit, factor: f64) -> PyResult<()> {
    if factor.is_nan() || factor < 1.0 {
        return ERROR.raise(vm, "'max_factor' must be at least 1.0");
    }
    limit.factor.set(Some(factor));
    Ok(())
}

#[methods]
mod xmlparser {
    /// Parse the next piece of the document. `isfinal` marks the last.
    #[method("(data, isfinal=False, /)", name = "Parse")]
    fn parse(vm: &Vm, this: &Parser, data: &Value, is_final: bool) -> PyResult<i32> {
        this.parse(vm, data, is_final)
    }

    /// Parse everything that a binary file's `read` method gives.
    #[method("(file, /)", name = "ParseFile")]
    fn parse_file(vm: &Vm, this: &Parser, file: &Value) -> PyResult<i32> {
        let Some(read) = vm.lookup_attr(file, intern!("read"))? else {
            return raise!(vm, TypeError, "argument must have 'read' attribute");
        };
        loop {
            let piece = vm.call_one(&read, &Value::int(2048))?;
            if !piece.is_a::<Bytes>() && !piece.is_a::<scoria_object::ByteArray>() {
                return raise!(vm, TypeError, "read() did not return a bytes object (type={})", piece.type_name());
            }
            let bytes = Buffer::new(vm, &piece)?;
            let status = this.feed(vm, &bytes, false, bytes.is_empty())?;
            if bytes.is_empty() {
                return Ok(status);
            }
        }
    }

    /// Set the base that is reported with system identifiers.
    #[method("(base, /)", name = "SetBase")]
    fn change_base(vm: &Vm, this: &Parser, base: &str) -> PyResult<()> {
        vm.ensure_room(base.len()).map(|()| drop(this.base.replace(Some(base.to_owned()))))
    }

    /// The base given to `SetBase`.
    #[method("()", name = "GetBase")]
    fn base(vm: &Vm, this: &Parser) -> PyResult {
        this.base.borrow().as_deref().try_into_value(vm)
    }

    /// In a handler, the input from the current event on, as UTF-8.
    #[method("()", name = "GetInputContext")]
    fn input_context(vm: &Vm, this: &Parser) -> PyResult {
        this.buffer.borrow().as_ref().map(|buffer| &buffer.as_bytes()[this.offset.get()..]).try_into_value(vm)
    }

    /// Make a parser for an external entity, with the same handlers and settings.
    #[method("(context, encoding=None, /)", name = "ExternalEntityParserCreate")]
    fn create_child(vm: &Vm, this: &Parser, context: Option<&str>, encoding: Option<&str>) -> PyResult<Ref<Parser>> {
        let child = Parser::new(
            State::for_entity(vm, encoding, context)?,
            this.dtd.clone(),
            this.separator.clone(),
            this.intern.get(),
        );
        this.dtd.entity_parsers.update(|count| count + 1);
        child.copy_handlers(this);
        child.ordered_attributes.set(this.ordered_attributes.get());
        child.specified_attributes.set(this.specified_attributes.get());
        child.namespace_prefixes.set(this.namespace_prefixes.get());
        child.buffer_text.set(this.buffer_text.get());
        child.text_limit.set(this.text_limit.get());
        child.expands.set(this.expands.get());
        child.defers.set(this.defers.get());
        child.parameter_parsing.set(this.parameter_parsing.get());
        Ok(child)
    }

    /// Choose when parameter entities and the external subset are read. Gives 0 once parsing has begun.
    #[method("(flag, /)", name = "SetParamEntityParsing")]
    fn choose_parameter_parsing(this: &Parser, flag: i32) -> i32 {
        if !this.has_started.get() {
            this.parameter_parsing.set(flag);
        }
        i32::from(!this.has_started.get())
    }

    /// Ask for an external subset even if the document names none.
    #[method("(flag=True, /)", name = "UseForeignDTD")]
    fn use_foreign_dtd(vm: &Vm, this: &Parser, flag: bool) -> PyResult<()> {
        if this.has_started.get() {
            return this.raise(vm, Code::CantChangeFeatureOnceParsing);
        }
        this.uses_foreign_dtd.set(flag);
        Ok(())
    }

    /// Choose whether an incomplete token waits for substantially more input.
    #[method("(flag, /)", name = "SetReparseDeferralEnabled")]
    fn choose_deferral(this: &Parser, flag: bool) {
        this.defers.set(flag);
    }

    /// Whether an incomplete token waits for substantially more input.
    #[method("()", name = "GetReparseDeferralEnabled")]
    fn defers(this: &Parser) -> bool {
        this.defers.get()
    }

    /// Set the size past which the growth that entities cause is limited.
    #[method("(threshold, /)", name = "SetBillionLaughsAttackProtectionActivationThreshold")]
    fn choose_threshold(vm: &Vm, this: &Parser, threshold: &Value) -> PyResult<()> {
        change_threshold(vm, &this.root_dtd(vm)?.expansion_limit, threshold)
    }

    /// Set how many times larger entities may make the document.
    #[method("(max_factor, /)", name = "SetBillionLaughsAttackProtectionMaximumAmplification")]
    fn choose_amplification(vm: &Vm, this: &Parser, factor: f64) -> PyResult<()> {
        change_factor(vm, &this.root_dtd(vm)?.expansion_limit, factor)
    }

    /// Set the size past which the parser's memory is limited.
    #[method("(threshold, /)", name = "SetAllocTrackerActivationThreshold")]
    fn choose_memory_threshold(vm: &Vm, this: &Parser, threshold: &Value) -> PyResult<()> {
        change_threshold(vm, &this.root_dtd(vm)?.memory_limit, threshold)
    }

    /// Set how many times larger than the document the parser's memory may be.
    #[method("(max_factor, /)", name = "SetAllocTrackerMaximumAmplification")]
    fn choose_memory_amplification(vm: &Vm, this: &Parser, factor: f64) -> PyResult<()> {
        change_factor(vm, &this.root_dtd(vm)?.memory_limit, factor)
    }

    #[slot]
    fn __setattr__(vm: &Vm, this: &Parser, name: &Str, value: Option<&Value>) -> PyResult<()> {
        match (name.as_ascii(), value) {
            (_, None) => return raise!(vm, RuntimeError, "Cannot delete attribute"),
            (Some("CharacterDataHandler"), _) => this.flush(vm)?,
            (
                Some(flag @ ("buffer_text" | "ordered_attributes" | "specified_attributes" | "namespace_prefixes")),
                Some(value),
            ) => {
                let is_on = vm.truth(value)?;
                if flag == "buffer_text" && !is_on {
                    this.flush(vm)?;
                }
                return vm.generic_set_attr(&this.as_value(), name, Some(&Value::bool(is_on)));
            }
            (Some("DefaultHandler"), _) => this.expands.set(false),
            (Some("DefaultHandlerExpand"), _) => this.expands.set(true),
            _ => {}
        }
        vm.generic_set_attr(&this.as_value(), name, value)
    }

    #[getter]
    fn buffer_size(this: &Parser) -> usize {
        this.text_limit.get()
    }

    #[setter]
    fn set_buffer_size(vm: &Vm, this: &Parser, size: &Value) -> PyResult<()> {
        let size = vm.to_index(size, &exc::OverflowError)?;
        if size <= 0 {
            return raise!(vm, ValueError, "buffer_size must be greater than zero");
        }
        if size > i32::MAX as isize {
            return raise!(vm, ValueError, "buffer_size must not be greater than {}", i32::MAX);
        }
        if this.text_limit.replace(size as usize) == size as usize { Ok(()) } else { this.flush(vm) }
    }

    #[getter]
    fn buffer_used(this: &Parser) -> usize {
        this.held_text.borrow().len()
    }

    #[getter(name = "ErrorCode")]
    fn error_code(this: &Parser) -> usize {
        this.error.get().map_or(0, Code::number)
    }

    #[getter(name = "CurrentLineNumber")]
    #[getter(name = "ErrorLineNumber")]
    fn current_line(this: &Parser) -> usize {
        this.position.get().line_breaks + 1
    }

    #[getter(name = "CurrentColumnNumber")]
    #[getter(name = "ErrorColumnNumber")]
    fn current_column(this: &Parser) -> usize {
        this.position.get().column
    }

    #[getter(name = "CurrentByteIndex")]
    #[getter(name = "ErrorByteIndex")]
    fn current_byte(this: &Parser) -> usize {
        this.position.get().byte
    }
}
