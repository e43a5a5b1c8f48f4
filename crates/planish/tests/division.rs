//! Divisions by constants, which the back end turns into products, beside Rust's own.

#![cfg(all(target_arch = "x86_64", target_os = "linux"))]
#![allow(unsafe_code, reason = "it calls compiled code")]

use planish::Module;

const OPCODES: [&str; 4] = ["udiv", "urem", "sdiv", "srem"];

/// `None` where the division is undefined.
fn expected(opcode: &str, bits: u32, dividend: u64, divisor: u64) -> Option<u64> {
    let unused = 64 - bits;
    let [signed_dividend, signed_divisor] = [dividend, divisor].map(|it| (it << unused) as i64);
    let result = match opcode {
        "udiv" => dividend / divisor,
        "urem" => dividend % divisor,
        _ if signed_dividend == i64::MIN && signed_divisor >> unused == -1 => return None,
        "sdiv" => (signed_dividend / signed_divisor) as u64,
        _ => ((signed_dividend % signed_divisor) >> unused) as u64,
    };
    Some(result << unused >> unused)
}

/// With `lanes`, the division is of a vector.
fn function(name: &str, opcode: &str, bits: u32, divisor: u64, lanes: Option<u32>) -> String {
    let scalar = format!("i{bits}");
    let division = match lanes {
        None => format!("%r = {opcode} {scalar} %x, {divisor}"),
        Some(lanes) => format!(
            "%v = insertelement <{lanes} x {scalar}> zeroinitializer, {scalar} %x, i32 1
             %q = {opcode} <{lanes} x {scalar}> %v, splat ({scalar} {divisor})
             %r = extractelement <{lanes} x {scalar}> %q, i32 1"
        ),
    };
    let [narrow, widen] = if bits == 64 {
        ["bitcast"; 2]
    } else {
        ["trunc", "zext"]
    };
    format!(
        "define i64 @{name}(i64 %in) {{
           %x = {narrow} i64 %in to {scalar}
           {division}
           %out = {widen} {scalar} %r to i64
           ret i64 %out
         }}\n"
    )
}

fn check(bits: u32, lanes: Option<u32>) {
    let mut random = fastrand::Rng::with_seed(bits.into());
    let largest = u64::MAX >> (64 - bits);
    let mut divisors: Vec<u64> = (1..=30)
        .chain((0..40).map(|_| random.u64(..) >> random.u32(..64)))
        .collect();
    divisors.extend([
        641,
        1000,
        largest,
        largest.wrapping_sub(6),
        largest / 2,
        largest / 2 + 1,
        largest / 2 + 2,
    ]);
    divisors.retain(|&divisor| (1..=largest).contains(&divisor));
    divisors.sort_unstable();
    divisors.dedup();
    let cases = || {
        divisors.iter().flat_map(|&divisor| {
            OPCODES.map(|opcode| (opcode, divisor, format!("{opcode}{divisor}")))
        })
    };
    let source: String = cases()
        .map(|(opcode, divisor, name)| function(&name, opcode, bits, divisor, lanes))
        .collect();
    // SAFETY: the module only computes.
    let jit = unsafe {
        source
            .parse::<Module>()
            .unwrap()
            .into_jit(&Default::default())
    }
    .unwrap();
    for (opcode, divisor, name) in cases() {
        // SAFETY: that is the function's type, and the JIT outlives it.
        let compiled: extern "C" fn(u64) -> u64 =
            unsafe { std::mem::transmute(jit.address(&name).unwrap()) };
        // An inexact factor first fails beside a large multiple of the divisor.
        let negative = (largest / 2 / divisor * divisor).wrapping_neg();
        let edges = [
            0,
            largest / 2,
            largest / divisor * divisor,
            largest / 2 / divisor * divisor,
            negative,
        ];
        let near_edges = edges
            .into_iter()
            .flat_map(|edge| (0..5).map(move |step| edge.wrapping_add(step).wrapping_sub(2)));
        for raw in near_edges.chain((0..256).map(|_| random.u64(..))) {
            let dividend = raw & largest;
            if let Some(expected) = expected(opcode, bits, dividend, divisor) {
                assert_eq!(
                    compiled(raw),
                    expected,
                    "{opcode} i{bits} {dividend}, {divisor}"
                );
            }
        }
    }
}

#[test]
fn scalars() {
    for bits in [2, 7, 8, 16, 27, 32, 41, 64] {
        check(bits, None);
    }
}

#[test]
fn vectors() {
    for bits in [8, 16, 32, 64] {
        check(bits, Some(128 / bits));
    }
}
