//! Checks the compiler's code words and recovers the tree that they were flattened from.

use crate::CompileError::{self, InvalidCode};
use crate::class::{Category, CharSet, Class, Item, Rules};
use crate::symbols::{END, Symbols, symbol_of};
use crate::{MAX_GROUPS, MAX_REPEAT};
use std::collections::HashMap;

/// Every pass over the tree recurses, so its depth is bounded here.
const MAX_DEPTH: usize = 1000;

macro_rules! opcodes {
    ($($name:ident)*) => {
        /// Numbered as in `re._constants`.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Op { $($name),* }
        const OPS: &[Op] = &[$(Op::$name),*];
    };
}

opcodes! {
    Failure Success Any AnyAll Assert AssertNot At Branch Category Charset BigCharset GroupRef GroupRefExists In Info
    Jump Literal Mark MaxUntil MinUntil NotLiteral Negate Range Repeat RepeatOne Subpattern MinRepeatOne AtomicGroup
    PossessiveRepeat PossessiveRepeatOne GroupRefIgnore InIgnore LiteralIgnore NotLiteralIgnore GroupRefLocIgnore
    InLocIgnore LiteralLocIgnore NotLiteralLocIgnore GroupRefUniIgnore InUniIgnore LiteralUniIgnore NotLiteralUniIgnore
    RangeUniIgnore
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Anchor {
    Start,
    LineStart,
    /// `$`: the end, or before a final newline.
    End,
    LineEnd,
    TextEnd,
    Boundary {
        rules: Rules,
        expected: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Greed {
    Greedy,
    Lazy,
    Possessive,
}

#[derive(Clone, Copy)]
pub struct Bounds {
    pub min: u32,
    pub max: u32,
}

impl Bounds {
    #[inline(always)]
    pub fn limit(self) -> usize {
        if self.max == MAX_REPEAT { usize::MAX } else { self.max as usize }
    }
}

pub enum Node {
    Fail,
    Char(u32),
    Class(u32),
    LocaleSet(Box<CharSet>),
    Anchor(Anchor),
    /// Records the position in a capture slot: even ones open a group and odd ones close it.
    Mark(u32),
    Branch(Vec<Vec<Node>>),
    Run {
        class: u32,
        bounds: Bounds,
        greed: Greed,
    },
    Loop {
        body: Vec<Node>,
        bounds: Bounds,
        lazy: bool,
    },
    Atomic(Vec<Node>),
    Look {
        body: Vec<Node>,
        behind: u32,
        negated: bool,
    },
    Backreference {
        slot: u32,
        fold: Option<Rules>,
    },
    IfGroup {
        slot: u32,
        then: Vec<Node>,
        otherwise: Vec<Node>,
    },
}

#[derive(Default)]
pub struct Tree {
    pub root: Vec<Node>,
    pub classes: Vec<Class>,
    /// Whether matching reads the captures, through a backreference or a conditional.
    pub reads_groups: bool,
}

impl Tree {
    /// What must be at the current position for `nodes` to match and then be followed by one of `follow`.
    pub fn first(&self, nodes: &[Node], follow: Symbols) -> Symbols {
        let mut first = Symbols::NONE;
        for node in nodes {
            let (symbols, may_be_empty) = self.opening(node);
            first = first | symbols;
            if !may_be_empty {
                return first;
            }
        }
        first | follow
    }

    pub fn may_be_empty(&self, nodes: &[Node]) -> bool {
        self.opening_of_all(nodes).1
    }

    fn opening_of_all(&self, nodes: &[Node]) -> (Symbols, bool) {
        // No character can be the end, so that symbol comes through only by way of an empty match.
        let first = self.first(nodes, Symbols::of([END]));
        (first & Symbols::CHARACTERS, first.contains(END))
    }

    /// The characters that a match of `node` can begin with, and whether it can be empty.
    fn opening(&self, node: &Node) -> (Symbols, bool) {
        let either = |left: (Symbols, bool), right: (Symbols, bool)| (left.0 | right.0, left.1 || right.1);
        match node {
            Node::Fail => (Symbols::NONE, false),
            Node::Char(code) => (Symbols::of([symbol_of(*code)]), false),
            Node::Class(class) => (self.classes[*class as usize].symbols, false),
            Node::LocaleSet(_) => (Symbols::CHARACTERS, false),
            Node::Anchor(_) | Node::Mark(_) | Node::Look { .. } => (Symbols::NONE, true),
            Node::Backreference { .. } => (Symbols::CHARACTERS, true),
            Node::Run { class, bounds, .. } => (self.classes[*class as usize].symbols, bounds.min == 0),
            Node::Loop { body, bounds, .. } => either(self.opening_of_all(body), (Symbols::NONE, bounds.min == 0)),
            Node::Atomic(body) => self.opening_of_all(body),
            Node::IfGroup { then, otherwise, .. } => either(self.opening_of_all(then), self.opening_of_all(otherwise)),
            Node::Branch(arms) => arms.iter().map(|arm| self.opening_of_all(arm)).fold((Symbols::NONE, false), either),
        }
    }
}

type Result<T> = std::result::Result<T, CompileError>;

fn require(condition: bool) -> Result<()> {
    if condition { Ok(()) } else { Err(InvalidCode) }
}

#[derive(Clone, Copy)]
struct Words<'a>(&'a [u32]);

impl<'a> Words<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [u32]> {
        self.0.split_off(..count).ok_or(InvalidCode)
    }

    fn word(&mut self) -> Result<u32> {
        Ok(self.take(1)?[0])
    }

    fn op(&mut self) -> Result<Op> {
        OPS.get(self.word()? as usize).copied().ok_or(InvalidCode)
    }

    /// Reads a length, which counts itself, and the words that it covers.
    fn block(&mut self) -> Result<Words<'a>> {
        let length = self.word()?.checked_sub(1).ok_or(InvalidCode)?;
        self.take(length as usize).map(Words)
    }

    fn ending_with(self, last: Op) -> Result<Words<'a>> {
        self.0.strip_suffix(&[last as u32]).map(Words).ok_or(InvalidCode)
    }

    fn bounds(&mut self) -> Result<Bounds> {
        let bounds = Bounds { min: self.word()?, max: self.word()? };
        require(bounds.min <= bounds.max).map(|()| bounds)
    }

    fn anchor(&mut self) -> Result<Anchor> {
        let boundary = |rules, expected| Anchor::Boundary { rules, expected };
        Ok(match self.word()? {
            0 | 2 => Anchor::Start,
            1 => Anchor::LineStart,
            5 => Anchor::End,
            6 => Anchor::LineEnd,
            7 => Anchor::TextEnd,
            code @ (3 | 4) => boundary(Rules::Ascii, code == 3),
            code @ (8 | 9) => boundary(Rules::Locale, code == 8),
            code @ (10 | 11) => boundary(Rules::Unicode, code == 10),
            _ => return Err(InvalidCode),
        })
    }

    fn category(&mut self) -> Result<Item> {
        const ORDER: [Category; 4] = [Category::Digit, Category::Space, Category::Word, Category::LineBreak];
        let code = self.word()? as usize;
        let (category, rules) = match code / 2 {
            pair @ 0..4 => (ORDER[pair], Rules::Ascii),
            4 => (Category::Word, Rules::Locale),
            pair @ 5..9 => (ORDER[pair - 5], Rules::Unicode),
            _ => return Err(InvalidCode),
        };
        Ok(Item::Category { category, rules, negated: code % 2 == 1 })
    }

    fn char_set(&mut self, fold: Option<Rules>) -> Result<CharSet> {
        let mut words = self.block()?.ending_with(Op::Failure)?;
        let mut set = CharSet { items: Vec::new(), negated: false, fold };
        while !words.0.is_empty() {
            match words.op()? {
                Op::Negate => set.negated = !set.negated,
                Op::Literal => set.items.push(words.word().map(|code| Item::Range(code, code))?),
                Op::Range => set.items.push(Item::Range(words.word()?, words.word()?)),
                Op::RangeUniIgnore => set.items.push(Item::CaselessRange(words.word()?, words.word()?)),
                Op::Category => set.items.push(words.category()?),
                Op::Charset => set.items.push(Item::Bitmap(words.take(8)?.into())),
                Op::BigCharset => {
                    let blocks = words.word()?;
                    let table = words.take(64 + 8 * blocks as usize)?;
                    require(
                        table[..64].iter().flat_map(|word| word.to_ne_bytes()).all(|block| u32::from(block) < blocks),
                    )?;
                    set.items.push(Item::BlockBitmap(table.into()));
                }
                _ => return Err(InvalidCode),
            }
        }
        Ok(set)
    }
}

