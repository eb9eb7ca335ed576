//! Parsing the document type declaration, and the markup declarations in its subsets.

use std::rc::Rc;

use scoria_object::prelude::*;

use crate::document::{Phase, Run};
use crate::dtd::Entity;
use crate::element::{collapse_spaces, is_qualified, literal};
use crate::errors::Code::{self, Syntax};
use crate::parser::text;
use crate::scan::{Cursor, Reference, Scan, Stop, is_name, is_space, unix_lines};

/// The system and public identifiers, if any follow.
fn identifiers(cursor: &mut Cursor, needs_system: bool) -> Scan<[Option<String>; 2]> {
    let mut public = None;
    if cursor.eat("PUBLIC")? {
        cursor.need_space(Syntax)?;
        let (start, given) = (cursor.at + 1, cursor.quoted(Syntax)?);
        if let Some(offset) =
            given.find(|c: char| !c.is_ascii_alphanumeric() && !" \r\n-'()+,./:=?;!*#@$_%".contains(c))
        {
            return Err(Stop::Bad(Code::Publicid, start + offset));
        }
        public = Some(collapse_spaces(&given.replace(is_space, " ")));
        if !needs_system && cursor.rest().trim_start().starts_with('>') {
            return Ok([None, public]);
        }
    } else if !cursor.eat("SYSTEM")? {
        return Ok([None, None]);
    }
    cursor.need_space(Syntax)?;
    Ok([Some(cursor.quoted(Syntax)?.to_owned()), public])
}

fn end(cursor: &mut Cursor) -> Scan {
    cursor.space();
    cursor.expect(">", Syntax)
}

/// What a declared name may be when namespaces are in use.
#[derive(Clone, Copy)]
enum Naming {
    Plain,
    /// With or without a prefix.
    Qualified,
}

fn parameter_name<'a>(cursor: &mut Cursor<'a>) -> Scan<&'a str> {
    cursor.expect("%", Syntax)?;
    let name = cursor.name(Code::InvalidToken)?;
    cursor.expect(";", Code::InvalidToken).map(|()| name)
}

/// The `XML_CTYPE_*` constants.
#[derive(Clone, Copy, PartialEq)]
enum Model {
    Empty = 1,
    Any,
    Mixed,
    Name,
    Choice,
    Sequence,
}

fn model_node(kind: Model, quantifier: usize, name: Option<&str>, children: Vec<Value>) -> Value {
    tuple![kind as usize, quantifier, text(name), Tuple::from_vec(children)].into()
}

