//! The parsing loop, and the tokens other than tags and declarations.
//!
//! A token is scanned whole before it has any effect, so an incomplete one is simply scanned again
//! later. Open elements and entities are kept on the heap, so nesting uses no stack.

use std::collections::HashMap;
use std::mem::take;
use std::rc::Rc;

use scoria_object::prelude::*;

use crate::dtd::Entity;
use crate::element::OpenElement;
use crate::errors::Code;
use crate::input::Input;
use crate::parser::{Parser, text};
use crate::scan::{Cursor, Reference, Scan, Stop, declaration, is_char, is_name, is_space, unix_lines};

/// Text in an encoding other than UTF-8 reaches handlers at most this many bytes at a time.
const CONVERTED_PIECE: usize = 1024;

/// Long input is decoded and parsed this many bytes at a time, so that it is never copied whole.
const FED_PIECE: usize = 1 << 20;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Phase {
    #[default]
    Prolog,
    Subset,
    AfterDoctype,
    Content,
    Cdata,
    Epilog,
    Finished,
}

struct Expansion {
    entity: Rc<Entity>,
    at: usize,
    open_elements: usize,
}

#[derive(Default)]
pub struct State {
    pub input: Input,
    pending: String,
    /// The length of `pending` when it last held only part of a token.
    stalled_at: usize,
    pub phase: Phase,
    has_begun: bool,
    /// Whether this is an external entity, not the document.
    pub is_entity: bool,
    pub elements: Vec<OpenElement>,
    /// The strings for the attribute names and the element names met under the current bindings.
    pub tree_names: [foldhash::HashMap<String, Value>; 2],
    pub bindings: HashMap<String, Vec<String>>,
    pub included_sections: usize,
    /// The system and public identifiers of the external subset.
    pub subset: Option<[Option<String>; 2]>,
    expansions: Vec<Expansion>,
}

impl State {
    pub fn new(vm: &Vm, encoding: Option<&str>) -> PyResult<Self> {
        let mut state = Self::default();
        vm.ensure_room(encoding.map_or(0, str::len))?;
        state.input.forced = encoding.map(str::to_owned);
        Ok(state)
    }

    /// For an external entity. One with no context holds declarations.
    pub fn for_entity(vm: &Vm, encoding: Option<&str>, context: Option<&str>) -> PyResult<Self> {
        vm.ensure_room(context.map_or(0, str::len))?;
        let bindings = context.unwrap_or_default().split('\x0C').filter_map(|binding| binding.split_once('='));
        Ok(Self {
            is_entity: true,
            phase: if context.is_some() { Phase::Content } else { Phase::Subset },
            bindings: bindings.map(|(prefix, uri)| (prefix.to_owned(), vec![uri.to_owned()])).collect(),
            ..Self::new(vm, encoding)?
        })
    }
}

/// One call of `Parse`.
pub struct Run<'a> {
    pub vm: &'a Vm,
    pub parser: &'a Parser,
    pub state: &'a mut State,
}

