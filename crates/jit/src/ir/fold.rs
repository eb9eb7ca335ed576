//! Constant folding and algebraic identities. The builder and value numbering both go through here.

use scoria_object::value::{FLOAT_TAG, TAG_MASK, decode_float, encode_float};

use super::{Graph, Id, Node, Op, Rep};

impl Graph {
    /// An existing value or a constant that `node` is equal to.
    pub fn fold(&mut self, node: &Node) -> Option<Id> {
        if !node.op.is_repeatable() || node.arguments.is_empty() {
            return None;
        }
        self.identity(node).or_else(|| Some(self.constant(node.rep, self.evaluate(node)?)))
    }

    fn identity(&self, node: &Node) -> Option<Id> {
        let (first, second) = (node.arguments[0], node.arguments.get(1).copied());
        let constants = (self.constant_of(first), second.and_then(|second| self.constant_of(second)));
        match (node.op, self[first].op, constants) {
            (Op::Untag, Op::Tag, _) | (Op::Decode, Op::Encode, _) | (Op::Not, Op::Not, _) => {
                Some(self[first].arguments[0])
            }
            (Op::Select, _, (Some(condition), _)) => Some(node.arguments[if condition != 0 { 1 } else { 2 }]),
            (
                Op::Add | Op::Sub | Op::CheckedAdd | Op::CheckedSub | Op::Or | Op::Xor | Op::ShiftLeft | Op::ShiftRight,
                _,
                (_, Some(0)),
            ) => Some(first),
            (Op::And, _, (_, Some(1))) | (Op::Or, _, (Some(1), _)) | (Op::And, _, (Some(0), _))
                if node.rep == Rep::Condition =>
            {
                Some(first)
            }
            (Op::And, _, (Some(1), _) | (_, Some(0))) | (Op::Or, _, (Some(0), _) | (_, Some(1)))
                if node.rep == Rep::Condition =>
            {
                second
            }
            // A bool that is tested is the condition that made it.
            (Op::Equal, Op::Select, (_, Some(_))) => {
                let [condition, then, otherwise] = self[first].arguments[..] else { return None };
                (Some(then) == second && then != otherwise && self[otherwise].op == Op::Constant).then_some(condition)
            }
            _ => None,
        }
    }

    fn evaluate(&self, node: &Node) -> Option<i64> {
        let argument = |position: usize| self.constant_of(*node.arguments.get(position)?);
        let float = |position: usize| argument(position).map(|bits| f64::from_bits(bits as u64));
        let first = node.arguments[0];
        Some(match (node.op, self[first].op) {
            (Op::IsInt, Op::Tag) => 1,
            (Op::IsFloat | Op::IsObject, Op::Tag) => 0,
            (Op::Equal, _) if node.arguments[1] == first => 1,
            (Op::Add, _) => argument(0)?.wrapping_add(argument(1)?),
            (Op::Sub, _) => argument(0)?.wrapping_sub(argument(1)?),
            (Op::Mul, _) => argument(0)?.wrapping_mul(argument(1)?),
            (Op::CheckedAdd, _) => argument(0)?.checked_add(argument(1)?)?,
            (Op::CheckedSub, _) => argument(0)?.checked_sub(argument(1)?)?,
            (Op::CheckedMul, _) => argument(0)?.checked_mul(argument(1)?)?,
            (Op::And, _) => argument(0)? & argument(1)?,
            (Op::Or, _) => argument(0)? | argument(1)?,
            (Op::Xor, _) => argument(0)? ^ argument(1)?,
            (Op::ShiftLeft, _) => argument(0)?.wrapping_shl(argument(1)? as u32),
            (Op::ShiftRight, _) => argument(0)?.wrapping_shr(argument(1)? as u32),
            (Op::Tag, _) => argument(0)? << 1 | 1,
            (Op::Untag, _) => argument(0)? >> 1,
            (Op::Encode, _) => encode_float(float(0)?)? as i64,
            (Op::Decode, _) => decode_float(argument(0)? as u64).to_bits() as i64,
            (Op::IsInt, _) => argument(0)? & 1,
            (Op::IsFloat, _) => (argument(0)? as u64 & TAG_MASK == FLOAT_TAG).into(),
            (Op::IsObject, _) => (argument(0)? as u64 & TAG_MASK == 0).into(),
            (Op::Equal, _) => (argument(0)? == argument(1)?).into(),
            (Op::Less, _) => (argument(0)? < argument(1)?).into(),
            (Op::Below, _) => ((argument(0)? as u64) < argument(1)? as u64).into(),
            (Op::Not, _) => (argument(0)? == 0).into(),
            (Op::IntToFloat, _) => (argument(0)? as f64).to_bits() as i64,
            (Op::FloatNegate, _) => (-float(0)?).to_bits() as i64,
            (Op::FloatEqual, _) => (float(0)? == float(1)?).into(),
            (Op::FloatLess, _) => (float(0)? < float(1)?).into(),
            (Op::FloatLessOrEqual, _) => (float(0)? <= float(1)?).into(),
            _ => return None,
        })
    }
}