impl Run<'_> {
    fn declared_name<'a>(&self, cursor: &mut Cursor<'a>, naming: Naming) -> Scan<&'a str> {
        let (start, name) = (cursor.at, cursor.name(Syntax)?);
        match (name.split_once(':').filter(|_| self.parser.separator.is_some()), naming) {
            (None, _) => Ok(name),
            (Some((prefix, local)), Naming::Qualified) if is_qualified(prefix, local) => Ok(name),
            _ => Err(Stop::Bad(Syntax, start)),
        }
    }

    fn spaced_name<'a>(&self, cursor: &mut Cursor<'a>, naming: Naming) -> Scan<&'a str> {
        cursor.need_space(Syntax)?;
        let name = self.declared_name(cursor, naming)?;
        cursor.need_space(Syntax).map(|()| name)
    }

    /// Gives a declaration to the default handler a word at a time, which ElementTree relies on.
    fn report_words<const N: usize>(&self, handler: &Field, source: &str, arguments: [Value; N]) -> Scan {
        if !handler.is_none() {
            return self.report(handler, source, || Ok(arguments));
        }
        self.unhandled_words(source)
    }

    fn unhandled_words(&self, source: &str) -> Scan {
        let mut cursor = Cursor::new(source);
        while let Ok(first) = cursor.peek() {
            let start = cursor.at;
            if !cursor.space()
                && cursor.quoted(Syntax).is_err()
                && cursor.take_while(|c| is_name(c) || "<!#".contains(c)).is_empty()
            {
                cursor.at = start + first.len_utf8();
            }
            self.unhandled(&source[start..cursor.at])?;
        }
        Ok(())
    }

    fn reads_parameters(&self) -> bool {
        self.parser.parameter_parsing.get() > i32::from(self.parser.dtd.is_standalone.get())
    }

    fn check_standalone(&self) -> Scan {
        if self.parser.dtd.is_standalone.get() {
            Ok(())
        } else {
            self.require(&self.parser.not_standalone, &[], Code::NotStandalone)
        }
    }

    pub fn doctype(&mut self, cursor: &mut Cursor) -> Scan {
        cursor.need_space(Syntax)?;
        let name = self.declared_name(cursor, Naming::Qualified)?;
        cursor.space();
        let [system, public] = identifiers(cursor, true)?;
        cursor.space();
        let has_subset = cursor.eat("[")?;
        if !has_subset {
            end(cursor)?;
        }
        let arguments = [text(name), text(system.as_deref()), text(public.as_deref()), Value::int(has_subset.into())];
        if system.is_some() {
            self.parser.dtd.is_partial.set(true);
            self.state.subset = Some([system, public]);
            if !self.reads_parameters() {
                self.check_standalone()?;
            }
        }
        self.report_words(&self.parser.start_doctype, cursor.taken(), arguments)?;
        self.state.phase = Phase::Subset;
        if has_subset { Ok(()) } else { self.end_doctype("") }
    }

    fn end_doctype(&mut self, source: &str) -> Scan {
        self.state.phase = Phase::AfterDoctype;
        self.external_subset()?;
        self.report_words(&self.parser.end_doctype, source, [])
    }

    pub fn external_subset(&mut self) -> Scan {
        let foreign = self.parser.uses_foreign_dtd.get().then(Default::default);
        let Some(identifiers) = self.state.subset.take().or(foreign) else { return Ok(()) };
        self.parser.dtd.is_partial.set(true);
        let base = self.parser.base.borrow().clone();
        self.load_declarations(&Entity { identifiers, base, ..Entity::default() }).map(drop)
    }

    /// Whether the program read the entity.
    fn load_declarations(&self, entity: &Entity) -> Scan<bool> {
        let before = self.parser.dtd.entity_parsers.get();
        if self.reads_parameters() {
            self.load(entity, None)?;
        }
        let was_read = self.parser.dtd.entity_parsers.get() != before;
        if was_read {
            self.check_standalone()?;
        }
        Ok(was_read)
    }

    pub fn subset_token(&mut self, cursor: &mut Cursor) -> Scan {
        if self.state.included_sections > 0 && cursor.eat("]]>")? {
            self.state.included_sections -= 1;
            return self.unhandled(cursor.taken());
        }
        if !self.state.is_entity && !self.is_expanding() && cursor.eat("]")? {
            end(cursor)?;
            return self.end_doctype(cursor.taken());
        }
        let (name, dtd) = (parameter_name(cursor)?, &self.parser.dtd);
        dtd.is_partial.set(true);
        let entity = dtd.parameters.borrow().get(name).cloned();
        match entity {
            _ if !self.reads_parameters() => self.check_standalone().and_then(|()| self.unhandled(cursor.taken()))?,
            Some(entity) if entity.value.is_some() => return self.enter(entity),
            Some(entity) if self.load_declarations(&entity)? => return Ok(()),
            Some(_) => {}
            None => self.report(&self.parser.skipped_entity, cursor.taken(), || Ok([text(name), Value::int(1)]))?,
        }
        dtd.is_ignoring.set(!dtd.is_standalone.get());
        Ok(())
    }

    /// Appends `source` with its parameter entities replaced: in an entity's value, or else outside quotes.
    fn substitute(&self, source: &str, is_value: bool, output: &mut String) -> Scan {
        self.vm.check_stack(" while expanding a parameter entity")?;
        let (mut cursor, dtd) = (Cursor::new(source), &self.parser.dtd);
        while let Ok(next) = cursor.peek() {
            output.try_reserve(cursor.rest().len()).or_raise(self.vm)?;
            let start = cursor.at;
            match next {
                '%' if is_value || !cursor.rest()[1..].starts_with(is_space) => {
                    let entity = dtd.parameters.borrow().get(parameter_name(&mut cursor)?).cloned();
                    if !self.state.is_entity && !self.is_expanding() {
                        return Err(Code::ParamEntityRef.into());
                    }
                    let Some(entity) = entity.filter(|entity| entity.value.is_some()) else {
                        dtd.is_ignoring.set(!dtd.is_standalone.get());
                        continue;
                    };
                    let padding = if is_value { "" } else { " " };
                    dtd.open(&entity)?;
                    output.push_str(padding);
                    self.substitute(entity.text(), is_value, output)?;
                    output.push_str(padding);
                    entity.is_open.set(false);
                    continue;
                }
                '&' if is_value => {
                    if let Reference::Char(c) = cursor.reference()?
                        && source[start..].starts_with("&#")
                    {
                        output.push(c);
                        continue;
                    }
                }
                '"' | '\'' if !is_value => drop(cursor.quoted(Syntax)?),
                _ => cursor.at += next.len_utf8(),
            }
            output.push_str(&source[start..cursor.at]);
        }
        Ok(())
    }

    pub fn markup_declaration(&mut self, cursor: &mut Cursor) -> Scan {
        let is_section = self.state.is_entity && cursor.eat("![")?;
        let closer = if is_section { '[' } else { '>' };
        loop {
            cursor.take_while(|c| c != closer && c != '"' && c != '\'');
            if cursor.peek()? == closer {
                break;
            }
            cursor.quoted(Syntax)?;
        }
        cursor.at += 1;
        let mut whole = String::new();
        let outcome = self.substitute(cursor.taken(), false, &mut whole);
        match outcome.and_then(|()| if is_section { Ok(()) } else { self.declare(&mut Cursor::new(&whole)) }) {
            Err(Stop::More) => Err(Syntax.into()),
            Ok(()) if is_section => self.section(cursor, whole.trim_start_matches("<![").trim_end_matches('[').trim()),
            outcome => outcome,
        }
    }

    fn section(&mut self, cursor: &mut Cursor, keyword: &str) -> Scan {
        match keyword {
            "INCLUDE" => self.state.included_sections += 1,
            "IGNORE" => {
                let mut depth = 1;
                while depth > 0 {
                    depth = depth + cursor.until("]]>")?.matches("<![").count() - 1;
                }
            }
            _ => return Err(Syntax.into()),
        }
        self.unhandled(cursor.taken())
    }

    fn declare(&self, cursor: &mut Cursor) -> Scan {
        cursor.expect("<!", Syntax)?;
        match cursor.name(Syntax)? {
            "ENTITY" => self.declare_entity(cursor),
            "ATTLIST" => self.declare_attributes(cursor),
            "ELEMENT" => {
                let name = self.spaced_name(cursor, Naming::Qualified)?;
                let model = match cursor.peek()? {
                    '(' => self.model(cursor, true)?,
                    _ if cursor.eat("EMPTY")? => model_node(Model::Empty, 0, None, Vec::new()),
                    _ => cursor.expect("ANY", Syntax).map(|()| model_node(Model::Any, 0, None, Vec::new()))?,
                };
                end(cursor)?;
                self.report_words(&self.parser.element_declaration, cursor.taken(), [text(name), model])
            }
            "NOTATION" => {
                let (name, [system, public]) = (self.spaced_name(cursor, Naming::Plain)?, identifiers(cursor, false)?);
                if system.is_none() && public.is_none() {
                    return cursor.fail(Syntax);
                }
                end(cursor)?;
                let base = text(self.parser.base.borrow().as_deref());
                let arguments = [text(name), base, text(system.as_deref()), text(public.as_deref())];
                self.report_words(&self.parser.notation, cursor.taken(), arguments)
            }
            _ => Err(Syntax.into()),
        }
    }

    fn model(&self, cursor: &mut Cursor, is_outermost: bool) -> Scan<Value> {
        self.vm.check_stack(" in a content model")?;
        let (mut kind, mut name, mut children) = (Model::Name, None, Vec::new());
        if cursor.eat("(")? {
            cursor.space();
            if is_outermost && cursor.eat("#PCDATA")? {
                kind = Model::Mixed;
            } else {
                children.push(self.model(cursor, false)?);
            }
            loop {
                cursor.space();
                kind = match (cursor.peek()?, kind) {
                    (')', _) => break,
                    ('|', Model::Mixed) => Model::Mixed,
                    ('|', Model::Name | Model::Choice) => Model::Choice,
                    (',', Model::Name | Model::Sequence) => Model::Sequence,
                    _ => return cursor.fail(Syntax),
                };
                cursor.at += 1;
                cursor.space();
                children.push(match kind {
                    Model::Mixed => {
                        model_node(Model::Name, 0, Some(self.declared_name(cursor, Naming::Qualified)?), Vec::new())
                    }
                    _ => self.model(cursor, false)?,
                });
            }
            if kind == Model::Mixed
                && !cursor.rest().starts_with(")*")
                && (!children.is_empty() || cursor.rest()[1..].starts_with(['?', '+']))
            {
                return cursor.fail(Syntax);
            }
            cursor.at += 1;
            kind = if kind == Model::Name { Model::Sequence } else { kind };
        } else {
            name = Some(self.declared_name(cursor, Naming::Qualified)?);
        }
        let quantifier = "?*+".find(cursor.peek()?).map_or(0, |index| index + 1);
        cursor.at += quantifier.min(1);
        Ok(model_node(kind, quantifier, name, children))
    }

    fn declare_entity(&self, cursor: &mut Cursor) -> Scan {
        let parser = self.parser;
        cursor.need_space(Syntax)?;
        let is_parameter = cursor.eat("%")?;
        cursor.space();
        let name = self.declared_name(cursor, Naming::Plain)?;
        cursor.need_space(Syntax)?;
        let (identifiers, mut value, mut notation) = (identifiers(cursor, true)?, None, None);
        if identifiers[0].is_none() {
            self.substitute(&unix_lines(cursor.quoted(Syntax)?), true, value.insert(String::new()))?;
        } else if cursor.space() && !is_parameter && cursor.eat("NDATA")? {
            cursor.need_space(Syntax)?;
            notation = Some(self.declared_name(cursor, Naming::Plain)?);
        }
        end(cursor)?;
        let table = if is_parameter { &parser.dtd.parameters } else { &parser.dtd.general };
        let is_predefined = !is_parameter && matches!(name, "lt" | "gt" | "amp" | "quot" | "apos");
        if parser.dtd.is_ignoring.get() || is_predefined || table.borrow().contains_key(name) {
            return self.unhandled_words(cursor.taken());
        }
        self.vm.ensure_room(value.as_deref().room_needed())?;
        let base = parser.base.borrow().clone();
        let [content, origin, system, public] =
            [&value, &base, &identifiers[0], &identifiers[1]].map(|part| text(part.as_deref()));
        parser.dtd.keep(size_of::<Entity>() + cursor.at.max(value.as_ref().map_or(0, String::len)))?;
        let entity = Entity { value, identifiers, base, is_unparsed: notation.is_some(), ..Entity::default() };
        table.borrow_mut().insert(name.to_owned(), Rc::new(entity));
        if notation.is_some() && !parser.unparsed_entity.is_none() {
            return self.report_words(
                &parser.unparsed_entity,
                "",
                [text(name), origin, system, public, text(notation)],
            );
        }
        let arguments = [text(name), Value::int(is_parameter.into()), content, origin, system, public, text(notation)];
        self.report_words(&parser.entity_declaration, cursor.taken(), arguments)
    }

    fn declare_attributes(&self, cursor: &mut Cursor) -> Scan {
        let (handler, dtd) = (&self.parser.attribute_declaration, &self.parser.dtd);
        cursor.need_space(Syntax)?;
        let element = self.declared_name(cursor, Naming::Qualified)?;
        while !cursor.rest().trim_start().starts_with('>') {
            let name = self.spaced_name(cursor, Naming::Qualified)?;
            let mut kind = cursor.take_while(is_name).to_owned();
            match &*kind {
                "" | "NOTATION" => {
                    if !kind.is_empty() {
                        cursor.need_space(Code::InvalidToken)?;
                    }
                    cursor.expect("(", Syntax)?;
                    let choices: Vec<_> = cursor.until(")")?.split('|').map(str::trim).collect();
                    if choices.iter().any(|choice| choice.is_empty() || !choice.chars().all(is_name)) {
                        return cursor.fail(Syntax);
                    }
                    kind = format!("{kind}({})", choices.join("|"));
                }
                "CDATA" | "ID" | "IDREF" | "IDREFS" | "ENTITY" | "ENTITIES" | "NMTOKEN" | "NMTOKENS" => {}
                _ => return cursor.fail(Syntax),
            }
            cursor.need_space(Syntax)?;
            let (is_tokens, mut is_required, mut default) = (kind != "CDATA", cursor.eat("#REQUIRED")?, None);
            if !is_required && !cursor.eat("#IMPLIED")? {
                is_required = cursor.eat("#FIXED")?;
                if is_required {
                    cursor.need_space(Code::InvalidToken)?;
                }
                let value = self.attribute_value(literal(cursor)?)?;
                default = Some(if is_tokens { collapse_spaces(&value) } else { value.into_owned() });
            }
            if dtd.is_ignoring.get() {
                continue;
            }
            dtd.keep(name.len() + default.as_ref().map_or(0, String::len))?;
            let arguments =
                [text(element), text(name), text(&*kind), text(default.as_deref()), Value::int(is_required.into())];
            {
                let mut lists = dtd.attributes.borrow_mut();
                let list = Rc::make_mut(lists.entry(element.to_owned()).or_default());
                if !list.is_tokens.contains_key(name) {
                    list.is_tokens.insert(name.to_owned(), is_tokens);
                    list.defaults.extend(default.map(|value| (name.to_owned(), value)));
                }
            }
            self.report_words(handler, "", arguments)?;
        }
        end(cursor)?;
        if handler.is_none() { self.unhandled_words(cursor.taken()) } else { Ok(()) }
    }
}
