//! Runs every program under `tests/python` in each JIT mode. It must succeed, and print its `.out` file if it has one.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use libtest_mimic::{Arguments, Failed, Trial};

/// Names that start with an underscore are helpers and data.
fn programs(directory: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = directory.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| !path.file_name().unwrap().as_encoded_bytes().starts_with(b"_"));
    paths.sort();
    let expanded = paths.into_iter().flat_map(|path| if path.is_dir() { programs(&path) } else { vec![path] });
    expanded.filter(|path| path.extension().is_some_and(|extension| extension == "py")).collect()
}

fn check(program: &Path, mode: &str) -> Result<(), Failed> {
    let output = Command::new(env!("CARGO_BIN_EXE_scoria"))
        .args(["-B", "-E", "-X", &format!("jit={mode}")])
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

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/python").canonicalize().unwrap();
    let trials = programs(&root).into_iter().flat_map(|program| {
        let name = program.strip_prefix(&root).unwrap().with_extension("");
        ["off", "on", "eager"].map(|mode| {
            let program = program.clone();
            Trial::test(format!("{}::jit_{mode}", name.display()), move || check(&program, mode))
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}
