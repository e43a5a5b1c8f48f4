//! Instructions, flags and attachments that a release does not have.

use planish_analysis::Analyses;
use planish_builder::{Build, Builder};
use planish_ir::{
    Access, BlockId, Code, Editor, EntityRef, Flags, HashMap, HashSet, InstId, Intrinsic, Md,
    MdKind, Module, Name, Notes, Op, Opcode, Program, Release, RmwOp, Threads, Type, Value,
};

use crate::declarations::{self, intrinsic_name};
use crate::layout::OldLayout;
use crate::{Expressed, attributes, debug_info, globals, intrinsics, needs, nvvm};

/// The operation with only the flags that `release` has for it, and as what it is called there.
pub(crate) fn older_operation(module: &Module, release: Release, op: Op) -> Op {
    let since = match op.opcode {
        Opcode::PtrToAddr => return Op::new(Opcode::PtrToInt, op.ty),
        Opcode::Gep if release.predates(19) => {
            return op.with_flags(Flags::WITHIN_OBJECT.when(op.flags.contains(Flags::INBOUNDS)));
        }
        Opcode::Select | Opcode::Phi | Opcode::Call if op.ty.is_struct() => 20,
        Opcode::Select | Opcode::Phi => 10,
        Opcode::Call if !module.scalar_type(op.ty).is_float() => 10,
        Opcode::Or | Opcode::ZExt => 18,
        Opcode::Trunc | Opcode::UiToFp => 19,
        Opcode::ICmp | Opcode::FpTrunc | Opcode::FpExt => 20,
        _ => 0,
    };
    op.with_flags(op.flags.when(!release.predates(since)))
}

/// A new alloca at the start of the function.
pub(crate) fn new_slot(f: &mut Editor, ty: Type) -> Value {
    let module = f.module;
    let op = Op::alloca(ty, module.abi_align(ty), module.layout().alloca_space);
    f.insert(
        f.start(f.entry()),
        op,
        &[module.int(Type::I32, 1)],
        Notes::default(),
    )
    .into()
}

pub(crate) fn downgrade(
    program: &mut Program,
    release: Release,
    layout: &OldLayout,
    threads: Threads,
) -> Expressed<()> {
    let is_newer = |module: &Module, id| {
        intrinsic_name(module, id).is_some_and(|name| intrinsics::is_newer(module, release, name))
    };
    let scratch = || Rewriter {
        release,
        layout,
        are_newer: HashMap::default(),
    };
    let outcomes = program.edit_functions(
        threads,
        |_| true,
        scratch,
        |rewriter, f| {
            rewriter
                .function(f)
                .map_err(|cause| cause.within(f.module, f.id))
        },
    );
    outcomes.into_iter().collect::<Expressed<()>>()?;
    declarations::replace(program, is_newer);
    Ok(())
}

struct Rewriter<'a> {
    release: Release,
    layout: &'a OldLayout,
    /// Whether the release lacks each intrinsic that has been met.
    are_newer: HashMap<Value, bool>,
}

