//! The values whose uses are restricted: `swifterror` slots, and the tokens of convergence and of
//! preallocated calls.

use planish_ir::{Attr, BlockId, Code, HashSet, InstId, Intrinsic, Opcode, Value};

use super::{Located, Walk};
use crate::Check;

/// What the convergent calls so far have shown.
#[derive(Default)]
struct Convergence {
    /// Whether they use tokens.
    controlled: Option<bool>,
    last_block: Option<BlockId>,
}

fn is_convergence_control(intrinsic: Option<Intrinsic>) -> bool {
    matches!(
        intrinsic,
        Some(
            Intrinsic::ConvergenceAnchor | Intrinsic::ConvergenceEntry | Intrinsic::ConvergenceLoop
        )
    )
}

impl Walk<'_> {
    pub(super) fn swifterror_uses(&self, user: InstId) -> Check {
        for (index, _) in self
            .f
            .operands(user)
            .iter()
            .enumerate()
            .filter(|entry| self.f.is_swifterror(*entry.1))
        {
            let fits = match self.f.opcode(user) {
                Opcode::Load => true,
                Opcode::Store => index == 1,
                Opcode::Call | Opcode::Invoke => {
                    index > 0 && self.f.arg_has(user, index - 1, Attr::SwiftError)
                }
                _ => false,
            };
            ensure!(
                fits,
                "a 'swifterror' slot can only be loaded, stored to, or passed as 'swifterror'"
            );
        }
        Ok(())
    }

    pub(super) fn tokens(&self) -> Located {
        let (mut convergence, mut consumed) = (Convergence::default(), HashSet::default());
        self.each(|walk, inst| match walk.f.opcode(inst).is_call() {
            true => walk
                .convergence(inst, &mut convergence)
                .and_then(|()| walk.preallocation(inst, &mut consumed)),
            false => Ok(()),
        })
    }

    fn convergence(&self, call: InstId, state: &mut Convergence) -> Check {
        let (f, intrinsic, block) = (self.f, self.f.intrinsic(call), self.f.block_of(call));
        let token = self
            .bundle(call, b"convergencectrl")
            .map(|operands| operands[0]);
        // Of a target's intrinsics, planish may not know which are convergent.
        let is_unknown = f.callee(call).is_some_and(|(id, callee)| {
            callee.intrinsic.is_none() && self.module.global_name(id).starts_with(b"llvm.")
        });
        let is_convergent = if is_unknown {
            token.is_some()
        } else {
            f.call_has(call, Attr::Convergent)
        };
        if let Some(token) = token {
            ensure!(
                is_convergence_control(f.as_intrinsic(token).map(|source| source.0)),
                "a convergence token must come from one of the convergence intrinsics"
            );
        }
        if !is_convergent && token.is_none() {
            return Ok(());
        }
        let is_first = state.last_block.replace(block) != Some(block);
        match intrinsic {
            Some(Intrinsic::ConvergenceEntry) => ensure!(
                f.attrs().has(Attr::Convergent)
                    && block == f.entry()
                    && is_first
                    && token.is_none(),
                "the entry token is the first convergent call of a convergent function, and takes no token"
            ),
            Some(Intrinsic::ConvergenceAnchor) => {
                ensure!(token.is_none(), "an anchor takes no token")
            }
            Some(Intrinsic::ConvergenceLoop) => ensure!(
                is_first && token.is_some(),
                "a loop token is the first convergent call of its block, and takes a token"
            ),
            _ => {}
        }
        let controlled = token.is_some() || is_convergence_control(intrinsic);
        ensure!(
            *state.controlled.get_or_insert(controlled) == controlled,
            "either all convergent calls of a function take tokens, or none does"
        );
        Ok(())
    }

    /// `consumed` has the tokens that some call has taken.
    fn preallocation(&self, call: InstId, consumed: &mut HashSet<Value>) -> Check {
        let (f, module) = (self.f, self.module);
        let argument_count = |token| match f.as_intrinsic(token) {
            Some((Intrinsic::PreallocatedSetup, &[count])) => module.as_u64(count),
            _ => None,
        };
        if let Some(&[token]) = self.bundle(call, b"preallocated") {
            let marked = (0..f.args(call).len())
                .filter(|&index| f.arg_has(call, index, Attr::Preallocated))
                .count();
            ensure!(
                marked > 0 && argument_count(token) == Some(marked as u64),
                "a \"preallocated\" bundle needs a setup for as many arguments as are 'preallocated'"
            );
            ensure!(
                consumed.insert(token),
                "only one call can use the arguments of a setup"
            );
        }
        match f.as_intrinsic(call.into()) {
            Some((Intrinsic::PreallocatedArg, &[token, index])) => {
                ensure!(
                    module.as_u64(index) < argument_count(token),
                    "this must name one of the arguments of a setup"
                );
                ensure!(
                    f.call_has(call, Attr::Preallocated),
                    "this call needs the attribute 'preallocated'"
                );
            }
            Some((Intrinsic::PreallocatedTeardown, &[token])) => {
                ensure!(argument_count(token).is_some(), "this must name a setup")
            }
            _ => {}
        }
        Ok(())
    }
}