#[derive(Default)]
struct Decoder {
    tree: Tree,
    known_classes: HashMap<CharSet, u32>,
    groups: usize,
    depth: usize,
}

pub fn decode(code: &[u32], groups: usize) -> Result<Tree> {
    require(groups <= MAX_GROUPS)?;
    let mut decoder = Decoder { groups, ..Decoder::default() };
    let root = decoder.sequence(Words(code).ending_with(Op::Success)?)?;
    Ok(Tree { root, ..decoder.tree })
}

impl Decoder {
    fn sequence(&mut self, words: Words) -> Result<Vec<Node>> {
        let (nodes, jump) = self.sequence_and_jump(words)?;
        require(jump.is_none()).map(|()| nodes)
    }

    /// Decodes nodes that may end with a jump, and gives the number of words that it skips.
    fn sequence_and_jump(&mut self, mut words: Words) -> Result<(Vec<Node>, Option<usize>)> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(CompileError::TooDeep);
        }
        let (mut nodes, mut jump) = (Vec::new(), None);
        while !words.0.is_empty() {
            require(jump.is_none())?;
            match words.op()? {
                // The compiler's search hints go unused: the prefilter works out its own.
                Op::Info => words.block().map(drop)?,
                Op::Jump => jump = Some(words.word()?.checked_sub(1).ok_or(InvalidCode)? as usize),
                op => nodes.push(self.node(op, &mut words)?),
            }
        }
        self.depth -= 1;
        Ok((nodes, jump))
    }

    fn node(&mut self, op: Op, words: &mut Words) -> Result<Node> {
        Ok(match op {
            Op::Branch => {
                let (mut arms, mut length_after) = (Vec::new(), None);
                while words.0.first() != Some(&0) {
                    let (arm, jump) = self.sequence_and_jump(words.block()?)?;
                    let target = jump.and_then(|jump| words.0.len().checked_sub(jump)).ok_or(InvalidCode)?;
                    require(*length_after.get_or_insert(target) == target)?;
                    arms.push(arm);
                }
                words.word()?;
                require(length_after == Some(words.0.len()))?;
                Node::Branch(arms)
            }
            Op::Repeat | Op::PossessiveRepeat => {
                let mut block = words.block()?;
                let bounds = block.bounds()?;
                let greed = match (op, words.op()?) {
                    (Op::Repeat, Op::MaxUntil) => Greed::Greedy,
                    (Op::Repeat, Op::MinUntil) => Greed::Lazy,
                    (Op::PossessiveRepeat, Op::Success) => Greed::Possessive,
                    _ => return Err(InvalidCode),
                };
                self.repeat(block, bounds, greed)?
            }
            Op::RepeatOne | Op::MinRepeatOne | Op::PossessiveRepeatOne => {
                let mut block = words.block()?.ending_with(Op::Success)?;
                let bounds = block.bounds()?;
                let greed = match op {
                    Op::RepeatOne => Greed::Greedy,
                    Op::MinRepeatOne => Greed::Lazy,
                    _ => Greed::Possessive,
                };
                self.repeat(block, bounds, greed)?
            }
            Op::AtomicGroup => Node::Atomic(self.sequence(words.block()?.ending_with(Op::Success)?)?),
            Op::Assert | Op::AssertNot => {
                let mut block = words.block()?.ending_with(Op::Success)?;
                Node::Look { behind: block.word()?, body: self.sequence(block)?, negated: op == Op::AssertNot }
            }
            Op::GroupRefExists => {
                let slot = self.referenced_slot(words)?;
                let length = words.word()?.checked_sub(2).ok_or(InvalidCode)?;
                let (then, jump) = self.sequence_and_jump(Words(words.take(length as usize)?))?;
                Node::IfGroup { slot, then, otherwise: self.sequence(Words(words.take(jump.unwrap_or(0))?))? }
            }
            _ => self.leaf(op, words)?,
        })
    }

    #[inline(never)]
    fn leaf(&mut self, op: Op, words: &mut Words) -> Result<Node> {
        let fold = match op {
            Op::GroupRefIgnore | Op::InIgnore | Op::LiteralIgnore | Op::NotLiteralIgnore => Some(Rules::Ascii),
            Op::GroupRefLocIgnore | Op::InLocIgnore | Op::LiteralLocIgnore | Op::NotLiteralLocIgnore => {
                Some(Rules::Locale)
            }
            Op::GroupRefUniIgnore | Op::InUniIgnore | Op::LiteralUniIgnore | Op::NotLiteralUniIgnore => {
                Some(Rules::Unicode)
            }
            _ => None,
        };
        let single = |code, negated| CharSet { items: vec![Item::Range(code, code)], negated, fold };
        let set = match op {
            Op::Failure => return Ok(Node::Fail),
            Op::Literal => return words.word().map(Node::Char),
            Op::At => return words.anchor().map(Node::Anchor),
            Op::Mark => {
                let slot = words.word()?;
                return require((slot as usize) < 2 * self.groups).map(|()| Node::Mark(slot + 2));
            }
            Op::GroupRef | Op::GroupRefIgnore | Op::GroupRefLocIgnore | Op::GroupRefUniIgnore => {
                return Ok(Node::Backreference { slot: self.referenced_slot(words)?, fold });
            }
            Op::Any => single(b'\n'.into(), true),
            Op::AnyAll => CharSet { items: Vec::new(), negated: true, fold },
            Op::Category => CharSet { items: vec![words.category()?], negated: false, fold },
            Op::In | Op::InIgnore | Op::InLocIgnore | Op::InUniIgnore => words.char_set(fold)?,
            Op::LiteralIgnore | Op::LiteralLocIgnore | Op::LiteralUniIgnore => single(words.word()?, false),
            Op::NotLiteral | Op::NotLiteralIgnore | Op::NotLiteralLocIgnore | Op::NotLiteralUniIgnore => {
                single(words.word()?, true)
            }
            _ => return Err(InvalidCode),
        };
        Ok(if set.depends_on_locale() { Node::LocaleSet(Box::new(set)) } else { Node::Class(self.class(set)) })
    }

    fn referenced_slot(&mut self, words: &mut Words) -> Result<u32> {
        self.tree.reads_groups = true;
        let group = words.word()?;
        require((group as usize) < self.groups).map(|()| 2 * group + 2)
    }

    #[inline(never)]
    fn class(&mut self, set: CharSet) -> u32 {
        *self.known_classes.entry(set).or_insert_with_key(|set| {
            self.tree.classes.push(Class::new(set.clone()));
            self.tree.classes.len() as u32 - 1
        })
    }

    fn repeat(&mut self, words: Words, bounds: Bounds, greed: Greed) -> Result<Node> {
        let body = self.sequence(words)?;
        Ok(match (&body[..], greed) {
            (&[Node::Class(class)], _) => Node::Run { class, bounds, greed },
            (&[Node::Char(code)], _) => {
                let class = self.class(CharSet { items: vec![Item::Range(code, code)], negated: false, fold: None });
                Node::Run { class, bounds, greed }
            }
            // In `re`, a possessive loop does not go back into an earlier iteration even to reach its minimum.
            (_, Greed::Possessive) => {
                Node::Atomic(vec![Node::Loop { body: vec![Node::Atomic(body)], bounds, lazy: false }])
            }
            _ => Node::Loop { body, bounds, lazy: greed == Greed::Lazy },
        })
    }
}