impl Rewriter<'_> {
    /// What an expansion inserts gets a higher id, and so is rewritten in its turn.
    fn function(&mut self, f: &mut Editor) -> Expressed<()> {
        debug_info::downgrade_records(f, self.release);
        name_addressed_blocks(f);
        if self.release.predates(12) {
            drop_renewed_scopes(f);
        }
        if self.release.predates(11) {
            crate::stack_probes::insert(f);
        }
        let mut index = f.params().len();
        while index < f.inst_count() {
            let inst = InstId::new(index);
            index += 1;
            if !f.is_placed(inst) {
                continue;
            }
            self.check(f, inst)?;
            f.replace_op(inst, older_operation(f.module, self.release, f.op(inst)));
            self.attachments(f, inst);
            debug_info::locate_call(f, inst);
            match self.replacement(f, inst)? {
                Some(_) if f.op(inst).ty == Type::VOID => f.erase(inst),
                Some(value) => {
                    f.pass_name(inst, value);
                    f.replace(inst, value);
                }
                None => {}
            }
        }
        Ok(())
    }

    fn check(&self, f: &Editor, inst: InstId) -> Expressed<()> {
        let (module, release, op) = (f.module, self.release, f.op(inst));
        let accessed = match op.opcode {
            Opcode::Alloca | Opcode::Gep => op.source_type(),
            Opcode::Load => op.ty,
            Opcode::Store => f.ty(f.operand(inst, 0)),
            _ => Type::VOID,
        };
        if accessed.is_aggregate() && module.is_scalable(accessed) {
            let since = if accessed.is_array() { 18 } else { 17 };
            needs(release, since, "an aggregate of scalable vectors in memory")?;
        }
        match op.opcode {
            Opcode::Alloca => {
                globals::check_align(release, op.align())?;
                let is_usual = op.ty.address_space() == Some(module.layout().alloca_space);
                needs(
                    release,
                    if is_usual { 0 } else { 15 },
                    "an alloca outside the address space of the stack",
                )
            }
            Opcode::Load | Opcode::Store => {
                globals::check_align(release, op.align())?;
                needs(
                    release,
                    if accessed.is_vector() && op.access().is_atomic() {
                        22
                    } else {
                        0
                    },
                    "an atomic access to a vector",
                )?;
                self.layout.check_value(module, accessed, false)
            }
            Opcode::CmpXchg | Opcode::AtomicRmw
                if op.align().bytes() < module.store_size(f.ty(f.operand(inst, 1))) =>
            {
                needs(
                    release,
                    13,
                    "an atomic operation that is not aligned to its size",
                )
            }
            Opcode::CallBr => needs(release, 15, "'callbr'"),
            Opcode::Call | Opcode::Invoke => {
                for bundle in &f.call_site(inst).bundles {
                    let tag = String::from_utf8_lossy(module.text(bundle.tag));
                    let since = BUNDLES
                        .iter()
                        .find(|entry| entry.0 == tag)
                        .map_or(0, |entry| entry.1);
                    needs(release, since, format_args!("the operand bundle '{tag}'"))?;
                }
                if f.bundles(inst)
                    .flat_map(|bundle| bundle.1)
                    .any(|&value| module.as_metadata(value).is_some())
                {
                    needs(release, 20, "metadata in an operand bundle")?;
                }
                attributes::check_convention(release, f.call_site(inst).convention)
            }
            _ => Ok(()),
        }
    }

    fn attachments(&self, f: &mut Editor, inst: InstId) {
        let (module, release, op) = (f.module, self.release, f.op(inst));
        // Before LLVM 16, a value that broke these promises was undefined behaviour, and not just
        // poison.
        let may_be_poison = release.predates(16) && f.attachment(inst, MdKind::NOUNDEF).is_none();
        let kept = module.map_attachments(f.notes(inst).attachments, |kind, md| match kind {
            MdKind::RANGE | MdKind::NONNULL | MdKind::ALIGN if may_be_poison => None,
            MdKind::RANGE if op.ty.is_vector() && release.predates(17) => None,
            MdKind::PROF
                if matches!(op.opcode, Opcode::Invoke | Opcode::CallBr) && release.predates(16) =>
            {
                None
            }
            _ => globals::attachment(module, release, kind, md),
        });
        f.set_attachments(inst, kept);
    }

    /// What takes the place of an instruction, if it cannot stay.
    fn replacement(&mut self, f: &mut Editor, inst: InstId) -> Expressed<Option<Value>> {
        let (module, release, op) = (f.module, self.release, f.op(inst));
        if op.opcode.is_terminator() && op.ty.is_pointer() && release.has_typed_pointers() {
            leave_room_for_casts(f, inst);
        }
        Ok(match op.opcode {
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => return self.call(f, inst),
            Opcode::Gep | Opcode::Alloca if self.layout.moves(op.source_type()) => {
                Some(OldLayout::in_bytes(&mut f.before(inst), inst)?)
            }
            Opcode::Phi if f.operands(inst).is_empty() => Some(Value::poison(op.ty)),
            Opcode::Freeze if release.predates(10) => Some(self.freeze(f, inst)),
            Opcode::FNeg if release.predates(8) => {
                let (value, mut b) = (f.operand(inst, 0), f.before(inst));
                let negative_zero = b.emit(op, &[module.zero(op.ty)]);
                Some(b.binary_with(Opcode::FSub, op.flags, negative_zero, value))
            }
            Opcode::AtomicRmw => self.atomic(&mut f.before(inst), inst),
            _ => None,
        })
    }

    fn call(&mut self, f: &mut Editor, call: InstId) -> Expressed<Option<Value>> {
        let (module, callee) = (f.module, f.operand(call, 0));
        nvvm::annotate_call(f, self.release, call);
        // A bundle there is only a promise, and few releases know all kinds of them.
        if f.op(call).has_bundles()
            && f.intrinsic(call) == Some(Intrinsic::Assume)
            && self.release.predates(21)
        {
            f.truncate_operands(call, 2);
            f.replace_op(
                call,
                module.change_call_site(f.op(call), |site| site.bundles = Box::default()),
            );
        }
        let Some(name) = callee.as_global().and_then(|id| intrinsic_name(module, id)) else {
            return Ok(None);
        };
        let is_newer = || !name.ends_with('\0') && intrinsics::is_newer(module, self.release, name);
        match *self.are_newer.entry(callee).or_insert_with(is_newer) {
            true => intrinsics::replace(&mut f.before(call), self.release, call, name).map(Some),
            false => Ok(None),
        }
    }

    /// No optimiser looks through a volatile slot, so what comes out of one is a single, fixed
    /// value.
    fn freeze(&self, f: &mut Editor, inst: InstId) -> Value {
        let (module, ty, value) = (f.module, f.op(inst).ty, f.operand(inst, 0));
        if value.is_undef_or_poison() {
            return module.zero(ty);
        }
        if f.facts().is_well_defined(f, value, inst) {
            return value;
        }
        let (slot, align, mut b) = (new_slot(f, ty), module.abi_align(ty), f.before(inst));
        b.insert(
            Op::store(align).with_access(Access::volatile(true)),
            &[value, slot],
        );
        b.insert(
            Op::load(ty, align).with_access(Access::volatile(true)),
            &[slot],
        )
        .into()
    }

    fn atomic(&self, b: &mut Builder, inst: InstId) -> Option<Value> {
        let op = b.f.op(inst);
        let since = match op.access().rmw {
            RmwOp::FMaximum | RmwOp::FMinimum => 21,
            RmwOp::USubCond | RmwOp::USubSat => 20,
            _ if op.ty.is_vector() => 19,
            RmwOp::UIncWrap | RmwOp::UDecWrap => 16,
            RmwOp::FMax | RmwOp::FMin => 15,
            _ if op.ty.is_pointer() => 15,
            _ if op.ty.is_float() => 9,
            _ => 0,
        };
        let expand = if op.access().rmw == RmwOp::Xchg {
            planish_expand::on_integers
        } else {
            planish_expand::exchange_loop
        };
        self.release
            .predates(since)
            .then(|| nvvm::atomic(b, inst).unwrap_or_else(|| expand(b, inst)))
    }
}

