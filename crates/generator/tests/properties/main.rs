//! One test for each property, on seeded random modules. A pass gets its test by being registered.

mod promises;

use libtest_mimic::{Arguments, Failed, Trial};
use planish_generator::{Choices, Property, generate, generate_kernel, is_exercised, shrink};

const MODULES: u64 = 24;
const KERNELS: u64 = 12;
const TRIALS: u32 = 12;

fn module(seed: u64) -> String {
    generate(&mut Choices::from_seed(seed))
}

fn kernel(seed: u64) -> String {
    generate_kernel(&mut Choices::from_seed(seed))
}

fn holds(property: &Property, seed: u64) -> Result<(), Failed> {
    holds_for(property, &module(seed), seed)
}

fn holds_for(property: &Property, text: &str, seed: u64) -> Result<(), Failed> {
    property
        .test_and_shrink(text, TRIALS)
        .map_err(|failure| format!("; seed {seed}\n{failure}").into())
}

fn random_pipelines() -> Result<(), Failed> {
    (100..100 + MODULES)
        .try_for_each(|seed| holds(&Property::random(&mut Choices::from_seed(!seed)), seed))
}

fn any_bytes_are_a_case() -> Result<(), Failed> {
    for length in [0, 1, 30, 300, 3000] {
        let mut random = fastrand::Rng::with_seed(length);
        planish_generator::fuzz(&(0..length).map(|_| random.u8(..)).collect::<Vec<_>>());
    }
    Ok(())
}

/// The other tests say nothing of a function that has undefined behaviour on every input.
fn most_functions_are_exercised() -> Result<(), Failed> {
    let exercised = (0..MODULES)
        .filter(|&seed| is_exercised(&module(seed), TRIALS))
        .count() as u64;
    assert!(
        3 * exercised >= 2 * MODULES,
        "only {exercised} modules are exercised"
    );
    Ok(())
}

/// Few modules have work for the vectorisers of straight-line code, so these get more modules.
fn vectorisers_are_exercised() -> Result<(), Failed> {
    for (passes, wanted) in [
        ("slp-vectorizer", MODULES),
        ("load-store-vectorizer", MODULES),
        ("vector-combine", 2),
    ] {
        let pipeline: planish::Pipeline = passes.parse()?;
        let is_changed = |&seed: &u64| {
            let mut module = planish::Module::read(module(seed).as_bytes(), &Default::default())
                .expect("a valid module");
            let before = module.to_text();
            module.optimize(&pipeline).expect("a valid result");
            module.to_text() != before
        };
        let seeds: Vec<u64> = (0..100 * MODULES)
            .filter(is_changed)
            .take(wanted as usize)
            .collect();
        assert_eq!(
            seeds.len() as u64,
            wanted,
            "{passes} changes too few modules"
        );
        for seed in seeds {
            holds(&Property::Passes(passes.into()), seed)?;
        }
    }
    Ok(())
}

/// The tests on kernels say nothing of the vectoriser unless it takes their loops, and those run.
fn many_kernels_are_vectorised() -> Result<(), Failed> {
    let pipeline: planish::Pipeline = "default<O2>".parse()?;
    let mut vectorised = 0;
    for text in (0..KERNELS).map(kernel) {
        let mut module: planish::Module = text.parse()?;
        module.optimize(&pipeline)?;
        if module.to_text().contains("llvm.loop.isvectorized") && is_exercised(&text, TRIALS) {
            vectorised += 1;
        }
    }
    assert!(
        4 * vectorised >= KERNELS,
        "only {vectorised} kernels are vectorised"
    );
    Ok(())
}

fn shrinking_keeps_only_what_matters() -> Result<(), Failed> {
    let has_switch = |text: &str| text.contains("  switch ");
    let large = (0..)
        .map(module)
        .find(|text| has_switch(text) && text.lines().count() > 80)
        .ok_or("no module")?;
    let small = shrink(&large, has_switch);
    assert!(has_switch(&small) && small.lines().count() < 16, "{small}");
    Ok(())
}

fn main() -> std::process::ExitCode {
    let trial = |property: Property| {
        Trial::test(property.to_string(), move || {
            (0..MODULES).try_for_each(|seed| holds(&property, seed))
        })
    };
    let mut trials: Vec<_> = Property::all().into_iter().map(trial).collect();
    let on_kernels = |property: Property| {
        Trial::test(format!("kernels: {property}"), move || {
            (0..KERNELS).try_for_each(|seed| holds_for(&property, &kernel(seed), seed))
        })
    };
    trials.extend(Property::for_kernels().into_iter().map(on_kernels));
    trials.extend([
        Trial::test("many kernels are vectorised", many_kernels_are_vectorised),
        Trial::test("random pipelines", random_pipelines),
        Trial::test("any bytes are a case", any_bytes_are_a_case),
        Trial::test(
            "every promise is generated",
            promises::every_promise_is_generated,
        ),
        Trial::test("the vectorisers are exercised", vectorisers_are_exercised),
        Trial::test("most functions are exercised", most_functions_are_exercised),
        Trial::test(
            "shrinking keeps only what matters",
            shrinking_keeps_only_what_matters,
        ),
    ]);
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
