//! Changes to loads, stores, and the copies and fills of memory.

use std::ops::Range;

use planish_analysis::{End, Transfer};
use planish_builder::{Build, Builder};
use planish_ir::{
    About, Align, Attachments, Attr, CallSite, CallingConv, Code, Editor, InstId, Intrinsic, Md,
    MdKind, Module, Notes, Opcode, Type, Value,
};
use smallvec::SmallVec;

/// A pointer, and how it is known to be aligned.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub pointer: Value,
    pub align: Align,
}

/// Which operand of a load, a store or an atomic instruction is its address.
fn address_index(f: &Editor, access: InstId) -> usize {
    usize::from(f.opcode(access) == Opcode::Store)
}

impl Address {
    pub fn of_access(f: &Editor, access: InstId) -> Address {
        Address {
            pointer: f.operand(access, address_index(f, access)),
            align: f.op(access).align(),
        }
    }

    pub fn of_transfer(f: &Editor, call: InstId, end: End) -> Address {
        Address {
            pointer: f.args(call)[end.argument()],
            align: Transfer::alignment(f, call, end),
        }
    }
}

/// Loads the same bytes as another type, right before `load`, which stays.
pub fn retype_load(f: &mut Editor, load: InstId, ty: Type) -> InstId {
    let attachments = f
        .module
        .surviving_attachments(f.notes(load).attachments, About::TYPE);
    let notes = Notes {
        attachments,
        ..f.place_of(load)
    };
    f.insert(
        planish_ir::Position::Before(load),
        f.op(load).with_type(ty),
        &[f.operand(load, 0)],
        notes,
    )
}

/// Has a store write the same bytes as a value of another type.
pub fn retype_store(f: &mut Editor, store: InstId, value: Value) {
    f.drop_promises(store, About::TYPE);
    f.replace_operand(store, 0, value);
}

/// Has a load or a store go to other memory, which stands in for the old.
pub fn redirect_access(f: &mut Editor, access: InstId, address: Address) {
    f.drop_promises(access, About::MEMORY);
    f.replace_op(access, f.op(access).with_align(address.align));
    f.replace_operand(access, address_index(f, access), address.pointer);
}

/// Has a store write `value`, in which are also the bytes of a later store to a part of its memory.
/// The later one is left for the caller to erase.
///
/// ```text
/// store i32 0, ptr %p             store i32 7, ptr %p
/// store i8 7, ptr %p
/// ```
pub fn absorb_store(f: &mut Editor, store: InstId, later: InstId, value: Value) {
    // The alignment of the later store is about another address.
    let align = f.op(store).align();
    crate::merge(f, store, later);
    set_alignment(f, store, align);
    f.replace_operand(store, 0, value);
}

/// Drops the metadata about which object an access or a call touches. What a call says of its
/// callee stays.
fn forget_object(f: &mut Editor, access: InstId) {
    let attachments = f.notes(access).attachments;
    f.set_attachments(
        access,
        f.module.surviving_attachments(attachments, About::MEMORY),
    );
}

/// Puts what an alloca holds in the memory at `pointer`, and erases the alloca. That memory must be
/// as large and as aligned. `accesses` are the instructions that now share their object with
/// others; no callee among them may be able to tell.
pub fn replace_alloca(
    f: &mut Editor,
    alloca: InstId,
    pointer: Value,
    accesses: impl IntoIterator<Item = InstId>,
) {
    for access in accesses {
        forget_object(f, access);
    }
    f.replace(alloca, pointer);
}

/// Passes a call a pointer to other memory, which holds the same bytes and is as aligned. The
/// callee must not be able to tell.
pub fn redirect_argument(f: &mut Editor, call: InstId, index: usize, pointer: Value) {
    forget_object(f, call);
    f.replace_operand(call, index + 1, pointer);
}

/// Gives a load or a store the new address of its bytes, which move there with all their accesses.
/// So what it promises about other accesses still holds.
#[inline]
pub fn rebase_access(f: &mut Editor, access: InstId, address: Address) {
    // Pointers that were in different groups may be the same pointer now.
    if f.attachment(access, MdKind::INVARIANT_GROUP).is_some() {
        f.set_attachment(access, MdKind::INVARIANT_GROUP, None);
    }
    set_alignment(f, access, address.align);
    f.replace_operand(access, address_index(f, access), address.pointer);
}

/// States the alignment that a load, a store, an atomic instruction or an alloca has been shown to
/// have.
pub fn set_alignment(f: &mut Editor, inst: InstId, align: Align) {
    f.replace_op(inst, f.op(inst).with_align(align));
}