/// The operand bundles that an older release would pass over, though they change what a call does.
#[rustfmt::skip]
const BUNDLES: [(&str, u8); 8] = [
    ("cfguardtarget", 10), ("preallocated", 11), ("gc-live", 11), ("clang.arc.attachedcall", 14), ("ptrauth", 15),
    ("kcfi", 16), ("convergencectrl", 17), ("deactivation-symbol", 22),
];

/// A scope that is declared in a loop holds for one trip. Without its declaration it would hold for
/// all.
fn drop_renewed_scopes(f: &mut Editor) {
    let module = f.module;
    let declarations = f.all_insts().filter(|&inst| {
        f.intrinsic(inst) == Some(Intrinsic::NoAliasScopeDecl) && f.block_of(inst) != f.entry()
    });
    let lists = declarations.filter_map(|inst| module.as_metadata(f.args(inst)[0]));
    let renewed: HashSet<Md> = lists
        .flat_map(|list| module.tuple_operands(list))
        .copied()
        .collect();
    if renewed.is_empty() {
        return;
    }
    for inst in f.all_insts().collect::<Vec<_>>() {
        let kept = module.map_attachments(f.notes(inst).attachments, |kind, md| {
            let is_void = kind == MdKind::NOALIAS
                && module
                    .tuple_operands(md)
                    .iter()
                    .any(|scope| renewed.contains(scope));
            (!is_void).then_some(md)
        });
        f.set_attachments(inst, kept);
    }
}

/// Gives the result of an invoke a block to be cast in before a phi takes it.
fn leave_room_for_casts(f: &mut Editor, invoke: InstId) {
    let from = f.block_of(invoke);
    let normal = f.successors(from).next().expect("a normal destination");
    if f.users(invoke)
        .any(|user| f.opcode(user) == Opcode::Phi && f.block_of(user) == normal)
    {
        f.split_edge(from, normal, Name::NONE);
    }
}

/// Older readers of text take the address of a numbered block for that of a named one.
fn name_addressed_blocks(f: &mut Editor) {
    let is_at_risk =
        |&block: &BlockId| f.block(block).address.is_some() && f.block(block).name == Name::NONE;
    for block in f.blocks().filter(is_at_risk).collect::<Vec<_>>() {
        let name = f.new_name(b"addressed");
        f.set_block_name(block, name);
    }
}
