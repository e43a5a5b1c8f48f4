//! Bodies for the functions that a random module only declares.

use std::collections::BTreeSet;

/// In every fourth trial, one of the first calls that may throw does. The exception is of no
/// language, so only `cleanup`, `filter` and a `catch` of all types take it. It is forced, since only
/// then may a landing pad that has caught it go on with `resume`.
const SHARED: &str = "@log = global [16 x [80 x i8]] zeroinitializer
@log.count = global i8 0
@obtained = global [64 x i8] zeroinitializer, align 16
@fuse = global i64 0
@exception = internal global [4 x i64] zeroinitializer, align 16
declare i32 @_Unwind_ForcedUnwind(ptr, ptr, ptr)
define internal i32 @go_on() {
  ret i32 0
}
define internal void @light_fuse(i64 %number) {
  %length = call i64 @llvm.fshr.i64(i64 %number, i64 %number, i64 2)
  store i64 %length, ptr @fuse
  ret void
}
define internal void @may_throw() {
  %length = load i64, ptr @fuse
  %shorter = sub i64 %length, 1
  store i64 %shorter, ptr @fuse
  %is_out = icmp eq i64 %length, 0
  br i1 %is_out, label %throw, label %done
throw:
  call i32 @_Unwind_ForcedUnwind(ptr @exception, ptr @go_on, ptr null)
  unreachable
done:
  ret void
}";

/// The same lines, with a definition in place of each declaration that no library satisfies.
pub(super) fn define_unknown_functions(declarations: &BTreeSet<String>) -> BTreeSet<String> {
    let replaced = |line: &String| definition(line).unwrap_or_else(|| line.clone());
    let lines = declarations.iter().map(replaced);
    lines.chain([SHARED.into()]).collect()
}

fn definition(declaration: &str) -> Option<String> {
    let (result, rest) = declaration.strip_prefix("declare ")?.split_once(" @")?;
    let (name, rest) = rest.split_once('(')?;
    let (stem, _) = name.split_once('.').unwrap_or((name, ""));
    // Attributes, on the declaration or on the calls, may rule out an exception.
    let is_unrestricted =
        rest.trim_end().ends_with(')') && !rest.contains("memory(") && !name.ends_with(".bare");
    let throw = if is_unrestricted {
        "  call void @may_throw()\n"
    } else {
        ""
    };
    let (result, params, body) = match stem {
        "fail" => {
            let body = "  call i32 @_Unwind_ForcedUnwind(ptr @exception, ptr @go_on, ptr null)\n  unreachable";
            (result, String::new(), body.into())
        }
        "may_jump" => (result, String::new(), format!("{throw}  ret void")),
        _ if stem == name || stem == "llvm" => return None,
        "obtain" => ("ptr", String::new(), "  ret ptr @obtained".into()),
        "use" => {
            let (ty, _) = rest.split_once(')')?;
            (result, format!("{ty} %value"), logging(ty))
        }
        "left" => (
            result,
            format!("{result} %value"),
            format!("{throw}  ret {result} %value"),
        ),
        "right" => (
            result,
            format!("{result} %value"),
            format!("{throw}  ret {result} 1"),
        ),
        _ => (
            result,
            format!("{result} %value, ptr %pointer"),
            format!("{throw}  ret {result} %value"),
        ),
    };
    Some(format!(
        "define {result} @{name}({params}) noinline {{\n{body}\n}}"
    ))
}

fn logging(ty: &str) -> String {
    format!(
        "  %count = load i8, ptr @log.count
  %next = add i8 %count, 1
  store i8 %next, ptr @log.count
  %index = and i8 %count, 15
  %entry = getelementptr [80 x i8], ptr @log, i8 %index
  store {ty} %value, ptr %entry, align 1
  ret void"
    )
}
