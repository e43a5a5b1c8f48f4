//! Reads `instructions.txt`, and writes it as an enum and a table.

use crate::lines::{Line, camel_case, feature_constant, union_of};

pub(crate) struct Row {
    pub(crate) name: String,
    pub(crate) feature: Option<String>,
    /// How many arguments a rule gives it. `None` if rules cannot use it.
    pub(crate) arity: Option<usize>,
    /// The fields of its `Spec`.
    fields: String,
}

#[derive(Default)]
struct Encoding {
    prefix: u8,
    map: u8,
    opcode: u8,
    /// The number in the register field, or a last byte that is always the same.
    extension: u8,
    is_wide: bool,
    immediate: Option<&'static str>,
}

pub(crate) fn read(lines: &[Line]) -> Result<Vec<Row>, String> {
    let mut rows = Vec::new();
    let mut heading = Vec::new();
    for line in lines {
        match line.text.strip_prefix('[') {
            Some(rest) => heading = rest.trim_end_matches(']').split(' ').collect(),
            None => rows.push(read_row(&line.text, &heading).map_err(|cause| line.blame(&cause))?),
        }
    }
    Ok(rows)
}

fn read_row(text: &str, heading: &[&str]) -> Result<Row, String> {
    let columns: Vec<&str> = text.split('|').map(str::trim).collect();
    let (&[name, form, encoding, memory, words], &[family, ..]) = (&columns[..], heading) else {
        return Err("a row has five columns, and a heading above it".into());
    };
    let feature = heading.get(1).map(|name| name.to_string());
    let encoding = read_encoding(encoding)?;
    let words: Vec<&str> = words.split_whitespace().collect();
    let memory = match (memory, memory.strip_prefix("size/")) {
        ("-", _) => "Bytes(0)".into(),
        ("size", _) => "Share(1)".into(),
        (_, Some(divisor)) => format!("Share({divisor})"),
        (bytes, None) => format!("Bytes({bytes})"),
    };
    let pinned = words.iter().find_map(|&word| match word {
        "count" => Some("RCX"),
        "mask" => Some("XMM0"),
        _ => None,
    });
    let has_condition = words.contains(&"cond");
    let gives_general = matches!(family, "general" | "bits") || words.contains(&"general");
    let fields = [
        format!("name: {name:?}"),
        format!("form: Form::{}", camel_case(form)),
        format!("family: Family::{}", camel_case(family)),
        format!("prefix: {:#x}", encoding.prefix),
        format!("map: {}", encoding.map),
        format!("opcode: {:#x}", encoding.opcode),
        format!("extension: {:#x}", encoding.extension),
        format!("is_wide: {}", encoding.is_wide),
        format!(
            "immediate: Immediate::{}",
            encoding.immediate.unwrap_or("None")
        ),
        format!("memory: Memory::{memory}"),
        format!("traits: {}", traits(&words)?),
        format!("has_byte_form: {}", words.contains(&"byte")),
        format!("has_condition: {has_condition}"),
        format!("reads_byte: {}", words.contains(&"narrow")),
        format!("gives_general: {gives_general}"),
        format!("pinned: {}", pinned.unwrap_or("Reg::NONE")),
        format!(
            "feature: {}",
            union_of("Features", feature.as_deref().map(feature_constant))
        ),
    ];
    let extras = [
        pinned.is_some(),
        encoding.immediate.is_some(),
        has_condition,
    ];
    let extra_count = extras.into_iter().filter(|&is_there| is_there).count();
    Ok(Row {
        name: name.into(),
        feature,
        arity: operand_count(name, form).map(|count| count + extra_count),
        fields: fields.join(", "),
    })
}

fn operand_count(name: &str, form: &str) -> Option<usize> {
    Some(match form {
        "bare" => 0,
        "unary" | "merging" | "update" | "derive" | "extract" | "single" | "short" => 1,
        "arithmetic" | "binary" | "pair" | "funnel" => 2,
        "blend" | "fused" => 3,
        _ if name == "move_if" => 2,
        _ if name == "set" => 0,
        _ => return None,
    })
}

fn traits(words: &[&str]) -> Result<String, String> {
    let mut traits = Vec::new();
    for &word in words {
        let name = match word {
            "swap" => "SWAPPABLE",
            "flags" => "WRITES_FLAGS",
            "tests" => "READS_FLAGS",
            "effect" => "EFFECT",
            "byte" | "general" | "count" | "mask" | "cond" | "narrow" => continue,
            _ => return Err(format!("'{word}' is no trait")),
        };
        traits.push(format!("Traits::{name}"));
    }
    Ok(union_of("Traits", traits))
}

fn read_encoding(text: &str) -> Result<Encoding, String> {
    let byte =
        |word: &str| u8::from_str_radix(word, 16).map_err(|_| format!("'{word}' is no byte"));
    let mut encoding = Encoding::default();
    let mut has_opcode = false;
    for word in text.split_whitespace() {
        match word {
            "w" => encoding.is_wide = true,
            "ib" => encoding.immediate = Some("Byte"),
            "iz" => encoding.immediate = Some("Sized"),
            _ if has_opcode => encoding.extension = byte(word.trim_start_matches('/'))?,
            "66" | "f2" | "f3" if encoding.map == 0 => encoding.prefix = byte(word)?,
            "0f" if encoding.map == 0 => encoding.map = 1,
            "0f38" => encoding.map = 2,
            "0f3a" => encoding.map = 3,
            _ => {
                encoding.opcode = byte(word)?;
                has_opcode = true;
            }
        }
    }
    Ok(encoding)
}

pub(crate) fn generate(rows: &[Row]) -> String {
    let mut variants = String::new();
    let mut specs = String::new();
    for row in rows {
        let variant = camel_case(&row.name);
        variants += &format!("    {variant},\n");
        specs += &format!(
            "    Spec {{ mnemonic: Mnemonic::{variant}, {} }},\n",
            row.fields
        );
    }
    format!(
        "#[derive(Clone, Copy, PartialEq, Eq, Debug)]\n\
         pub(crate) enum Mnemonic {{\n{variants}}}\n\
         pub(crate) static SPECS: [Spec; {}] = [\n{specs}];\n",
        rows.len(),
    )
}
