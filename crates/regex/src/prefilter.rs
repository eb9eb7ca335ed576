//! Finds the places where a match could start, much faster than trying each one.

use crate::decode::{Anchor, Bounds, Greed, Node, Tree};
use crate::symbols::{END, HIGH, Symbols, symbol_of};
use crate::{MAX_REPEAT, Unit};
use memchr::memmem;

/// The shift-and scan follows this many alternatives for this many characters, in one 64-bit word.
const LANES: usize = 8;
const LANE_LENGTH: usize = 8;

pub struct Prefilter {
    /// The pattern can match only at the start of the subject.
    pub anchored: bool,
    /// The pattern opens with an unbounded run of this class, so a failed attempt rules out the rest of the run.
    pub leading_run: Option<u32>,
    /// The pattern is nothing but this many Latin-1 characters, so in bytes `find` finds only true matches.
    pub literal_length: Option<usize>,
    /// A character that every match contains.
    required: Option<u32>,
    byte_scan: Option<ByteScan>,
    shift_and: Option<ShiftAnd>,
}

/// Vectorized searches, for subjects of one byte a unit.
enum ByteScan {
    Prefix(Box<memmem::Finder<'static>>),
    One(u8),
    OneOf([u8; 3]),
}

/// Bit `i` of a lane is set when the last `i + 1` characters fit the opening of that alternative.
struct ShiftAnd {
    masks: Box<[u64; HIGH + 1]>,
    length: usize,
}

/// What the characters at the start of a match must be, along one alternative.
#[derive(Clone)]
struct Opening {
    symbols: Vec<Symbols>,
    /// Whether the next node's offset is still known.
    growing: bool,
}

impl Prefilter {
    pub fn new(tree: &Tree) -> Prefilter {
        let leading = tree.root.iter().find(|node| !matches!(node, Node::Mark(_)));
        let leading_run = match leading {
            Some(&Node::Run { class, bounds: Bounds { max: MAX_REPEAT, .. }, greed: Greed::Greedy | Greed::Lazy }) => {
                Some(class)
            }
            _ => None,
        };
        let consuming =
            tree.root.iter().filter(|node| !matches!(node, Node::Mark(_) | Node::Anchor(_) | Node::Look { .. }));
        let character = |node: &Node| if let Node::Char(code) = node { Some(*code) } else { None };
        let prefix: Vec<u8> = consuming.map_while(|node| character(node)?.try_into().ok()).collect();
        let first = tree.first(&tree.root, Symbols::ALL);
        let mut openings = vec![Opening { symbols: Vec::new(), growing: true }];
        extend(tree, &tree.root, &mut openings);
        if openings.iter().any(|opening| opening.symbols.is_empty()) {
            openings = vec![Opening { symbols: vec![first], growing: false }];
        }
        let shift_and = (!first.contains(END)).then(|| ShiftAnd::new(&openings));
        let first_bytes: Vec<u8> = first.iter().filter_map(|symbol| symbol.try_into().ok()).take(4).collect();
        // Letters are common, so a search for one stops too often to beat a scan that looks further.
        let worth_searching =
            shift_and.as_ref().is_some_and(|scan| scan.length < 3 || !first_bytes.iter().any(u8::is_ascii_alphabetic));
        let byte_scan = match first_bytes[..] {
            _ if prefix.len() > 1 => Some(ByteScan::Prefix(Box::new(memmem::Finder::new(&prefix).into_owned()))),
            [a] if worth_searching => Some(ByteScan::One(a)),
            [a, b] if worth_searching => Some(ByteScan::OneOf([a, b, b])),
            [a, b, c] if worth_searching => Some(ByteScan::OneOf([a, b, c])),
            _ => None,
        };
        Prefilter {
            anchored: matches!(leading, Some(Node::Anchor(Anchor::Start))),
            leading_run: leading_run.filter(|_| !tree.reads_groups),
            literal_length: (tree.root.len() == prefix.len() && !prefix.is_empty()).then_some(prefix.len()),
            required: tree.root.iter().rev().find_map(character).filter(|_| prefix.is_empty()),
            byte_scan,
            shift_and,
        }
    }

