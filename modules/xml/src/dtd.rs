//! The entities and attribute defaults that a document defines, and the limits on what they may cost.

use std::collections::HashMap;
use std::rc::Rc;

use scoria_object::prelude::*;

use crate::errors::Code;
use crate::scan::Scan;

const MEMORY_THRESHOLD: usize = 64 << 20;
/// Past this many bytes, entities may make a document at most `MAX_AMPLIFICATION` times its size.
const AMPLIFICATION_THRESHOLD: usize = 8 << 20;
const MAX_AMPLIFICATION: f64 = 100.0;

#[derive(Default)]
pub struct Entity {
    /// Empty for an external entity.
    pub value: Option<String>,
    /// System, then public.
    pub identifiers: [Option<String>; 2],
    pub base: Option<String>,
    pub is_unparsed: bool,
    pub is_open: Cell<bool>,
}

impl Entity {
    pub fn text(&self) -> &str {
        self.value.as_deref().unwrap_or_default()
    }
}

#[derive(Clone, Default)]
pub struct AttributeList {
    pub is_tokens: HashMap<String, bool>,
    pub defaults: Vec<(String, String)>,
}

type Table<T> = RefCell<HashMap<String, Rc<T>>>;

/// Shared with the parsers of external entities, so never borrowed while a handler runs.
#[derive(Default)]
pub struct Dtd {
    pub general: Table<Entity>,
    pub parameters: Table<Entity>,
    pub attributes: Table<AttributeList>,
    pub is_standalone: Cell<bool>,
    /// Whether there may be declarations that have not been read.
    pub is_partial: Cell<bool>,
    /// Declarations after an unread parameter entity do not count, as it might have overridden them.
    pub is_ignoring: Cell<bool>,
    pub entity_parsers: Cell<usize>,
    /// On the text that is parsed, entities included.
    pub expansion_limit: Limit,
    /// On the memory that the parser keeps.
    pub memory_limit: Limit,
    kept_bytes: Cell<usize>,
    document_bytes: Cell<usize>,
    total_bytes: Cell<usize>,
}

/// How far something may outgrow the document, once it is past a size. Empty parts have their defaults.
#[derive(Default)]
pub struct Limit {
    pub threshold: Cell<Option<usize>>,
    pub factor: Cell<Option<f64>>,
}

impl Limit {
    fn is_breached(&self, amount: usize, document: usize, default_threshold: usize) -> bool {
        amount > self.threshold.get().unwrap_or(default_threshold)
            && amount as f64 > document as f64 * self.factor.get().unwrap_or(MAX_AMPLIFICATION)
    }
}

impl Dtd {
    /// Accounts for a declaration's memory, which comes on top of the parser's own.
    pub fn keep(&self, bytes: usize) -> Scan {
        self.kept_bytes.update(|count| count + bytes);
        let kept = size_of::<crate::parser::Parser>() + self.kept_bytes.get();
        let is_breach = self.memory_limit.is_breached(kept, self.document_bytes.get(), MEMORY_THRESHOLD);
        if is_breach { Err(Code::NoMemory.into()) } else { Ok(()) }
    }

    pub fn count(&self, bytes: usize, is_entity: bool) -> Scan {
        self.document_bytes.update(|count| count + if is_entity { 0 } else { bytes });
        self.total_bytes.update(|count| count + bytes);
        let (own, total) = (self.document_bytes.get(), self.total_bytes.get());
        let is_breach = self.expansion_limit.is_breached(total, own, AMPLIFICATION_THRESHOLD);
        if is_breach { Err(Code::AmplificationLimitBreach.into()) } else { Ok(()) }
    }

    pub fn open(&self, entity: &Entity) -> Scan {
        if entity.is_open.replace(true) {
            Err(Code::RecursiveEntityRef.into())
        } else {
            self.count(entity.text().len(), true)
        }
    }

    pub fn general_entity(&self, name: &str) -> Scan<Option<Rc<Entity>>> {
        match self.general.borrow().get(name) {
            None if !self.is_partial.get() || self.is_standalone.get() => Err(Code::UndefinedEntity.into()),
            found => Ok(found.cloned()),
        }
    }
}