/// States the alignment that an argument of a call has been shown to have.
pub fn set_argument_alignment(f: &mut Editor, call: InstId, index: usize, align: Align) {
    let module = f.module;
    let op = module.change_call_site(f.op(call), |site| {
        let set_align = |attrs: &mut planish_ir::Attrs| attrs.set(Attr::Align, align.bytes());
        site.attributes.params = module.change_param(site.attributes.params, index, set_align);
    });
    f.replace_op(call, op);
}

/// Gives a copy or a fill another pointer, and drops what the call promised of the old one. The
/// memory must be the same, or the caller must also drop the promises about that.
pub fn set_transfer_address(f: &mut Editor, call: InstId, end: End, address: Address) {
    let module = f.module;
    let op = module.change_call_site(f.op(call), |site| {
        site.attributes.params =
            module.change_param(site.attributes.params, end.argument(), |attrs| {
                *attrs = Default::default();
                attrs.set(Attr::Align, address.align.bytes());
            });
    });
    f.replace_op(call, op);
    f.replace_operand(call, end.argument() + 1, address.pointer);
}

/// Cuts a copy or a fill down to these of its bytes.
pub fn shorten_transfer(f: &mut Editor, call: InstId, bytes: Range<u64>) {
    let transfer = Transfer::of(f, call).expect("a copy or a fill");
    for &end in transfer.ends() {
        let old = Address::of_transfer(f, call, end);
        let pointer = f.before(call).offset(
            old.pointer,
            bytes.start as i64,
            planish_ir::Flags::WITHIN_OBJECT,
        );
        set_transfer_address(
            f,
            call,
            end,
            Address {
                pointer,
                align: old.align.at_offset(bytes.start),
            },
        );
    }
    let length = f
        .module
        .int(f.ty(transfer.length), (bytes.end - bytes.start) as i64);
    f.drop_promises(call, About::EXTENT);
    f.replace_operand(call, 3, length);
}

/// What a new copy or fill writes.
#[derive(Clone, Copy)]
pub enum Filling {
    CopyOf(Address),
    Byte(Value),
}

/// Turns a store or a call into a `memcpy`, a `memmove` or a `memset`. It promises nothing but
/// alignments.
pub fn rewrite_as_transfer(
    f: &mut Editor,
    write: InstId,
    intrinsic: Intrinsic,
    destination: Address,
    filling: Filling,
    length: Value,
) {
    let (op, operands) = transfer_call(f, intrinsic, destination.pointer, filling, length);
    f.rewrite(write, op, &operands);
    align_transfer(f, write, destination, filling);
}

/// Like [`rewrite_as_transfer`], for a new call.
pub fn add_transfer(
    builder: &mut Builder,
    intrinsic: Intrinsic,
    destination: Address,
    filling: Filling,
    length: Value,
) {
    let (op, operands) = transfer_call(builder.f, intrinsic, destination.pointer, filling, length);
    let call = builder.insert(op, &operands);
    align_transfer(builder.f, call, destination, filling);
}

fn transfer_call(
    f: &Editor,
    intrinsic: Intrinsic,
    destination: Value,
    filling: Filling,
    length: Value,
) -> (planish_ir::Op, [Value; 5]) {
    let module = f.module;
    let mut overloads = SmallVec::<[Type; 3]>::from_slice(&[f.ty(destination)]);
    let input = match filling {
        Filling::CopyOf(source) => {
            overloads.push(f.ty(source.pointer));
            source.pointer
        }
        Filling::Byte(byte) => byte,
    };
    overloads.push(f.ty(length));
    let callee = intrinsic.spec().declare(module, &overloads);
    let site = CallSite::new(module.global(callee).value_type, CallingConv::C);
    let operands = [callee.into(), destination, input, length, Value::FALSE];
    (module.call_op(Opcode::Call, &site), operands)
}

fn align_transfer(f: &mut Editor, call: InstId, destination: Address, filling: Filling) {
    set_argument_alignment(f, call, 0, destination.align);
    if let Filling::CopyOf(source) = filling {
        set_argument_alignment(f, call, 1, source.align);
    }
}

/// Has a `memcpy` or a `memmove` call this intrinsic, overloaded on the arguments that it has now.
/// It must do the same with them, so all promises stay.
pub fn redeclare_copy(f: &mut Editor, call: InstId, intrinsic: Intrinsic) {
    let module = f.module;
    let overloads = [0, 1, 2].map(|index| f.ty(f.args(call)[index]));
    let callee = intrinsic.spec().declare(module, &overloads);
    let function_type = module.global(callee).value_type;
    let op = module.change_call_site(f.op(call), |site| site.function_type = function_type);
    f.replace_op(call, op);
    f.replace_operand(call, 0, callee.into());
}

