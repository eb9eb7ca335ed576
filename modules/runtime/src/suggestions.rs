//! `_suggestions`: the name that a misspelt one was probably meant to be.

use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_suggestions",
    doc: "Suggestions for misspelt names.",
    tables: &[&functions::TABLE],
    ..ModuleDef::EMPTY
};

const MAX_CANDIDATES: usize = 750;
const MAX_DIFFERING_LENGTH: usize = 40;
const EDIT_COST: usize = 2;
const CASE_COST: usize = 1;

/// The edit distance, in which a change of case is half an edit. `None` if the names differ over too long a stretch.
fn distance(first: &[u8], second: &[u8]) -> Option<usize> {
    let prefix = first.iter().zip(second).take_while(|(a, b)| a == b).count();
    let suffix = first[prefix..].iter().rev().zip(second[prefix..].iter().rev()).take_while(|(a, b)| a == b).count();
    let [first, second] = [first, second].map(|name| &name[prefix..name.len() - suffix]);

    if first.is_empty() || second.is_empty() {
        return Some((first.len() + second.len()) * EDIT_COST);
    }
    if first.len().max(second.len()) > MAX_DIFFERING_LENGTH {
        return None;
    }
    let mut row: Vec<_> = (0..=second.len()).map(|length| length * EDIT_COST).collect();
    for a in first {
        let mut diagonal = row[0];
        row[0] += EDIT_COST;
        for (index, b) in second.iter().enumerate() {
            let change = if a == b {
                0
            } else if a.eq_ignore_ascii_case(b) {
                CASE_COST
            } else {
                EDIT_COST
            };
            let best = (diagonal + change).min(row[index].min(row[index + 1]) + EDIT_COST);
            diagonal = std::mem::replace(&mut row[index + 1], best);
        }
    }
    row.pop()
}

#[methods]
mod functions {
    /// Return the candidate closest to `item`, or `None` if none is close.
    #[function("(candidates, item, /)")]
    fn _generate_suggestions(vm: &Vm, candidates: &Value, item: &str) -> PyResult<Option<Value>> {
        let Some(candidates) = candidates.downcast_exact::<List>() else {
            return raise!(vm, TypeError, "candidates must be a list");
        };
        let mut close = Vec::new();
        for candidate in candidates.iter() {
            let Some(name) = candidate.downcast::<Str>() else {
                return raise!(vm, TypeError, "all elements in 'candidates' must be strings");
            };
            let name = name.to_str(vm)?;
            // No more than a third of the characters may need changing.
            let limit = (name.len() + item.len() + 3) * EDIT_COST / 6;
            let distance =
                (candidates.len() < MAX_CANDIDATES).then(|| distance(name.as_bytes(), item.as_bytes())).flatten();
            close.extend(
                distance
                    .filter(|distance| (1..=limit).contains(distance))
                    .map(|distance| (distance, candidate.clone())),
            );
        }
        Ok(close.into_iter().min_by_key(|&(distance, _)| distance).map(|(_, candidate)| candidate))
    }
}
