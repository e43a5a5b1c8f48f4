//! A tiny front end: it turns a formula in `x` and `y` into an OpenCL kernel that computes it for
//! each element of two arrays, and prints the SPIR-V.
//!
//! ```sh
//! cargo run --example front_end -- 'x x * y y * + sqrt'
//! ```

use planish::ir::{Editor, Opcode, Signature, Type, Value};
use planish::{Error, Module};

/// Builds a formula in postfix notation.
fn formula(f: &mut Editor, text: &str, x: Value, y: Value) -> Result<Value, Error> {
    let mut stack = Vec::new();
    for word in text.split_whitespace() {
        let mut pop = || {
            stack
                .pop()
                .ok_or_else(|| Error::new(format!("'{word}' lacks an operand")))
        };
        let mut binary = |opcode| {
            let (rhs, lhs) = (pop()?, pop()?);
            f.binary(opcode, lhs, rhs)
        };
        let value = match word {
            "x" => x,
            "y" => y,
            "+" => binary(Opcode::FAdd)?,
            "-" => binary(Opcode::FSub)?,
            "*" => binary(Opcode::FMul)?,
            "/" => binary(Opcode::FDiv)?,
            "sqrt" => f.call(
                f.declare("llvm.sqrt", &Signature::new(Type::FLOAT, [Type::FLOAT]))?,
                &[pop()?],
            )?,
            _ => {
                let number: f64 = word
                    .parse()
                    .map_err(|_| Error::new(format!("'{word}' is unknown")))?;
                f.constant(&Type::FLOAT, number)?
            }
        };
        stack.push(value);
    }
    if let [value] = stack[..] {
        Ok(value)
    } else {
        Err(Error::new("the formula must give one value"))
    }
}

/// `kernel void map(global float *x, global float *y, global float *out)`.
fn kernel(text: &str) -> Result<Module, Error> {
    let mut module = Module::new("formula", "spirv64-unknown-unknown");
    let signature =
        Signature::new(Type::Void, vec![Type::Pointer(1); 3]).with_convention("spir_kernel");
    module.define("map", &signature, |f| {
        let global_id = Signature::new(Type::I64, [Type::I32]).with_convention("spir_func");
        let index = f.call(
            f.declare("_Z13get_global_idj", &global_id)?,
            &[f.constant(&Type::I32, 0)?],
        )?;
        let mut elements = Vec::new();
        for array in f.params() {
            elements.push(f.gep(&Type::FLOAT, array, &[index])?);
        }
        let (x, y) = (
            f.load(&Type::FLOAT, elements[0])?,
            f.load(&Type::FLOAT, elements[1])?,
        );
        let result = formula(f, text, x, y)?;
        f.store(result, elements[2])?;
        f.ret(None)
    })?;
    Ok(module)
}

fn compile(text: &str) -> Result<String, Error> {
    let mut module = kernel(text)?;
    module.optimize(&"instcombine,newgvn,dce".parse()?)?;
    Ok(module.into_spirv(&Default::default())?.to_assembly())
}

fn main() {
    match compile(
        &std::env::args()
            .nth(1)
            .unwrap_or("x x * y y * + sqrt".into()),
    ) {
        Ok(assembly) => print!("{assembly}"),
        Err(error) => {
            eprintln!("{error}");
            std::process::exit(1);
        }
    }
}

#[test]
fn a_formula_becomes_an_optimised_kernel() {
    let assembly = compile("x y * x y * + 2 3 + / sqrt").unwrap();
    assert!(
        assembly.contains("OpEntryPoint Kernel") && assembly.contains(" sqrt "),
        "{assembly}"
    );
    assert_eq!(
        (
            assembly.matches("OpFMul").count(),
            assembly.matches("OpFAdd").count()
        ),
        (1, 1),
        "{assembly}"
    );
}

#[test]
fn a_bad_formula_is_an_error() {
    assert_eq!(compile("x +").unwrap_err().cause(), "'+' lacks an operand");
}
