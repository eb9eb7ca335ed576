//! The command line, as a shell uses it.

use std::io::Write;
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// A working directory and a data directory of its own.
struct Sandbox(TempDir);

#[derive(Debug)]
struct Outcome {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Sandbox {
    fn with_files(files: &[(&str, &[u8])]) -> Sandbox {
        let sandbox = Sandbox(TempDir::new().unwrap());
        for (name, contents) in files {
            let path = sandbox.0.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, contents).unwrap();
        }
        sandbox
    }

    fn run_with(&self, arguments: &[&str], variables: &[(&str, &str)], input: &str) -> Outcome {
        let mut command = Command::new(env!("CARGO_BIN_EXE_scoria"));
        command.args(arguments).current_dir(&self.0).env_clear().env("XDG_DATA_HOME", self.0.path().join("data"));
        command.envs(variables.iter().copied()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status.code(), stdout, stderr }
    }

    fn run(&self, arguments: &[&str]) -> Outcome {
        self.run_with(arguments, &[], "")
    }
}

fn run(arguments: &[&str]) -> Outcome {
    Sandbox::with_files(&[]).run(arguments)
}

#[track_caller]
fn assert_prints(outcome: Outcome, expected: &str) {
    assert_eq!((outcome.status, &*outcome.stdout, &*outcome.stderr), (Some(0), expected, ""));
}

#[track_caller]
fn assert_fails(outcome: Outcome, status: i32, message: &str) {
    assert!(outcome.status == Some(status) && outcome.stderr.contains(message), "{outcome:?}");
}

#[test]
fn each_kind_of_program_gets_its_arguments() {
    let show = "import sys; print(__name__, sys.argv[1:])";
    let sandbox = Sandbox::with_files(&[("tool.py", show.as_bytes()), ("app/__main__.py", show.as_bytes())]);
    for program in [&["tool.py"][..], &["-m", "tool"], &["-Bmtool"], &["app"], &["-c", show]] {
        assert_prints(sandbox.run(&[program, &["-x", "é"]].concat()), "__main__ ['-x', 'é']\n");
    }
    assert_prints(sandbox.run_with(&["-", "a"], &[], show), "__main__ ['a']\n");
}

#[test]
fn scripts_may_have_a_bom_crlf_a_coding_line_and_an_odd_name() {
    let files: [(&str, &[u8]); 2] =
        [("-é b.py", b"\xef\xbb\xbfprint('\xc3\xa9')\r\n"), ("old.py", b"# coding: cp1252\nprint('\xe9')")];
    let sandbox = Sandbox::with_files(&files);
    files.into_iter().for_each(|(name, _)| assert_prints(sandbox.run(&["--", name]), "é\n"));
}

#[test]
fn a_script_that_is_not_valid_source_gets_the_cause_and_the_line() {
    let cases: [(&[u8], &str); 6] = [
        (b"x = '\xe9'", "Non-UTF-8 code starting with '\\xe9' in file"),
        (b"x\0 \0=\0 \0\xe9\0", "source code cannot contain null bytes"),
        (b"\xef\xbb\xbf\xef\xbb\xbfpass", "invalid non-printable character U+FEFF"),
        (b"# coding: latin-1\rx = '\xe9'; return\r", "line 2\n    x = 'é'; return\n"),
        (b"if 1:\n\tx = 1\n        y = 2\n", "TabError"),
        (b"# coding: unheard-of\n", "unknown encoding: unheard-of"),
    ];
    for (source, message) in cases {
        assert_fails(
            Sandbox::with_files(&[("bad.py", source)]).run_with(&["bad.py"], &[("LC_ALL", "C")], ""),
            1,
            message,
        );
    }
}

#[test]
fn failures_have_pythons_statuses_and_messages() {
    assert_fails(run(&["missing.py"]), 2, "missing.py': [Errno 2] No such file or directory");
    assert_fails(run(&["-Z"]), 2, "Unknown option: -Z");
    assert_fails(run(&["-X", "jit=maybe", "-c", ""]), 1, "-X jit");
    assert_fails(run(&["-m", "missing"]), 1, "No module named missing");
    assert_fails(run(&["-c", "raise SystemExit('why')"]), 1, "why\n");
    assert_fails(run(&["-c", "import sys; sys.exit(7)"]), 7, "");
    assert_fails(run(&["-c", "x = 0; 1 / x"]), 1, "    x = 0; 1 / x\n           ~~^~~\nZeroDivisionError");
    assert_fails(run(&["-c", "if x"]), 1, "    if x\n        ^\nSyntaxError: expected ':'");
    assert_eq!(run(&["-c", "raise KeyboardInterrupt"]).status, None);
}

