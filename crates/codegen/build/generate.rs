//! Writes selection rules as Rust: one function for each operation and each macro, which tries its
//! rules in order.

use std::collections::{BTreeMap, BTreeSet};

use planish_ir::{FloatPredicate, IntPredicate, Intrinsic, Opcode};

use crate::instructions::Row;
use crate::lines::{camel_case, feature_constant, union_of};
use crate::syntax::{Application, Operation, Pattern, Rule, Term};

/// What a rule can call besides instructions and macros. Each is a method of the selector.
const BUILTINS: &str = "splat8 splat16 splat32 splat64 lanes64 shift_count sum times";
/// What arithmetic can call, on a value and on numbers.
const VALUE_TESTS: &str = "unsigned_bits signed_bits";
const FUNCTIONS: &str = "is_short min";
const FLAGS: &str = "nnan contract";
const FEATURES: &str = "avx avx2 bmi sse4.1";
const CONDITIONS: &str = "overflow below above_or_equal equal not_equal below_or_equal above sign \
    not_sign parity no_parity less greater_or_equal less_or_equal greater";

fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|entry| entry == word)
}

#[derive(Clone, Copy, PartialEq)]
enum Binding {
    /// A value of the IR.
    Value,
    Number,
    /// A register or a number.
    Operand,
}

type Groups<'r> = BTreeMap<&'r str, Vec<&'r Rule>>;

struct Generator<'r> {
    table: &'r [Row],
    macros: Groups<'r>,
}

/// The code of one rule.
#[derive(Default)]
struct Body {
    code: String,
    bindings: BTreeMap<String, Binding>,
    temporaries: usize,
}

impl Body {
    fn line(&mut self, text: String) {
        self.code += &format!("        {text}\n");
    }

    fn require(&mut self, test: String) {
        self.line(format!("if !({test}) {{ break 'rule; }}"));
    }

    fn bind(&mut self, name: &str, binding: Binding, code: &str) {
        self.line(format!("let v_{name} = {code};"));
        self.bindings.insert(name.into(), binding);
    }

    fn temporary(&mut self) -> String {
        self.temporaries += 1;
        format!("t{}", self.temporaries)
    }

    fn returning(self, result: &str) -> String {
        format!(
            "    'rule: {{\n{}        return {result};\n    }}\n",
            self.code
        )
    }
}

pub(crate) fn selectors(rules: &[Rule], table: &[Row]) -> Result<String, String> {
    let mut macros = Groups::new();
    let mut roots = Groups::new();
    for rule in rules {
        let groups = if rule.is_macro {
            &mut macros
        } else {
            &mut roots
        };
        groups.entry(&rule.root.name).or_default().push(rule);
    }
    let generator = Generator { table, macros };
    let mut code = String::new();
    for (name, rules) in &generator.macros {
        code += &generator.macro_function(name, rules)?;
    }
    let mut by_operation = String::new();
    let mut by_name = String::new();
    for (name, rules) in &roots {
        let function = format!("select_{}", name.replace('.', "_"));
        code += &generator.root_function(&function, rules)?;
        let coverage = generator.coverage(rules);
        let entry = format!("const {{ &Rules {{ select: {function}, coverage: &[{coverage}] }} }}");
        if is_target_intrinsic(name) {
            by_name += &format!("b\"llvm.{name}\" => {entry},\n");
        } else {
            let operation = operation_code(name).map_err(|cause| blame(rules[0], &cause))?;
            by_operation += &format!("{operation} => {entry},\n");
        }
    }
    Ok(format!(
        "{code}\n#[inline]\n\
         pub(crate) fn for_operation(operation: Operation) -> Option<&'static Rules> {{\n\
         Some(match operation {{\n{by_operation}_ => return None }})\n}}\n\
         pub(crate) fn for_intrinsic(name: &[u8]) -> Option<&'static Rules> {{\n\
         Some(match name {{\n{by_name}_ => return None }})\n}}\n"
    ))
}

fn blame(rule: &Rule, cause: &str) -> String {
    format!("{}: {cause}", rule.place)
}

fn is_target_intrinsic(name: &str) -> bool {
    name.starts_with("x86.")
}

