//! The library as its users see it: building, inspecting, editing and custom passes.

use planish::ir::{
    Constant, Editor, Flags, FloatPredicate, IntPredicate, Linkage, Opcode, Signature, Type,
    Variable,
};
use planish::{Error, Module, Pipeline, Run, Watch};

type Outcome = Result<(), Error>;

/// What `main` returns and prints. The module must survive being written in both forms.
fn run(module: &Module) -> Result<(i32, String), Error> {
    let text = module.to_text();
    let again = Module::read(&text.parse::<Module>()?.to_bitcode()?, &Default::default())?;
    assert_eq!(
        again.to_text().split_once("\n\n").unwrap().1,
        text.split_once("\n\n").unwrap().1
    );
    let mut output = Vec::new();
    let status = module.run(&Default::default(), &mut output, std::io::sink())?;
    Ok((status, String::from_utf8(output).unwrap()))
}

fn with_main(module: &mut Module, build: impl FnOnce(&mut Editor) -> Outcome) -> Outcome {
    module.define("main", &Signature::new(Type::I32, []), build)
}

#[test]
fn modules_and_pipelines_can_be_shared_between_threads() {
    fn shareable<T: Send + Sync>(value: T) -> T {
        value
    }
    let pipeline = shareable("dce".parse::<Pipeline>().unwrap());
    let mut module = shareable(
        "define void @f() {\n %a = add i8 1, 1\n ret void\n}"
            .parse::<Module>()
            .unwrap(),
    );
    std::thread::scope(|scope| scope.spawn(|| shareable(module.optimize(&pipeline))).join())
        .unwrap()
        .unwrap();
    assert!(!module.to_text().contains("add"));
}

#[test]
fn a_built_loop_runs() -> Outcome {
    let mut module = Module::new("sum", "x86_64-unknown-linux-gnu");
    let pair = module.define_struct("pair", &Type::Struct(vec![Type::I8, Type::I32]))?;
    assert_eq!(module.size_of(&pair), Some(8));
    let rows = (1..=3)
        .map(|row| Constant::Members(vec![255.into(), (10 * row).into()]))
        .collect();
    module.add_variable(
        &Variable::new("table", pair.clone().array(3)),
        Some(Constant::Members(rows)),
    )?;
    module.add_variable(
        &Variable::new("format", Type::I8.array(4)),
        Some("%d\n\0".into()),
    )?;
    with_main(&mut module, |f| {
        let [zero, one, three] = [0, 1, 3].map(|number| f.constant(&Type::I32, number).unwrap());
        let (entry, body, exit) = (f.current_block(), f.add_block("loop"), f.add_block("loop"));
        let slot = f.alloca(&Type::I32)?;
        f.store(zero, slot)?;
        f.branch(body)?;
        f.position_at_end(body);
        let old = f.load(&Type::I32, slot)?;
        let index = f.phi(&Type::I32)?;
        let address = f.gep(&pair, f.global("table")?, &[index, one])?;
        f.set_flags(address, Flags::INBOUNDS)?;
        let element = f.load(&Type::I32, address)?;
        let sum = f.binary(Opcode::Add, old, element)?;
        f.set_name(sum, "7")?;
        f.store(sum, slot)?;
        let next = f.binary(Opcode::Add, index, one)?;
        f.add_incoming(index, zero, entry)?;
        f.add_incoming(index, next, body)?;
        f.switch(next, body, &[(3, exit)])?;
        f.position_at_end(exit);
        let printf = f.declare(
            "printf",
            &Signature::new(Type::I32, [Type::PTR]).with_variadic(),
        )?;
        f.call(printf, &[f.global("format")?, sum])?;
        f.ret(Some(three))
    })?;
    module.add_attribute("main", "nounwind")?;
    module.set_linkage("table", Linkage::Internal)?;
    assert_eq!(run(&module)?, (3, "60\n".into()));
    module.optimize(&"sroa,instcombine".parse()?)?;
    assert_eq!(run(&module)?, (3, "60\n".into()));
    assert!(module.to_text().contains("nounwind") && !module.to_text().contains("alloca"));
    Ok(())
}

