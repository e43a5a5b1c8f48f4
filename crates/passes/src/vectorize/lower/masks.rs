//! The lanes that run each block.

use planish_analysis::LaneOperation;
use planish_ir::{BlockId, Code, InstId, IntPredicate, Op, Opcode, Type, Value, View};

use super::Lowering;
use crate::vectorize::graph::{Kind, NodeId};
use crate::vectorize::{Refusal, because};

const MAX_CASES: usize = 8;

/// The lanes that run a block; `None` for all.
pub(super) type Mask = Option<NodeId>;

impl Lowering<'_, '_> {
    /// A phi where branches meet becomes a chain of selects.
    pub(super) fn blend(&mut self, phi: InstId) -> Result<NodeId, Refusal> {
        let block = self.f.block_of(phi);
        let mut blended = None;
        for (value, from) in self.f.incoming(phi).iter() {
            let value = self.value(value)?;
            blended = Some(match blended {
                Some(others) if others != value => match self.edge_mask(from, block)? {
                    Some(mask) => self.select(mask, value, others),
                    None => value,
                },
                _ => value,
            });
        }
        Ok(blended.expect("a phi with entries"))
    }

    pub(super) fn block_mask(&mut self, block: BlockId) -> Result<Mask, Refusal> {
        let lp = self.lp;
        if lp.always_passes(block) {
            return Ok(None);
        }
        if let Some(&mask) = self.masks.get(&block) {
            return Ok(mask);
        }
        let mut any: Option<NodeId> = None;
        for &from in lp.tree().predecessors(block) {
            let edge = self.edge_mask(from, block)?;
            let edge = edge.map_or_else(|| self.value(Value::TRUE), Ok)?;
            any = Some(any.map_or(edge, |any| self.logic(Opcode::Or, &[any, edge])));
        }
        self.masks.insert(block, any);
        Ok(any)
    }

    fn edge_mask(&mut self, from: BlockId, to: BlockId) -> Result<Mask, Refusal> {
        let reached = self.block_mask(from)?;
        let Some(taken) = self.branch_mask(from, to)? else {
            return Ok(reached);
        };
        let Some(reached) = reached else {
            return Ok(Some(taken));
        };
        // In the lanes that do not reach the branch, its condition may be poison.
        let nowhere = self.value(Value::FALSE)?;
        Ok(Some(self.select(reached, taken, nowhere)))
    }

    /// The lanes for which the end of one block would go to another. No lane takes an exit.
    fn branch_mask(&mut self, from: BlockId, to: BlockId) -> Result<Mask, Refusal> {
        let f = self.f;
        if f.successors(from)
            .all(|next| next == to || !self.lp.contains(next))
        {
            return Ok(None);
        }
        let (condition, holds) = match f.view(f.terminator(from)) {
            View::CondBr {
                condition, if_true, ..
            } => (self.value(condition)?, if_true == to),
            View::Switch {
                value,
                default,
                cases,
            } if cases.len() <= MAX_CASES => {
                // The default is taken unless a case goes elsewhere.
                let listed = cases
                    .iter()
                    .filter(|&(_, target)| (target == to) != (default == to));
                (
                    self.matches_any(value, listed.map(|(case, _)| case))?,
                    default != to,
                )
            }
            _ => return Err(because!("it has a switch with many cases")),
        };
        Ok(Some(if holds {
            condition
        } else {
            self.not(condition)
        }))
    }

    fn matches_any(
        &mut self,
        value: Value,
        cases: impl Iterator<Item = Value>,
    ) -> Result<NodeId, Refusal> {
        let value = self.value(value)?;
        let mut any: Option<NodeId> = None;
        for case in cases {
            let case = self.value(case)?;
            let is_equal = self.graph.compute(
                LaneOperation::Instruction(Op::icmp(IntPredicate::Eq, Type::I1)),
                &[value, case],
            );
            any = Some(any.map_or(is_equal, |any| self.logic(Opcode::Or, &[any, is_equal])));
        }
        any.map_or_else(|| self.value(Value::FALSE), Ok)
    }

    pub(super) fn logic(&mut self, opcode: Opcode, operands: &[NodeId]) -> NodeId {
        self.graph
            .compute(LaneOperation::plain(opcode, Type::I1), operands)
    }

    pub(super) fn not(&mut self, mask: NodeId) -> NodeId {
        let all = self.graph.add(Kind::Invariant(Value::TRUE), Type::I1, &[]);
        self.logic(Opcode::Xor, &[mask, all])
    }

    pub(super) fn select(&mut self, mask: NodeId, if_true: NodeId, if_false: NodeId) -> NodeId {
        let ty = self.graph.node(if_true).ty;
        self.graph.compute(
            LaneOperation::plain(Opcode::Select, ty),
            &[mask, if_true, if_false],
        )
    }
}