fn operation_code(name: &str) -> Result<String, String> {
    let int = name.strip_prefix("icmp.").and_then(IntPredicate::from_name);
    let float = name
        .strip_prefix("fcmp.")
        .and_then(FloatPredicate::from_name);
    // `llvm.trunc` needs its prefix, since it has the name of a cast.
    let intrinsic = Intrinsic::from_name(name.trim_start_matches("llvm."));
    Ok(match (Opcode::from_name(name), int, float, intrinsic) {
        (Some(opcode), ..) => format!("Operation::Plain(Opcode::{opcode:?})"),
        (_, Some(predicate), ..) => format!("Operation::ICmp(IntPredicate::{predicate:?})"),
        (_, _, Some(predicate), _) => format!("Operation::FCmp(FloatPredicate::{predicate:?})"),
        (.., Some(intrinsic)) => format!("Operation::Intrinsic(Intrinsic::{intrinsic:?})"),
        _ if name == "splat" => "Operation::Splat".into(),
        _ => return Err(format!("'{name}' is no operation")),
    })
}

fn type_set(types: &[String]) -> String {
    if types.is_empty() {
        return "Types::all()".into();
    }
    let constants = types
        .iter()
        .map(|it| format!("Types::{}", it.to_uppercase()));
    union_of("Types", constants)
}

/// All ways to write an operation, with the operands of commutative ones exchanged.
fn orders(operation: &Operation) -> Vec<Operation> {
    let mut results = vec![operation.clone()];
    for (position, operand) in operation.operands.iter().enumerate() {
        let Pattern::Operation(inner) = operand else {
            continue;
        };
        let earlier = std::mem::take(&mut results);
        for variant in orders(inner) {
            for mut result in earlier.iter().cloned() {
                result.operands[position] = Pattern::Operation(variant.clone());
                results.push(result);
            }
        }
    }
    let commutes = Opcode::from_name(&operation.name).is_some_and(Opcode::is_commutative);
    // A constant is always on the right.
    let order_matters = matches!(
        operation.operands[..],
        [
            Pattern::Operation(_),
            Pattern::Operation(_) | Pattern::Variable { .. }
        ] | [Pattern::Variable { .. }, Pattern::Operation(_)]
    );
    if commutes && order_matters {
        for mut exchanged in results.clone() {
            exchanged.operands.swap(0, 1);
            results.push(exchanged);
        }
    }
    results
}