#[test]
fn built_vectors_aggregates_and_calls_run() -> Outcome {
    let mut module = Module::new("parts", "");
    let negate = Signature::new(Type::FLOAT, [Type::FLOAT]).with_convention("fastcc");
    module.define("negate", &negate, |f| {
        f.fneg(f.params()[0])
            .and_then(|negated| f.ret(Some(negated)))
    })?;
    with_main(&mut module, |f| {
        let ones = f.constant(&Type::FLOAT.vector(2), 1.0)?;
        let lanes = f.insert_element(
            ones,
            f.constant(&Type::FLOAT, -42.0)?,
            f.constant(&Type::I32, 0)?,
        )?;
        let shuffled = f.shuffle(ones, lanes, &[None, Some(0), Some(2)])?;
        let lane = f.extract_element(shuffled, f.constant(&Type::I8, 2)?)?;
        let negated = f.call_indirect(&negate, f.global("negate")?, &[lane])?;
        let is_larger = f.fcmp(FloatPredicate::Ogt, negated, lane)?;
        let larger = f.select(is_larger, negated, lane)?;
        let blank = f.constant(
            &Type::Struct(vec![Type::I1, Type::FLOAT.array(2)]),
            Constant::Poison,
        )?;
        let filled = f.insert_value(blank, larger, &[1, 1])?;
        let frozen = f.freeze(filled)?;
        let member = f.extract_value(frozen, &[1, 1])?;
        let result = f.cast(Opcode::FpToSi, member, &Type::I32)?;
        f.ret(Some(result))
    })?;
    assert_eq!(run(&module)?.0, 42);
    Ok(())
}

const SAMPLE: &str = r#"
%pair = type <{ i8, <2 x half> }>
@limit = internal addrspace(3) constant %pair zeroinitializer
declare cc 300 void @sink(target("spirv.Image", void, 1), ...)
define i32 @f(i32 %n, ptr %p) {
entry:
  %small = icmp slt i32 %n, -5
  br i1 %small, label %load, label %exit
load:
  %field = getelementptr %pair, ptr %p, i64 1
  %read = load volatile i32, ptr %field, align 2
  %root = call float @llvm.sqrt.f32(float 2.5)
  %sum = add nsw i32 %read, %read
  br label %exit
exit:
  %result = phi i32 [ 0, %entry ], [ %sum, %load ]
  ret i32 %result
}
declare float @llvm.sqrt.f32(float)"#;

#[test]
fn a_module_can_be_inspected() -> Outcome {
    let module: Module = SAMPLE.parse()?;
    let (pair, limit) = (
        Type::Named("pair".into()),
        module.variables().next().unwrap(),
    );
    assert_eq!(
        (
            &limit.ty,
            limit.address_space,
            limit.constant,
            limit.linkage
        ),
        (&pair, 3, true, Linkage::Internal)
    );
    assert_eq!(
        module.struct_body("pair"),
        Some(Type::PackedStruct(vec![Type::I8, Type::HALF.vector(2)]))
    );
    assert_eq!(
        module.functions().map(|f| f.name()).collect::<Vec<_>>(),
        ["sink", "f", "llvm.sqrt.f32"]
    );
    let (sink, image) = (
        module.function("sink").unwrap(),
        Type::Target("spirv.Image".into(), vec![Type::Void], vec![1]),
    );
    assert_eq!(
        sink.signature(),
        Signature::new(Type::Void, [image])
            .with_variadic()
            .with_convention("cc 300")
    );
    assert!(
        sink.is_declaration()
            && sink.all_instructions().is_empty()
            && module.function("limit").is_none()
    );

    let f = module.function("f").unwrap();
    let [entry, load, exit] = f.blocks()[..] else {
        panic!("three blocks")
    };
    let [small, branch, field, read, root, sum, _, result, _] = f.all_instructions()[..] else {
        panic!("nine")
    };
    assert_eq!(
        (f.successors(entry), f.block_name(exit), f.block_of(sum)),
        (vec![load, exit], "exit".into(), Some(load))
    );
    assert_eq!(
        (f.int_predicate(small), f.as_int(f.operands(small)[1])),
        (Some(IntPredicate::Slt), Some(-5))
    );
    assert_eq!(
        (f.operands(branch), f.terminator(entry)),
        (vec![small], Some(branch))
    );
    assert_eq!(
        (f.source_type(field), f.operands(field)[0]),
        (Some(pair), f.params()[1])
    );
    assert_eq!(
        (
            f.alignment(read),
            f.is_simple_access(read),
            f.has_effects(read)
        ),
        (Some(2), false, true)
    );
    assert_eq!(
        (f.callee(root).unwrap(), f.as_float(f.operands(root)[1])),
        ("llvm.sqrt.f32".into(), Some(2.5))
    );
    assert_eq!(
        (f.flags(sum), f.has_effects(sum), f.name_of(sum)),
        (Flags::NSW, false, "sum".into())
    );
    assert_eq!(
        (
            f.incoming(result)[1],
            f.type_of(result),
            f.opcode(f.params()[0])
        ),
        ((sum, load), Type::I32, None)
    );
    Ok(())
}

