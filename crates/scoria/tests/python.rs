//! Runs every program under `tests/python` in each JIT mode and under stress. It must succeed, and print its `.out` file
//! if it has one.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use libtest_mimic::{Arguments, Failed, Trial};

const STRESSES: [&str; 4] = ["deopt", "collect", "frames", "expose"];
/// Programs that check for the very thing that a stress mode prevents.
const INCOMPATIBLE: [(&str, &[&str]); 5] = [
    // An exposed tuple is not reused.
    ("cases/enumerate_tuple_reuse", &["expose"]),
    // These count exits or frame objects.
    ("jit/scoria_module", &["frames"]),
    ("tools/await_stack", &["frames"]),
    ("tools/monitoring_in_compiled_code", &["deopt", "frames"]),
    ("tools/sampling", &["frames"]),
];

/// Names that start with an underscore are helpers and data.
fn programs(directory: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = directory.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| !path.file_name().unwrap().as_encoded_bytes().starts_with(b"_"));
    paths.sort();
    let expanded = paths.into_iter().flat_map(|path| if path.is_dir() { programs(&path) } else { vec![path] });
    expanded.filter(|path| path.extension().is_some_and(|extension| extension == "py")).collect()
}

fn check(program: &Path, mode: &str, stress: &str) -> Result<(), Failed> {
    let output = Command::new(env!("CARGO_BIN_EXE_scoria"))
        .args(["-B", "-E", "-X", &format!("jit={mode}")])
        .args((!stress.is_empty()).then(|| format!("-Xstress={stress}")))
        .arg(program)
        .env("XDG_DATA_HOME", env!("CARGO_TARGET_TMPDIR"))
        .stdin(Stdio::null())
        .output()?;
    let (printed, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    if !output.status.success() {
        return Err(format!("{}\n{printed}{errors}", output.status).into());
    }
    let expected = program.with_extension("out");
    if expected.exists() && std::fs::read_to_string(&expected)? != printed {
        return Err(format!("the output differs from {}:\n{printed}", expected.display()).into());
    }
    Ok(())
}

fn trials(program: &Path, name: &str) -> Vec<Trial> {
    let trial = |label: &str, mode: &'static str, stress: &str| {
        let (program, stress) = (program.to_owned(), stress.to_owned());
        Trial::test(format!("{name}::{label}"), move || check(&program, mode, &stress))
    };
    // These take seconds, and test native code only.
    if name.starts_with("limits/") {
        return vec![trial("jit_on", "on", "")];
    }
    let is_possible =
        |stress: &&str| !INCOMPATIBLE.iter().any(|(other, modes)| *other == name && modes.contains(stress));
    let stresses: Vec<_> = STRESSES.into_iter().filter(is_possible).collect();
    let mut trials = Vec::from(["off", "on", "eager"].map(|mode| trial(&format!("jit_{mode}"), mode, "")));
    trials.push(trial("stress_all", "eager", &stresses.join(",")));
    trials.extend(
        stresses.iter().map(|stress| trial(&format!("stress_{stress}"), "eager", stress).with_ignored_flag(true)),
    );
    trials
}

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/python").canonicalize().unwrap();
    let name = |program: &Path| program.strip_prefix(&root).unwrap().with_extension("").display().to_string();
    let all = programs(&root).into_iter().flat_map(|program| trials(&program, &name(&program)));
    libtest_mimic::run(&Arguments::from_args(), all.collect()).exit();
}