impl Generator<'_> {
    fn row(&self, name: &str) -> Option<&Row> {
        self.table.iter().find(|row| row.name == name)
    }

    /// What the instructions of a rule need. A macro needs what its last rule does.
    fn features(&self, rule: &Rule) -> BTreeSet<String> {
        let mut features = BTreeSet::new();
        let mut pending: Vec<&Term> = rule.statements.iter().map(|it| &it.term).collect();
        while let Some(term) = pending.pop() {
            let Term::Application(Application {
                name, arguments, ..
            }) = term
            else {
                continue;
            };
            pending.extend(arguments);
            features.extend(self.row(name).and_then(|row| row.feature.clone()));
            if let Some(last) = self
                .macros
                .get(name.as_str())
                .and_then(|rules| rules.last())
            {
                features.extend(self.features(last));
            }
        }
        if needs_only_features(rule) {
            features.extend(rule.guard.iter().filter(|word| *word != "&&").cloned());
        }
        features
    }

    fn feature_set(&self, rule: &Rule) -> String {
        union_of(
            "Features",
            self.features(rule).iter().map(|it| feature_constant(it)),
        )
    }

    /// The rules that apply to any operands of their types.
    fn coverage(&self, rules: &[&Rule]) -> String {
        let mut code = String::new();
        for rule in rules.iter().filter(|rule| needs_only_features(rule)) {
            let mut names = BTreeSet::new();
            let takes_any = |operand: &Pattern| match operand {
                Pattern::Variable { name, .. } => names.insert(name.clone()),
                // Such an argument is an immediate, which is always constant.
                Pattern::Constant(_) => is_target_intrinsic(&rule.root.name),
                _ => false,
            };
            if !rule.root.operands.iter().all(takes_any) {
                continue;
            }
            let operand = match rule.root.operands.first() {
                Some(Pattern::Variable { types, .. }) => type_set(types),
                _ => type_set(&[]),
            };
            let result = type_set(&rule.root.types);
            let features = self.feature_set(rule);
            code += &format!(
                "Coverage {{ result: {result}, operand: {operand}, features: {features} }},"
            );
        }
        code
    }

    fn root_function(&self, function: &str, rules: &[&Rule]) -> Result<String, String> {
        let mut code = format!("fn {function}(s: &mut Selector, at: &Site) -> Option<Reg> {{\n");
        for rule in rules {
            for root in orders(&rule.root) {
                code += &self
                    .root_body(rule, &root)
                    .map_err(|cause| blame(rule, &cause))?;
            }
        }
        Ok(code + "    None\n}\n")
    }

    fn root_body(&self, rule: &Rule, root: &Operation) -> Result<String, String> {
        let mut body = Body::default();
        if !root.types.is_empty() {
            body.require(format!("at.ty.intersects({})", type_set(&root.types)));
        }
        body.require(format!("s.has({})", self.feature_set(rule)));
        match_operands(&mut body, "Some(at.operands)", &root.operands)?;
        let result = self.conclude(&mut body, rule)?;
        Ok(body.returning(&format!("Some(s.in_register({result}))")))
    }

    fn macro_function(&self, name: &str, rules: &[&Rule]) -> Result<String, String> {
        let mut code = format!("pub(crate) fn {name}(s: &mut Selector, at: &Site");
        for position in 0..rules[0].root.operands.len() {
            code += &format!(", p{position}: Operand");
        }
        code += ") -> Operand {\n";
        for rule in rules {
            let mut body = Body::default();
            body.require(format!("s.has({})", self.feature_set(rule)));
            for (position, operand) in rule.root.operands.iter().enumerate() {
                match operand {
                    Pattern::Variable { name, .. } => {
                        body.bind(name, Binding::Operand, &format!("p{position}"))
                    }
                    Pattern::Constant(name) => {
                        body.bind(name, Binding::Number, &format!("p{position}.number()"))
                    }
                    _ => return Err(blame(rule, "a macro has only names for parameters")),
                }
            }
            let result = self
                .conclude(&mut body, rule)
                .map_err(|cause| blame(rule, &cause))?;
            code += &body.returning(&result);
        }
        Ok(code + "    unreachable!(\"the last rule of a macro applies\")\n}\n")
    }

    /// Writes the guard and the statements, and gives the name of the result.
    fn conclude(&self, body: &mut Body, rule: &Rule) -> Result<String, String> {
        if !rule.guard.is_empty() {
            body.require(arithmetic(body, &rule.guard)?);
        }
        let mut result = String::new();
        for statement in &rule.statements {
            result = self.term(body, &statement.term)?;
            if let Some(name) = &statement.binds {
                body.bind(name, Binding::Operand, &result);
            }
        }
        Ok(result)
    }

    fn term(&self, body: &mut Body, term: &Term) -> Result<String, String> {
        let code = match term {
            Term::Arithmetic(words) => format!("Operand::Number({})", arithmetic(body, words)?),
            Term::Name(name) => match body.bindings.get(name) {
                Some(Binding::Value) => format!("s.input(at, v_{name})"),
                Some(Binding::Number) => format!("Operand::Number(v_{name})"),
                Some(Binding::Operand) => format!("v_{name}"),
                None if is_among(CONDITIONS, name) => {
                    format!("Condition::{}.into()", name.to_uppercase())
                }
                None => return Err(format!("'{name}' is not bound")),
            },
            Term::Application(application) => self.application(body, application)?,
        };
        let temporary = body.temporary();
        body.line(format!("let {temporary}: Operand = {code};"));
        Ok(temporary)
    }

    fn application(&self, body: &mut Body, application: &Application) -> Result<String, String> {
        let name = application.name.as_str();
        let size = match application.size.as_deref() {
            None => "at.size",
            Some("exact") => "(at.bits / 8) as u8",
            Some(bytes) => bytes,
        };
        if let ("zext" | "sext", [Term::Name(value)]) = (name, &application.arguments[..]) {
            return Ok(format!("s.{name}(&at.with_size({size}), v_{value})"));
        }
        let mut operands = Vec::new();
        for argument in &application.arguments {
            operands.push(self.term(body, argument)?);
        }
        let count = operands.len();
        let operands = operands.join(", ");
        if let Some(row) = self.row(name) {
            if row.arity != Some(count) {
                return Err(format!("'{name}' does not take {count} operands"));
            }
            let mnemonic = camel_case(name);
            Ok(format!(
                "s.apply(Mnemonic::{mnemonic}, {size}, &[{operands}]).into()"
            ))
        } else if self.macros.contains_key(name) {
            Ok(format!("{name}(s, &at.with_size({size}), {operands})"))
        } else if is_among(BUILTINS, name) {
            Ok(format!("s.{name}({size}, [{operands}]).into()"))
        } else {
            Err(format!("'{name}' is no instruction and no macro"))
        }
    }
}

