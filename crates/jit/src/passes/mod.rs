//! The passes between the builder and the back end. They touch no Python objects, so they run in the background.

mod dead_code;
mod hoist;
mod numbering;

use crate::ir::Graph;

pub fn optimize(graph: &mut Graph) {
    debug_assert_eq!(graph.verify(), Ok(()), "as built:\n{graph}");
    let mut passes = vec![numbering::number_values as fn(&mut Graph)];
    if graph.blocks.iter().any(|block| block.loop_entry.is_some()) {
        passes.extend([hoist::hoist_invariants, numbering::number_values]);
    }
    passes.push(dead_code::remove_dead_code);
    for pass in passes {
        pass(graph);
        debug_assert_eq!(graph.verify(), Ok(()), "after a pass:\n{graph}");
    }
}

#[cfg(test)]
#[track_caller]
fn assert_rewrites(pass: fn(&mut Graph), before: &str, after: &str) {
    let mut graph = Graph::parse(before);
    assert_eq!(graph.verify(), Ok(()));
    pass(&mut graph);
    assert_eq!(graph.verify(), Ok(()));
    assert_eq!(graph.to_string(), Graph::parse(after).to_string());
}

#[cfg(test)]
#[track_caller]
fn assert_keeps(pass: fn(&mut Graph), text: &str) {
    assert_rewrites(pass, text, text);
}