/// Erases a copy or a fill, volatile or not, and stores `value` in its place. That must have all
/// the bytes that the call writes.
pub fn replace_by_store(f: &mut Editor, call: InstId, value: Value) {
    let module = f.module;
    let destination = Address::of_transfer(f, call, End::Destination);
    let access = planish_ir::Access::volatile(f.args(call)[3] == Value::TRUE);
    let op = planish_ir::Op::memory(Opcode::Store, Type::VOID, destination.align, access);
    let mut notes = notes_for_part(f, call, 0..module.store_size(f.ty(value)));
    // For a debugger, it is the same assignment.
    let assignment = f.attachment(call, MdKind::ASSIGN_ID);
    notes.attachments = module.with_attachment(notes.attachments, MdKind::ASSIGN_ID, assignment);
    let position = planish_ir::Position::Before(call);
    f.insert(position, op, &[value, destination.pointer], notes);
    f.erase(call);
}

/// Prepares a load or a call to read memory that no code ever writes, in place of a copy of that.
/// What it says about other accesses stays, since no write can contradict it. The rest of what it
/// says about its object goes.
pub fn prepare_constant_read(f: &mut Editor, reader: InstId) {
    let stays = |kind: MdKind| {
        matches!(kind, MdKind::TBAA | MdKind::TBAA_STRUCT)
            || kind.is_scope_list()
            || kind
                .promise()
                .is_none_or(|promise| promise.survives(About::MEMORY))
    };
    let attachments = f.notes(reader).attachments;
    let kept = f
        .module
        .map_attachments(attachments, |kind, md| stays(kind).then_some(md));
    f.set_attachments(reader, kept);
}

/// Notes for a new access, in the same place, to these bytes of what `access` touches.
pub fn notes_for_part(f: &Editor, access: InstId, bytes: Range<u64>) -> Notes {
    let module = f.module;
    let change = About::VALUE | About::TYPE | About::EXTENT | About::CALLEE;
    let mut attachments = promises_only(
        module,
        module.surviving_attachments(f.notes(access).attachments, change),
    );
    // A store cannot promise that memory never changes.
    attachments = module.with_attachment(attachments, MdKind::INVARIANT_LOAD, None);
    if let Some(tag) = f
        .attachment(access, MdKind::TBAA_STRUCT)
        .and_then(|list| field_tag(module, list, bytes))
    {
        attachments = module.with_attachment(attachments, MdKind::TBAA, Some(tag));
    }
    Notes {
        attachments,
        ..f.place_of(access)
    }
}

/// Notes about the source suit only some kinds of instruction.
fn promises_only(module: &Module, attachments: Attachments) -> Attachments {
    module.map_attachments(attachments, |kind, md| kind.promise().map(|_| md))
}

/// The tag that a `!tbaa.struct` list gives to exactly these bytes.
fn field_tag(module: &Module, list: Md, bytes: Range<u64>) -> Option<Md> {
    let fields: &[[Md; 3]] = module.tuple_operands(list).as_chunks().0;
    let index = fields
        .binary_search_by_key(&Some(bytes.start), |&[offset, ..]| module.as_md_u64(offset))
        .ok()?;
    let [_, size, tag] = fields[index];
    let fits = module.as_md_u64(size) == Some(bytes.end - bytes.start);
    (fits && module.as_node(tag).is_some()).then_some(tag)
}

/// Notes for a new instruction that is like `model`, but for what `change` says.
pub fn notes_like(f: &Editor, model: InstId, change: About) -> Notes {
    Notes {
        attachments: f
            .module
            .surviving_attachments(f.notes(model).attachments, change),
        ..f.place_of(model)
    }
}

/// Notes for a new load or store, in another place, that stands for all of these accesses to the
/// same bytes.
pub fn notes_for_all(f: &Editor, accesses: &[InstId]) -> Notes {
    let module = f.module;
    let mut notes = notes_like(f, accesses[0], About::VALUE | About::TYPE | About::PLACE);
    for &other in &accesses[1..] {
        let theirs = f.notes(other);
        let standing = crate::meet::Standing::Moved;
        notes.attachments =
            crate::meet::meet_attachments(module, notes.attachments, theirs.attachments, standing);
        notes.location = module.merge_locations(notes.location, theirs.location);
    }
    Notes {
        attachments: promises_only(module, notes.attachments),
        ..notes
    }
}
