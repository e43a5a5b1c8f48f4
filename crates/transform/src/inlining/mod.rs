//! Replaces a call by a copy of the code that it calls.
//!
//! ```text
//! define i32 @clamp(i32 %x) {             %low = icmp slt i32 %a, 0
//!   %low = icmp slt i32 %x, 0             br i1 %low, label %zero, label %same
//!   br i1 %low, label %zero, label %same  zero: br label %exit
//! zero: ret i32 0                         same: br label %exit
//! same: ret i32 %x                        exit:
//! }                                       %y = phi i32 [ 0, %zero ], [ %a, %same ]
//! %y = call i32 @clamp(i32 %a)
//! ```
//!
//! | File | Job |
//! |---|---|
//! | `specialization` | Which blocks one call can reach, and which values are constant |
//! | `splice` | Copies those blocks, and connects them to the caller |
//! | `frame` | The callee's allocas, and the arguments that it gets a copy of |
//! | `notes` | Source locations, alias scopes and loop ids for the copy |
//! | `noalias` | New alias scopes, for the parameters that are `noalias` |
//! | `unwind` | Exceptions, if the call is an invoke |
//! | `strict` | Float operations, if the caller is `strictfp` |

mod frame;
mod noalias;
mod notes;
mod specialization;
mod splice;
mod strict;
mod unwind;

use planish_analysis::has_cycle;
use planish_ir::{Attr, Code, Editor, EntityRef, InstId, MdKind};

pub use specialization::Specialization;
use splice::{Splice, Tables};

/// A call in the callee, and its copy in the caller.
#[derive(Clone, Copy)]
pub struct CopiedCall {
    pub original: InstId,
    pub copy: InstId,
}

/// Inlines any number of calls into a function, and must then be told to [finish](Inliner::finish).
/// It keeps its memory for the next function.
#[derive(Default)]
pub struct Inliner {
    tables: Tables,
    /// The copied branches that have a loop id.
    latches: Vec<InstId>,
}

impl Inliner {
    /// Puts the live blocks of `specialization` in the place of `call`, and gives the calls in
    /// them.
    ///
    /// [`planish_analysis::can_inline_call`] must allow the call, and its siblings all that is
    /// copied. Afterwards, the function must take over the callee's personality.
    pub fn inline<'c>(
        &mut self,
        f: &mut Editor,
        call: InstId,
        callee: &impl Code<'c>,
        specialization: &mut Specialization,
    ) -> &[CopiedCall] {
        let first_copy = f.inst_count();
        Splice::new(f, call, callee, specialization, &mut self.tables).run();

        let copies = (first_copy..f.inst_count()).map(InstId::new);
        let is_latch = |&inst: &InstId| {
            f.opcode(inst).is_terminator() && f.attachment(inst, MdKind::LOOP).is_some()
        };
        self.latches.extend(copies.clone().filter(is_latch));
        if f.attrs().has(Attr::StrictFp) && !callee.attrs().has(Attr::StrictFp) {
            for copy in copies {
                strict::make_strict(f, copy);
            }
        }
        &self.tables.calls
    }

    /// Does what needs dominators, which would cost too much after each call.
    pub fn finish(&mut self, f: &mut Editor) {
        f.adopt_loops(&self.latches);
        self.latches.clear();
        // Where no code runs twice, a scope needs no declaration.
        let declarations = std::mem::take(&mut self.tables.added_declarations);
        if !declarations.is_empty() && !has_cycle(f.dominator_tree()) {
            for declaration in declarations {
                f.erase(declaration);
            }
        }
    }
}
