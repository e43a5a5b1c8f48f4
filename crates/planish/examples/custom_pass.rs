//! A pass of your own between built-in ones: it makes each division trap when its divisor is zero.
//!
//! ```sh
//! cargo run --example custom_pass
//! ```

use planish::ir::{Editor, IntPredicate, Opcode, Signature, Type};
use planish::{Error, Module, Pipeline};

const SOURCE: &str = "
define i32 @ratio(i32 %a, i32 %b) {
  %half = udiv i32 %a, 2
  %ratio = udiv i32 %half, %b
  ret i32 %ratio
}";

fn guard_divisions(f: &mut Editor) -> Result<(), Error> {
    for division in f.all_instructions() {
        let ty = f.type_of(division);
        if !f.opcode(division).is_some_and(Opcode::is_division) || !matches!(ty, Type::Int(_)) {
            continue;
        }
        f.position_before(division)?;
        let upper = f.current_block();
        let is_zero = f.icmp(
            IntPredicate::Eq,
            f.operands(division)[1],
            f.constant(&ty, 0)?,
        )?;
        let (lower, trap) = (f.split_block(division, "divide")?, f.add_block("trap"));

        f.erase(f.terminator(upper).expect("the branch that splitting made"))?;
        f.position_at_end(upper);
        f.branch_if(is_zero, trap, lower)?;

        f.position_at_end(trap);
        f.call(
            f.declare("llvm.trap", &Signature::new(Type::Void, []))?,
            &[],
        )?;
        f.unreachable()?;
    }
    Ok(())
}

fn guarded() -> Result<Module, Error> {
    let pipeline = Pipeline::default()
        .then("sroa")?
        .then_custom("guard-divisions", guard_divisions)
        .then("instcombine,simplifycfg")?;
    let mut module: Module = SOURCE.parse()?;
    module.optimize(&pipeline)?;
    Ok(module)
}

fn main() -> Result<(), Error> {
    print!("{}", guarded()?.to_text());
    Ok(())
}

#[test]
fn only_the_divisor_that_may_be_zero_keeps_its_guard() {
    let module = guarded().unwrap();
    let text = module.to_text();
    assert_eq!(text.matches("call void @llvm.trap()").count(), 1, "{text}");
    assert!(text.contains("icmp eq i32 %b, 0"), "{text}");
    let report = SOURCE
        .parse::<Module>()
        .unwrap()
        .check(&module, &Default::default())
        .unwrap();
    assert_eq!((report.agreeing, report.differing), (1, vec![]));
}
