//! Talks to Z3 through its standard input and output.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Answer {
    Satisfiable,
    Unsatisfiable,
    /// The effort ran out.
    Unknown,
}

pub struct Solver {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Solver {
    /// Starts `z3`.
    pub fn start() -> io::Result<Solver> {
        // Giving memory back to the system after each query would take two fifths of the time.
        let keep_memory =
            ["MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"].map(|name| (name, "33000000"));
        let mut child = Command::new("z3")
            .arg("-in")
            .envs(keep_memory)
            .env("MALLOC_TOP_PAD_", "300000000")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let (Some(input), Some(output)) = (child.stdin.take(), child.stdout.take()) else {
            unreachable!("both are piped")
        };
        Ok(Solver {
            child,
            input,
            output: BufReader::new(output),
        })
    }

    /// Starts afresh. Z3 gets slower with every query that it has seen, and its steps depend on
    /// them.
    pub(crate) fn reset(&mut self) -> io::Result<()> {
        self.ask("(reset) (set-option :rewriter.hi_fp_unspecified true) (push)")
            .map(drop)
    }

    /// Forgets the last query, and solves this one by `tactic`.
    pub(crate) fn check(&mut self, query: &str, tactic: &str, effort: u32) -> io::Result<Answer> {
        let commands = format!(
            "(pop) (push)\n{query}\n(set-option :rlimit {effort}) (check-sat-using {tactic}) (set-option :rlimit 0)"
        );
        match self.ask(&commands)?.trim() {
            "sat" => Ok(Answer::Satisfiable),
            "unsat" => Ok(Answer::Unsatisfiable),
            reply
                if reply.ends_with("unknown")
                    || reply.contains("resource limit")
                    || reply.contains("canceled") =>
            {
                Ok(Answer::Unknown)
            }
            reply => Err(io::Error::other(format!("z3 says: {reply}"))),
        }
    }

    /// The effort that all queries so far have taken.
    pub(crate) fn effort(&mut self) -> io::Result<u32> {
        let reply = self.ask("(get-info :rlimit)")?;
        let count = reply
            .trim_matches(|letter: char| !letter.is_ascii_digit())
            .parse::<u64>();
        count
            .map(|count| count as u32)
            .map_err(|_| io::Error::other(format!("z3 says: {reply}")))
    }

    /// The value of an unknown in the solution of the last query.
    pub(crate) fn value(&mut self, symbol: &str) -> io::Result<String> {
        Ok(self
            .ask(&format!("(eval {symbol} :completion true)"))?
            .trim()
            .to_owned())
    }

    fn ask(&mut self, commands: &str) -> io::Result<String> {
        const END: &str = "end of reply";
        writeln!(self.input, "{commands}\n(echo \"{END}\")")?;
        let mut reply = String::new();
        while !reply.trim_end().ends_with(END) {
            if self.output.read_line(&mut reply)? == 0 {
                return Err(io::Error::other("z3 has ended"));
            }
        }
        Ok(reply.replace(END, ""))
    }
}

impl Drop for Solver {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
