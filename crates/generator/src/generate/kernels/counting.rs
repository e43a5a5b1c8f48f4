//! The frame of a loop: its counters, its test and its properties.

use super::super::builder::Value;
use super::super::types::Type;
use super::arrays::{Array, Base, Pace, number};
use super::{Kernel, statements, values};

/// What the statements of a loop know of it.
#[derive(Default)]
pub(super) struct Trip {
    /// The variable that arrays are indexed by.
    position: Option<Value>,
    /// How an index is extended.
    pub(super) is_signed: bool,
    /// Whether an index is computed before it is extended.
    pub(super) computes_narrow: bool,
    pub(super) promises_no_wrap: bool,
    /// The block after the loop.
    pub(super) exit: String,
}

struct Counter {
    variable: Value,
    start: Value,
    step: Value,
    rises: bool,
    flags: &'static str,
}

/// The loop goes on while a variable compares with `end` so.
struct Test {
    variable: Value,
    order: &'static str,
    end: Value,
    /// Where the end is loaded from, on each trip.
    field: Option<&'static str>,
}

const PROPERTIES: &[&str] = &[
    r#"!{!"llvm.loop.vectorize.enable", i1 true}"#,
    r#"!{!"llvm.loop.vectorize.enable", i1 true}"#,
    r#"!{!"llvm.loop.vectorize.width", i32 2}"#,
    r#"!{!"llvm.loop.vectorize.width", i32 4}"#,
    r#"!{!"llvm.loop.vectorize.width", i32 8}"#,
    r#"!{!"llvm.loop.interleave.count", i32 1}"#,
    r#"!{!"llvm.loop.interleave.count", i32 2}"#,
    r#"!{!"llvm.loop.unroll.count", i32 3}"#,
    r#"!{!"llvm.loop.unroll.enable"}"#,
    r#"!{!"llvm.loop.mustprogress"}"#,
];

impl Kernel<'_, '_> {
    pub(super) fn position(&mut self) -> Value {
        let variable = self.trip.position.clone().expect("a loop");
        self.read(&variable)
    }
}

/// A number around the widths of vectors, or a few of those.
pub(super) fn trip_count(k: &mut Kernel) -> Value {
    let ty = Type::int(32);
    if k.choices.one_in(8) {
        return number(ty, k.choices.pick(&[16, 8, 9, 24, 31, 32, 33, 64, 67]));
    }
    let mask = k.choices.pick(&[7, 3, 15, 31, 63]);
    let some = k.hidden(ty, format_args!("and i32 %n, {mask}"));
    let least = k.choices.pick(&[6, 0, 1, 13, 13, 29, 29, 61]);
    k.hidden(ty, format_args!("add {some}, {least}"))
}

impl Counter {
    fn new(k: &mut Kernel, start: Value, step: i32, flags: &'static str) -> Counter {
        let variable = if k.choices.one_in(3) {
            k.result_variable(start.ty)
        } else {
            k.variable(start.ty)
        };
        k.assign(&variable, &start);
        Counter {
            variable,
            step: number(start.ty, step),
            rises: step > 0,
            start,
            flags,
        }
    }

    /// One that stays near zero, unless it has only eight bits.
    fn for_indices(k: &mut Kernel, trips: &Value) -> Counter {
        let ty = k.choices.pick(&[
            k.index,
            k.index,
            Type::int(32),
            Type::int(32),
            Type::int(16),
            Type::int(8),
        ]);
        if ty.width() == 8 {
            return Counter::near_the_ends(k, ty);
        }
        let flags = k.choices.pick(&["nsw ", "nuw nsw ", "nuw ", ""]);
        match k.choices.below(8) {
            0 => {
                let start = values::resize(k, trips, ty, false);
                Counter::new(k, start, -1, if flags.is_empty() { "" } else { "nsw " })
            }
            1 => {
                let small = k.hidden(Type::int(32), "and i32 %k, 7");
                let start = values::resize(k, &small, ty, false);
                Counter::new(k, start, 1, flags)
            }
            2 => Counter::new(k, number(ty, 4), 2, flags),
            3 => {
                let one_or_two = k.hidden(ty, format_args!("select i1 %c, {ty} 1, {ty} 2"));
                Counter {
                    step: one_or_two,
                    ..Counter::new(k, number(ty, 4), 1, flags)
                }
            }
            _ => {
                let start = number(ty, k.choices.pick(&[0, 0, 4]));
                Counter::new(k, start, 1, flags)
            }
        }
    }

