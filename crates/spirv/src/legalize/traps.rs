//! Makes a trap end the work-item. SPIR-V has no instruction for that, so every frame returns.
//!
//! ```text
//! define internal i32 @check(i32 %i) {      define internal { i32, i1 } @check(i32 %i) {
//!   call void @llvm.trap()                    ret { i32, i1 } { i32 poison, i1 true }
//!
//! %x = call i32 @check(i32 %i)              %both = call { i32, i1 } @check(i32 %i)
//!                                           %trapped = extractvalue { i32, i1 } %both, 1
//!                                           br i1 %trapped, label %leave, label %go.on
//! ```
//!
//! Another module expects the signature that it declared, and cannot be told to return. So the name
//! of an exported function goes to a wrapper, which waits for ever after a trap.
//!
//! Linear in the size of the module, and free if it declares no trap.

use planish_builder::{Build, Builder};
use planish_ir::{
    Access, Align, Attr, AttrSet, Attributes, BlockId, Body, Code, Editor, EditorMemory, GlobalId,
    HashMap, HashSet, InstId, Intrinsic, Linkage, Module, Name, Notes, Op, Opcode, Position,
    Program, Threads, Type, Value,
};

use crate::is_kernel;

fn is_trap(intrinsic: Intrinsic) -> bool {
    matches!(
        intrinsic,
        Intrinsic::Trap | Intrinsic::UbsanTrap | Intrinsic::DebugTrap
    )
}

/// The type that each function had before it got to report traps.
type OldTypes = HashMap<GlobalId, Type>;

pub(super) fn run(program: &mut Program, threads: Threads) {
    let trapping = trapping_functions(program);
    let mut old_types = OldTypes::default();
    for &id in &trapping {
        if !is_kernel(&program.module, id) {
            old_types.insert(id, program.module.global(id).value_type);
            change_signature(program, id);
        }
    }
    program.edit_listed(
        threads,
        &trapping,
        || (),
        |(), f| rewrite_body(f, &old_types),
    );
}

/// The defined functions from which a trap can be reached, in the module's order.
fn trapping_functions(program: &Program) -> Vec<GlobalId> {
    let module = &program.module;
    let declares_trap = |&id: &GlobalId| {
        module
            .global(id)
            .as_function()
            .and_then(|it| it.intrinsic)
            .is_some_and(is_trap)
    };
    let mut pending: Vec<GlobalId> = module
        .globals()
        .iter()
        .copied()
        .filter(declares_trap)
        .collect();
    if pending.is_empty() {
        return Vec::new();
    }
    let mut callers: HashMap<GlobalId, Vec<GlobalId>> = HashMap::default();
    for f in program.functions() {
        for (callee, _) in f.all_insts().filter_map(|inst| f.callee(inst)) {
            callers.entry(callee).or_default().push(f.id);
        }
    }
    let mut trapping = HashSet::default();
    while let Some(callee) = pending.pop() {
        for caller in callers.remove(&callee).unwrap_or_default() {
            if trapping.insert(caller) {
                pending.push(caller);
            }
        }
    }
    program.select_functions(|f| trapping.contains(&f.id))
}

/// The function type that also says whether a trap was reached.
fn reporting_type(module: &Module, function_type: Type) -> Type {
    let signature = module.signature(function_type);
    let result = match signature.result {
        Type::VOID => Type::I1,
        result => module.struct_type(&[result, Type::I1], false),
    };
    module.function_type(result, &signature.params, signature.variadic)
}

/// The attributes without those that speak of the old result, or of its absence.
fn reporting_attributes(module: &Module, mut attributes: Attributes) -> Attributes {
    attributes.result = AttrSet::EMPTY;
    attributes.function =
        module.change_attrs(attributes.function, |attrs| attrs.remove(Attr::NoReturn));
    for index in 0..module.param_sets(attributes.params).len() {
        attributes.params = module.change_param(attributes.params, index, |attrs| {
            attrs.retain(|kind| !matches!(kind, Attr::StructRet | Attr::Returned));
        });
    }
    attributes
}

fn change_signature(program: &mut Program, id: GlobalId) {
    let module = &mut program.module;
    let original = module.global(id).clone();
    let value_type = reporting_type(module, original.value_type);
    let attributes = reporting_attributes(
        module,
        original.as_function().expect("a function").attributes,
    );

    let global = module.global_mut(id);
    global.value_type = value_type;
    global.linkage = Linkage::Internal;
    global.as_function_mut().expect("a function").attributes = attributes;

    let name = module.global_name(id).to_vec();
    if !original.linkage.is_local() && !name.is_empty() {
        module.rename_global(id, [&name[..], b".trapping"].concat());
        let wrapper = module.add_global(name, original);
        let body = wrapper_body(module, wrapper, id);
        program.set_body(wrapper, Some(body));
    }
}

/// What a call of a function that reports traps gives.
struct Report {
    trapped: Value,
    result: Option<Value>,
}

