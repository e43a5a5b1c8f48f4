//! The metadata on instructions: where each kind may stand, and what it holds.

use planish_ir::{Code, HashSet, InstId, Md, MdKind, Module, NodeKind, Opcode, Type};

use super::Walk;
use crate::Check;
use crate::metadata::{self, is_integer, only_constant};

/// The nodes that have passed as one kind of attachment. Many lists share a tag or a scope list.
pub(super) type PassedNodes = HashSet<(MdKind, Md)>;

/// The marks of a list whose nodes have passed: what is left to check for each instruction.
const ANYWHERE: u8 = 1;
const ON_ACCESSES: u8 = 2;
const BY_KIND: u8 = 3;

fn is_access(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Opcode::Load
            | Opcode::Store
            | Opcode::Call
            | Opcode::VaArg
            | Opcode::AtomicRmw
            | Opcode::CmpXchg
    )
}

/// What does not depend on the instruction.
fn contents(module: &Module, kind: MdKind, md: Md) -> Check {
    let operands = module.tuple_operands(md);
    let is_string = |md: &Md| md.as_string().is_some();
    let is_group = |&md: &Md| {
        module
            .as_node(md)
            .is_some_and(|node| node.distinct && node.operands.is_empty())
    };
    let is_stack = |md| {
        !module.tuple_operands(md).is_empty()
            && module
                .tuple_operands(md)
                .iter()
                .all(|&frame| is_integer(module, frame))
    };
    let is_pair =
        |&md: &Md| matches!(module.tuple_operands(md), pair @ [_, _] if pair.iter().all(is_string));
    let count = || {
        only_constant(module, md)
            .and_then(|value| module.as_int(value))
            .filter(|int| int.width() == 64)?
            .to_u64()
    };
    let (fits, expected) = match kind {
        MdKind::ALIAS_SCOPE | MdKind::NOALIAS => return metadata::scope_list(module, md),
        MdKind::NOALIAS_ADDRSPACE => return metadata::ranges(module, md, Type::I32, false),
        MdKind::NONNULL | MdKind::NOFREE => (operands.is_empty(), "nothing"),
        MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL => {
            (count().is_some(), "one 'i64'")
        }
        MdKind::ALIGN => (
            count().and_then(planish_ir::Align::new).is_some(),
            "one 'i64' that is a power of two, up to 2^32",
        ),
        MdKind::FPMATH => {
            let error = only_constant(module, md)
                .filter(|&value| module.constant_type(value) == Type::FLOAT);
            let error = error
                .and_then(|value| module.as_float(value))
                .map(|bits| f32::from_bits(bits as u32));
            (
                error.is_some_and(|error| error > 0.0 && error.is_finite()),
                "one positive 'float'",
            )
        }
        MdKind::ACCESS_GROUP => (
            is_group(&md) || operands.iter().all(is_group),
            "a distinct empty node, or a list of such",
        ),
        MdKind::ANNOTATION => {
            let is_text = |md: &Md| {
                is_string(md)
                    || md.node_index().is_some() && module.tuple_operands(*md).iter().all(is_string)
            };
            (
                !operands.is_empty() && operands.iter().all(is_text),
                "strings, or lists of strings",
            )
        }
        MdKind::CALLSITE => (is_stack(md), "one or more integers"),
        MdKind::MEMPROF => {
            let is_block = |&md: &Md| matches!(module.tuple_operands(md), [stack, tag, ..] if is_stack(*stack) && is_string(tag));
            (
                !operands.is_empty() && operands.iter().all(is_block),
                "nodes with a call stack and a string",
            )
        }
        MdKind::MMRA => (
            module.node_kind(md) == Some(NodeKind::Tuple)
                && (is_pair(&md) || operands.iter().all(is_pair)),
            "a pair of strings, or a list of such",
        ),
        MdKind::PROF => {
            let name = operands.first().and_then(|&name| module.as_md_text(name));
            (
                matches!(name, Some(b"branch_weights" | b"VP" | b"unknown")) && operands.len() > 1,
                "\"branch_weights\", \"VP\" or \"unknown\", and then more",
            )
        }
        _ => (md.node_index().is_some(), "operands, as any node does"),
    };
    ensure!(
        fits,
        "'!{}' must hold {expected}",
        module.md_kind_name(kind).escape_ascii()
    );
    Ok(())
}

