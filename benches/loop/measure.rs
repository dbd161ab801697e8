//! Times commands in turns, so that whatever else the machine does falls on all of them alike.

use std::process::Command;
use std::time::Instant;

use crate::support::World;

/// Runs it, makes sure that it did its work, and gives the milliseconds.
pub fn millis(mut command: Command, prints: &str) -> f64 {
    let start = Instant::now();
    let output = command.output().unwrap();
    let elapsed = start.elapsed();
    let said = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).concat();
    assert!(output.status.success() && said.contains(prints), "{command:?} should print {prints:?}: {said}");
    elapsed.as_secs_f64() * 1000.0
}

/// The peak resident memory of the largest process in the command's tree.
pub fn mebibytes(world: &World, command: &Command, prints: &str) -> f64 {
    let mut timed = world.command(which::which("time").expect("the benchmark needs GNU time"));
    timed.args(["--format=%M", "--output"]).arg(world.path("peak")).arg(command.get_program()).args(command.get_args());
    millis(timed, prints);
    world.read("peak").trim().parse::<f64>().unwrap() / 1024.0
}

/// The median of each, over so many rounds.
pub fn in_turns<const N: usize>(rounds: usize, sides: [&dyn Fn() -> f64; N]) -> [f64; N] {
    let mut samples = [(); N].map(|()| Vec::new());
    for round in 0..rounds {
        for side in (0..N).map(|position| (position + round) % N) {
            samples[side].push(sides[side]());
        }
    }
    samples.map(|mut samples| {
        samples.sort_by(f64::total_cmp);
        samples[rounds / 2]
    })
}

pub fn ratio(what: &str, [ours, other]: [f64; 2], unit: &str, reach: f64) {
    row(what, &format!("{ours:.1} / {other:.1} {unit} = {:.2}", ours / other), ours / other, reach);
}

pub fn amount(what: &str, value: f64, unit: &str, reach: f64) {
    row(what, format!("{} {unit}", (value * 10.0).round() / 10.0).trim(), value, reach);
}

fn row(what: &str, measured: &str, value: f64, reach: f64) {
    println!("| {what} | {measured} | {reach} | {} |", if value <= reach { "yes" } else { "no" });
}
