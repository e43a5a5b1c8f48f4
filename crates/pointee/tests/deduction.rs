//! The types that small programs get, and the casts that they need.

use planish_ir::{Program, Type};
use planish_pointee::{Pointees, Typed, deduce, takes_any_type};

struct Deduced(Program, Pointees);

impl Deduced {
    fn new(text: &str) -> Deduced {
        let program = planish_text::read(text.as_bytes(), &Default::default())
            .unwrap()
            .program;
        let pointees = deduce(&program, &());
        Deduced(program, pointees)
    }

    fn parameter(&self, function: &str) -> Typed {
        self.1.parameter(
            &self.0.module,
            self.0.module.find_global(function).unwrap(),
            0,
        )
    }

    fn casts(&self) -> usize {
        let mut casts = 0;
        for f in self.0.functions() {
            for inst in f.all_insts() {
                let operands = f.operands(inst).iter().enumerate();
                let fixed = operands.filter(|(_, operand)| !takes_any_type(**operand));
                casts += fixed
                    .filter(|&(at, &it)| self.1.of(f, it) != self.1.expected(f, inst, at))
                    .count();
            }
        }
        casts
    }
}

fn pointer_to(ty: Type) -> Typed {
    Typed::new(ty).pointer(0)
}

#[test]
fn a_type_travels_through_memory_calls_and_returns() {
    let deduced = Deduced::new(
        "define ptr @first(ptr %list) { %p = load ptr, ptr %list \n ret ptr %p }
         define void @clear(ptr %list) { %p = call ptr @first(ptr %list) \n store float 0.0, ptr %p \n ret void }",
    );
    assert_eq!(
        deduced.parameter("clear"),
        pointer_to(Type::FLOAT).pointer(0)
    );
    assert_eq!(deduced.casts(), 0);
}

#[test]
fn a_struct_can_point_to_itself() {
    let deduced = Deduced::new(
        "%node = type { i32, ptr }
         define ptr @third(ptr %a) {
           %a.next = getelementptr %node, ptr %a, i32 0, i32 1
           %b = load ptr, ptr %a.next
           %b.next = getelementptr %node, ptr %b, i32 0, i32 1
           %c = load ptr, ptr %b.next
           ret ptr %c
         }",
    );
    let module = &deduced.0.module;
    let node = module.named_struct(module.symbol("node"));
    assert_eq!(deduced.1.member(module, node, 1), pointer_to(node));
    assert_eq!(deduced.casts(), 0);
}

#[test]
fn a_literal_struct_never_points_to_itself() {
    let deduced = Deduced::new(
        "define void @f(ptr %a) { %p = getelementptr { ptr }, ptr %a, i32 0, i32 0 \n store ptr %a, ptr %p \n ret void }",
    );
    let module = &deduced.0.module;
    assert_eq!(
        deduced
            .1
            .member(module, module.struct_type(&[Type::PTR], false), 0),
        pointer_to(Type::I8)
    );
    assert_eq!(deduced.casts(), 1);
}

#[test]
fn a_pointer_to_itself_costs_one_cast() {
    assert_eq!(
        Deduced::new("define void @f(ptr %p) { store ptr %p, ptr %p \n ret void }").casts(),
        1
    );
}

#[test]
fn byte_offsets_yield_to_other_evidence() {
    let deduced = Deduced::new(
        "define void @f(ptr %p) { %q = getelementptr i8, ptr %p, i64 4 \n call void @g(ptr %p) \n ret void }
         define void @g(ptr %p) { store i64 0, ptr %p \n ret void }",
    );
    assert_eq!(deduced.parameter("f"), pointer_to(Type::I64));
    assert_eq!(deduced.casts(), 1);
}
