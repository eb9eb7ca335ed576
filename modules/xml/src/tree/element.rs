//! `Element`.

use scoria_object::builtin::slice::wrap_index;
use scoria_object::prelude::*;

use super::walk::Walk;

/// An XML element: a tag, attributes, text, the text that follows it, and a sequence of child elements.
#[class(name = "xml.etree.ElementTree.Element", subclassable, weakref, methods(element_methods))]
pub struct Element {
    head: Object,
    pub tag: Field,
    pub text: Field,
    pub tail: Field,
    /// These two are made on demand.
    attributes: OptField<Ref<Dict>>,
    children: OptField<Ref<List>>,
}

pub fn checked<'a>(vm: &Vm, value: &'a Value) -> PyResult<&'a Element> {
    let kind = || value.type_name();
    value.downcast().ok_or_else(|| vm.error(&exc::TypeError, format_args!("expected an Element, not {}", kind())))
}

fn all_checked(vm: &Vm, iterable: &Value) -> PyResult<Ref<List>> {
    let items = List::from_iterable(vm, iterable)?;
    items.iter().try_for_each(|item| checked(vm, &item).map(drop))?;
    Ok(items)
}

fn list_of(vm: &Vm, mut items: impl Iterator<Item: IntoValue>) -> PyResult<Ref<List>> {
    let list = List::new();
    items.try_for_each(|item| list.append(vm, item.into_value()).and_then(|()| vm.check_signals())).map(|()| list)
}

fn copy_of(vm: &Vm, dict: &Dict) -> PyResult<Ref<Dict>> {
    vm.ensure_room(dict.table_size_in_bytes()).map(|()| dict.copy())
}

/// A copy of the `attrib` argument, which may also be among the keywords, with the other keywords added.
pub fn merged_attributes(vm: &Vm, given: Option<&Dict>, extra: Kwargs<'_>) -> PyResult<Option<Ref<Dict>>> {
    let by_keyword = extra.get("attrib").filter(|_| given.is_none());
    if let Some(other) = by_keyword.filter(|value| !value.is_a::<Dict>()) {
        return raise!(vm, TypeError, "attrib must be dict, not {}", other.type_name());
    }
    let basis = given.or(by_keyword.and_then(Value::downcast)).filter(|basis| !basis.is_empty());
    let mut merged = basis.map(|basis| copy_of(vm, basis)).transpose()?;
    for (name, value) in extra.iter().filter(|&(name, _)| by_keyword.is_none() || name != "attrib") {
        merged.get_or_insert_with(Dict::new).set(vm, &name.as_value(), value.clone())?;
    }
    Ok(merged)
}

/// Whether a search is for one tag among the children, and so needs no path engine.
fn is_plain_tag(path: &Value, namespaces: Option<&Value>) -> bool {
    let text = path.downcast::<Str>().and_then(Str::as_str).map(str::as_bytes);
    let Some(text) = text.or_else(|| path.downcast::<Bytes>().map(Bytes::as_slice)) else { return false };
    let mut is_in_uri = false;
    let has_operator = text.iter().any(|&byte| {
        is_in_uri = byte == b'{' || is_in_uri && byte != b'}';
        !is_in_uri && matches!(byte, b'/' | b'*' | b'[' | b'@' | b'.')
    });
    namespaces.is_none() && !has_operator && !matches!(text, [b'{', b'}', ..] | [b'{', b'*', b'}', ..])
}

fn search_path(vm: &Vm, function: &Str, arguments: &[Value]) -> PyResult {
    let imported = scoria_object::RUNTIME.modules().get_str(intern!("xml.etree.ElementPath"));
    let module = imported.map_or_else(|| vm.import("xml.etree.ElementPath"), Ok)?;
    vm.call(&vm.get_attr(&module, function)?, arguments)
}

impl Element {
    fn unattached(tag: Value, attributes: Option<Ref<Dict>>) -> Self {
        let (text, tail, attributes) = (Field::default(), Field::default(), OptField::new(attributes));
        Self { head: Object::NEW, tag: Field::new(tag), text, tail, attributes, children: OptField::empty() }
    }

