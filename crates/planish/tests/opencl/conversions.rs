//! A kernel that converts between all types of numbers, with each saturation and each rounding.

use std::fmt::Write;

use crate::device::{INPUTS, OUTPUTS};

const INTEGERS: [&str; 8] = [
    "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong",
];
const FLOATS: [&str; 2] = ["float", "double"];
const ROUNDINGS: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];

pub(crate) fn source() -> String {
    let mut text = format!(
        "kernel void test(global uint *out, global const uint *in) {{
           out += {OUTPUTS} * get_global_id(0); in += {INPUTS} * get_global_id(0);
           ulong bits = upsample(in[0], in[1]);\n"
    );
    let mut add = |to: &str, suffix: &str, value: &str| {
        let bits = if FLOATS.contains(&to) {
            "as_ulong((double)x)"
        } else {
            "(ulong)x"
        };
        _ = writeln!(
            text,
            "{{ {to} x = convert_{to}{suffix}({value}); *out++ = {bits} * 0x9e3779b97f4a7c15 >> 32; }}"
        );
    };
    for from in INTEGERS {
        let value = format!("({from})((long)bits >> in[2] % 64)");
        INTEGERS.iter().for_each(|to| {
            ["", "_sat"]
                .iter()
                .for_each(|suffix| add(to, suffix, &value))
        });
        FLOATS
            .iter()
            .for_each(|to| ROUNDINGS.iter().for_each(|suffix| add(to, suffix, &value)));
    }
    for (from, rounding) in FLOATS
        .iter()
        .flat_map(|from| ROUNDINGS.map(|rounding| (from, rounding)))
    {
        for to in INTEGERS {
            add(to, rounding, &format!("({from})(in[0] % 500) / 4"));
            add(
                to,
                &format!("_sat{rounding}"),
                &format!("({from})((long)bits >> in[2] % 64) / 4"),
            );
        }
        add("float", rounding, &format!("({from})(long)bits"));
    }
    for (from, to) in [
        ("uchar", "uint"),
        ("char", "uint"),
        ("uchar", "float"),
        ("ushort", "long"),
    ] {
        _ = writeln!(
            text,
            "*out++ = convert_{to}4(vload4(0, (global const {from} *)in)).z;"
        );
    }
    text + "}\n"
}