#[test]
fn a_function_can_be_edited() -> Outcome {
    let mut module: Module = SAMPLE.parse()?;
    module.edit("f", |f| {
        let [entry, load, exit] = f.blocks()[..] else {
            panic!("three blocks")
        };
        let [small, branch, _, read, root, sum, _, result, _] = f.all_instructions()[..] else {
            panic!("nine")
        };
        assert_eq!(
            (f.users(read), f.predecessors(load)),
            (vec![sum, sum], vec![entry])
        );
        f.position_before(sum)?;
        let doubled = f.binary(Opcode::Shl, read, f.constant(&Type::I32, 1)?)?;
        f.replace(sum, doubled)?;
        assert!(f.is_erased(sum));
        f.set_operand(result, 1, f.params()[0])?;
        f.set_alignment(read, 16)?;
        [root, branch, small]
            .into_iter()
            .try_for_each(|inst| f.erase(inst))?;
        f.remove_incoming(exit, entry);
        f.position_at_end(entry);
        f.branch(load)
    })?;
    module.verify()?;
    let text = module.to_text();
    for line in [
        "%sum = shl i32 %read, 1",
        "phi i32 [ %n, %load ]\n",
        "align 16",
        "entry:\n  br label %load",
    ] {
        assert!(text.contains(line), "{line} in {text}");
    }
    Ok(())
}

#[test]
fn what_does_not_fit_is_refused() {
    let refusal = |build: &dyn Fn(&mut Editor) -> Outcome| {
        let mut module = Module::new("", "");
        let error = module
            .define(
                "f",
                &Signature::new(Type::Void, [Type::I32, Type::FLOAT]),
                build,
            )
            .unwrap_err();
        assert!(module.functions().next().is_none() && module.verify().is_ok());
        error.cause().strip_prefix("in '@f': ").unwrap().to_string()
    };
    let expect =
        |cause: &str, build: &dyn Fn(&mut Editor) -> Outcome| assert_eq!(refusal(build), cause);
    expect("the block '' does not end in a terminator", &|_| Ok(()));
    expect("the block has ended already", &|f| {
        f.ret(None).and(f.ret(None))
    });
    expect(
        "what is returned does not have the function's result type",
        &|f| f.ret(Some(f.params()[0])),
    );
    expect("'add': the two operands must have the same type", &|f| {
        f.binary(Opcode::Add, f.params()[0], f.params()[1])
            .map(drop)
    });
    expect("the opcode is no cast", &|f| {
        f.cast(Opcode::FNeg, f.params()[1], &Type::FLOAT).map(drop)
    });
    expect("Int(256) is no constant of the type 'i8'", &|f| {
        f.constant(&Type::I8, 256).map(drop)
    });
    expect("Float(1.0) is no constant of the type 'i8'", &|f| {
        f.constant(&Type::I8, 1.0).map(drop)
    });
    expect("no value can have the type Int(0)", &|f| {
        f.alloca(&Type::Int(0)).map(drop)
    });
    expect("no value can have the type Void", &|f| {
        f.phi(&Type::Void.array(1)).map(drop)
    });
    expect("the struct '%s' is not defined", &|f| {
        f.alloca(&Type::Named("s".into())).map(drop)
    });
    expect("the address of a load must be a pointer", &|f| {
        f.load(&Type::I8, f.params()[0]).map(drop)
    });
    expect("the module has no '@g'", &|f| f.global("g").map(drop));
    expect(
        "the arguments of the call do not fit the callee's parameters",
        &|f| f.call(f.global("f")?, &[]).map(drop),
    );
    let other = Signature::new(Type::I8, []);
    expect("the module's '@f' has another signature", &|f| {
        f.declare("f", &other).map(drop)
    });
    expect("'@llvm.sqrt' cannot have this signature", &|f| {
        f.declare("llvm.sqrt", &other).map(drop)
    });
    expect("this 'fneg' cannot have these flags", &|f| {
        f.fneg(f.params()[1])
            .and_then(|x| f.set_flags(x, Flags::NSW))
    });
    expect("an instruction that is used cannot be erased", &|f| {
        let used = f.fneg(f.params()[1])?;
        f.fneg(used).and_then(|_| f.erase(used))
    });
}