#[test]
fn options_and_variables_reach_the_program() {
    assert_prints(run(&["-V"]), "Python 3.14.8\n");
    assert_prints(run(&["-OO", "-c", "'doc'; assert 0; print(__doc__, __debug__)"]), "None False\n");
    assert_fails(run(&["-Werror", "-c", "import warnings; warnings.warn('old')"]), 1, "UserWarning: old");
    let sandbox = Sandbox::with_files(&[("extra/found.py", b"print('found')")]);
    assert_prints(sandbox.run_with(&["-c", "import found"], &[("PYTHONPATH", "extra")], ""), "found\n");
    assert_fails(
        sandbox.run_with(&["-I", "-c", "import found"], &[("PYTHONPATH", "extra")], ""),
        1,
        "ModuleNotFoundError",
    );
    let hash = |seed| sandbox.run_with(&["-c", "print(hash('text'))"], &[("PYTHONHASHSEED", seed)], "").stdout;
    assert!(hash("1") == hash("1") && hash("1") != hash("2"));
}

#[test]
fn the_prompt_follows_a_program_on_request() {
    let outcome = Sandbox::with_files(&[]).run_with(&["-i", "-c", "x = 6"], &[], "if x:\n  x * 7\n\n");
    assert_eq!((outcome.status, &*outcome.stdout), (Some(0), "42\n"));
}

#[test]
fn exit_waits_for_threads_then_runs_atexit_then_finalizers() {
    let program = "
import atexit, threading
class Last:
    def __del__(self): print('finalizer', word)
word, last = 'intact', Last()
atexit.register(print, 'atexit')
threading.Thread(target=lambda: (threading.main_thread().join(), print('thread'))).start()
unclosed = open('log', 'w'); unclosed.write('saved')";
    let sandbox = Sandbox::with_files(&[]);
    assert_prints(sandbox.run(&["-c", program]), "thread\natexit\nfinalizer intact\n");
    assert_eq!(std::fs::read(sandbox.0.path().join("log")).unwrap(), b"saved");
}

#[test]
fn the_library_is_unpacked_only_when_its_files_are_wanted() {
    let sandbox = Sandbox::with_files(&[]);
    assert_prints(sandbox.run(&["-c", "import json"]), "");
    assert!(!sandbox.0.path().join("data").exists());
    assert_prints(sandbox.run(&["-c", "import json; print('def dumps' in open(json.__file__).read())"]), "True\n");
}

#[test]
fn tracebacks_show_library_source_without_a_data_directory() {
    let sandbox = Sandbox::with_files(&[("data", b"a file, where a directory is wanted")]);
    assert_fails(sandbox.run(&["-c", "import json; json.loads(1)"]), 1, "    raise TypeError(");
}

#[test]
fn first_runs_at_the_same_time_all_find_the_library() {
    let sandbox = Sandbox::with_files(&[("shared.py", b"import json")]);
    let program = "import os, shared; print(os.path.getsize(shared.json.__file__) > 0)";
    std::thread::scope(|scope| {
        (0..6).for_each(|_| _ = scope.spawn(|| assert_prints(sandbox.run(&["-c", program]), "True\n")));
    });
    let left: Vec<_> = sandbox.0.path().join("data/scoria").read_dir().unwrap().collect();
    assert_eq!(left.len(), 3, "one library, `bin` and `site-packages`: {left:?}");
}

#[test]
fn a_virtual_environment_has_pip_and_packages_of_its_own() {
    let sandbox = Sandbox::with_files(&[("env/lib/python3.14/site-packages/local.py", b"print('inside')")]);
    assert_prints(sandbox.run(&["-m", "venv", "env"]), "");
    let program =
        "import os; os.system('env/bin/python -c \"import local\" && env/bin/pip --version | grep -c /env/lib')";
    assert_prints(sandbox.run_with(&["-c", program], &[("PATH", "/usr/bin:/bin")], ""), "inside\n1\n");
    assert_fails(sandbox.run(&["-c", "import local"]), 1, "ModuleNotFoundError");
}

#[test]
fn installed_in_another_pythons_environment_it_still_makes_its_own() {
    let sandbox =
        Sandbox::with_files(&[("other/pyvenv.cfg", b"home = /bin\nexecutable = /bin/false\n"), ("other/bin/pip", b"")]);
    std::fs::copy(env!("CARGO_BIN_EXE_scoria"), sandbox.0.path().join("other/bin/scoria")).unwrap();
    let program =
        "import os; os.system('other/bin/scoria -m venv --without-pip env && env/bin/python -c \"print(1)\"')";
    assert_prints(sandbox.run(&["-c", program]), "1\n");
}