    /// One that may wrap, as a signed or as an unsigned number.
    fn near_the_ends(k: &mut Kernel, ty: Type) -> Counter {
        let step = k.choices.pick(&[1, 1, 1, -1, 2, 3, -2]);
        let end = k.choices.pick(&[0, 1i128 << (ty.width() - 1)]);
        let start = if k.choices.one_in(3) {
            values::resize(k, &Value::new(Type::int(32), "%k"), ty, true)
        } else {
            number(
                ty,
                end - i128::from(step * k.choices.pick(&[7, 16, 17, 32, 33, 64])),
            )
        };
        let flags = k.choices.pick(&["", "", "", "nsw ", "nuw "]);
        Counter::new(k, start, step, flags)
    }

    fn test(&self, k: &mut Kernel, trips: &Value) -> Test {
        let ty = self.start.ty;
        let trips = values::resize(k, trips, ty, false);
        let distance = k.hidden(ty, format_args!("mul {trips}, {}", self.step.text));
        let end = k.hidden(ty, format_args!("add {distance}, {}", self.start.text));
        let orders = if self.rises {
            ["ne", "ne", "slt", "ult", "sle", "ule"]
        } else {
            ["ne", "ne", "sgt", "ugt", "sge", "uge"]
        };
        Test {
            variable: self.variable.clone(),
            order: k.choices.pick(&orders),
            end,
            field: None,
        }
    }

    fn advance(&self, k: &mut Kernel) {
        let own = k.read(&self.variable);
        let next = k.hidden(
            own.ty,
            format_args!("add {}{own}, {}", self.flags, self.step.text),
        );
        k.assign(&self.variable, &next);
    }
}

impl Test {
    /// A comparison of an array's cursor with its end.
    fn of_slice(k: &mut Kernel, trips: &Value) -> Option<Test> {
        let array = k.arrays[0].clone();
        let (Base::Cursor(cursor), &Pace::Constant(pace @ (1.. | ..=-1))) =
            (&array.base, &array.pace)
        else {
            return None;
        };
        let length = k.hidden(trips.ty, format_args!("mul {trips}, {}", pace.abs()));
        let low = k.read(cursor);
        let mut end = array.element(k, &low, &length);
        if pace < 0 {
            k.assign(cursor, &end);
            end = low;
        }
        let order = k
            .choices
            .pick(&["ne", if pace > 0 { "ult" } else { "ugt" }]);
        Some(Test {
            variable: cursor.clone(),
            order,
            end,
            field: None,
        })
    }

    fn holds(&self, k: &mut Kernel) -> Value {
        let ty = self.end.ty;
        let end = match self.field {
            Some(field) => k.hidden(ty, format_args!("load {ty}, {field}")),
            None => self.end.clone(),
        };
        let own = k.read(&self.variable);
        k.hidden(
            Type::BOOL,
            format_args!("icmp {} {own}, {}", self.order, end.text),
        )
    }
}

/// A few trips round a loop that holds one or two others.
pub(super) fn nest(k: &mut Kernel) {
    let outer = Counter::new(k, number(Type::int(32), 0), 1, "nsw ");
    let header = k.fresh_name("outer");
    k.start_block(&header);
    let scope = k.scope.len();
    let row = k.read(&outer.variable);
    k.scope.push(row);
    for _ in 0..k.choices.pick(&[1, 1, 2]) {
        innermost_loop(k);
    }
    k.scope.truncate(scope);
    outer.advance(k);
    let rows = k.read(&outer.variable);
    let limit = k.hidden(Type::int(32), "and i32 %k, 3");
    let is_done = k.hidden(Type::BOOL, format_args!("icmp sge {rows}, {}", limit.text));
    k.leave_unless(&is_done, true, &header);
}

