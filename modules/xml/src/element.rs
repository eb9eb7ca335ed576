//! Tags, attributes and namespaces.

use std::borrow::Cow;
use std::collections::HashSet;
use std::rc::Rc;

use scoria_object::prelude::*;

use crate::document::{Phase, Run};
use crate::dtd::Entity;
use crate::errors::Code;

use crate::scan::{Cursor, Reference, Scan, Stop, is_char, is_name_start};

const XML_NAMESPACE: &str = "http://www.w3.org/XML/1998/namespace";
const XMLNS_NAMESPACE: &str = "http://www.w3.org/2000/xmlns/";

/// Covers its strings, and its places in the vectors and tables that a tag passes through.
const ROOM_PER_ATTRIBUTE: usize = 512;

pub struct OpenElement {
    name: String,
    /// The name as a tree's builder saw it. Other handlers may change the settings that it depends on.
    tree_name: Option<Value>,
    declared_prefixes: Vec<String>,
}

type Attribute<'a> = (&'a str, Cow<'a, str>);

/// The index of the first item that equals an earlier one.
fn first_repeat<T: Eq + std::hash::Hash>(mut items: impl ExactSizeIterator<Item = T> + Clone) -> Option<usize> {
    if items.len() <= 8 {
        return items
            .clone()
            .enumerate()
            .position(|(index, item)| items.clone().take(index).any(|other| other == item));
    }
    let mut seen = HashSet::new();
    items.position(|item| !seen.insert(item))
}

/// Whether the parts on either side of a name's first colon are a prefix and a local name.
pub fn is_qualified(prefix: &str, local: &str) -> bool {
    !prefix.is_empty() && local.starts_with(is_name_start) && !local.contains(':')
}

pub fn collapse_spaces(value: &str) -> String {
    let mut collapsed = String::with_capacity(value.len());
    for word in value.split(' ').filter(|word| !word.is_empty()) {
        collapsed.extend([if collapsed.is_empty() { "" } else { " " }, word]);
    }
    collapsed
}

/// A quoted attribute value, as written.
pub fn literal<'a>(cursor: &mut Cursor<'a>) -> Scan<&'a str> {
    let quote @ ('"' | '\'') = cursor.peek()? else { return cursor.fail(Code::InvalidToken) };
    cursor.at += 1;
    let start = cursor.at;
    loop {
        cursor.take_while(|c| is_char(c) && c != quote && c != '<' && c != '&');
        match cursor.peek()? {
            '&' => _ = cursor.reference()?,
            next if next == quote => break,
            _ => return cursor.fail(Code::InvalidToken),
        }
    }
    cursor.at += 1;
    Ok(&cursor.taken()[start..cursor.at - 1])
}

