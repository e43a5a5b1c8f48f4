//! Lists what is done with an object whose pointer nothing keeps.

use planish_analysis::{Location, Transfer, argument_captures, underlying_object};
use planish_ir::{
    Attachments, Captured, Code, Editor, InstId, Intrinsic, MdKind, Opcode, Use, Value,
};
use smallvec::SmallVec;

/// How many uses an object may have.
const USES: usize = 100;

#[derive(Default)]
pub(super) struct Accesses {
    /// The instructions that read or write it, each once.
    pub(super) insts: SmallVec<[InstId; 16]>,
    pub(super) markers: SmallVec<[InstId; 4]>,
    /// Each comes after the one that it is based on.
    pub(super) geps: SmallVec<[InstId; 8]>,
    /// The calls that may learn its address.
    pub(super) observers: SmallVec<[InstId; 4]>,
    /// Whether some use is none of these.
    pub(super) is_incomplete: bool,
}

impl Accesses {
    /// Those of a fixed alloca of `size` bytes in the entry block, apart from `copy`, if they are
    /// all known.
    pub(super) fn of_alloca(
        f: &Editor,
        pointer: Value,
        size: u64,
        copy: InstId,
    ) -> Option<(InstId, Accesses)> {
        let alloca =
            fixed_alloca(f, pointer).filter(|&alloca| f.alloca_size(alloca) == Some(size))?;
        Some((
            alloca,
            Accesses::of(f, alloca, copy).filter(|accesses| !accesses.is_incomplete)?,
        ))
    }

    /// `None` if there are too many. A use that is not understood counts as an observer.
    pub(super) fn of(f: &Editor, object: InstId, copy: InstId) -> Option<Accesses> {
        let (mut accesses, mut budget) = (Accesses::default(), USES);
        let (mut pointer, mut next) = (Some(object), 0);
        while let Some(current) = pointer {
            budget = budget.checked_sub(f.use_count(current))?;
            f.uses(current)
                .filter(|one| one.user != copy)
                .for_each(|one| accesses.add(f, one));
            (pointer, next) = (accesses.geps.get(next).copied(), next + 1);
        }
        Some(accesses)
    }

    fn add(&mut self, f: &Editor, Use { user, index }: Use) {
        let captured = match f.opcode(user) {
            Opcode::Gep if f.op(user).ty.is_pointer() => return self.geps.push(user),
            Opcode::Call if f.intrinsic(user).is_some_and(Intrinsic::is_lifetime_marker) => {
                return self.markers.push(user);
            }
            Opcode::Load | Opcode::Store
                if f.op(user).is_simple() && index + 1 == f.operands(user).len() =>
            {
                Captured::empty()
            }
            Opcode::Call | Opcode::Invoke
                if (1..=f.args(user).len()).contains(&index) && !f.effects(user).is_volatile() =>
            {
                let captures = argument_captures(f, user, index - 1);
                captures.by_return | captures.otherwise
            }
            _ => Captured::all(),
        };
        self.is_incomplete |= captured.intersects(Captured::PROVENANCE);
        if !Captured::ADDRESS_IS_NULL.contains(captured) {
            self.observers.push(user);
        }
        if !self.insts.contains(&user) {
            self.insts.push(user);
        }
    }

    /// Whether the accesses only write, and together cover the `size` bytes of `object`.
    pub(super) fn write_every_byte(&self, f: &Editor, object: Value, size: u64) -> bool {
        let mut written = SmallVec::<[(i64, u64); 16]>::new();
        for &access in &self.insts {
            let location = match Transfer::of(f, access) {
                Some(copy)
                    if copy
                        .source()
                        .is_some_and(|from| underlying_object(f, from) == object) =>
                {
                    None
                }
                Some(_) => Some(Location::of_argument(f, access, 0)),
                None => Location::of(f, access).filter(|_| f.opcode(access) == Opcode::Store),
            };
            let Some(location) = location else {
                return false;
            };
            if let Some(bytes) = location.size.exact().filter(|_| location.base == object) {
                written.push((location.offset, bytes));
            }
        }
        written.sort_unstable();
        let mut covered = 0i64;
        for (start, bytes) in written {
            if start <= covered {
                covered = covered.max(start.saturating_add_unsigned(bytes));
            }
        }
        covered as u64 >= size
    }

    /// Drops the promises that were made of the accesses while the object was one of its own.
    pub(super) fn drop_alias_tags(&self, f: &mut Editor) {
        self.insts
            .iter()
            .for_each(|&access| f.set_attachments(access, without_alias_tags(f, access)));
    }
}

/// The alloca that `pointer` is, if it is an ordinary one in the entry block.
pub(super) fn fixed_alloca(f: &Editor, pointer: Value) -> Option<InstId> {
    f.defined_by(pointer, Opcode::Alloca).filter(|&alloca| {
        let op = f.op(alloca);
        f.block_of(alloca) == f.entry()
            && f.operand(alloca, 0).is_constant()
            && !op.is_inalloca()
            && !op.is_swifterror()
    })
}

pub(super) fn is_start(f: &Editor, inst: InstId) -> bool {
    f.intrinsic(inst) == Some(Intrinsic::LifetimeStart)
}

/// The attachments of an access whose memory is no longer what they were written for.
pub(super) fn without_alias_tags(f: &Editor, inst: InstId) -> Attachments {
    const TAGS: [MdKind; 6] = [
        MdKind::TBAA,
        MdKind::TBAA_STRUCT,
        MdKind::ALIAS_SCOPE,
        MdKind::NOALIAS,
        MdKind::INVARIANT_GROUP,
        MdKind::INVARIANT_LOAD,
    ];
    f.module
        .map_attachments(f.notes(inst).attachments, |kind, md| {
            (!TAGS.contains(&kind)).then_some(md)
        })
}