    pub fn new(tag: Value, attributes: Option<Ref<Dict>>) -> Ref<Self> {
        Self::unattached(tag, attributes).create()
    }

    pub fn children(&self) -> Ref<List> {
        self.children.get_or_init(List::new)
    }

    #[inline]
    pub fn has_tag(&self, vm: &Vm, wanted: &Value) -> PyResult<bool> {
        let own = self.tag.get();
        match (own.downcast_exact::<Str>(), wanted.downcast_exact::<Str>()) {
            (Some(own), Some(wanted)) => Ok(own.hash() == wanted.hash() && own == wanted),
            _ => vm.is_or_equals(&own, wanted),
        }
    }

    #[inline]
    pub fn child(&self, index: usize) -> Option<Ref<Self>> {
        self.children.get()?.get(index)?.into_ref().ok()
    }

    fn copy_of_children(&self, vm: &Vm) -> PyResult<Option<Ref<List>>> {
        self.children.get().map(|children| List::from_iterable(vm, children.value())).transpose()
    }

    /// Follows changes made along the way.
    fn each_child(&self) -> impl Iterator<Item = Ref<Self>> {
        (0..).map_while(|index| self.child(index))
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.children.get().map_or(0, |children| children.len())
    }

    fn first_tagged(&self, vm: &Vm, tag: &Value) -> PyResult<Option<Ref<Self>>> {
        for child in self.each_child() {
            if child.has_tag(vm, tag)? {
                return Ok(Some(child));
            }
        }
        Ok(None)
    }

    /// Where an index points, or nothing for a slice.
    fn position(&self, vm: &Vm, key: &Value, role: &str) -> PyResult<Option<usize>> {
        if key.is_a::<Slice>() {
            return Ok(None);
        }
        if key.class().slot(slots::INDEX).is_none() {
            return raise!(vm, TypeError, "element indices must be integers");
        }
        let position = wrap_index(vm.to_index(key, &exc::IndexError)?, self.len()).filter(|&index| index < self.len());
        position.map_or_else(|| raise!(vm, IndexError, "{role} index out of range"), |index| Ok(Some(index)))
    }

    fn deep_copy(&self, vm: &Vm, memo: &Dict) -> PyResult<Ref<Self>> {
        vm.take_step(" in Element.__deepcopy__")?;
        let copy = |value: Value| match value.is_none() || value.is_exactly::<Str>() {
            true => Ok(value),
            false => vm.call(&vm.import_from("copy", "deepcopy")?, &tuple![value, memo]),
        };
        // A count of 2 is this element's reference and ours: nothing else can have put the object in the memo.
        let attributes = match self.attributes.get() {
            Some(own)
                if own.header().count() == 2 && own.keys().chain(own.values()).all(|part| part.is_exactly::<Str>()) =>
            {
                Some(copy_of(vm, &own)?)
            }
            Some(own) => copy(own.into())?.into_ref().ok(),
            None => None,
        };
        let twin = Self::new(copy(self.tag.get())?, attributes);
        twin.text.set(copy(self.text.get())?);
        twin.tail.set(copy(self.tail.get())?);
        for child in self.each_child() {
            let is_private = child.header().count() == 2 && child.value().is_exactly::<Self>();
            let child = if is_private { child.deep_copy(vm, memo)?.into() } else { copy(child.into())? };
            twin.children().append(vm, checked(vm, &child)?.to_value())?;
        }
        Ok(twin)
    }
}

fn assign(vm: &Vm, field: &Field, value: Option<&Value>) -> PyResult<()> {
    value
        .map(|value| field.set(value.clone()))
        .ok_or_else(|| vm.error(&exc::AttributeError, "can't delete element attribute"))
}