impl Run<'_> {
    pub fn feed(&mut self, bytes: &[u8], is_final: bool) -> Scan {
        if self.state.phase == Phase::Finished {
            return Err(Code::Finished.into());
        }
        self.parser.dtd.count(bytes.len(), self.state.is_entity)?;
        let (earlier, last) = bytes.split_at(bytes.len().saturating_sub(1) / FED_PIECE * FED_PIECE);
        for piece in earlier.chunks(FED_PIECE) {
            match self.feed_piece(piece, false, true) {
                Ok(()) | Err(Stop::More) => {}
                failure => return failure,
            }
        }
        self.feed_piece(last, is_final, !is_final && earlier.is_empty() && self.parser.defers.get())
    }

    fn feed_piece(&mut self, bytes: &[u8], is_final: bool, may_wait: bool) -> Scan {
        let state = &mut *self.state;
        state.input.undecoded.try_extend(self.vm, bytes)?;
        state.input.decode(self.vm, &mut state.pending, is_final, state.is_entity)?;
        // Waiting for a long token to double keeps the total time linear.
        if may_wait && state.pending.len() < state.stalled_at * 2 {
            return Ok(());
        }
        // Any part of the text may become a string, after a few copies. Short tags that stay open take more.
        let copies = state.pending.as_str().room_needed() + 3 * state.pending.len();
        self.vm.ensure_room(copies.max(16 * bytes.len()))?;
        let buffer = Rc::new(take(&mut state.pending));
        self.parser.buffer.replace(Some(buffer.clone()));
        self.parser.offset.set(0);
        let outcome = self.tokens(&buffer, is_final);
        self.parser.buffer.take();
        let (state, used) = (&mut *self.state, self.parser.offset.get());
        state.pending = Rc::unwrap_or_clone(buffer);
        state.pending.drain(..used);
        state.stalled_at = if used == 0 { state.pending.len() } else { 0 };
        if !is_final || !matches!(outcome, Err(Stop::More)) {
            return outcome;
        }
        let code = match std::mem::replace(&mut state.phase, Phase::Finished) {
            Phase::Cdata => Code::UnclosedCdataSection,
            _ if state.input.undecoded.len() > usize::from(!state.input.is_utf8()) => Code::PartialChar,
            _ if !state.pending.is_empty() || !state.input.undecoded.is_empty() => Code::UnclosedToken,
            Phase::Epilog => return Ok(()),
            _ if !state.is_entity => Code::NoElements,
            _ if state.included_sections > 0 => Code::IncompletePe,
            _ if state.elements.is_empty() => return Ok(()),
            _ => Code::AsyncEntity,
        };
        Err(code.into())
    }

    fn advance(&self, passed: &str) {
        self.parser.position.set(self.state.input.advance(self.parser.position.get(), passed));
        self.parser.offset.set(self.parser.offset.get() + passed.len());
    }

    fn tokens(&mut self, buffer: &str, is_final: bool) -> Scan {
        if self.parser.position.get().byte == 0 && buffer.starts_with('\u{FEFF}') {
            self.advance("\u{FEFF}");
        }
        let mut at = self.parser.offset.get();
        loop {
            let rest = &buffer[at..];
            // A tree's builder cannot ask for the position, so its tags and text are counted in bulk. Only a reference
            // can lead to an error that is raised on the spot.
            let is_quiet =
                self.parser.serves_tree.get() && self.state.phase == Phase::Content && !rest.starts_with('&');
            if !is_quiet {
                self.advance(&buffer[self.parser.offset.get()..at]);
            }
            let mut cursor = Cursor::new(rest);
            let outcome = self.token(&mut cursor, is_final);
            if let Err(stop) = outcome {
                self.advance(&buffer[self.parser.offset.get()..at]);
                if let Stop::Bad(_, offset) = stop {
                    self.advance(rest.get(..offset).unwrap_or_default());
                }
                return Err(stop);
            }
            self.state.has_begun = true;
            self.expand()?;
            at += cursor.at;
        }
    }

    pub fn is_expanding(&self) -> bool {
        !self.state.expansions.is_empty()
    }

    /// How many of the open elements the current entity may not close.
    pub fn outer_elements(&self) -> usize {
        self.state.expansions.last().map_or(0, |expansion| expansion.open_elements)
    }

    pub fn enter(&mut self, entity: Rc<Entity>) -> Scan {
        self.parser.dtd.open(&entity)?;
        self.state.expansions.push(Expansion { entity, at: 0, open_elements: self.state.elements.len() });
        Ok(())
    }

    /// Parses the text of the entities that have been entered.
    fn expand(&mut self) -> Scan {
        while let Some(top) = self.state.expansions.last() {
            let (entity, index) = (top.entity.clone(), self.state.expansions.len() - 1);
            let mut cursor = Cursor::new(&entity.text()[top.at..]);
            if cursor.rest().is_empty() {
                if top.open_elements != self.state.elements.len() || self.state.phase == Phase::Cdata {
                    return Err(Code::AsyncEntity.into());
                }
                entity.is_open.set(false);
                self.state.expansions.pop();
                continue;
            }
            match self.token(&mut cursor, true) {
                Err(Stop::More) => return Err(Code::UnclosedToken.into()),
                outcome => outcome?,
            }
            self.state.expansions[index].at += cursor.at;
        }
        Ok(())
    }

    /// Calls `handler`, or gives the source to the default handler if there is none.
    pub fn report<const N: usize>(
        &self,
        handler: &Field,
        source: &str,
        arguments: impl FnOnce() -> PyResult<[Value; N]>,
    ) -> Scan {
        if handler.is_none() {
            return self.unhandled(source);
        }
        self.parser.call(self.vm, handler, &arguments()?)?;
        Ok(())
    }

    pub fn unhandled(&self, source: &str) -> Scan {
        let handler = self.parser.default_handler();
        if !handler.is_none() && !source.is_empty() {
            self.parser.call(self.vm, handler, &[text(source)])?;
        }
        Ok(())
    }

    pub fn name<'n>(&self, name: impl Into<Option<&'n str>>) -> PyResult {
        self.parser.interned(self.vm, text(name))
    }

    fn characters(&self, mut data: &str, source: &str) -> Scan {
        if self.parser.characters.is_none() {
            return self.unhandled(source);
        }
        while !data.is_empty() {
            let length =
                if self.state.input.is_utf8() { data.len() } else { data.floor_char_boundary(CONVERTED_PIECE) };
            self.parser.add_text(self.vm, &data[..length])?;
            data = &data[length..];
        }
        Ok(())
    }

    fn token(&mut self, cursor: &mut Cursor, is_final: bool) -> Scan {
        self.vm.check_signals()?;
        let (first, phase) = (cursor.peek()?, self.state.phase);
        match (phase, first) {
            (Phase::Content, '&') => self.reference(cursor),
            (Phase::Cdata, _) => self.character_data(cursor, is_final),
            (_, '<') => self.markup(cursor),
            (Phase::Content, _) => self.character_data(cursor, is_final),
            _ if is_space(first) => self.unhandled(cursor.take_while(is_space)),
            (Phase::Subset, _) => self.subset_token(cursor),
            _ => {
                let is_word = !cursor.take_while(is_name).is_empty();
                match cursor.peek() {
                    Err(_) if !is_final => Err(Stop::More),
                    Ok(next) if !(is_word && is_space(next) || ">)[,|%\"'".contains(next)) => {
                        cursor.fail(Code::InvalidToken)
                    }
                    _ if phase == Phase::Epilog => Err(Code::JunkAfterDocElement.into()),
                    _ => Err(Code::Syntax.into()),
                }
            }
        }
    }

    fn character_data(&mut self, cursor: &mut Cursor, is_final: bool) -> Scan {
        let (rest, is_cdata) = (cursor.rest(), self.state.phase == Phase::Cdata);
        if !is_final && matches!(rest, "\r" | "]" | "]]") {
            return Err(Stop::More);
        }
        if rest.starts_with("]]>") {
            if !is_cdata {
                return Err(Stop::Bad(Code::InvalidToken, 2));
            }
            (cursor.at, self.state.phase) = (3, Phase::Content);
            return self.report(&self.parser.end_cdata, "]]>", || Ok([]));
        }
        // Expat reports each line break by itself, which cannot be seen when the text is gathered.
        let joins_lines = self.parser.serves_tree.get() && self.parser.buffer_text.get();
        if rest.starts_with('\r') || rest.starts_with('\n') && !joins_lines {
            cursor.at = 1 + usize::from(rest.starts_with("\r\n"));
            // A return inside an entity came from a character reference, and so is kept.
            return self.characters(if self.is_expanding() { cursor.taken() } else { "\n" }, cursor.taken());
        }
        loop {
            cursor.take_while(|c| match c {
                '\r' | ']' => false,
                '\n' => joins_lines,
                '<' | '&' => is_cdata,
                _ => is_char(c),
            });
            let rest = cursor.rest();
            if !rest.starts_with(']') || rest.starts_with("]]>") || !is_final && matches!(rest, "]" | "]]") {
                break;
            }
            cursor.at += 1;
        }
        if cursor.at == 0 { cursor.fail(Code::InvalidToken) } else { self.characters(cursor.taken(), cursor.taken()) }
    }

    /// With namespaces in use, only elements and attributes have colons in their names. `start` is the name's offset.
    fn without_colon<'n>(&self, name: &'n str, start: usize) -> Scan<&'n str> {
        match name.find(':').filter(|_| self.parser.separator.is_some()) {
            Some(offset) => Err(Stop::Bad(Code::InvalidToken, start + offset)),
            None => Ok(name),
        }
    }

    fn reference(&mut self, cursor: &mut Cursor) -> Scan {
        let name = match cursor.reference()? {
            Reference::Char(c) => return self.characters(c.encode_utf8(&mut [0; 4]), cursor.taken()),
            Reference::Entity(name) => self.without_colon(name, "&".len())?,
        };
        let parser = self.parser;
        match parser.dtd.general_entity(name)? {
            Some(entity) if entity.is_unparsed => Err(Code::BinaryEntityRef.into()),
            Some(entity) if entity.value.is_none() => {
                if parser.external_entity.is_none() {
                    return self.unhandled(cursor.taken());
                }
                let bindings = self.state.bindings.iter();
                let context: String =
                    bindings.filter_map(|(prefix, uris)| Some(format!("{prefix}={}\x0C", uris.last()?))).collect();
                self.load(&entity, Some(&(context + name)))
            }
            Some(entity) if parser.expands.get() => self.enter(entity),
            _ => self.report(&parser.skipped_entity, cursor.taken(), || Ok([self.name(name)?, Value::int(0)])),
        }
    }

    /// Asks the program to parse an external entity.
    pub fn load(&self, entity: &Entity, context: Option<&str>) -> Scan {
        let [system, public] = &entity.identifiers;
        let arguments = [text(context), text(entity.base.as_deref()), text(system.as_deref()), text(public.as_deref())];
        self.parser.dtd.open(entity)?;
        let outcome = self.require(&self.parser.external_entity, &arguments, Code::ExternalEntityHandling);
        entity.is_open.set(false);
        outcome
    }

    /// Fails with `code` if there is a handler and it returns zero.
    pub fn require(&self, handler: &Field, arguments: &[Value], code: Code) -> Scan {
        match self.parser.call(self.vm, handler, arguments)? {
            Some(answer) if self.vm.to_saturated_index(&answer)? == 0 => Err(code.into()),
            _ => Ok(()),
        }
    }

    fn markup(&mut self, cursor: &mut Cursor) -> Scan {
        let phase = self.state.phase;
        cursor.at = 1;
        match cursor.peek()? {
            '?' => self.instruction(cursor),
            '!' if cursor.eat("!--")? => {
                let comment = cursor.until("--")?;
                cursor.expect(">", Code::InvalidToken)?;
                self.report(&self.parser.comment, cursor.taken(), || Ok([text(&*unix_lines(comment))]))
            }
            '/' if phase == Phase::Content => self.end_tag(cursor),
            '/' => cursor.fail(Code::InvalidToken),
            _ if phase == Phase::Epilog => Err(Code::JunkAfterDocElement.into()),
            _ if phase == Phase::Subset => self.markup_declaration(cursor),
            '!' if phase == Phase::Content => {
                cursor.at += 1;
                if cursor.eat("-")? {
                    return cursor.fail(Code::InvalidToken);
                }
                ["[", "C", "D", "A", "T", "A", "["]
                    .iter()
                    .try_for_each(|next| cursor.expect(next, Code::InvalidToken))?;
                self.state.phase = Phase::Cdata;
                self.report(&self.parser.start_cdata, cursor.taken(), || Ok([]))
            }
            '!' if phase == Phase::Prolog && cursor.eat("!DOCTYPE")? => self.doctype(cursor),
            '!' => Err(Code::Syntax.into()),
            _ => self.start_tag(cursor),
        }
    }

    fn instruction(&mut self, cursor: &mut Cursor) -> Scan {
        cursor.at += 1;
        let target = self.without_colon(cursor.name(Code::InvalidToken)?, "<?".len())?;
        if target != "xml" && target.eq_ignore_ascii_case("xml") {
            return cursor.fail(Code::InvalidToken);
        }
        let data =
            if cursor.space() { cursor.until("?>")? } else { cursor.expect("?>", Code::InvalidToken).map(|()| "")? };
        if target != "xml" {
            return self.report(&self.parser.instruction, cursor.taken(), || {
                Ok([self.name(target)?, text(&*unix_lines(data))])
            });
        }
        if self.state.has_begun {
            return Err(if self.state.phase == Phase::Epilog {
                Code::JunkAfterDocElement
            } else {
                Code::MisplacedXmlPi
            }
            .into());
        }
        let (version, encoding, standalone) = match declaration(cursor.taken(), self.state.is_entity) {
            Err(Stop::More) => return Err(Code::XmlDecl.into()),
            outcome => outcome?,
        };
        self.parser.dtd.is_standalone.update(|was| was || standalone == 1);
        self.report(&self.parser.xml_declaration, cursor.taken(), || {
            Ok([text(version), text(encoding), Value::int(standalone)])
        })
    }
}
