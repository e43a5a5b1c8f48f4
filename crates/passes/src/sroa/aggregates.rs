//! Turns a load or a store of a struct or an array into one for each scalar or vector in it.
//!
//! ```text
//! store { i32, float } %pair, ptr %p          %a = extractvalue { i32, float } %pair, 0
//!                                             store i32 %a, ptr %p
//!                                             %b = extractvalue { i32, float } %pair, 1
//!                                             %q = getelementptr inbounds i8, ptr %p, i64 4
//!                                             store float %b, ptr %q
//! ```

use std::ops::Range;

use planish_builder::{Build, Builder};
use planish_ir::{Code, Editor, Flags, InstId, Module, Type, Value, View};
use planish_transform::{Address, notes_for_part};
use smallvec::SmallVec;

use super::pieces::{MAX_INTEGER_BYTES, integer_of};

/// The most members, at all levels together, of an aggregate whose accesses are split.
const MAX_MEMBERS: u64 = 1024;
/// How many `insertvalue`s are searched for a member.
const MAX_INSERTIONS: usize = 64;

/// The indices of an `extractvalue` or an `insertvalue`.
type Path = SmallVec<[u32; 4]>;

/// A member of an aggregate, at any depth.
struct Member {
    ty: Type,
    offset: u64,
    path: Path,
}

/// The members that are no aggregates, in order; `None` if there are too many.
fn leaves_of(module: &Module, ty: Type) -> Option<Vec<Member>> {
    let mut leaves = Vec::new();
    let mut budget = MAX_MEMBERS;
    let mut pending = vec![Member {
        ty,
        offset: 0,
        path: Path::new(),
    }];
    while let Some(outer) = pending.pop() {
        if !outer.ty.is_aggregate() {
            leaves.push(outer);
            continue;
        }
        let count = module.member_count(outer.ty)?;
        budget = budget.checked_sub(count)?;
        for index in (0..count).rev() {
            let mut path = outer.path.clone();
            path.push(index as u32);
            pending.push(Member {
                ty: module.member_type(outer.ty, index)?,
                offset: outer.offset + module.member_offset(outer.ty, index),
                path,
            });
        }
    }
    Some(leaves)
}

pub(super) fn is_splittable(module: &Module, ty: Type) -> bool {
    leaves_of(module, ty).is_some()
}

/// An index that is too large to be small belongs to no splittable type, so any large number will
/// do for it.
fn as_path(indices: &[Value]) -> Path {
    let as_number = |index: &Value| index.as_small_int().map_or(u32::MAX, |index| index as u32);
    indices.iter().map(as_number).collect()
}

/// Splits a load or a store whose type [`is_splittable`].
pub(super) fn split(f: &mut Editor, access: InstId) {
    match f.view(access) {
        View::Store { value, .. } => split_store(f, access, value),
        _ => split_load(f, access),
    }
    f.erase(access);
}

/// Builds the address of a `ty` at `offset`, and gives a builder for the access to it.
fn prepare_access<'e, 'm>(
    f: &'e mut Editor<'m>,
    access: InstId,
    offset: u64,
    ty: Type,
) -> (Builder<'e, 'm>, Address) {
    let whole = Address::of_access(f, access);
    let notes = notes_for_part(f, access, offset..offset + f.module.store_size(ty));
    let mut builder = f.before(access);
    let address = Address {
        pointer: builder.offset(whole.pointer, offset as i64, Flags::WITHIN_OBJECT),
        align: whole.align.at_offset(offset),
    };
    builder.notes = notes;
    (builder, address)
}

fn split_store(f: &mut Editor, store: InstId, aggregate: Value) {
    let ty = f.ty(aggregate);
    let mut end = 0;
    for leaf in leaves_of(f.module, ty).expect("a splittable type") {
        store_padding(f, store, end..leaf.offset);
        let value = leaf_value(f, aggregate, &leaf.path, store);
        store_part(f, store, leaf.offset, value);
        end = leaf.offset + f.module.store_size(leaf.ty);
    }
    store_padding(f, store, end..f.module.store_size(ty));
}

fn store_part(f: &mut Editor, store: InstId, offset: u64, value: Value) {
    let (mut builder, address) = prepare_access(f, store, offset, f.ty(value));
    builder.store(value, address.pointer, address.align);
}

/// A store of an aggregate fills its padding with `undef`. Leaving those bytes alone could keep
/// poison in them.
fn store_padding(f: &mut Editor, store: InstId, bytes: Range<u64>) {
    for start in bytes.clone().step_by(MAX_INTEGER_BYTES as usize) {
        let size = (bytes.end - start).min(MAX_INTEGER_BYTES);
        store_part(f, store, start, Value::undef(integer_of(size)));
    }
}

/// A leaf of an aggregate value: what was inserted there if that is in sight, and otherwise a new
/// `extractvalue` before `at`.
fn leaf_value(f: &mut Editor, mut aggregate: Value, mut path: &[u32], at: InstId) -> Value {
    for _ in 0..MAX_INSERTIONS {
        let View::InsertValue {
            aggregate: others,
            member,
            indices,
        } = f.def(aggregate)
        else {
            break;
        };
        match path.strip_prefix(&as_path(indices)[..]) {
            Some([]) => return member,
            Some(within_member) => {
                aggregate = member;
                path = within_member;
            }
            None => aggregate = others,
        }
    }
    f.before(at).extract_value(aggregate, path)
}

/// Users that want one leaf get it directly. The aggregate is put together for the others.
fn split_load(f: &mut Editor, load: InstId) {
    let ty = f.op(load).ty;
    let leaves = leaves_of(f.module, ty).expect("a splittable type");
    let mut values = Vec::<Value>::with_capacity(leaves.len());
    for leaf in &leaves {
        let (mut builder, address) = prepare_access(f, load, leaf.offset, leaf.ty);
        values.push(builder.load(leaf.ty, address.pointer, address.align).into());
    }

    let users: Vec<InstId> = f.users(load).collect();
    for user in users {
        if let View::ExtractValue { indices, .. } = f.view(user)
            && let Ok(index) = leaves.binary_search_by_key(&&as_path(indices), |leaf| &leaf.path)
        {
            f.replace(user, values[index]);
        }
    }
    if f.use_count(load) == 0 {
        return;
    }
    let mut builder = f.before(load);
    let mut aggregate = Value::poison(ty);
    for (leaf, value) in leaves.iter().zip(values) {
        aggregate = builder.insert_value(aggregate, value, &leaf.path);
    }
    f.pass_name(load, aggregate);
    f.replace_uses(load, aggregate);
}
