//! The IR as text, for `-X jit-dump` and for tests.
//!
//! ```text
//! b1(v2):
//!     v3 = Load.Slot v2 +16
//!     Guard v4 [v2, v3]
//!     Jump b1(v3)
//! ```
//!
//! A constant is written in place, and a site as the values of its snapshot.

use std::fmt::{self, Display};

use super::{Cfg, Graph, Id, Op, Region, Rep, SiteId, Terminator, Width};

impl Graph {
    fn name(&self, id: Id) -> String {
        match (self.constant_of(id), self[id].rep) {
            (Some(bits), Rep::Float) => format!("{:?}", f64::from_bits(bits as u64)),
            (Some(truth), Rep::Condition) => (truth != 0).to_string(),
            (Some(small @ -0xffff..=0xffff), _) => small.to_string(),
            (Some(large), _) => format!("{large:#x}"),
            (None, _) => format!("v{}", id.0),
        }
    }

    fn names(&self, ids: impl IntoIterator<Item = Id>) -> String {
        ids.into_iter().map(|id| self.name(id)).collect::<Vec<_>>().join(", ")
    }

    fn site_text(&self, site: Option<SiteId>) -> String {
        site.map(|site| format!(" [{}]", self.names(self.snapshot_of(site).entries.iter().map(|entry| entry.value))))
            .unwrap_or_default()
    }
}

impl Display for Graph {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for block in Cfg::of(self).order {
            writeln!(out, "b{}({}):", block.0, self.names(self[block].parameters.clone()))?;
            for &id in &self[block].nodes {
                let node = &self[id];
                let result = if node.rep == Rep::Nothing { String::new() } else { format!("v{} = ", id.0) };
                let region = if node.region != Region::Fixed || node.op == Op::Load {
                    format!(".{:?}", node.region)
                } else {
                    String::new()
                };
                let width = if node.width == Width::Word { String::new() } else { format!(".{:?}", node.width) };
                let number = if node.number == 0 { String::new() } else { format!(" {:+}", node.number) };
                let arguments = format!(" {}", self.names(node.arguments.clone()));
                writeln!(
                    out,
                    "    {result}{:?}{region}{width}{}{number}{}",
                    node.op,
                    arguments.trim_end(),
                    self.site_text(node.site)
                )?;
            }
            match &self[block].terminator {
                Terminator::Open => Ok(()),
                Terminator::Jump(target, arguments) => {
                    writeln!(
                        out,
                        "    Jump b{}({}){}",
                        target.0,
                        self.names(arguments.clone()),
                        self.site_text(self[block].loop_entry)
                    )
                }
                Terminator::Branch(condition, then, otherwise) => {
                    writeln!(out, "    Branch {} b{} b{}", self.name(*condition), then.0, otherwise.0)
                }
                Terminator::Exit(site) => writeln!(out, "    Exit{}", self.site_text(Some(*site))),
                Terminator::Return(value) => writeln!(out, "    Return {}", self.name(*value)),
            }?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod parse {
    use super::super::{Block, BlockId, Entry, Node, Place, Reason, Resume, Site, Snapshot};
    use super::*;

    fn named<T: Copy + fmt::Debug>(all: &[T], name: &str) -> Option<T> {
        all.iter().copied().find(|item| format!("{item:?}") == name)
    }

    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split([' ', ',', '(', ')', ':', ']']).filter(|word| !word.is_empty())
    }

    impl Graph {
        /// Reads what `Display` writes, for words and conditions, with values numbered below 100.
        pub fn parse(text: &str) -> Self {
            let mut graph = Self {
                nodes: vec![Node::new(Op::Phi, Rep::Word, &[]); 100],
                blocks: vec![Block::default(); 20],
                ..Self::default()
            };
            let block_named = |name: &str| BlockId(name[1..].parse().unwrap());
            let mut block = BlockId(0);
            for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
                let (line, snapshot) =
                    line.split_once('[').map_or((line, None), |(line, snapshot)| (line, Some(snapshot)));
                let site = snapshot.map(|values| graph.parse_site(values));
                match &words(line).collect::<Vec<_>>()[..] {
                    [label, parameters @ ..] if line.ends_with(':') => {
                        block = block_named(label);
                        graph[block].parameters = graph.parse_values(parameters);
                    }
                    ["Jump", target, arguments @ ..] => {
                        graph[block].terminator = Terminator::Jump(block_named(target), graph.parse_values(arguments));
                        graph[block].loop_entry = site;
                    }
                    ["Branch", condition, then, otherwise] => {
                        graph[block].terminator = Terminator::Branch(
                            graph.parse_values(&[condition])[0],
                            block_named(then),
                            block_named(otherwise),
                        );
                    }
                    ["Exit"] => graph[block].terminator = Terminator::Exit(site.unwrap()),
                    ["Return", value] => graph[block].terminator = Terminator::Return(graph.parse_values(&[value])[0]),
                    [result, "=", rest @ ..] => {
                        let id = graph.parse_values(&[result])[0];
                        graph[id] = Node { site, ..graph.parse_node(rest) };
                        graph[block].nodes.push(id);
                    }
                    rest => {
                        let node = Node { site, rep: Rep::Nothing, ..graph.parse_node(rest) };
                        let id = graph.add(node);
                        graph[block].nodes.push(id);
                    }
                }
            }
            graph
        }

        fn parse_values(&mut self, names: &[&str]) -> Vec<Id> {
            let value = |name: &&str| match name.strip_prefix('v') {
                Some(number) => Id(number.parse().unwrap()),
                None => self.constant(Rep::Word, name.parse().unwrap()),
            };
            names.iter().map(value).collect()
        }

        fn parse_node(&mut self, words: &[&str]) -> Node {
            let (op, region) = words[0].split_once('.').unwrap_or((words[0], "Fixed"));
            let (op, region) = (named(Op::ALL, op).unwrap(), named(Region::ALL, region).unwrap());
            let number = words.last().and_then(|last| last.strip_prefix('+')).map(|number| number.parse().unwrap());
            let arguments = self.parse_values(&words[1..words.len() - usize::from(number.is_some())]);
            let rep = if (Op::IsInt..=Op::Not).contains(&op) { Rep::Condition } else { Rep::Word };
            Node::new(op, rep, &arguments).in_region(region).with_number(number.unwrap_or(0))
        }

        fn parse_site(&mut self, values: &str) -> SiteId {
            let values = self.parse_values(&words(values).collect::<Vec<_>>());
            let entries =
                values.into_iter().map(|value| Entry { place: Place::Pending, value, is_owned: false }).collect();
            self.snapshots.push(Snapshot { entries, ..Snapshot::default() });
            self.sites.push(Site { snapshot: self.snapshots.len() - 1, resume: Resume::At(0), reason: Reason::Type });
            SiteId(self.sites.len() as u32 - 1)
        }
    }
}
