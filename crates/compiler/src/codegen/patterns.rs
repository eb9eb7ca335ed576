//! The `match` statement.
//!
//! A pattern consumes the subject on top of the stack. What it captures is kept on the stack, first capture
//! uppermost, and bound only when the whole pattern has matched.

use super::*;
use crate::error::fail;
use crate::fold;

#[derive(Default)]
struct Matching {
    captures: Vec<Name>,
    /// How many working values lie above the captures.
    working: usize,
    /// Where to go on failure, indexed by how many values must be dropped.
    failures: Vec<Label>,
    may_be_irrefutable: bool,
}

fn is_wildcard(pattern: &Pattern) -> bool {
    matches!(pattern.kind, PatternKind::MatchAs { name: None, .. } | PatternKind::MatchStar { name: None })
}

fn is_star(pattern: &Pattern) -> bool {
    matches!(pattern.kind, PatternKind::MatchStar { .. })
}

impl<'a> Generator<'a> {
    pub(super) fn match_statement(&mut self, subject: &'a Expr, cases: &'a [MatchCase]) -> Result<()> {
        self.expression(subject)?;
        let [end] = self.labels();
        let (tested, default) = match cases {
            [tested @ .., last] if !tested.is_empty() && is_wildcard(&last.pattern) => (tested, Some(last)),
            _ => (cases, None),
        };
        for (index, case) in tested.iter().enumerate() {
            let (position, keeps_subject) = (case.pattern.position, index + 1 < tested.len());
            if keeps_subject {
                self.emit(position, COPY, 1);
            }
            let mut state = Matching {
                may_be_irrefutable: case.guard.is_some() || index + 1 == cases.len(),
                ..Matching::default()
            };
            self.pattern(&case.pattern, &mut state)?;
            state.captures.iter().for_each(|name| self.variable(position, name, Context::Store));
            if let Some(guard) = &case.guard {
                let failure = self.failure(&mut state, 0);
                self.jump_if(guard, false, failure)?;
            }
            if keeps_subject {
                self.emit(flow::AS_NEXT, POP_TOP, 0);
            }
            self.statements(&case.body)?;
            self.emit(NOWHERE, JUMP, end);
            self.place_failures(position, &state);
        }
        if let Some(case) = default {
            self.emit(case.pattern.position, NOP, 0);
            case.guard.iter().try_for_each(|guard| self.jump_if(guard, false, end))?;
            self.statements(&case.body)?;
        }
        self.place(end);
        Ok(())
    }

    fn failure(&mut self, state: &mut Matching, dropped: usize) -> Label {
        while state.failures.len() <= dropped {
            state.failures.extend(self.labels::<1>());
        }
        state.failures[dropped]
    }

    fn fail_by(&mut self, position: Position, jump: u8, state: &mut Matching) {
        let failure = self.failure(state, state.working + state.captures.len());
        self.emit(position, jump, failure);
    }

    fn place_failures(&mut self, position: Position, state: &Matching) {
        for (dropped, &label) in state.failures.iter().enumerate().rev() {
            self.place(label);
            if dropped > 0 {
                self.emit(position, POP_TOP, 0);
            }
        }
    }

    fn capture(&mut self, position: Position, name: Option<&Name>, state: &mut Matching) -> Result<()> {
        match name {
            None => self.emit(position, POP_TOP, 0),
            Some(name) if state.captures.contains(name) => {
                return fail(position, format!("multiple assignments to name '{name}' in pattern"));
            }
            Some(name) => {
                state.captures.push(name.clone());
                self.sink(position, (state.working + state.captures.len()) as u32);
            }
        }
        Ok(())
    }