    #[inline]
    pub(crate) fn rules_out<U: Unit>(&self, text: &[U]) -> bool {
        self.required.is_some_and(|code| match U::as_bytes(text) {
            Some(bytes) => u8::try_from(code).ok().and_then(|byte| memchr::memchr(byte, bytes)).is_none(),
            None => text.iter().all(|&unit| unit.into() != code),
        })
    }

    /// The first offset at which a match could start.
    #[inline]
    pub(crate) fn find<U: Unit>(&self, text: &[U]) -> Option<usize> {
        match (U::as_bytes(text), &self.byte_scan, &self.shift_and) {
            (Some(bytes), Some(ByteScan::Prefix(finder)), _) => finder.find(bytes),
            (Some(bytes), &Some(ByteScan::One(byte)), _) => memchr::memchr(byte, bytes),
            (Some(bytes), &Some(ByteScan::OneOf([a, b, c])), _) => memchr::memchr3(a, b, c, bytes),
            (_, _, Some(scan)) => scan.find(text),
            (_, _, None) => Some(0),
        }
    }
}

impl ShiftAnd {
    const LANE_STARTS: u64 = u64::from_ne_bytes([1; LANES]);

    fn new(openings: &[Opening]) -> ShiftAnd {
        let length = openings.iter().map(|opening| opening.symbols.len()).fold(LANE_LENGTH, usize::min);
        let mut masks = Box::new([0; HIGH + 1]);
        for (lane, opening) in openings.iter().enumerate() {
            for (offset, &symbols) in opening.symbols[..length].iter().enumerate() {
                (symbols & Symbols::CHARACTERS)
                    .iter()
                    .for_each(|symbol| masks[symbol] |= 1 << (lane * LANE_LENGTH + offset));
            }
        }
        ShiftAnd { masks, length }
    }

    #[inline]
    fn find<U: Unit>(&self, text: &[U]) -> Option<usize> {
        let mask = |&unit: &U| self.masks[symbol_of(unit.into())];
        if self.length == 1 {
            return text.iter().position(|unit| mask(unit) != 0);
        }
        let (mut progress, complete) = (0, Self::LANE_STARTS << (self.length - 1));
        let last = text.iter().position(|unit| {
            // No lane is complete here, so its first bit is clear after the shift and adding sets it.
            progress = (progress * 2 + Self::LANE_STARTS) & mask(unit);
            progress & complete != 0
        });
        last.map(|last| last + 1 - self.length)
    }
}

/// Lengthens each growing opening with what `nodes` require.
fn extend(tree: &Tree, nodes: &[Node], openings: &mut Vec<Opening>) {
    for node in nodes {
        if !openings.iter().any(|opening| opening.growing) {
            return;
        }
        let (count, exact) = match node {
            Node::Mark(_) | Node::Anchor(_) | Node::Look { .. } => continue,
            Node::Char(_) | Node::Class(_) => (1, true),
            Node::Run { bounds, .. } => (LANE_LENGTH.min(bounds.min as usize), bounds.min == bounds.max),
            Node::Branch(arms) => {
                let (growing, mut all): (Vec<_>, Vec<_>) = openings.drain(..).partition(|opening| opening.growing);
                for arm in arms {
                    let mut extended = growing.clone();
                    extend(tree, arm, &mut extended);
                    all.append(&mut extended);
                }
                *openings = merge_into_lanes(all);
                continue;
            }
            _ => (0, false),
        };
        for opening in openings.iter_mut().filter(|opening| opening.growing) {
            opening.symbols.extend(std::iter::repeat_n(tree.first(std::slice::from_ref(node), Symbols::NONE), count));
            opening.growing = exact && opening.symbols.len() < LANE_LENGTH;
        }
    }
}

/// Makes surplus alternatives share lanes, which then accept whatever any of them does.
fn merge_into_lanes(mut openings: Vec<Opening>) -> Vec<Opening> {
    for (index, surplus) in openings.split_off(LANES.min(openings.len())).into_iter().enumerate() {
        let lane = &mut openings[index % LANES];
        lane.growing &= surplus.growing && surplus.symbols.len() == lane.symbols.len();
        lane.symbols = lane.symbols.iter().zip(surplus.symbols).map(|(&own, other)| own | other).collect();
    }
    openings
}