/// Makes the first instruction use itself.
fn tie_knot(f: &mut Editor) -> Outcome {
    let first = f.all_instructions()[0];
    f.set_operand(first, 0, first)
}

const SUM: &str = "define i32 @main() {\n  %a = add i32 1, 2\n  ret i32 %a\n}";

#[test]
fn an_edited_module_is_verified_before_it_is_relied_on() -> Outcome {
    let mut module: Module = SUM.parse()?;
    module.edit("main", tie_knot)?;
    assert!(module.to_text().contains("%a = add i32 %a, 2"));
    let errors = [
        module.optimize(&"instcombine".parse()?).unwrap_err(),
        module.to_bitcode().unwrap_err(),
        module
            .run(&Default::default(), std::io::sink(), std::io::sink())
            .unwrap_err(),
        module.into_spirv(&Default::default()).unwrap_err(),
    ];
    errors
        .iter()
        .for_each(|error| assert!(error.cause().starts_with("in '@main': "), "{error}"));
    Ok(())
}

#[test]
fn a_value_does_not_outlive_its_editor() {
    let mut module: Module = SUM.parse().unwrap();
    let stale = module
        .edit("main", |f| Ok(f.all_instructions()[0]))
        .unwrap();
    let before = module.to_text();
    let error = module.edit("main", |f| f.erase(stale)).unwrap_err();
    assert!(
        !error.is_internal()
            && error
                .cause()
                .contains("the value belongs to another Function or Editor")
    );
    assert_eq!(module.to_text(), before);
}

/// Declares a function and calls it, and then fails.
fn change_and_fail(f: &mut Editor) -> Outcome {
    f.call(f.declare("added", &Signature::new(Type::Void, []))?, &[])?;
    Err(Error::new("no"))
}

#[test]
fn a_call_that_fails_leaves_the_module_as_it_was() -> Outcome {
    let with_custom = |pass: fn(&mut Editor) -> Outcome| {
        Pipeline::default()
            .then("instcombine")
            .unwrap()
            .then_custom("mine", pass)
    };
    let nothing = Signature::new(Type::Void, []);
    let calls: [&dyn Fn(&mut Module) -> Outcome; 9] = [
        &|module| module.edit("f", change_and_fail),
        &|module| module.define("new", &nothing, change_and_fail),
        &|module| module.define("llvm.trap", &nothing, |f| f.ret(None)),
        &|module| module.optimize(&with_custom(change_and_fail)),
        &|module| module.optimize(&with_custom(|_| panic!("lost"))),
        &|module| module.optimize(&with_custom(tie_knot)),
        &|module| module.optimize(&"instcombine,dot-cfg".parse()?),
        &|module| module.link(SAMPLE.parse()?, &Default::default()),
        &|module| module.ready_to_downgrade(99),
    ];
    for call in calls {
        let mut module: Module = SAMPLE.parse()?;
        let before = module.to_text();
        assert!(!call(&mut module).unwrap_err().is_internal());
        assert_eq!(module.try_to_text()?, before);
        module.declare("added", &Signature::new(Type::I8, []))?;
        module.optimize(&"default<O1>".parse()?)?;
    }
    Ok(())
}