    fn pattern(&mut self, pattern: &'a Pattern, state: &mut Matching) -> Result<()> {
        let position = pattern.position;
        crate::recurse(|| match &pattern.kind {
            PatternKind::MatchValue { value } => {
                if !matches!(value.kind, ExprKind::Constant { .. } | ExprKind::Attribute { .. }) {
                    return fail(position, "patterns may only match literals and attribute lookups");
                }
                self.expression(value)?;
                self.compare(position, CompareOperator::Eq);
                self.emit(position, TO_BOOL, 0);
                self.fail_by(position, POP_JUMP_IF_FALSE, state);
                Ok(())
            }
            PatternKind::MatchSingleton { value } => {
                self.constant(position, value.clone());
                self.compare(position, CompareOperator::Is);
                self.fail_by(position, POP_JUMP_IF_FALSE, state);
                Ok(())
            }
            PatternKind::MatchAs { pattern: Some(inner), name } => {
                self.emit(position, COPY, 1);
                state.working += 1;
                self.pattern(inner, state)?;
                state.working -= 1;
                self.capture(position, name.as_ref(), state)
            }
            PatternKind::MatchAs { name, .. } if !state.may_be_irrefutable => match name {
                Some(name) => fail(position, format!("name capture '{name}' makes remaining patterns unreachable")),
                None => fail(position, "wildcard makes remaining patterns unreachable"),
            },
            PatternKind::MatchAs { name, .. } | PatternKind::MatchStar { name } => {
                self.capture(position, name.as_ref(), state)
            }
            PatternKind::MatchSequence { patterns } => self.sequence_pattern(position, patterns, state),
            PatternKind::MatchMapping { keys, patterns, rest } => {
                self.mapping_pattern(position, keys, patterns, rest.as_ref(), state)
            }
            PatternKind::MatchClass { cls, patterns, kwd_attrs, kwd_patterns } => {
                let mut seen = FxHashSet::default();
                if let Some((name, repeat)) = kwd_attrs.iter().zip(kwd_patterns).find(|(name, _)| !seen.insert(*name)) {
                    return fail(repeat.position, format!("attribute name repeated in class pattern: {name}"));
                }
                self.expression(cls)?;
                self.constant(position, Constant::names(kwd_attrs));
                self.emit(position, MATCH_CLASS, patterns.len() as u32);
                self.spread_unless_none(position, patterns.len() + kwd_patterns.len(), state);
                patterns.iter().chain(kwd_patterns).try_for_each(|inner| {
                    state.working -= 1;
                    if is_wildcard(inner) { self.capture(position, None, state) } else { self.subpattern(inner, state) }
                })
            }
            PatternKind::MatchOr { patterns } => self.alternatives(position, patterns, state),
        })
    }

    fn subpattern(&mut self, pattern: &'a Pattern, state: &mut Matching) -> Result<()> {
        let outer = std::mem::replace(&mut state.may_be_irrefutable, true);
        self.pattern(pattern, state)?;
        state.may_be_irrefutable = outer;
        Ok(())
    }

    /// Matches one working value against each pattern.
    fn subpatterns(&mut self, patterns: &'a [Pattern], state: &mut Matching) -> Result<()> {
        patterns.iter().try_for_each(|pattern| {
            state.working -= 1;
            self.subpattern(pattern, state)
        })
    }

    /// Fails if the top of the stack is `None`; otherwise it is a tuple, whose items become working values.
    fn spread_unless_none(&mut self, position: Position, count: usize, state: &mut Matching) {
        self.emit(position, COPY, 1);
        self.constant(position, Constant::None);
        self.compare(position, CompareOperator::IsNot);
        state.working += 1;
        self.fail_by(position, POP_JUMP_IF_FALSE, state);
        self.emit(position, UNPACK_SEQUENCE, count as u32);
        state.working = state.working + count - 1;
    }

    fn require_length(&mut self, position: Position, op: CompareOperator, length: usize, state: &mut Matching) {
        self.emit(position, GET_LEN, 0);
        self.integer(position, length);
        self.compare(position, op);
        self.fail_by(position, POP_JUMP_IF_FALSE, state);
    }

    fn sequence_pattern(&mut self, position: Position, patterns: &'a [Pattern], state: &mut Matching) -> Result<()> {
        let star = patterns.iter().position(is_star);
        if star != patterns.iter().rposition(is_star) {
            return fail(position, "multiple starred names in sequence pattern");
        }
        state.working += 1;
        self.emit(position, MATCH_SEQUENCE, 0);
        self.fail_by(position, POP_JUMP_IF_FALSE, state);
        match (star, patterns.len()) {
            (None, length) => self.require_length(position, CompareOperator::Eq, length, state),
            (_, 1) => {}
            (_, length) => self.require_length(position, CompareOperator::GtE, length - 1, state),
        }
        if !patterns.iter().all(is_wildcard) && star.is_none_or(|star| !is_wildcard(&patterns[star])) {
            self.unpack(position, &patterns.iter().map(is_star).collect::<Vec<_>>(), "sequence pattern")?;
            state.working += patterns.len() - 1;
            return self.subpatterns(patterns, state);
        }
        // Nobody wants the middle, so index the ends instead of copying it.
        for (index, pattern) in patterns.iter().enumerate().filter(|(_, pattern)| !is_wildcard(pattern)) {
            self.emit(position, COPY, 1);
            if star.is_some_and(|star| index > star) {
                self.emit(position, GET_LEN, 0);
                self.integer(position, patterns.len() - index);
                self.emit(position, BINARY_OP, binary::SUBTRACT);
            } else {
                self.integer(position, index);
            }
            self.emit(position, BINARY_OP, binary::SUBSCR);
            self.subpattern(pattern, state)?;
        }
        state.working -= 1;
        self.capture(position, None, state)
    }

