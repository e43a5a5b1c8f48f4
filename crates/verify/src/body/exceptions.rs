//! Landing pads and funclets.
//!
//! Funclet pads form a tree. An unwind edge leaves some pads and enters one, which is a child of
//! the innermost pad that it does not leave. All edges that leave a pad must agree on where they
//! go.

use planish_ir::{BlockId, Code, HashMap, InstId, Opcode, Type, Value, limits};

use super::{Located, Walk};
use crate::Check;

/// Where the edges that leave each pad go: to another pad, or to the caller.
type Exits = HashMap<InstId, Option<InstId>>;

impl Walk<'_> {
    fn is_pad(&self, value: Value, opcodes: &[Opcode]) -> bool {
        self.f
            .as_inst(value)
            .is_some_and(|inst| opcodes.contains(&self.f.opcode(inst)))
    }

    fn pad_of(&self, block: BlockId) -> Option<InstId> {
        self.f
            .first_non_phi(block)
            .filter(|&first| self.f.opcode(first).is_pad())
    }

    /// The funclet pad or `catchswitch` that one of those is in.
    fn parent(&self, pad: InstId) -> Option<InstId> {
        self.f.as_inst(self.f.operand(pad, 0))
    }

    /// The rules for one instruction alone.
    pub(super) fn exception_instruction(&mut self, inst: InstId, types: &[Type]) -> Check {
        use Opcode::*;
        let (f, op) = (self.f, self.f.op(inst));
        self.features.exceptions = true;
        ensure!(
            f.header().personality.is_some(),
            "'{}' needs a function with a personality",
            op.opcode.name()
        );
        let is_first = f
            .previous_inst(inst)
            .is_none_or(|previous| f.opcode(previous) == Phi);
        ensure!(
            !op.opcode.is_pad() || is_first && f.block_of(inst) != f.entry(),
            "'{}' must come first after the phis, in a block that is not the entry",
            op.opcode.name()
        );
        let is_block = |value: &Value| value.as_block().is_some();
        let is_parent = |value: Value| {
            value == self.module.zero(Type::TOKEN) || self.is_pad(value, &[CatchPad, CleanupPad])
        };
        let fits = match (op.opcode, f.operands(inst)) {
            (LandingPad, clauses) => {
                ensure!(
                    !clauses.is_empty() || op.is_cleanup(),
                    "a landing pad needs a clause or 'cleanup'"
                );
                clauses
                    .iter()
                    .zip(types)
                    .all(|(clause, ty)| clause.is_constant() && (ty.is_pointer() || ty.is_array()))
            }
            (Resume, [value]) => !is_block(value),
            (CatchPad, &[parent, ..]) => self.is_pad(parent, &[CatchSwitch]),
            (CleanupPad, &[parent, ..]) => is_parent(parent),
            (CatchSwitch, &[parent, ref targets @ ..]) => {
                is_parent(parent)
                    && targets.len() > usize::from(op.unwinds_to_block())
                    && targets.iter().all(is_block)
            }
            (CatchRet, [pad, target]) => self.is_pad(*pad, &[CatchPad]) && is_block(target),
            (CleanupRet, [pad, target @ ..]) => {
                self.is_pad(*pad, &[CleanupPad]) && target.len() < 2 && target.iter().all(is_block)
            }
            _ => false,
        };
        ensure!(fits, "'{}' cannot have these operands", op.opcode.name());
        Ok(())
    }

    /// The rules that relate instructions to each other.
    pub(super) fn exceptions(&self) -> Located {
        let (mut exits, mut exception_type) = (Exits::default(), None);
        let pads: Vec<_> = self.f.blocks().map(|block| self.pad_of(block)).collect();
        self.each(|walk, inst| {
            let (f, opcode) = (walk.f, walk.f.opcode(inst));
            if matches!(opcode, Opcode::LandingPad | Opcode::Resume) {
                let ty = if opcode == Opcode::Resume {
                    f.ty(f.operand(inst, 0))
                } else {
                    f.op(inst).ty
                };
                ensure!(
                    *exception_type.get_or_insert(ty) == ty,
                    "all landing pads and resumes of a function must have one type"
                );
            }
            if opcode.is_terminator() {
                walk.edges_of(inst, &pads, &mut exits)
            } else {
                Ok(())
            }
        })?;
        self.runtime_calls_in_funclets(&pads)?;
        if exits.is_empty() {
            return Ok(());
        }
        let mut walked_from = HashMap::default();
        self.each(|walk, inst| walk.exit_of(inst, &exits, &mut walked_from))
    }

    /// Objective-C's intrinsics become calls, which must say which funclet they are in.
    fn runtime_calls_in_funclets(&self, pads: &[Option<InstId>]) -> Located {
        let f = self.f;
        let is_funclet = |block: &BlockId| {
            pads[block.as_u32() as usize]
                .is_some_and(|pad| matches!(f.opcode(pad), Opcode::CatchPad | Opcode::CleanupPad))
        };
        let (mut pending, mut seen): (Vec<_>, _) = (
            f.blocks().filter(is_funclet).collect(),
            planish_ir::Seen::default(),
        );
        while let Some(block) = pending.pop() {
            for call in f
                .insts(block)
                .filter(|&inst| f.opcode(inst).is_call() && self.bundle(inst, b"funclet").is_none())
            {
                let name = f
                    .callee(call)
                    .map_or(&[][..], |callee| self.module.global_name(callee.0));
                if name.starts_with(b"llvm.objc.")
                    && !name.starts_with(b"llvm.objc.clang.")
                    && !name.starts_with(b"llvm.objc.arc.")
                {
                    return Err((
                        call,
                        crate::fault(format_args!(
                            "in a funclet, this call needs a \"funclet\" bundle"
                        )),
                    ));
                }
            }
            let is_inside = |next: &BlockId| {
                f.opcode(f.terminator(block)) != Opcode::CatchRet
                    && pads[next.as_u32() as usize].is_none()
            };
            pending.extend(
                f.successors(block)
                    .filter(|next| is_inside(next) && seen.is_new(next.as_u32() as usize)),
            );
        }
        Ok(())
    }

    /// `pads` has the pad of each block.
    fn edges_of(&self, terminator: InstId, pads: &[Option<InstId>], exits: &mut Exits) -> Check {
        let (f, op) = (self.f, self.f.op(terminator));
        let pad_in = |block: &Value| {
            block
                .as_block()
                .and_then(|block| pads[block.as_u32() as usize])
        };
        let (unwind, others) = match (op.opcode, f.operands(terminator)) {
            (Opcode::Invoke | Opcode::CleanupRet, [others @ .., last]) if !others.is_empty() => {
                (Some(last), others)
            }
            (Opcode::CatchSwitch, [others @ .., last]) if op.unwinds_to_block() => {
                (Some(last), others)
            }
            (_, all) => (None, all),
        };
        for target in others.iter().filter(|operand| operand.as_block().is_some()) {
            let is_own_handler =
                |pad| f.opcode(pad) == Opcode::CatchPad && self.parent(pad) == Some(terminator);
            match op.opcode {
                Opcode::CatchSwitch => ensure!(
                    pad_in(target).is_some_and(is_own_handler),
                    "each handler of a 'catchswitch' starts with a 'catchpad' within it"
                ),
                _ => ensure!(
                    pad_in(target).is_none(),
                    "only an unwind edge can lead to a pad"
                ),
            }
        }
        let target = unwind.map(pad_in);
        let fits = |pad| match f.opcode(pad) {
            Opcode::LandingPad => op.opcode == Opcode::Invoke,
            opcode => opcode != Opcode::CatchPad,
        };
        ensure!(
            target.is_none_or(|pad| pad.is_some_and(fits)),
            "this must unwind to a block that starts with a pad that it can enter"
        );
        let target = target.flatten();
        let innermost = match op.opcode {
            Opcode::Invoke if target.is_some_and(|pad| f.opcode(pad) == Opcode::LandingPad) => {
                return Ok(());
            }
            // An intrinsic that cannot throw needs no bundle.
            Opcode::Invoke
                if f.callee(terminator).is_some_and(|callee| {
                    self.module.global_name(callee.0).starts_with(b"llvm.")
                }) =>
            {
                return Ok(());
            }
            Opcode::Invoke => self
                .bundle(terminator, b"funclet")
                .and_then(|pad| f.as_inst(pad[0])),
            Opcode::CleanupRet => self.parent(terminator),
            // There is no way to say that one does not unwind, so one that unwinds to the caller
            // binds no parent.
            Opcode::CatchSwitch if target.is_none() => return Self::leave(terminator, None, exits),
            Opcode::CatchSwitch => Some(terminator),
            _ => return Ok(()),
        };
        self.unwind_edge(innermost, target, exits)
    }

    fn leave(pad: InstId, target: Option<InstId>, exits: &mut Exits) -> Check {
        ensure!(
            Some(pad) != target,
            "a pad cannot handle the exceptions that are raised in it"
        );
        ensure!(
            *exits.entry(pad).or_insert(target) == target,
            "all edges that unwind out of a pad must go to the same place"
        );
        Ok(())
    }

    fn unwind_edge(
        &self,
        mut pad: Option<InstId>,
        target: Option<InstId>,
        exits: &mut Exits,
    ) -> Check {
        let kept = target.and_then(|target| self.parent(target));
        for _ in 0..limits::NESTING {
            if pad == kept {
                return Ok(());
            }
            let Some(left) = pad else {
                refuse!("an unwind edge can enter only one pad")
            };
            Self::leave(left, target, exits)?;
            pad = self.parent(left);
        }
        refuse!(
            "pads cannot be within themselves, or nest more than {} deep",
            limits::NESTING
        )
    }

    /// Follows the exits from a pad. `walked_from` has the start of the first walk through each
    /// pad.
    fn exit_of(
        &self,
        start: InstId,
        exits: &Exits,
        walked_from: &mut HashMap<InstId, InstId>,
    ) -> Check {
        let mut pad = Some(start).filter(|&inst| self.f.opcode(inst).is_pad());
        while let Some(current) = pad {
            if let Some(&earlier) = walked_from.get(&current) {
                ensure!(
                    earlier != start,
                    "pads cannot handle each other's exceptions"
                );
                break;
            }
            walked_from.insert(current, start);
            pad = exits.get(&current).copied().flatten();
        }
        Ok(())
    }
}
