//! `XMLParser`: a `pyexpat` parser whose handlers are a target's methods.

use scoria_object::prelude::*;

use super::builder::TreeBuilder;
use crate::document::State;
use crate::errors::Code;
use crate::parser::Parser;

type Body = fn(&Vm, &[Value], &[Value]) -> PyResult;

/// A handler written in Rust, which is given the values that it captured and then its arguments.
#[class(name = "_elementtree._handler", methods(handler_methods))]
struct Handler {
    head: Object,
    captured: Ref<Tuple>,
    #[untraced]
    body: Body,
}

#[methods]
mod handler_methods {
    #[call("(*args)")]
    fn call(vm: &Vm, this: &Handler, arguments: &[Value]) -> PyResult {
        (this.body)(vm, &this.captured, arguments)
    }
}

fn handler(captured: Ref<Tuple>, body: Body) -> Value {
    Handler { head: Object::NEW, captured, body }.create().into()
}

/// A namespace's prefix and URI, with empty strings for what is missing.
fn filled(parts: &[Value]) -> Ref<Tuple> {
    let filled = parts.iter().map(|part| part.non_none().cloned().unwrap_or_else(|| Str::empty().to_value()));
    Tuple::from_exact_iter(parts.len(), filled)
}

/// Parses XML, and tells a target, by default a `TreeBuilder`, what it finds.
#[class(name = "xml.etree.ElementTree.XMLParser", subclassable, methods(parser_methods))]
#[derive(Default)]
pub struct TreeParser {
    head: Object,
    parser: OptField<Ref<Parser>>,
    #[member(readonly)]
    target: Field,
    #[member(readonly)]
    entity: Field,
}

/// Each event that can be reported, with the target's method for it and the handler that it comes from.
fn events(parser: &Parser) -> [(&'static str, &'static Str, &Field); 6] {
    [
        ("start", intern!("start"), &parser.start_element),
        ("end", intern!("end"), &parser.end_element),
        ("start-ns", intern!("start_ns"), &parser.start_namespace),
        ("end-ns", intern!("end_ns"), &parser.end_namespace),
        ("comment", intern!("comment"), &parser.comment),
        ("pi", intern!("pi"), &parser.instruction),
    ]
}

fn connect(vm: &Vm, parser: &Parser, target: &Value) -> PyResult<()> {
    for (event, method, field) in events(parser) {
        field.set(match vm.lookup_attr(target, method)? {
            Some(method) if event.ends_with("-ns") => {
                handler(tuple![method], |vm, method, parts| vm.call(&method[0], &filled(parts)))
            }
            method => method.into_value(),
        });
    }
    Ok(())
}

impl TreeParser {
    fn parser(&self, vm: &Vm) -> PyResult<Ref<Parser>> {
        self.parser.get().ok_or_else(|| vm.error(&exc::ValueError, "XMLParser.__init__() wasn't called"))
    }

    /// Markup that has no handler: a reference to an entity that the document does not define is looked up in `entity`.
    fn unhandled(&self, vm: &Vm, markup: &Str) -> PyResult {
        let Some(name) = markup.to_str(vm)?.strip_prefix('&').and_then(|rest| rest.strip_suffix(';')) else {
            return Ok(Value::none());
        };
        let parser = self.parser(vm)?;
        match vm.lookup_item(&self.entity.get(), &name.into_value())? {
            Some(text) => parser.call(vm, &parser.characters, &[text]).map(IntoValue::into_value),
            None => parser.raise_saying(vm, Code::UndefinedEntity, &format!("undefined entity {markup}")),
        }
    }

    fn doctype(&self, vm: &Vm, arguments: &[Value]) -> PyResult {
        if let (Some(method), [name, system, public, _]) =
            (vm.lookup_attr(&self.target.get(), intern!("doctype"))?, arguments)
        {
            return vm.call(&method, &tuple![name, public, system]);
        }
        if vm.lookup_attr(&self.as_value(), intern!("doctype"))?.is_some() {
            let message =
                "The doctype() method of XMLParser is ignored.  Define doctype() method on the TreeBuilder target.";
            vm.warn(&exc::RuntimeWarning, message, 1)?;
        }
        Ok(Value::none())
    }