impl Report {
    fn of(b: &mut Builder, call: InstId) -> Report {
        if b.f.op(call).ty == Type::I1 {
            return Report {
                trapped: call.into(),
                result: None,
            };
        }
        let result = b.extract_value(call.into(), &[0]);
        Report {
            trapped: b.extract_value(call.into(), &[1]),
            result: Some(result),
        }
    }
}

fn wrapper_body(module: &Module, wrapper: GlobalId, wrapped: GlobalId) -> Body {
    let mut body = Body::with_params(&module.signature(module.global(wrapper).value_type).params);
    Editor::edit(
        module,
        wrapper,
        &mut body,
        &mut EditorMemory::default(),
        |f| {
            let args: Vec<Value> = f.params().map(Value::from).collect();
            let entry = f.entry();
            let wait = f.add_block(entry, Name::NONE);
            let done = f.add_block(wait, Name::NONE);

            let mut b = f.at(Position::End(entry), Notes::default());
            let slot = b.insert(
                Op::alloca(Type::I8, Align::ONE, 0),
                &[module.int(Type::I32, 1)],
            );
            let call = b.call(wrapped, &args);
            let report = Report::of(&mut b, call);
            b.branch_if(report.trapped, wait, done);

            // A driver may delete an endless loop that has no effect.
            b.position = Position::End(wait);
            b.insert(
                Op::load(Type::I8, Align::ONE).with_access(Access::volatile(true)),
                &[slot.into()],
            );
            b.branch(wait);

            b.position = Position::End(done);
            b.insert(Op::new(Opcode::Ret, Type::VOID), report.result.as_slice());
        },
    );
    body
}

fn rewrite_body(f: &mut Editor, old_types: &OldTypes) {
    let reports = old_types.contains_key(&f.id);
    let insts: Vec<InstId> = f.all_insts().collect();
    // Later instructions go first, so that splitting a block moves few.
    for inst in insts.into_iter().rev() {
        if f.opcode(inst) == Opcode::Ret && reports {
            report_no_trap(f, inst);
        } else if f.intrinsic(inst).is_some_and(is_trap) {
            leave_after(f, inst);
            f.erase(inst);
        } else if f.opcode(inst) == Opcode::Call {
            let old_type = f
                .operand(inst, 0)
                .as_global()
                .and_then(|callee| old_types.get(&callee));
            if old_type == Some(&f.call_site(inst).function_type) {
                rewrite_call(f, inst);
            }
        }
    }
    planish_transform::remove_unreachable(f);
}

fn result_type(f: &Editor) -> Type {
    f.module.signature(f.module.global(f.id).value_type).result
}

fn report_no_trap(f: &mut Editor, ret: InstId) {
    let ty = result_type(f);
    let report = match f.operands(ret).first().copied() {
        Some(result) => planish_expand::pair(&mut f.before(ret), ty, result, Value::FALSE),
        None => Value::FALSE,
    };
    f.replace_operands(ret, &[report]);
}

/// Returns, and says that a trap was reached unless the function is a kernel.
fn return_trapped(b: &mut Builder) {
    let report = match result_type(b.f) {
        Type::VOID => None,
        ty if is_kernel(b.module, b.f.id) => Some(Value::poison(ty)),
        Type::I1 => Some(Value::TRUE),
        ty => Some(b.insert_value(Value::poison(ty), Value::TRUE, &[1])),
    };
    b.insert(Op::new(Opcode::Ret, Type::VOID), report.as_slice());
}

/// Ends the block after `last`, with no terminator. The rest goes to the block that is given back.
fn cut_after(f: &mut Editor, last: InstId) -> BlockId {
    let rest = f.split_block(f.next_inst(last).expect("a terminator follows"), Name::NONE);
    f.erase(f.terminator(f.block_of(last)));
    rest
}

fn leave_after(f: &mut Editor, last: InstId) {
    cut_after(f, last);
    return_trapped(&mut f.at(Position::End(f.block_of(last)), f.place_of(last)));
}

fn rewrite_call(f: &mut Editor, old: InstId) {
    let (module, block, place) = (f.module, f.block_of(old), f.place_of(old));
    let function_type = reporting_type(module, f.call_site(old).function_type);
    let op = module.change_call_site(f.op(old), |site| {
        site.function_type = function_type;
        site.attributes = reporting_attributes(module, site.attributes);
    });
    let operands = f.copy_operands(old);
    let call = f.before(old).insert(
        op.with_type(module.signature(function_type).result),
        &operands,
    );

    if f.next_inst(old)
        .is_some_and(|next| f.opcode(next) == Opcode::Unreachable)
    {
        // Such a call comes back only from a trap.
        leave_after(f, old);
        f.erase(old);
        return;
    }
    let report = Report::of(&mut f.before(old), call);
    let rest = cut_after(f, old);
    let leave = f.add_block(block, Name::NONE);
    f.at(Position::End(block), place)
        .branch_if(report.trapped, leave, rest);
    return_trapped(&mut f.at(Position::End(leave), place));
    if let Some(result) = report.result {
        f.pass_name(old, result);
        f.replace_uses(old, result);
    }
    f.erase(old);
}
