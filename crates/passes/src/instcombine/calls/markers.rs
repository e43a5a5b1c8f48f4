//! Intrinsics that mark a stretch of code, where the stretch is empty or nothing refers to it.

use planish_ir::{Attr, Code, HashSet, InstId, Intrinsic, Md, MdKind, Opcode};

use crate::instcombine::{Combiner, Rewrite};

/// How many instructions are searched for the other end of a stretch.
const MAX_DISTANCE: usize = 16;

/// The scopes that the function's accesses are in, and those that they are apart from.
pub(in crate::instcombine) type Scopes = [HashSet<Md>; 2];

impl Combiner<'_, '_> {
    /// Erases the end of a lifetime or an argument list together with its start, if nothing is
    /// between them.
    pub(super) fn erase_empty_stretch(&mut self, end: InstId, starts: Intrinsic) -> Rewrite {
        let is_inert = |inst: &InstId| {
            self.f.opcode(*inst).is_pure()
                || self
                    .f
                    .intrinsic(*inst)
                    .is_some_and(|other| other == starts || other.is_lifetime_marker())
        };
        let is_about_same = |inst: &InstId| {
            self.f.opcode(*inst) == Opcode::Call && self.f.args(*inst) == self.f.args(end)
        };
        let start = self
            .earlier(end)
            .take(MAX_DISTANCE)
            .take_while(is_inert)
            .find(is_about_same)?;
        // A sanitiser checks accesses against the markers, and without them the object would be
        // live.
        let sanitisers = [
            Attr::SanitizeAddress,
            Attr::SanitizeMemory,
            Attr::SanitizeHwAddress,
            Attr::SanitizeMemtag,
        ];
        if self.f.intrinsic(start) != Some(starts) || self.f.attrs().has_any(&sanitisers) {
            return None;
        }
        self.f.erase(start);
        self.erase()
    }

    /// Restoring the stack does nothing if it has not grown, or if it is about to be given up or
    /// restored again.
    pub(super) fn stack_restore(&mut self, restore: InstId) -> Rewrite {
        let keeps_stack = |inst: &InstId| match self.f.opcode(*inst) {
            Opcode::Call => self
                .f
                .intrinsic(*inst)
                .is_some_and(|intrinsic| intrinsic.is_lanewise() || intrinsic.is_lifetime_marker()),
            opcode => opcode != Opcode::Alloca && !opcode.is_terminator(),
        };
        let before = self
            .earlier(restore)
            .take(MAX_DISTANCE)
            .find(|inst| !keeps_stack(inst));
        let after = self
            .later(restore)
            .take(MAX_DISTANCE)
            .find(|inst| !keeps_stack(inst));
        let is_unchanged = before.is_some_and(|save| {
            self.f.intrinsic(save) == Some(Intrinsic::StackSave)
                && self.f.operand(restore, 1) == save.into()
        });
        let is_redone = after.is_some_and(|next| {
            self.f.opcode(next) == Opcode::Ret
                || self.f.intrinsic(next) == Some(Intrinsic::StackRestore)
        });
        if is_unchanged || is_redone {
            self.erase()
        } else {
            None
        }
    }

    /// A scope says something only if an access is in it and another is apart from it.
    pub(super) fn scope_declaration(&mut self, call: InstId) -> Rewrite {
        let (f, module) = (&*self.f, self.module);
        let scopes = self.scopes.get_or_insert_with(|| {
            [MdKind::ALIAS_SCOPE, MdKind::NOALIAS].map(|kind| {
                let lists: HashSet<Md> = f
                    .all_insts()
                    .filter_map(|inst| f.attachment(inst, kind))
                    .collect();
                lists
                    .into_iter()
                    .flat_map(|list| module.tuple_operands(list))
                    .copied()
                    .collect()
            })
        });
        let scope = module
            .tuple_operands(module.as_metadata(f.operand(call, 1))?)
            .first()?;
        if scopes.iter().all(|set| set.contains(scope)) {
            None
        } else {
            self.erase()
        }
    }
}