    /// The handlers that refer back to `self` are set only meanwhile, so that no cycle delays freeing the tree.
    fn feed(&self, vm: &Vm, data: &Value, is_final: bool) -> PyResult<()> {
        use scoria_object::native::receiver;
        let parser = self.parser(vm)?;
        let unhandled = handler(tuple![self], |vm, this, markup| match markup {
            [markup] => receiver::<&Self>(vm, &this[0])?.unhandled(vm, receiver(vm, markup)?),
            _ => Ok(Value::none()),
        });
        let doctype = handler(tuple![self], |vm, this, parts| receiver::<&Self>(vm, &this[0])?.doctype(vm, parts));
        let outer = (parser.default_expanding.replace(unhandled), parser.start_doctype.replace(doctype));
        let outcome = parser.parse(vm, data, is_final);
        parser.default_expanding.set(outer.0);
        parser.start_doctype.set(outer.1);
        outcome.map(drop)
    }
}

#[methods]
mod parser_methods {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _args: Args) -> Ref<TreeParser> {
        TreeParser::default().create_as(class)
    }

    #[init("(*, target=None, encoding=None)")]
    fn init(vm: &Vm, this: &TreeParser, target: Option<Value>, encoding: Option<&str>) -> PyResult<()> {
        let target = target.map_or_else(|| vm.call(&TreeBuilder::class().as_value(), &[]), Ok)?;
        let parser =
            Parser::new(State::new(vm, encoding)?, Default::default(), Some("}".to_owned()), Dict::new().into());
        parser.serves_tree.set(true);
        parser.buffer_text.set(target.is_exactly::<TreeBuilder>());
        parser.characters.set(vm.lookup_attr(&target, intern!("data"))?.into_value());
        connect(vm, &parser, &target)?;
        this.entity.set(Dict::new());
        this.target.set(target);
        this.parser.set(parser);
        Ok(())
    }

    /// Parse the next piece of the document.
    #[method("(data, /)")]
    fn feed(vm: &Vm, this: &TreeParser, data: &Value) -> PyResult<()> {
        this.feed(vm, data, false)
    }

    /// Parse all that has been fed, even if that means rereading an incomplete token.
    #[method]
    fn flush(vm: &Vm, this: &TreeParser) -> PyResult<()> {
        let parser = this.parser(vm)?;
        let deferred = parser.defers.replace(false);
        let outcome = this.feed(vm, Bytes::new(&[]).value(), false);
        parser.defers.set(deferred);
        outcome
    }

    /// End the document, and return what the target's `close` does.
    #[method]
    fn close(vm: &Vm, this: &TreeParser) -> PyResult {
        this.feed(vm, Bytes::new(&[]).value(), true)?;
        vm.lookup_attr(&this.target.get(), intern!("close"))?.map_or(Ok(Value::none()), |close| vm.call(&close, &[]))
    }

    /// Parse a whole file, and return what the target's `close` does.
    #[method("(file, /)")]
    fn _parse_whole(vm: &Vm, this: &TreeParser, file: &Value) -> PyResult {
        let read = this.parser(vm).and_then(|_| vm.get_attr(file, intern!("read")))?;
        loop {
            let piece = vm.call_one(&read, &Value::int(64 << 10))?;
            if !vm.truth(&piece)? {
                return close(vm, this);
            }
            this.feed(vm, &piece, false)?;
        }
    }

    /// Append an `(event, result)` pair to a queue for each of the named events.
    #[method("(events_queue, events_to_report=None, /)")]
    fn _setevents(vm: &Vm, this: &TreeParser, queue: &Value, names: Option<&Value>) -> PyResult<()> {
        let parser = this.parser(vm)?;
        let append = vm.get_attr(queue, intern!("append"))?;
        let names = names.map_or_else(|| Ok(vec!["end".into_value()]), |names| vm.collect(names))?;
        connect(vm, &parser, &this.target.get())?;
        let mut plain = events(&parser).map(|event| event.2.get());
        for name in names {
            let Some(text) =
                name.downcast::<Str>().map(Str::text).or(name.downcast::<Bytes>().map(|name| Text::Latin1(name)))
            else {
                return raise!(vm, ValueError, "invalid events sequence");
            };
            let Some(index) = events(&parser).iter().position(|event| text == event.0) else {
                return raise!(vm, ValueError, "unknown event '{text}'");
            };
            if plain[index].is_none() && text == "start-ns" {
                plain[index] = handler(Tuple::empty(), |_, _, parts| Ok(filled(parts).into()));
            }
            events(&parser)[index].2.set(handler(tuple![&plain[index], &append, &name], |vm, captured, arguments| {
                let result = captured[0].non_none().map(|plain| vm.call(plain, arguments)).transpose()?;
                vm.call_one(&captured[1], &(&captured[2], result).into_value())
            }));
        }
        Ok(())
    }

    /// The release of Expat whose interface the parser offers.
    #[getter]
    fn version(_: &TreeParser) -> String {
        let [major, minor, micro] = crate::VERSION;
        format!("Expat {major}.{minor}.{micro}")
    }
}
