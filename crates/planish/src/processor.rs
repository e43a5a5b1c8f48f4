//! Gives a module's functions a processor, as `opt -mcpu` and `-mattr` do.

use planish_ir::{Arch, Attrs, Triple};
use planish_target::{Subtarget, Target};

use crate::{Error, Module};

const PROCESSOR: &str = "target-cpu";
const FEATURES: &str = "target-features";

impl Module {
    /// Says what the code will run on, which decides the width of vectors and what they cost.
    ///
    /// Each function without a `"target-cpu"` gets `processor`, such as `x86-64-v3`. On x86-64,
    /// `native` stands for the highest of those levels that this machine has. The `features`, such
    /// as `+avx2,-fma`, are appended to each function's `"target-features"`. Either may be empty.
    /// A name that the module's target does not have is an error, and changes nothing.
    ///
    /// ```
    /// let mut module: planish::Module = r#"
    ///     target triple = "x86_64-unknown-linux-gnu"
    ///     define void @f() { ret void }
    /// "#.parse()?;
    /// module.set_processor("x86-64-v3", "-fma")?;
    /// assert!(module.to_text().contains(r#""target-cpu"="x86-64-v3" "target-features"="-fma""#));
    /// # Ok::<(), planish::Error>(())
    /// ```
    pub fn set_processor(&mut self, processor: &str, features: &str) -> Result<(), Error> {
        self.usable()?;
        let module = &mut self.program.module;
        let features: Vec<String> = features
            .split(',')
            .filter(|name| !name.is_empty())
            .map(with_sign)
            .collect();
        let processor = resolve(&module.triple, processor, &features)
            .map_err(|cause| Error::in_file(&self.name, cause))?;
        let features = features.join(",");
        for id in module.globals().to_vec() {
            let Some(function) = module.global(id).as_function() else {
                continue;
            };
            if module.global_name(id).starts_with(b"llvm.") {
                continue;
            }
            let set = module.change_attrs(function.attributes.function, |attrs| {
                add_processor(module, attrs, processor, &features)
            });
            module
                .global_mut(id)
                .as_function_mut()
                .expect("a function")
                .attributes
                .function = set;
        }
        Ok(())
    }
}

fn with_sign(feature: &str) -> String {
    if feature.starts_with(['+', '-']) {
        feature.into()
    } else {
        format!("+{feature}")
    }
}

/// The name of the processor. Names can be checked only if planish has the target's table.
fn resolve<'a>(
    triple: &Triple,
    processor: &'a str,
    features: &[String],
) -> Result<&'a str, String> {
    let processor = match processor {
        "native" => host_level()
            .filter(|_| triple.arch() == Arch::X86_64)
            .ok_or("the processor 'native' is known only for x86-64, on such a machine")?,
        named => named,
    };
    let is_known = |processor, feature| Subtarget::new(triple, processor, feature).is_resolved();
    if Target::of_triple(triple).features().is_none() || !is_known("", "") {
        return Ok(processor);
    }
    let unknown = |kind, name: &str| {
        format!(
            "'{}' is not a {kind} of {}",
            name.escape_debug(),
            triple.text().escape_debug()
        )
    };
    if !is_known(processor, "") {
        return Err(unknown("processor", processor));
    }
    match features.iter().find(|feature| !is_known("", feature)) {
        Some(feature) => Err(unknown("feature", &feature[1..])),
        None => Ok(processor),
    }
}

#[cfg(target_arch = "x86_64")]
fn host_level() -> Option<&'static str> {
    macro_rules! has {
        ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
    }
    let levels = [
        ("x86-64", true),
        (
            "x86-64-v2",
            has!("cmpxchg16b" "popcnt" "sse3" "ssse3" "sse4.1" "sse4.2"),
        ),
        (
            "x86-64-v3",
            has!("avx" "avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe" "xsave"),
        ),
        (
            "x86-64-v4",
            has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl"),
        ),
    ];
    let (name, _) = levels
        .into_iter()
        .take_while(|&(_, is_there)| is_there)
        .last()?;
    Some(name)
}

#[cfg(not(target_arch = "x86_64"))]
fn host_level() -> Option<&'static str> {
    None
}

fn add_processor(module: &planish_ir::Module, attrs: &mut Attrs, processor: &str, features: &str) {
    let symbol = |text: &[u8]| module.symbol(text);
    if !processor.is_empty() && attrs.string(module, PROCESSOR).is_none() {
        attrs.set_string(
            module,
            symbol(PROCESSOR.as_bytes()),
            symbol(processor.as_bytes()),
        );
    }
    if !features.is_empty() {
        let own = attrs.string(module, FEATURES).filter(|own| !own.is_empty());
        let lists: Vec<&[u8]> = own.into_iter().chain([features.as_bytes()]).collect();
        attrs.set_string(
            module,
            symbol(FEATURES.as_bytes()),
            symbol(&lists.join(&b',')),
        );
    }
}