pub(super) fn innermost_loop(k: &mut Kernel) {
    let trips = trip_count(k);
    k.arrays = (0..k.choices.pick(&[2, 1, 3, 3, 4]))
        .map(|_| Array::random(k))
        .collect();
    let mut counters = vec![Counter::for_indices(k, &trips)];
    let test = choose_test(k, &mut counters, &trips);
    let exit = k.fresh_name("exit");
    k.trip = Trip {
        position: Some(counters[0].variable.clone()),
        is_signed: k.choices.one_in(2),
        computes_narrow: k.choices.one_in(2),
        promises_no_wrap: counters[0].start.ty.width() > 8 && k.choices.one_in(2),
        exit: exit.clone(),
    };
    let declaration = alias_scope(k);
    let id = loop_id(k);

    let tests_first = k.choices.one_in(6);
    if !tests_first && !k.choices.one_in(4) {
        let enters = test.holds(k);
        k.leave_unless(&enters, true, &exit);
    }
    let header = k.fresh_name("loop");
    k.start_block(&header);
    if tests_first {
        let goes_on = test.holds(k);
        k.leave_unless(&goes_on, true, &exit);
    }
    if let Some(declaration) = declaration {
        k.line(declaration);
    }
    statements::body(k);
    for counter in &counters {
        counter.advance(k);
    }
    for array in k.arrays.clone() {
        array.advance(k);
    }
    if tests_first {
        k.line(format_args!("br label %{header}, !llvm.loop {id}"));
    } else {
        let goes_on = test.holds(k);
        k.line(format_args!(
            "br {goes_on}, label %{header}, label %{exit}, !llvm.loop {id}"
        ));
    }
    k.label(&exit);
}

/// May add a counter that only the test uses.
fn choose_test(k: &mut Kernel, counters: &mut Vec<Counter>, trips: &Value) -> Test {
    let mut test = Test::of_slice(k, trips).unwrap_or_else(|| {
        if k.choices.one_in(4) {
            let ty = Type::int(k.choices.pick(&[8, 16, 32, 64, 7]));
            counters.push(Counter::near_the_ends(k, ty));
        }
        counters[counters.len() - 1].test(k, trips)
    });
    if k.choices.one_in(16) {
        let field = "ptr getelementptr (i8, ptr @fields, i32 16)";
        k.line(format_args!("store {}, {field}", test.end));
        test.field = Some(field);
    }
    test
}

/// Sometimes promises that the first array is apart from the others. Gives the declaration, if that
/// is to stand in the loop, where it speaks of one trip only.
fn alias_scope(k: &mut Kernel) -> Option<String> {
    if !k.choices.one_in(8) {
        return None;
    }
    let domain = k.distinct_node(&[]);
    let scope = k.distinct_node(&[domain]);
    for (index, array) in k.arrays.iter_mut().enumerate() {
        let kind = if index == 0 { "alias.scope" } else { "noalias" };
        array.add_metadata(&format!(", !{kind} !{{{scope}}}"));
    }
    let declaration =
        format!("call void @llvm.experimental.noalias.scope.decl(metadata !{{{scope}}})");
    if k.choices.one_in(2) {
        return Some(declaration);
    }
    k.line(declaration);
    None
}

fn loop_id(k: &mut Kernel) -> String {
    let count = k.choices.pick(&[0, 0, 1, 2]);
    let properties: Vec<String> = (0..count)
        .map(|_| k.choices.pick(PROPERTIES).into())
        .collect();
    k.distinct_node(&properties)
}
