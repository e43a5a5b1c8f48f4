//! The rare instructions whose presence changes what may be done anywhere in a function.
//!
//! Each instruction is looked at once, however often the census is asked and the function is
//! edited.

use planish_ir::{
    Code, Editor, Effects, EntityRef, HashMap, HashSet, InstId, Intrinsic, Md, MdKind,
};
use smallvec::SmallVec;

#[derive(Default)]
pub(crate) struct Census {
    /// The instructions below this id have been looked at.
    counted: usize,
    calls_setjmp: bool,
    /// Some may have been erased since.
    convergent_calls: Vec<InstId>,
    scope_declarations: HashMap<Md, SmallVec<[InstId; 1]>>,
    has_assumptions: bool,
    /// Like `counted`, for the intrinsics, which are cheaper to find.
    intrinsics_counted: usize,
}

/// The list of alias scopes that an instruction declares.
pub fn declared_scopes<'m>(f: &impl Code<'m>, inst: InstId) -> Option<Md> {
    if f.intrinsic(inst) != Some(Intrinsic::NoAliasScopeDecl) {
        return None;
    }
    f.module().as_metadata(f.operand(inst, 1))
}

/// The alias scopes that the accesses of a function named when this was made.
pub struct UsedScopes {
    with_members: HashSet<Md>,
    with_outsiders: HashSet<Md>,
}

impl UsedScopes {
    pub fn of(f: &Editor) -> UsedScopes {
        let named_by = |kind| {
            // Many accesses share one long list.
            let lists: HashSet<Md> = f
                .all_insts()
                .filter_map(|inst| f.attachment(inst, kind))
                .collect();
            let scopes = lists
                .into_iter()
                .flat_map(|list| f.module.tuple_operands(list));
            scopes.copied().collect()
        };
        UsedScopes {
            with_members: named_by(MdKind::ALIAS_SCOPE),
            with_outsiders: named_by(MdKind::NOALIAS),
        }
    }

    /// A scope says something only if one access is in it and another is apart from it.
    pub fn separates_accesses(&self, scope: Md) -> bool {
        self.with_members.contains(&scope) && self.with_outsiders.contains(&scope)
    }
}

/// The calls that were made since `counted` was last brought up to date.
fn new_calls<'f>(f: &'f Editor, counted: &mut usize) -> impl Iterator<Item = InstId> + use<'f> {
    let new = std::mem::replace(counted, f.inst_count())..f.inst_count();
    let body: &planish_ir::Body = f;
    new.map(InstId::new)
        .filter(|&inst| body.opcode(inst).is_call() && body.is_placed(inst))
}

impl Census {
    fn count_calls(&mut self, f: &Editor) {
        for call in new_calls(f, &mut self.counted) {
            let effects = f.effects(call);
            self.calls_setjmp |= effects.contains(Effects::RETURNS_TWICE);
            if effects.is_convergent() {
                self.convergent_calls.push(call);
            }
        }
    }

    pub(crate) fn calls_setjmp(&mut self, f: &Editor) -> bool {
        self.count_calls(f);
        self.calls_setjmp
    }

    pub(crate) fn has_convergent_calls(&mut self, f: &Editor) -> bool {
        self.count_calls(f);
        while let Some(&call) = self.convergent_calls.last() {
            if f.is_placed(call) && f.effects(call).is_convergent() {
                return true;
            }
            self.convergent_calls.pop();
        }
        false
    }

    fn count_intrinsics(&mut self, f: &Editor) {
        for call in new_calls(f, &mut self.intrinsics_counted) {
            self.has_assumptions |= f.intrinsic(call) == Some(Intrinsic::Assume);
            let Some(list) = declared_scopes(f, call) else {
                continue;
            };
            for &declared in f.module.tuple_operands(list) {
                self.scope_declarations
                    .entry(declared)
                    .or_default()
                    .push(call);
            }
        }
    }

    /// Whether the function calls `llvm.assume`, or did.
    pub(crate) fn has_assumptions(&mut self, f: &Editor) -> bool {
        if f.module.find_global("llvm.assume").is_some() {
            self.count_intrinsics(f);
        }
        self.has_assumptions
    }

    /// Every instruction that has declared the scope, also those that were erased since.
    pub(crate) fn declarations_of(&mut self, f: &Editor, scope: Md) -> &[InstId] {
        self.count_intrinsics(f);
        self.scope_declarations
            .get(&scope)
            .map_or(&[], |declarations| declarations)
    }
}
