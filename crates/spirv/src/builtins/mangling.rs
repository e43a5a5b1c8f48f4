//! Reads as much of an Itanium-mangled name as OpenCL's builtins use.
//!
//! `_Z3maxDv4_jS_` is `max(uint4, uint4)`. The IR does not say that those are unsigned.

use planish_ir::Type;

/// A parameter, without its pointers and qualifiers.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Parameter<'n> {
    /// Void for a type with a name.
    pub(crate) scalar: Type,
    pub(crate) lanes: u32,
    pub(crate) unsigned: bool,
    /// Such as `ocl_image2d_ro`.
    pub(crate) name: &'n str,
}

impl Parameter<'_> {
    pub(crate) const VOID: Parameter<'static> = Parameter {
        scalar: Type::VOID,
        lanes: 1,
        unsigned: false,
        name: "",
    };
}

pub(crate) type Parameters<'n> = Vec<Parameter<'n>>;

struct Reader<'n> {
    rest: &'n str,
    substitutions: Parameters<'n>,
}

/// The name of a mangled function, and its parameters up to the first that builtins do not have.
/// For a template they are its arguments.
pub(super) fn demangle(symbol: &str) -> Option<(&str, Parameters<'_>)> {
    /// No builtin has a longer name. This also bounds the recursion.
    const LONGEST: usize = 512;
    let rest = symbol
        .strip_prefix("_Z")
        .filter(|rest| rest.len() < LONGEST)?;
    let mut reader = Reader {
        rest,
        substitutions: Vec::new(),
    };
    let name = reader.name()?;
    if reader.eat("I") {
        reader.substitutions.push(Parameter::VOID);
    }
    Some((name, std::iter::from_fn(|| reader.parameter()).collect()))
}

impl<'n> Reader<'n> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn number(&mut self) -> Option<usize> {
        let digits;
        (digits, self.rest) = self
            .rest
            .split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        digits.parse().ok()
    }

    fn name(&mut self) -> Option<&'n str> {
        let (length, name);
        length = self.number()?;
        (name, self.rest) = self.rest.split_at_checked(length)?;
        Some(name)
    }

    fn parameter(&mut self) -> Option<Parameter<'n>> {
        #[rustfmt::skip]
        const SCALARS: [(&str, Type, bool); 17] = [
            ("i", Type::I32, false), ("j", Type::I32, true), ("f", Type::FLOAT, false), ("d", Type::DOUBLE, false),
            ("l", Type::I64, false), ("m", Type::I64, true), ("x", Type::I64, false), ("y", Type::I64, true),
            ("c", Type::I8, false), ("a", Type::I8, false), ("h", Type::I8, true), ("b", Type::I1, true),
            ("s", Type::I16, false), ("t", Type::I16, true), ("v", Type::VOID, false),
            ("Dh", Type::HALF, false), ("DF16_", Type::HALF, false),
        ];
        if let Some(&(_, scalar, unsigned)) = SCALARS.iter().find(|scalar| self.eat(scalar.0)) {
            return Some(Parameter {
                scalar,
                unsigned,
                ..Parameter::VOID
            });
        }
        if self.eat("S") {
            let digits;
            (digits, self.rest) = self.rest.split_once('_')?;
            let position = if digits.is_empty() {
                0
            } else {
                usize::from_str_radix(digits, 36).ok()?.checked_add(1)?
            };
            return self.substitutions.get(position).copied();
        }
        let parameter = if self.eat("Dv") {
            let lanes = self.number()?.try_into().ok()?;
            Parameter {
                lanes,
                ..self.eat("_").then(|| self.parameter())??
            }
        } else if self.eat("P") || self.eat("U7_Atomic") || self.qualifiers() {
            self.parameter()?
        } else {
            Parameter {
                name: self.name()?,
                ..Parameter::VOID
            }
        };
        self.substitutions.push(parameter);
        Some(parameter)
    }

    /// Skips an address space, `restrict`, `volatile` and `const`, which count as one substitution.
    fn qualifiers(&mut self) -> bool {
        let in_space = self.eat("U") && self.name().is_some();
        in_space | self.eat("r") | self.eat("V") | self.eat("K")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(symbol: &str) -> (&str, Vec<(Type, u32, bool)>) {
        let (name, parameters) = demangle(symbol).unwrap();
        (
            name,
            parameters
                .iter()
                .map(|it| (it.scalar, it.lanes, it.unsigned))
                .collect(),
        )
    }

    #[test]
    fn substitutions_count_vectors_qualifiers_and_pointers() {
        assert_eq!(
            read("_Z3maxDv4_jS_"),
            ("max", vec![(Type::I32, 4, true); 2])
        );
        assert_eq!(
            read("_Z1fPU3AS1VhDv2_sS1_").1,
            [
                (Type::I8, 1, true),
                (Type::I16, 2, false),
                (Type::I16, 2, false)
            ]
        );
        assert_eq!(read("_Z1fPU3AS4VU7_Atomicm").1, [(Type::I64, 1, true)]);
    }

    #[test]
    fn other_names_are_left_alone() {
        for symbol in [
            "max",
            "_ZN2ns3maxEii",
            "_Z9short",
            "_Z99999999999999999999x",
        ] {
            assert!(demangle(symbol).is_none(), "{symbol}");
        }
    }
}