impl Run<'_> {
    /// Replaces the references and white space in a literal.
    pub fn attribute_value<'a>(&self, literal: &'a str) -> Scan<Cow<'a, str>> {
        let is_special = |c| matches!(c, '&' | '<' | '\t' | '\r' | '\n');
        if !literal.bytes().any(|byte| is_special(char::from(byte))) {
            return Ok(literal.into());
        }
        let mut value = String::new();
        let mut stack = vec![(Rc::new(Entity { value: Some(literal.replace("\r\n", " ")), ..Entity::default() }), 0)];
        while let Some((entity, at)) = stack.pop() {
            let mut cursor = Cursor::new(&entity.text()[at..]);
            let plain = cursor.take_while(|c| !is_special(c));
            value.try_reserve(plain.len() + char::MAX.len_utf8()).or_raise(self.vm)?;
            value.push_str(plain);
            let mut inner = None;
            match cursor.peek() {
                Err(_) => {
                    entity.is_open.set(false);
                    continue;
                }
                Ok('<') => return Err(Code::InvalidToken.into()),
                Ok('&') => match cursor.reference() {
                    Ok(Reference::Char(c)) => value.push(c),
                    Ok(Reference::Entity(name)) => inner = self.parser.dtd.general_entity(name)?,
                    Err(_) => return Err(Code::InvalidToken.into()),
                },
                Ok(_) => {
                    value.push(' ');
                    cursor.at += 1;
                }
            }
            stack.push((entity.clone(), at + cursor.at));
            match inner {
                Some(inner) if inner.is_unparsed => return Err(Code::BinaryEntityRef.into()),
                Some(inner) if inner.value.is_none() => return Err(Code::AttributeExternalEntityRef.into()),
                Some(inner) => {
                    self.parser.dtd.open(&inner)?;
                    stack.push((inner, 0));
                }
                None => {}
            }
        }
        Ok(value.into())
    }

    pub fn start_tag(&mut self, cursor: &mut Cursor) -> Scan {
        let (vm, parser) = (self.vm, self.parser);
        let name = cursor.name(Code::InvalidToken)?;
        let mut written = Vec::new();
        let is_empty = loop {
            let is_spaced = cursor.space();
            let is_empty = cursor.eat("/")?;
            if is_empty || !is_spaced || cursor.peek()? == '>' {
                cursor.expect(">", Code::InvalidToken)?;
                break is_empty;
            }
            let (offset, key) = (cursor.at, cursor.name(Code::InvalidToken)?);
            cursor.space();
            cursor.expect("=", Code::InvalidToken)?;
            cursor.space();
            written.try_push(vm, (key, literal(cursor)?, offset))?;
        };
        if self.state.phase == Phase::Prolog {
            self.external_subset()?;
        }
        self.state.phase = Phase::Content;
        vm.ensure_room(written.len() * ROOM_PER_ATTRIBUTE)?;
        if let Some(index) = first_repeat(written.iter().map(|attribute| attribute.0)) {
            return Err(Stop::Bad(Code::DuplicateAttribute, written[index].2));
        }
        let declared = parser.dtd.attributes.borrow().get(name).cloned();
        let mut attributes = Vec::with_capacity(written.len());
        for &(key, literal, _) in &written {
            let value = self.attribute_value(literal)?;
            let is_tokens = declared.as_ref().is_some_and(|list| list.is_tokens.get(key) == Some(&true));
            attributes.push((key, if is_tokens { collapse_spaces(&value).into() } else { value }));
        }
        if let Some(list) = &declared {
            let given: HashSet<_> = written.iter().map(|attribute| attribute.0).collect();
            let missing = list.defaults.iter().filter(|(key, _)| !given.contains(&**key));
            attributes.extend(missing.map(|(key, value)| (&**key, Cow::from(value))));
        }
        let declared_prefixes = self.bind(&attributes)?;
        self.state.elements.try_push(vm, OpenElement { name: name.to_owned(), tree_name: None, declared_prefixes })?;
        if parser.specified_attributes.get() {
            attributes.truncate(written.len());
        }
        if parser.separator.is_some()
            && attributes.iter().any(|(key, _)| key.bytes().any(|byte| byte == b':') || *key == "xmlns")
        {
            attributes.retain(|(key, _)| declared_prefix(key).is_none());
            let resolved: Vec<_> = attributes.iter().map(|(key, _)| self.resolve(key, false)).collect::<Scan<_>>()?;
            if first_repeat(resolved.iter()).is_some() {
                return Err(Code::DuplicateAttribute.into());
            }
        }
        let (name, mut items) = (self.expanded(name, true)?, Vec::with_capacity(attributes.len() * 2));
        for (key, value) in &attributes {
            items.extend([self.expanded(key, false)?, (&**value).try_into_value(vm)?]);
        }
        if let Some(open) = self.state.elements.last_mut().filter(|_| parser.serves_tree.get()) {
            open.tree_name = Some(name.clone());
        }
        let source = if is_empty && !parser.end_element.is_none() { "" } else { cursor.taken() };
        self.report(&parser.start_element, source, || {
            if parser.ordered_attributes.get() {
                return Ok([name, List::from_vec(items).into()]);
            }
            let dict = if items.is_empty() { Dict::new() } else { Dict::with_capacity(items.len() / 2) };
            items.chunks(2).try_for_each(|pair| dict.set(vm, &pair[0], pair[1].clone()))?;
            Ok([name, dict.into()])
        })?;
        if is_empty {
            let start = parser.position.get();
            if !self.is_expanding() && !parser.serves_tree.get() {
                parser.position.set(self.state.input.advance(start, cursor.taken()));
            }
            self.close("")?;
            parser.position.set(start);
        }
        Ok(())
    }

    /// Brings the namespaces that a tag declares into scope.
    fn bind(&mut self, attributes: &[Attribute]) -> Scan<Vec<String>> {
        let mut prefixes = Vec::new();
        let Some(separator) = &self.parser.separator else { return Ok(prefixes) };
        for (prefix, uri) in attributes.iter().filter_map(|(key, uri)| Some((declared_prefix(key)?, &**uri))) {
            // A separator that no URI may hold must not be forged by one.
            let is_forged = |c: char| !c.is_alphanumeric() && !"-._~%!$&'()*+,;=:/?#[]@".contains(c) && uri.contains(c);
            match (prefix, uri) {
                (_, "") if !prefix.is_empty() => Err(Code::UndeclaringPrefix),
                ("xmlns", _) => Err(Code::ReservedPrefixXmlns),
                ("xml", XML_NAMESPACE) => Ok(()),
                ("xml", _) => Err(Code::ReservedPrefixXml),
                (_, XML_NAMESPACE | XMLNS_NAMESPACE) => Err(Code::ReservedNamespaceUri),
                _ if separator.contains(is_forged) => Err(Code::Syntax),
                _ => Ok(()),
            }?;
            self.state.bindings.entry(prefix.to_owned()).or_default().push(uri.to_owned());
            self.state.tree_names = Default::default();
            prefixes.push(prefix.to_owned());
            self.report(&self.parser.start_namespace, "", || {
                Ok([self.name(filled(prefix))?, self.name(filled(uri))?])
            })?;
        }
        Ok(prefixes)
    }

    /// The namespace and local part of a name.
    fn resolve<'a>(&'a self, name: &'a str, is_element: bool) -> Scan<(Option<&'a str>, &'a str)> {
        let bound = |prefix: &str| filled(self.state.bindings.get(prefix)?.last()?);
        match name.split_once(':') {
            None => Ok((if is_element { bound("") } else { None }, name)),
            Some((prefix, local)) if !is_qualified(prefix, local) => Err(Code::InvalidToken.into()),
            Some(("xml", local)) => Ok((Some(XML_NAMESPACE), local)),
            Some((prefix, local)) => Ok((Some(bound(prefix).ok_or(Code::UnboundPrefix)?), local)),
        }
    }

    /// A name as handlers see it.
    fn expanded(&mut self, name: &str, is_element: bool) -> Scan<Value> {
        if let Some(known) = self.state.tree_names[usize::from(is_element)].get(name) {
            return Ok(known.clone());
        }
        let expanded = self.expand_name(name, is_element)?;
        if self.parser.serves_tree.get() {
            self.state.tree_names[usize::from(is_element)].insert(name.to_owned(), expanded.clone());
        }
        Ok(expanded)
    }

    fn expand_name(&self, name: &str, is_element: bool) -> Scan<Value> {
        let Some(separator) = &self.parser.separator else { return Ok(self.name(name)?) };
        let (Some(uri), local) = self.resolve(name, is_element)? else { return Ok(self.name(name)?) };
        let joined = match name.split_once(':') {
            Some((prefix, _)) if self.parser.namespace_prefixes.get() => [uri, local, prefix].join(separator),
            _ if self.parser.serves_tree.get() => ["{", uri, separator, local].concat(),
            _ => [uri, local].join(separator),
        };
        Ok(self.name(&*joined)?)
    }

    pub fn end_tag(&mut self, cursor: &mut Cursor) -> Scan {
        cursor.at += 1;
        let name = cursor.name(Code::InvalidToken)?;
        cursor.space();
        cursor.expect(">", Code::InvalidToken)?;
        match self.state.elements[self.outer_elements()..].last() {
            None => Err(Code::AsyncEntity.into()),
            Some(open) if open.name != name => Err(Stop::Bad(Code::TagMismatch, 2)),
            Some(_) => self.close(cursor.taken()),
        }
    }

    fn close(&mut self, source: &str) -> Scan {
        let open = self.state.elements.pop().ok_or(Code::UnexpectedState)?;
        let name = open.tree_name.map_or_else(|| self.expanded(&open.name, true), Ok)?;
        self.report(&self.parser.end_element, source, || Ok([name]))?;
        for prefix in open.declared_prefixes.iter().rev() {
            self.state.bindings.get_mut(prefix).and_then(Vec::pop);
            self.state.tree_names = Default::default();
            self.report(&self.parser.end_namespace, "", || Ok([self.name(filled(prefix))?]))?;
        }
        if self.state.elements.is_empty() && !self.state.is_entity {
            self.state.phase = Phase::Epilog;
        }
        Ok(())
    }
}

fn filled(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

fn declared_prefix(attribute: &str) -> Option<&str> {
    if attribute == "xmlns" { Some("") } else { attribute.strip_prefix("xmlns:").and_then(filled) }
}