fn needs_only_features(rule: &Rule) -> bool {
    rule.guard
        .iter()
        .all(|word| is_among(FEATURES, word) || word == "&&")
}

/// `list` is code that gives the operands, or `None`.
fn match_operands(body: &mut Body, list: &str, operands: &[Pattern]) -> Result<(), String> {
    let names: Vec<String> = operands.iter().map(|_| body.temporary()).collect();
    let bindings: Vec<String> = names.iter().map(|name| format!("{name}, ")).collect();
    body.line(format!(
        "let Some(&[{}..]) = {list} else {{ break 'rule }};",
        bindings.concat()
    ));
    // What is quickest to test comes first.
    let mut pairs: Vec<(&Pattern, &String)> = operands.iter().zip(&names).collect();
    pairs.sort_by_key(|(pattern, _)| matches!(pattern, Pattern::Operation(_)));
    for (pattern, value) in pairs {
        match pattern {
            Pattern::Number(number) => body.require(format!("s.number({value}) == Some({number})")),
            Pattern::Constant(name) if body.bindings.contains_key(name) => {
                body.require(format!("s.number({value}) == Some(v_{name})"));
            }
            Pattern::Constant(name) => {
                body.line(format!(
                    "let Some(number) = s.number({value}) else {{ break 'rule }};"
                ));
                body.bind(name, Binding::Number, "number");
            }
            Pattern::Variable { name, .. } if body.bindings.contains_key(name) => {
                body.require(format!("{value} == v_{name}"));
            }
            Pattern::Variable { name, types } => {
                require_type(body, value, types);
                body.bind(name, Binding::Value, value);
            }
            Pattern::Operation(inner) => {
                require_type(body, value, &inner.types);
                let list = format!("s.operands_of({value}, {})", operation_code(&inner.name)?);
                match_operands(body, &list, &inner.operands)?;
            }
        }
    }
    Ok(())
}

fn require_type(body: &mut Body, value: &str, types: &[String]) {
    if !types.is_empty() {
        body.require(format!(
            "s.type_of({value}).intersects({})",
            type_set(types)
        ));
    }
}

/// Arithmetic is Rust's, on `i64`, and names nothing but what is listed here.
fn arithmetic(body: &Body, words: &[String]) -> Result<String, String> {
    let translate = |word: &String| {
        let word = word.as_str();
        Ok(match word {
            _ if body.bindings.contains_key(word) => format!("v_{word}"),
            "bits" | "size" => format!("(i64::from(at.{word}))"),
            _ if is_among(FEATURES, word) => format!("s.has({})", feature_constant(word)),
            _ if is_among(VALUE_TESTS, word) => format!("s.{word}"),
            _ if is_among(FLAGS, word) => {
                format!("at.flags.contains(Flags::{})", word.to_uppercase())
            }
            _ if is_among(FUNCTIONS, word) => word.into(),
            _ if word.starts_with("0x") => format!("({word}_u64 as i64)"),
            _ if word.starts_with(|it: char| it.is_ascii_digit()) => format!("{word}_i64"),
            _ if !word.starts_with(char::is_alphabetic) => word.into(),
            _ => return Err(format!("arithmetic cannot use '{word}'")),
        })
    };
    let words: Vec<String> = words.iter().map(translate).collect::<Result<_, _>>()?;
    Ok(words.join(" "))
}