    fn mapping_pattern(
        &mut self,
        position: Position,
        keys: &'a [Expr],
        patterns: &'a [Pattern],
        rest: Option<&Name>,
        state: &mut Matching,
    ) -> Result<()> {
        state.working += 1;
        self.emit(position, MATCH_MAPPING, 0);
        self.fail_by(position, POP_JUMP_IF_FALSE, state);
        if !keys.is_empty() {
            self.require_length(position, CompareOperator::GtE, keys.len(), state);
        } else if rest.is_none() {
            state.working -= 1;
            return self.capture(position, None, state);
        }
        for (index, key) in keys.iter().enumerate() {
            match &key.kind {
                ExprKind::Constant { value, .. }
                    if keys[..index]
                        .iter()
                        .filter_map(Expr::as_constant)
                        .any(|earlier| fold::equal(earlier, value)) =>
                {
                    return fail(
                        position,
                        format!("mapping pattern checks duplicate key ({})", crate::unparse::repr(value)),
                    );
                }
                ExprKind::Constant { .. } | ExprKind::Attribute { .. } => self.expression(key)?,
                _ => return fail(position, "mapping pattern keys may only match literals and attribute lookups"),
            }
        }
        let count = keys.len() as u32;
        self.emit_all(position, &[(BUILD_TUPLE, count), (MATCH_KEYS, 0)]);
        state.working += 1;
        self.spread_unless_none(position, keys.len(), state);
        self.subpatterns(patterns, state)?;
        state.working -= 2;
        if rest.is_some() {
            self.emit_all(position, &[(BUILD_MAP, 0), (SWAP, 3), (DICT_UPDATE, 2), (UNPACK_SEQUENCE, count)]);
            (1..=count)
                .rev()
                .for_each(|left| self.emit_all(position, &[(COPY, left + 1), (SWAP, 2), (DELETE_SUBSCR, 0)]));
        } else {
            self.emit(position, POP_TOP, 0);
        }
        self.capture(position, rest, state)
    }

    fn alternatives(&mut self, position: Position, alternatives: &'a [Pattern], state: &mut Matching) -> Result<()> {
        let [matched] = self.labels();
        let mut order: Option<Vec<Name>> = None;
        for (index, alternative) in alternatives.iter().enumerate() {
            let at = alternative.position;
            let mut inner = Matching {
                may_be_irrefutable: state.may_be_irrefutable && index + 1 == alternatives.len(),
                ..Matching::default()
            };
            self.emit(at, COPY, 1);
            self.pattern(alternative, &mut inner)?;
            let order = order.get_or_insert_with(|| inner.captures.clone());
            if order.len() != inner.captures.len() || !order.iter().all(|name| inner.captures.contains(name)) {
                return fail(position, "alternative patterns bind different names");
            }
            // Every alternative must leave its captures in the order of the first.
            for (wanted, name) in order.iter().enumerate().rev() {
                while inner.captures[wanted] != *name {
                    inner.captures[..=wanted].rotate_left(1);
                    self.sink(at, wanted as u32 + 1);
                }
            }
            self.emit(at, JUMP, matched);
            self.place_failures(at, &inner);
        }
        self.emit(position, POP_TOP, 0);
        self.fail_by(position, JUMP, state);
        self.place(matched);
        // The new captures move below the subject, the working values and the earlier captures.
        let order = order.unwrap_or_default();
        let depth = order.len() + 1 + state.working + state.captures.len();
        for name in order {
            if state.captures.contains(&name) {
                return fail(position, format!("multiple assignments to name '{name}' in pattern"));
            }
            self.sink(position, depth as u32);
            state.captures.push(name);
        }
        self.emit(position, POP_TOP, 0);
        Ok(())
    }
}
