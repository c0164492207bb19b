//! Times `admission::parse` and `answer` in this process, with no TLS or HTTP around them.

mod support;

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use support::cases::{Case, Filter};
use support::figures::{cell, median, print_table};
use support::{echo, policies};
use usher::admission::{Hook, answer, parse};
use usher::policy::{PolicySet, Settings, compile};
use usher::state::{Namespace, State};

const ROUNDS: usize = 15;
const BATCH_TIME: Duration = Duration::from_millis(10);

/// Times the reading and answering of a review, beside a bare scan for its uid.
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    filter: Filter,
    /// For a profiler: only answer each case this often, in the function `profiled`
    #[arg(long, value_name = "COUNT")]
    repeat: Option<usize>,
    #[command(flatten)]
    cargo: support::FromCargo,
}

struct Input {
    name: &'static str,
    hook: Hook,
    body: Vec<u8>,
    set: PolicySet,
    state: State,
}

impl Input {
    fn new(case: &Case) -> Result<Self> {
        let compiled =
            (case.policies)().iter().map(|it| compile(it).map(Arc::new)).collect::<Result<_, _>>();
        let compiled = compiled.map_err(|errors| anyhow!("invalid policy: {errors:?}"))?;
        let set = PolicySet::new(compiled, &Settings::default())?;
        let mut state = State::default();
        state.insert_namespace(serde_json::from_value::<Namespace>(policies::namespace())?);
        let review = (case.review)();
        let body = serde_json::to_vec(&review)?;
        let input = Self { name: case.name, hook: case.hook, body, set, state };
        case.expected.check(&review, &input.reply()?)?;
        Ok(input)
    }

    fn reply(&self) -> Result<Vec<u8>> {
        let review = parse(self.hook, black_box(&self.body))?;
        Ok(answer(self.hook, &review, &self.set, &self.state).body)
    }

    /// Microseconds for the scan, for `parse`, and for `parse` with `answer`.
    fn time(&self) -> [f64; 3] {
        [
            microseconds(|| echo::uid(black_box(&self.body))),
            microseconds(|| parse(self.hook, black_box(&self.body))),
            microseconds(|| self.reply()),
        ]
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let cases = options.filter.cases()?;
    let inputs = cases.iter().map(|case| Input::new(case).context(case.name));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    if let Some(count) = options.repeat {
        return inputs.iter().try_for_each(|input| profiled(input, count));
    }

    let mut rounds: Vec<Vec<[f64; 3]>> = vec![Vec::new(); inputs.len()];
    for _ in 0..ROUNDS {
        rounds.iter_mut().zip(&inputs).for_each(|(times, input)| times.push(input.time()));
    }
    let row = |(input, times): (&Input, &Vec<[f64; 3]>)| {
        let typical = |figure: fn(&[f64; 3]) -> f64| cell(median(times.iter().map(figure)), 2);
        vec![
            input.name.to_owned(),
            input.body.len().to_string(),
            typical(|[scan, _, _]| *scan),
            typical(|[_, parse, _]| *parse),
            typical(|[_, parse, both]| both - parse),
            typical(|[_, _, both]| *both),
            typical(|[scan, _, both]| both / scan),
        ]
    };
    let header = ["case", "bytes", "uid scan µs", "parse µs", "answer µs", "both µs", "× scan"];
    print_table(&header, 1, inputs.iter().zip(&rounds).map(row));
    Ok(())
}

#[inline(never)]
fn profiled(input: &Input, count: usize) -> Result<()> {
    (0..count).try_for_each(|_| black_box(input.reply()).map(drop))
}

/// The mean over one batch, dropping the result included.
fn microseconds<T>(work: impl Fn() -> T) -> f64 {
    const BETWEEN_CLOCK_READINGS: u32 = 16;
    let (start, mut calls) = (Instant::now(), 0);
    while start.elapsed() < BATCH_TIME {
        (0..BETWEEN_CLOCK_READINGS).for_each(|_| drop(black_box(work())));
        calls += BETWEEN_CLOCK_READINGS;
    }
    start.elapsed().as_secs_f64() * 1e6 / f64::from(calls)
}