#[methods]
mod element_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _args: Args) -> Ref<Element> {
        Element::unattached(Value::none(), None).create_as(class)
    }

    #[init("(tag, attrib=<unrepresentable>, /, **extra)")]
    fn init(vm: &Vm, this: &Element, tag: Value, given: Option<&Dict>, extra: Kwargs) -> PyResult<()> {
        if let Some(attributes) = merged_attributes(vm, given, extra)? {
            this.attributes.set(attributes);
        }
        this.tag.set(tag);
        [&this.text, &this.tail].iter().for_each(|field| field.set(Value::none()));
        Ok(())
    }

    /// The element's name.
    #[getter]
    fn tag(this: &Element) -> Value {
        this.tag.get()
    }

    #[setter]
    fn set_tag(vm: &Vm, this: &Element, value: Option<&Value>) -> PyResult<()> {
        assign(vm, &this.tag, value)
    }

    /// The text before the first child, or None.
    #[getter]
    fn text(this: &Element) -> Value {
        this.text.get()
    }

    #[setter]
    fn set_text(vm: &Vm, this: &Element, value: Option<&Value>) -> PyResult<()> {
        assign(vm, &this.text, value)
    }

    /// The text between the end tag and the next tag, or None.
    #[getter]
    fn tail(this: &Element) -> Value {
        this.tail.get()
    }

    #[setter]
    fn set_tail(vm: &Vm, this: &Element, value: Option<&Value>) -> PyResult<()> {
        assign(vm, &this.tail, value)
    }

    /// The attributes, as a dict.
    #[getter]
    fn attrib(this: &Element) -> Ref<Dict> {
        this.attributes.get_or_init(Dict::new)
    }

    #[setter]
    fn set_attrib(vm: &Vm, this: &Element, value: Option<&Value>) -> PyResult<()> {
        let Some(value) = value else { return raise!(vm, AttributeError, "can't delete element attribute") };
        let Some(attributes) = value.downcast::<Dict>() else {
            return raise!(vm, TypeError, "attrib must be dict, not {}", value.type_name());
        };
        this.attributes.set(attributes.to_ref());
        Ok(())
    }

    /// An attribute's value, or `default`.
    #[method("(key, default=None)")]
    fn get(vm: &Vm, this: &Element, key: &Value, default: Option<Value>) -> PyResult<Option<Value>> {
        Ok(this.attributes.get().map_or(Ok(None), |attributes| attributes.get(vm, key))?.or(default))
    }

    /// Give an attribute a value.
    #[method("(key, value, /)")]
    fn set(vm: &Vm, this: &Element, key: &Value, value: Value) -> PyResult<()> {
        attrib(this).set(vm, key, value)
    }

    /// A list of the attributes' names.
    #[method]
    fn keys(vm: &Vm, this: &Element) -> PyResult<Ref<List>> {
        this.attributes.get().map_or_else(|| Ok(List::new()), |attributes| list_of(vm, attributes.keys()))
    }

    /// A list of the attributes' names and values.
    #[method]
    fn items(vm: &Vm, this: &Element) -> PyResult<Ref<List>> {
        this.attributes.get().map_or_else(|| Ok(List::new()), |attributes| list_of(vm, attributes.items()))
    }

    /// Remove the children, the attributes, the text and the tail.
    #[method]
    fn clear(this: &Element) {
        this.attributes.clear();
        this.children.get().inspect(|children| children.clear());
        [&this.text, &this.tail].iter().for_each(|field| field.set(Value::none()));
    }

    /// Add a child at the end.
    #[method("(subelement, /)")]
    fn append(vm: &Vm, this: &Element, child: &Element) -> PyResult<()> {
        this.children().append(vm, child.to_value())
    }

    /// Add children at the end.
    #[method("(elements, /)")]
    fn extend(vm: &Vm, this: &Element, children: &Value) -> PyResult<()> {
        let children = all_checked(vm, children)?;
        this.children().extend(vm, children.value())
    }

    /// Add a child before a position.
    #[method("(index, subelement, /)")]
    fn insert(vm: &Vm, this: &Element, index: isize, child: &Element) -> PyResult<()> {
        let length = this.len() as isize;
        let index = if index < 0 { index + length } else { index };
        this.children().insert(vm, index.clamp(0, length) as usize, child.to_value())
    }

    /// Remove the first child that equals this one.
    #[method("(subelement, /)")]
    fn remove(vm: &Vm, this: &Element, unwanted: &Element) -> PyResult<()> {
        for (index, child) in this.each_child().enumerate() {
            if vm.is_or_equals(child.value(), &unwanted.as_value())? {
                this.children().remove(index);
                return Ok(());
            }
        }
        raise!(vm, ValueError, "Element.remove(x): element not found")
    }

    /// Make an unattached element.
    #[method("(tag, attrib, /)")]
    fn makeelement(vm: &Vm, _: &Element, tag: Value, attributes: &Dict) -> PyResult<Ref<Element>> {
        Ok(Element::new(tag, Some(copy_of(vm, attributes)?)))
    }

    /// The first element that a tag or path matches, or None.
    #[method("(path, namespaces=None)")]
    fn find(vm: &Vm, this: &Element, path: &Value, namespaces: Option<&Value>) -> PyResult {
        if !is_plain_tag(path, namespaces) {
            return search_path(vm, intern!("find"), &tuple![this, path, namespaces]);
        }
        Ok(this.first_tagged(vm, path)?.into_value())
    }

    /// The text of the first element that a tag or path matches, or `default` if there is no such element.
    #[method("(path, default=None, namespaces=None)")]
    fn findtext(
        vm: &Vm,
        this: &Element,
        path: &Value,
        default: Option<&Value>,
        namespaces: Option<&Value>,
    ) -> PyResult {
        if !is_plain_tag(path, namespaces) {
            return search_path(vm, intern!("findtext"), &tuple![this, path, default, namespaces]);
        }
        let text = this.first_tagged(vm, path)?.map(|child| child.text.get());
        Ok(text
            .map_or_else(|| default.into_value(), |text| if text.is_none() { Str::empty().to_value() } else { text }))
    }

    /// A list of the elements that a tag or path matches.
    #[method("(path, namespaces=None)")]
    fn findall(vm: &Vm, this: &Element, path: &Value, namespaces: Option<&Value>) -> PyResult {
        if !is_plain_tag(path, namespaces) {
            return search_path(vm, intern!("findall"), &tuple![this, path, namespaces]);
        }
        let found = List::new();
        for child in this.each_child() {
            if child.has_tag(vm, path)? {
                found.append(vm, child.into())?;
            }
        }
        Ok(found.into())
    }

    /// Iterate over the elements that a tag or path matches.
    #[method("(path, namespaces=None)")]
    fn iterfind(vm: &Vm, this: &Element, path: &Value, namespaces: Option<&Value>) -> PyResult {
        search_path(vm, intern!("iterfind"), &tuple![this, path, namespaces])
    }

    /// Iterate in document order over this element and those below it, or only those with a tag.
    #[method("(tag=None)")]
    fn iter(this: &Element, tag: Option<Value>) -> Ref<Walk> {
        let is_wildcard = |tag: &Value| {
            tag.downcast::<Str>().is_some_and(|tag| tag == "*")
                || tag.downcast::<Bytes>().is_some_and(|tag| **tag == *b"*")
        };
        Walk::new(this, tag.filter(|tag| !is_wildcard(tag)), false)
    }

    /// Iterate in document order over the pieces of text inside this element.
    #[method]
    fn itertext(this: &Element) -> Ref<Walk> {
        Walk::new(this, None, true)
    }

    #[method]
    fn __copy__(vm: &Vm, this: &Element) -> PyResult<Ref<Element>> {
        let twin = Element::new(this.tag.get(), this.attributes.get());
        twin.text.set(this.text.get());
        twin.tail.set(this.tail.get());
        twin.children.set(this.copy_of_children(vm)?);
        Ok(twin)
    }

    #[method("(memo, /)")]
    fn __deepcopy__(vm: &Vm, this: &Element, memo: &Dict) -> PyResult<Ref<Element>> {
        let twin = this.deep_copy(vm, memo)?;
        memo.set(vm, &this.as_value().id().into_value(), twin.to_value()).map(|()| twin)
    }

    #[method]
    fn __getstate__(vm: &Vm, this: &Element) -> PyResult<Ref<Dict>> {
        let state = Dict::new();
        state.define("tag", this.tag.get());
        state.define("_children", this.copy_of_children(vm)?.unwrap_or_else(List::new));
        state.define("attrib", this.attributes.get().unwrap_or_else(Dict::new));
        state.define("text", this.text.get());
        state.define("tail", this.tail.get());
        Ok(state)
    }

    #[method("(state, /)")]
    fn __setstate__(vm: &Vm, this: &Element, state: &Value) -> PyResult<()> {
        let Some(state) = state.downcast_exact::<Dict>().map(|state| copy_of(vm, state)).transpose()? else {
            return raise!(vm, TypeError, "Don't know how to unpickle \"{}\" as an Element", vm.repr(state)?);
        };
        let Some(tag) = state.remove_str(intern!("tag")) else { return raise!(vm, TypeError, "tag may not be NULL") };
        this.tag.set(tag);
        this.text.set(state.remove_str(intern!("text")).unwrap_or_default());
        this.tail.set(state.remove_str(intern!("tail")).unwrap_or_default());
        if let Some(children) = state.remove_str(intern!("_children")) {
            if !children.is_a::<List>() {
                return raise!(vm, TypeError, "'_children' is not a list");
            }
            this.children.set(all_checked(vm, &children)?);
        }
        if let Some(attributes) = state.remove_str(intern!("attrib")) {
            set_attrib(vm, this, Some(&attributes))?;
        }
        // The pure-Python class pickles any other attributes too, which only a subclass has room for.
        for (name, value) in state.items() {
            if let Some(name) = name.downcast::<Str>() {
                vm.set_attr(&this.as_value(), name, &value).catch(vm, &exc::AttributeError)?;
            }
        }
        Ok(())
    }

    #[slot]
    fn __len__(this: &Element) -> usize {
        this.len()
    }

    #[slot]
    fn __bool__(vm: &Vm, this: &Element) -> PyResult<bool> {
        let message = "Testing an element's truth value will always return True in future versions.  \
                       Use specific 'len(elem)' or 'elem is not None' test instead.";
        vm.warn(&exc::DeprecationWarning, message, 1).map(|()| this.len() > 0)
    }

    #[slot]
    fn __getitem__(vm: &Vm, this: &Element, key: &Value) -> PyResult {
        match this.position(vm, key, "child")? {
            Some(index) => Ok(this.child(index).into_value()),
            None => vm.get_item(this.children().value(), key),
        }
    }

    #[slot]
    fn __setitem__(vm: &Vm, this: &Element, key: &Value, value: &Value) -> PyResult<()> {
        match this.position(vm, key, "child assignment")? {
            Some(index) => checked(vm, value).map(|child| drop(this.children().replace(index, child.to_value()))),
            None if !value.is_iterable() => raise!(vm, TypeError, "assignment expects an iterable"),
            None => {
                let children = all_checked(vm, value)?.into_value();
                vm.set_item(this.children().value(), key, &children)
            }
        }
    }

    #[slot]
    fn __delitem__(vm: &Vm, this: &Element, key: &Value) -> PyResult<()> {
        match this.position(vm, key, "child assignment")? {
            Some(index) => _ = this.children().remove(index),
            None => vm.del_item(this.children().value(), key)?,
        }
        Ok(())
    }

    #[slot]
    fn __repr__(vm: &Vm, this: &Element) -> PyResult<String> {
        let Some(tag) = vm.guard_repr(this, || vm.repr(&this.tag.get()))? else {
            return raise!(vm, RuntimeError, "reentrant call inside {}.__repr__", this.header().class().name());
        };
        Ok(format!("<Element {tag} at {:#x}>", this.as_value().id()))
    }
}
