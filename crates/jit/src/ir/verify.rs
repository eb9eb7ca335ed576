//! Checks that a graph is well-formed SSA. Debug builds run it after every pass.

use super::{BlockId, Cfg, Graph, Id, Op, Rep, Terminator};

impl Graph {
    pub fn verify(&self) -> Result<(), String> {
        let cfg = Cfg::of(self);
        let mut defined_in: Vec<Option<BlockId>> = vec![None; self.nodes.len()];
        for &block in &cfg.order {
            let check = |defined_in: &[Option<BlockId>], id: Id| match defined_in[id.index()] {
                _ if self[id].op == Op::Constant => Ok(()),
                Some(home) if cfg.dominates(home, block) => Ok(()),
                _ => Err(format!("v{} does not dominate its use in b{}", id.0, block.0)),
            };
            let in_snapshot = |site| self.snapshot_of(site).entries.iter().map(|entry| entry.value);
            self[block].parameters.iter().for_each(|parameter| defined_in[parameter.index()] = Some(block));
            for &id in &self[block].nodes {
                let mut uses =
                    self[id].arguments.iter().copied().chain(self[id].site.into_iter().flat_map(in_snapshot));
                uses.try_for_each(|used| check(&defined_in, used))?;
                if self[id].op == Op::Guard && self[self[id].arguments[0]].rep != Rep::Condition {
                    return Err(format!("v{} guards something that is no condition", id.0));
                }
                defined_in[id.index()] = Some(block);
            }
            let terminator = &self[block].terminator;
            let mut uses =
                terminator.operands().iter().copied().chain(terminator.site().into_iter().flat_map(in_snapshot));
            uses.try_for_each(|used| check(&defined_in, used))?;
            let reps = |values: &[Id]| values.iter().map(|&value| self[value].rep).collect::<Vec<_>>();
            match terminator {
                Terminator::Open => return Err(format!("b{} has no end", block.0)),
                Terminator::Jump(target, arguments) if reps(arguments) != reps(&self[*target].parameters) => {
                    return Err(format!("b{} passes b{} the wrong arguments", block.0, target.0));
                }
                _ => {}
            }
        }
        Ok(())
    }
}
