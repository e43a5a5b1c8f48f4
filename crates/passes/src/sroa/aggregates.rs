//! Turns a load or store of a struct or an array into one for each scalar or vector in it.

use planish_builder::Build;
use planish_ir::{Code, Editor, Flags, InstId, Module, Type, Value, View};
use smallvec::SmallVec;

use super::rewrite::notes_for_part;

/// The most members, at all levels together, of an aggregate whose accesses are split.
const MEMBERS: usize = 1024;

/// How many `insertvalue`s are searched for a member.
const INSERTIONS: usize = 64;

struct Leaf {
    ty: Type,
    offset: u64,
    path: SmallVec<[u32; 4]>,
}

/// The members that are no aggregates, in order; `None` if there are too many.
fn leaves(module: &Module, ty: Type) -> Option<Vec<Leaf>> {
    let (mut leaves, mut pending) = (
        Vec::new(),
        vec![Leaf {
            ty,
            offset: 0,
            path: SmallVec::new(),
        }],
    );
    let mut allowed = MEMBERS as u64;
    while let Some(outer) = pending.pop() {
        if !outer.ty.is_aggregate() {
            leaves.push(outer);
            continue;
        }
        let count = module.member_count(outer.ty)?;
        allowed = allowed.checked_sub(count)?;
        for index in (0..count).rev() {
            let offset = outer.offset + module.member_offset(outer.ty, index);
            let path = outer.path.iter().copied().chain([index as u32]).collect();
            pending.push(Leaf {
                ty: module.member_type(outer.ty, index)?,
                offset,
                path,
            });
        }
    }
    Some(leaves)
}

pub(super) fn is_splittable(module: &Module, ty: Type) -> bool {
    leaves(module, ty).is_some()
}

fn as_path(indices: &[Value]) -> SmallVec<[u32; 4]> {
    indices
        .iter()
        .map(|index| index.as_small_int().map_or(u32::MAX, |index| index as u32))
        .collect()
}

pub(super) fn split(f: &mut Editor, access: InstId) {
    let (address, stored) = match f.view(access) {
        View::Store { value, address } => (address, Some(value)),
        _ => (f.operand(access, 0), None),
    };
    let (ty, align) = (f.ty(stored.unwrap_or(access.into())), f.op(access).align());
    let Some(leaves) = leaves(f.module, ty) else {
        return;
    };
    let mut loaded = Vec::new();
    for leaf in &leaves {
        let value = stored.map(|stored| member(f, stored, &leaf.path, access));
        let notes = notes_for_part(
            f,
            access,
            leaf.offset..leaf.offset + f.module.store_size(leaf.ty),
        );
        let mut build = f.before(access);
        let pointer = build.offset(address, leaf.offset as i64, Flags::WITHIN_OBJECT);
        build.notes = notes;
        match value {
            Some(value) => _ = build.store(value, pointer, align.at_offset(leaf.offset)),
            None => loaded.push(Value::from(build.load(
                leaf.ty,
                pointer,
                align.at_offset(leaf.offset),
            ))),
        }
    }
    if stored.is_none() {
        replace_load(f, access, &leaves, &loaded);
    }
    f.erase(access);
}

/// A leaf of an aggregate value: what was inserted there, if that is in sight.
fn member(f: &mut Editor, mut aggregate: Value, mut path: &[u32], at: InstId) -> Value {
    for _ in 0..INSERTIONS {
        let View::InsertValue {
            aggregate: rest,
            member,
            indices,
        } = f.def(aggregate)
        else {
            break;
        };
        match path.strip_prefix(&as_path(indices)[..]) {
            Some([]) => return member,
            Some(inner) => (aggregate, path) = (member, inner),
            None => aggregate = rest,
        }
    }
    f.before(at).extract_value(aggregate, path)
}

/// Users that want one leaf get it directly. The aggregate is put together for the rest.
fn replace_load(f: &mut Editor, load: InstId, leaves: &[Leaf], loaded: &[Value]) {
    for user in f.users(load).collect::<Vec<_>>() {
        if let View::ExtractValue { indices, .. } = f.view(user)
            && let Ok(leaf) = leaves.binary_search_by_key(&&as_path(indices), |leaf| &leaf.path)
        {
            f.replace(user, loaded[leaf]);
        }
    }
    if f.use_count(load) != 0 {
        let (empty, mut build) = (Value::poison(f.op(load).ty), f.before(load));
        let whole = leaves
            .iter()
            .zip(loaded)
            .fold(empty, |whole, (leaf, &value)| {
                build.insert_value(whole, value, &leaf.path)
            });
        f.pass_name(load, whole);
        f.replace_uses(load, whole);
    }
}
