//! A progress bar for work that takes more than a second.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const PATIENCE: Duration = Duration::from_secs(1);
const STEPS: f64 = 1000.0;

pub(crate) struct Progress {
    start: Instant,
    bar: std::sync::OnceLock<ProgressBar>,
}

impl Progress {
    pub(crate) fn on_terminal() -> Option<Progress> {
        std::io::stderr().is_terminal().then(|| Progress {
            start: Instant::now(),
            bar: Default::default(),
        })
    }

    pub(crate) fn set(&self, share: f64) {
        if self.start.elapsed() >= PATIENCE {
            let style = || {
                ProgressStyle::with_template("optimising {wide_bar} {percent:>3}%")
                    .expect("a valid template")
            };
            let make = || {
                ProgressBar::new(STEPS as u64)
                    .with_style(style())
                    .with_finish(ProgressFinish::AndClear)
            };
            self.bar
                .get_or_init(make)
                .set_position((share * STEPS) as u64);
        }
    }
}
