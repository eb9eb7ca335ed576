//! `TreeBuilder`.

use scoria_object::prelude::*;

use super::PARSE_ERROR;
use super::element::{Element, checked};

/// What makes comments and processing instructions, unless a builder is told otherwise.
pub static FACTORIES: Global<[OptField; 2]> = Global::new([OptField::empty(), OptField::empty()]);

/// Builds a tree from calls of `start`, `data` and `end`.
#[class(name = "xml.etree.ElementTree.TreeBuilder", subclassable, methods(builder_methods))]
#[derive(Default)]
pub struct TreeBuilder {
    head: Object,
    root: Field,
    open: RefCell<Vec<Value>>,
    /// The element that pending text belongs to, as its tail if it has ended.
    last: OptField,
    has_ended: Cell<bool>,
    pending: RefCell<Vec<Value>>,
    element_factory: OptField,
    /// For comments, then for instructions: the factory, and whether its results go into the tree.
    factories: Box<[OptField]>,
    inserts: Cell<[bool; 2]>,
}

impl TreeBuilder {
    fn take_text(&self, vm: &Vm) -> PyResult<Option<Value>> {
        if self.pending.borrow().len() <= 1 {
            return Ok(self.pending.borrow_mut().pop());
        }
        vm.call_method(&Str::empty().as_value(), intern!("join"), &[self.pending.take().try_into_value(vm)?]).map(Some)
    }

    fn flush(&self, vm: &Vm) -> PyResult<()> {
        let (Some(text), Some(last)) = (self.take_text(vm)?, self.last.get()) else { return Ok(()) };
        // The program may have given the element some text already.
        let joined =
            |earlier: Value| if earlier.is_none() { Ok(text) } else { vm.binary(&earlier, &text, BinaryOp::Add) };
        match last.downcast_exact::<Element>() {
            Some(last) => {
                let field = if self.has_ended.get() { &last.tail } else { &last.text };
                joined(field.get()).map(|text| field.set(text))
            }
            None => {
                let name = if self.has_ended.get() { intern!("tail") } else { intern!("text") };
                vm.set_attr(&last, name, &joined(vm.get_attr(&last, name)?)?)
            }
        }
    }

    /// Appends to the innermost open element, and says whether there is one.
    fn attach(&self, vm: &Vm, child: &Value) -> PyResult<bool> {
        let Some(parent) = self.open.borrow().last().cloned() else { return Ok(false) };
        match parent.downcast_exact::<Element>() {
            Some(parent) => parent.children().append(vm, checked(vm, child)?.to_value())?,
            None => _ = vm.call_method(&parent, intern!("append"), std::slice::from_ref(child))?,
        }
        Ok(true)
    }

    fn follow(&self, element: Value, has_ended: bool) -> Value {
        self.has_ended.set(has_ended);
        self.last.set(element.clone());
        element
    }

    fn start(&self, vm: &Vm, tag: Value, attributes: Ref<Dict>) -> PyResult {
        self.flush(vm)?;
        let element = match self.element_factory.get() {
            Some(factory) => vm.call(&factory, &[tag, attributes.into()])?,
            None => Element::new(tag, Some(attributes).filter(|attributes| !attributes.is_empty())).into(),
        };
        if !self.attach(vm, &element)? {
            if !self.root.is_none() {
                return PARSE_ERROR.raise(vm, "multiple elements on top level");
            }
            self.root.set(element.clone());
        }
        self.open.borrow_mut().try_push(vm, element.clone())?;
        Ok(self.follow(element, false))
    }

    fn leaf(&self, vm: &Vm, kind: usize, arguments: &[Value]) -> PyResult<Option<Value>> {
        let Some(factory) = self.factories[kind].get() else { return Ok(None) };
        let leaf = vm.call(&factory, arguments)?;
        if self.inserts.get()[kind] && !self.open.borrow().is_empty() {
            self.flush(vm)?;
            self.attach(vm, &leaf)?;
            self.follow(leaf.clone(), true);
        }
        Ok(Some(leaf))
    }
}

#[methods]
mod builder_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _args: Args) -> Ref<TreeBuilder> {
        TreeBuilder { factories: [OptField::empty(), OptField::empty()].into(), ..TreeBuilder::default() }
            .create_as(class)
    }

    #[init("(element_factory=None, *, comment_factory=None, pi_factory=None, insert_comments=False, insert_pis=False)")]
    fn init(
        this: &TreeBuilder,
        elements: Option<Value>,
        comments: Option<Value>,
        instructions: Option<Value>,
        inserts_comments: bool,
        inserts_instructions: bool,
    ) {
        this.element_factory.set(elements);
        this.factories[0].set(comments.or_else(|| FACTORIES[0].get()));
        this.factories[1].set(instructions.or_else(|| FACTORIES[1].get()));
        this.inserts.set([inserts_comments, inserts_instructions]);
    }

    /// Open an element, and return it.
    #[method("(tag, attrs, /)")]
    fn start(vm: &Vm, this: &TreeBuilder, tag: Value, attributes: Ref<Dict>) -> PyResult {
        this.start(vm, tag, attributes)
    }

    /// Add text at the current place.
    #[method("(data, /)")]
    fn data(vm: &Vm, this: &TreeBuilder, text: Value) -> PyResult<()> {
        if this.last.is_set() { this.pending.borrow_mut().try_push(vm, text) } else { Ok(()) }
    }

    /// Close the innermost element, and return it.
    #[method("(tag, /)")]
    fn end(vm: &Vm, this: &TreeBuilder, _: &Value) -> PyResult {
        this.flush(vm)?;
        let Some(element) = this.open.borrow_mut().pop() else { return raise!(vm, IndexError, "pop from empty stack") };
        Ok(this.follow(element, true))
    }

    /// Make a comment, and return it.
    #[method("(text, /)")]
    fn comment(vm: &Vm, this: &TreeBuilder, text: Value) -> PyResult {
        Ok(this.leaf(vm, 0, std::slice::from_ref(&text))?.unwrap_or(text))
    }

    /// Make a processing instruction, and return it.
    #[method("(target, text=None, /)")]
    fn pi(vm: &Vm, this: &TreeBuilder, target: Value, text: Option<Value>) -> PyResult {
        let parts = tuple![target, text];
        Ok(this.leaf(vm, 1, &parts)?.unwrap_or_else(|| parts.into()))
    }

    /// Return the root.
    #[method]
    fn close(this: &TreeBuilder) -> Value {
        this.root.get()
    }
}