impl Walk<'_> {
    #[inline]
    pub(super) fn attachments(&mut self, inst: InstId) -> Check {
        let (module, list) = (self.module, self.f.notes(inst).attachments);
        match self
            .context
            .known
            .attachments
            .once(list.index(), || self.nodes(module.attachments(list)))?
        {
            ANYWHERE => Ok(()),
            ON_ACCESSES if is_access(self.f.opcode(inst)) => Ok(()),
            _ => module
                .attachments(list)
                .iter()
                .try_for_each(|&(kind, md)| self.placement(inst, kind, md)),
        }
    }

    fn nodes(&mut self, list: &[(MdKind, Md)]) -> Check<u8> {
        let mut marks = ANYWHERE;
        for &(kind, md) in list {
            let is_costly = matches!(
                kind,
                MdKind::TBAA | MdKind::ALIAS_SCOPE | MdKind::NOALIAS | MdKind::ACCESS_GROUP
            );
            if !is_costly || !self.scratch.passed_nodes.contains(&(kind, md)) {
                if kind == MdKind::TBAA {
                    self.scratch.tbaa.check_tag(self.module, md)
                } else {
                    contents(self.module, kind, md)
                }?;
                self.scratch
                    .passed_nodes
                    .extend(is_costly.then_some((kind, md)));
            }
            marks = marks.max(match kind {
                MdKind::TBAA => ON_ACCESSES,
                MdKind::ALIAS_SCOPE
                | MdKind::NOALIAS
                | MdKind::NOUNDEF
                | MdKind::LOOP
                | MdKind::TBAA_STRUCT => ANYWHERE,
                _ => BY_KIND,
            });
        }
        Ok(marks)
    }

    fn placement(&mut self, inst: InstId, kind: MdKind, md: Md) -> Check {
        let (module, op) = (self.module, self.f.op(inst));
        let fits = match kind {
            MdKind::TBAA => is_access(op.opcode),
            MdKind::NOALIAS_ADDRSPACE => is_access(op.opcode) && op.opcode != Opcode::VaArg,
            MdKind::INVARIANT_GROUP => matches!(op.opcode, Opcode::Load | Opcode::Store),
            MdKind::NONNULL | MdKind::ALIGN => op.opcode == Opcode::Load && op.ty.is_pointer(),
            MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL => {
                matches!(op.opcode, Opcode::Load | Opcode::IntToPtr) && op.ty.is_pointer()
            }
            MdKind::NOFREE => op.opcode == Opcode::IntToPtr,
            MdKind::CAPTURES => {
                op.opcode == Opcode::Store && self.f.ty(self.f.operand(inst, 0)).is_pointer()
            }
            MdKind::FPMATH => planish_ir::typing::takes_fast_math(module, op.ty),
            MdKind::MEMPROF | MdKind::CALLSITE | MdKind::CALLEE_TYPE | MdKind::ALLOC_TOKEN => {
                op.opcode.is_call()
            }
            MdKind::MMRA if op.opcode.is_call() => {
                self.f.call_memory(inst) != planish_ir::MemoryEffects::NONE
            }
            MdKind::MMRA => is_access(op.opcode) || op.opcode == Opcode::Fence,
            MdKind::RANGE => {
                self.range(md, module.scalar_type(op.ty))?;
                matches!(op.opcode, Opcode::Load | Opcode::Call | Opcode::Invoke)
            }
            MdKind::PROF => return self.branch_weights(inst, md),
            _ => true,
        };
        ensure!(
            fits,
            "this instruction cannot have '!{}'",
            module.md_kind_name(kind).escape_ascii()
        );
        Ok(())
    }

    fn range(&mut self, md: Md, ty: Type) -> Check {
        let first = self
            .module
            .tuple_operands(md)
            .first()
            .and_then(|&bound| self.module.as_md_constant(bound));
        if first.is_none_or(|bound| self.module.constant_type(bound) != ty)
            || !self.scratch.passed_nodes.contains(&(MdKind::RANGE, md))
        {
            metadata::ranges(self.module, md, ty, false)?;
            self.scratch.passed_nodes.insert((MdKind::RANGE, md));
        }
        Ok(())
    }

    fn branch_weights(&self, inst: InstId, md: Md) -> Check {
        let (f, module) = (self.f, self.module);
        let weights = match module.tuple_operands(md) {
            [name, ..] if module.as_md_text(*name) != Some(b"branch_weights") => return Ok(()),
            [_, origin, weights @ ..] if origin.as_string().is_some() => weights,
            operands => &operands[1..],
        };
        let fits = match f.opcode(inst) {
            Opcode::Call => weights.len() == 1,
            Opcode::Select => weights.len() == 2,
            Opcode::Invoke => matches!(weights.len(), 1 | 2),
            Opcode::Br | Opcode::CondBr | Opcode::Switch | Opcode::IndirectBr | Opcode::CallBr => {
                weights.len() == f.successors(f.block_of(inst)).count()
            }
            _ => refuse!("this instruction cannot have branch weights"),
        };
        ensure!(
            fits && weights.iter().all(|&weight| is_integer(module, weight)),
            "branch weights are one integer for each way that the instruction can go"
        );
        Ok(())
    }
}
