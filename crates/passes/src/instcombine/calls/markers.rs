//! Intrinsics that mark a range of code, where the range is empty or nothing refers to it.

use planish_analysis::{UsedScopes, declared_scopes};
use planish_ir::{Attr, Code, InstId, Intrinsic, Opcode};

use crate::instcombine::{Combiner, Rewrite};

/// How many instructions are searched for the other end of a range.
const MAX_DISTANCE: usize = 16;

/// These check accesses against lifetime markers. Without its markers, an object is always live.
const SANITIZERS: [Attr; 4] = [
    Attr::SanitizeAddress,
    Attr::SanitizeMemory,
    Attr::SanitizeHwAddress,
    Attr::SanitizeMemtag,
];

impl Combiner<'_, '_> {
    /// Erases the end of a lifetime or of an argument list together with its start, if nothing
    /// happens between them.
    ///
    /// ```text
    /// lifetime.start(%slot)           (erased)
    /// lifetime.end(%slot)             (erased)
    /// ```
    pub(super) fn erase_empty_range(&mut self, end: InstId, opener: Intrinsic) -> Rewrite {
        let does_nothing = |&inst: &InstId| match self.f.intrinsic(inst) {
            Some(intrinsic) => intrinsic == opener || intrinsic.is_lifetime_marker(),
            None => self.f.opcode(inst).is_pure(),
        };
        let marks_same_object = |&inst: &InstId| {
            self.f.opcode(inst) == Opcode::Call && self.f.args(inst) == self.f.args(end)
        };
        let start = self
            .earlier(end)
            .take(MAX_DISTANCE)
            .take_while(does_nothing)
            .find(marks_same_object)?;
        if self.f.intrinsic(start) != Some(opener) || self.f.attrs().has_any(&SANITIZERS) {
            return None;
        }
        self.f.erase(start);
        self.erase()
    }

    /// Restoring the stack does nothing if it has not grown since it was saved, or if it is about
    /// to be given up or restored again.
    ///
    /// ```text
    /// stackrestore(%saved)            (erased)
    /// ret void
    /// ```
    pub(super) fn stack_restore(&mut self, restore: InstId) -> Rewrite {
        let may_involve_stack = |&inst: &InstId| match self.f.intrinsic(inst) {
            Some(intrinsic) => !intrinsic.is_lanewise() && !intrinsic.is_lifetime_marker(),
            None => {
                let opcode = self.f.opcode(inst);
                matches!(opcode, Opcode::Call | Opcode::Alloca) || opcode.is_terminator()
            }
        };
        let is_own_save = |inst: InstId| {
            self.f.intrinsic(inst) == Some(Intrinsic::StackSave)
                && self.f.args(restore)[0] == inst.into()
        };
        let resets_stack = |inst: InstId| {
            self.f.opcode(inst) == Opcode::Ret
                || self.f.intrinsic(inst) == Some(Intrinsic::StackRestore)
        };
        let before = self
            .earlier(restore)
            .take(MAX_DISTANCE)
            .find(may_involve_stack);
        let after = self
            .later(restore)
            .take(MAX_DISTANCE)
            .find(may_involve_stack);
        if before.is_some_and(is_own_save) || after.is_some_and(resets_stack) {
            return self.erase();
        }
        None
    }

    /// Erases the declaration of an alias scope that tells no two accesses apart.
    pub(super) fn scope_declaration(&mut self, call: InstId) -> Rewrite {
        let f = &*self.f;
        let &scope = self
            .module
            .tuple_operands(declared_scopes(f, call)?)
            .first()?;
        let used = self.scopes.get_or_insert_with(|| UsedScopes::of(f));
        if used.separates_accesses(scope) {
            return None;
        }
        self.erase()
    }
}