#[test]
fn a_module_that_was_left_half_way_says_so() -> Outcome {
    let mut linked = Module::new("", "");
    let twice = [SUM, SUM].map(|text| Ok((text.parse()?, Default::default())));
    linked.link_all(twice).unwrap_err();

    let mut stopped: Module = SUM.parse()?;
    let mut on_run = |_| Err(Error::new("enough"));
    let mut watch = Watch::default();
    watch.on_run = Some(&mut on_run);
    stopped
        .optimize_watching(&"instcombine".parse()?, watch)
        .unwrap_err();

    for (mut module, reason) in [(linked, "is defined in both modules"), (stopped, "enough")] {
        assert!(module.to_text().parse::<Module>().is_err());
        assert!(module.graphs()[0].blocks[0].0.contains(reason));
        let errors = [
            module.verify().unwrap_err(),
            module.try_to_text().unwrap_err(),
            module.to_bitcode().unwrap_err(),
            module.optimize(&Pipeline::default()).unwrap_err(),
            module.edit("main", |_| Ok(())).unwrap_err(),
            module.set_linkage("main", Linkage::Internal).unwrap_err(),
            module
                .run(&Default::default(), std::io::sink(), std::io::sink())
                .unwrap_err(),
            module.downgrade(22).map(drop).unwrap_err(),
        ];
        for error in errors {
            assert!(
                error.cause().starts_with("the module cannot be used")
                    && error.cause().ends_with(reason)
            );
        }
    }
    Ok(())
}

#[test]
fn a_custom_pass_is_blamed_for_its_faults() -> Outcome {
    let fault = |pass: fn(&mut Editor) -> Outcome| {
        let pipeline = Pipeline::default()
            .then_custom("mine", pass)
            .then("instcombine")?;
        SUM.parse::<Module>()?.optimize(&pipeline)
    };
    assert!(
        fault(tie_knot)
            .unwrap_err()
            .cause()
            .starts_with("the module is not well formed after the pass 'mine'")
    );
    assert_eq!(
        fault(|_| Err(Error::new("no"))).unwrap_err().cause(),
        "the pass 'mine' failed: no"
    );
    let crash = fault(|_| panic!("lost")).unwrap_err();
    assert_eq!(
        crash.cause(),
        "the pass 'mine' failed: in '@main': a panic: lost"
    );
    Ok(())
}

#[test]
fn a_custom_pass_gives_the_same_at_any_thread_count() -> Outcome {
    let source: String = (0..3000)
        .map(|number| format!("define void @f{number}() {{\n  ret void\n}}\n"))
        .collect();
    let trace = Pipeline::default().then_custom("trace", |f| {
        f.call(
            f.declare(
                &format!("enter.{}", f.name()),
                &Signature::new(Type::Void, []),
            )?,
            &[],
        )
        .map(drop)
    });
    let refuse = Pipeline::default().then_custom("refuse", |f| Err(Error::new(f.name())));
    let texts = [1, 4].map(|threads| {
        let mut module: Module = source.parse().unwrap();
        module.set_threads(threads);
        module.optimize(&trace).unwrap();
        assert_eq!(
            module.optimize(&refuse).unwrap_err().cause(),
            "the pass 'refuse' failed: f0"
        );
        module.to_text()
    });
    assert!(texts[0] == texts[1] && texts[0].contains("call void @enter.f2999()"));
    Ok(())
}

#[test]
fn a_custom_pass_can_be_watched() -> Outcome {
    let pipeline = Pipeline::default().then("dce")?.then_custom("zero", |f| {
        f.replace(f.all_instructions()[0], f.constant(&Type::I32, 0)?)
    });
    let mut runs = Vec::new();
    let mut on_run = |run: Run| {
        runs.push((run.pass, run.instructions));
        Ok(())
    };
    let mut watch = Watch::default();
    watch.on_run = Some(&mut on_run);
    SUM.parse::<Module>()?.optimize_watching(&pipeline, watch)?;
    assert_eq!(runs, [("dce".into(), [2, 2]), ("zero".into(), [2, 1])]);

    let mut watch = Watch::default();
    watch.check_each = Some(Default::default());
    let error = SUM
        .parse::<Module>()?
        .optimize_watching(&pipeline, watch)
        .unwrap_err();
    assert!(
        error
            .cause()
            .starts_with("the pass 'zero' changes what @main does"),
        "{error}"
    );
    Ok(())
}
