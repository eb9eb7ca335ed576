//! Runs the program that the command line names.

use std::ffi::OsStr;
use std::io::{IsTerminal, Read};
use std::path::Path;

use scoria_compiler::Mode;
use scoria_modules_runtime::config::Config;
use scoria_modules_runtime::{eval, import, os_str, report, source, sys};
use scoria_object::prelude::*;
use scoria_object::{Code, RUNTIME};

use crate::Exit;
use crate::arguments::Program;

const SUCCESS: Exit = Exit::Status(0);

pub fn run(vm: &Vm, config: &Config, main: &Module, program: &Program) -> Exit {
    let runner = Runner { vm, config, main };
    let can_prompt = || config.interactive > 0 || std::io::stdin().is_terminal();
    let is_prompt = matches!(program, Program::Stdin) && can_prompt();
    if config.quiet == 0 && (is_prompt || config.verbose > 0) {
        runner.greet();
    }
    let outcome = match program {
        Program::Command(command) => runner.command(command),
        Program::Module(name) => runner.module(name),
        Program::File { path, skip_first_line } => runner.file(path.as_ref(), *skip_first_line),
        Program::Stdin => runner
            .search_first("".as_ref())
            .and_then(|()| if is_prompt { runner.startup_file() } else { runner.stdin() }),
    };
    // The program may have asked for the prompt itself, by setting the variable.
    let inspects = config.inspect > 0 || config.variable("PYTHONINSPECT").is_some_and(|value| value != "0");
    let exit = runner.conclude(outcome, inspects);
    if is_prompt || inspects && can_prompt() { runner.conclude(runner.prompt(), false) } else { exit }
}

struct Runner<'a> {
    vm: &'a Vm,
    config: &'a Config,
    main: &'a Module,
}

impl Runner<'_> {
    /// Reports an uncaught exception, and decides the exit status.
    fn conclude(&self, outcome: PyResult<Exit>, prints_exit: bool) -> Exit {
        let vm = self.vm;
        outcome.unwrap_or_else(|Raised| {
            report::flush_streams(vm);
            if vm.error_is(&exc::SystemExit) && !prints_exit {
                return self.requested_exit();
            }
            let is_interrupt = vm.error_is(&exc::KeyboardInterrupt);
            match report::uncaught(vm, &vm.take_error()) {
                Ok(()) if is_interrupt => Exit::Interrupted,
                Ok(()) => Exit::Status(1),
                Err(Raised) => self.requested_exit(),
            }
        })
    }

    fn requested_exit(&self) -> Exit {
        let (vm, exception) = (self.vm, self.vm.take_error());
        let code =
            vm.run_aside(|| vm.get_attr(exception.value(), intern!("code"))).unwrap_or_else(|Raised| exception.into());
        if code.is_none() {
            return SUCCESS;
        }
        if code.is_a::<Int>() {
            return Exit::Status(code.as_i64().unwrap_or(-1) as i32);
        }
        let stderr = vm.sys_attribute(intern!("stderr")).unwrap_or_default();
        if let Ok(message) = vm.run_aside(|| vm.str(&code))
            && vm.run_aside(|| vm.call_method(&stderr, intern!("write"), &[message.to_value()])).is_err()
        {
            report::write_error(vm, &message.to_string());
        }
        report::write_error(vm, "\n");
        Exit::Status(1)
    }

    fn prepend_to_path(&self, directory: &Path) -> PyResult<()> {
        let path = self.vm.sys_attribute(intern!("path")).unwrap_or_default();
        self.vm.call_method(&path, intern!("insert"), &[Value::int(0), os_str(directory).into()]).map(drop)
    }

    fn search_first(&self, directory: &Path) -> PyResult<()> {
        if self.config.safe_path { Ok(()) } else { self.prepend_to_path(directory) }
    }

    fn execute(&self, code: &Code) -> PyResult<Exit> {
        self.vm.audit("exec", || tuple![code.to_value()])?;
        scoria_interp::run_code(self.vm, code, self.main.dict(), Some(&self.main.dict().as_value()), None)
            .map(|_| SUCCESS)
    }

    fn command(&self, command: &OsStr) -> PyResult<Exit> {
        self.search_first("".as_ref())?;
        let (vm, filename) = (self.vm, intern!("<string>"));
        let command = os_str(command);
        vm.audit("cpython.run_command", || tuple![&command])?;
        let complain = |_: &Raised| report::write_error(vm, "Unable to decode the command from the command line:\n");
        let text = dedent(command.to_str(vm).inspect_err(complain)?) + "\n";
        let code = eval::compile_text(vm, &text, filename, &eval::options(Mode::Exec, 0))?;
        // Tracebacks find the command's text in `linecache`, which most commands never import.
        let registration = tuple![&code, text, filename];
        import::when_imported(vm, "linecache", move |vm, linecache| {
            let register = vm.lookup_attr(linecache, intern!("_register_code"))?;
            register.map_or(Ok(()), |register| vm.call(&register, &registration).map(drop))
        })?;
        self.execute(&code)
    }

    fn module(&self, name: &OsStr) -> PyResult<Exit> {
        if let Ok(directory) = std::env::current_dir() {
            self.search_first(&directory)?;
        }
        self.run_as_main(&os_str(name), true)
    }

    fn run_as_main(&self, name: &Str, sets_argv: bool) -> PyResult<Exit> {
        self.vm.audit("cpython.run_module", || tuple![name])?;
        self.vm.call(&self.vm.import_from("runpy", "_run_module_as_main")?, &tuple![name, sets_argv]).map(|_| SUCCESS)
    }

    fn file(&self, given: &Path, skip_first_line: bool) -> PyResult<Exit> {
        let (vm, directory) = (self.vm, std::env::current_dir().unwrap_or_default());
        let path =
            if given.as_os_str().is_empty() || given == Path::new(".") { directory } else { directory.join(given) };
        let filename = os_str(&path);
        import::library::unpack_if_needed_for(path.as_os_str().as_encoded_bytes());
        let contents = std::fs::read(&path);
        // A directory or a zip archive holds a `__main__` module.
        let may_be_importable = contents.as_ref().map_or(true, |contents| contents.contains(&0));
        let finders = vm.import_from("_frozen_importlib_external", "PathFinder")?;
        if may_be_importable
            && !vm.call_method(&finders, intern!("_path_importer_cache"), &[filename.to_value()])?.is_none()
        {
            self.prepend_to_path(&path)?;
            return self.run_as_main(intern!("__main__"), false);
        }
        vm.audit("cpython.run_file", || tuple![&filename])?;
        let contents = match contents {
            Ok(contents) => contents,
            Err(error) => {
                let Raised = vm.os_error(&error, &[]);
                let (reason, program) = (vm.str(vm.take_error().value())?, os_str(&self.config.original_arguments[0]));
                report::write_error(
                    vm,
                    &format!("{program}: can't open file {}: {reason}\n", vm.repr(filename.value())?),
                );
                return Ok(Exit::Status(2));
            }
        };
        self.search_first(path.canonicalize().as_ref().unwrap_or(&path).parent().unwrap_or(&path))?;
        let is_compiled = path.extension().is_some_and(|extension| extension == "pyc")
            || contents.starts_with(&import::MAGIC_NUMBER.to_le_bytes());
        let loader = vm.import_from(
            "_frozen_importlib_external",
            if is_compiled { "SourcelessFileLoader" } else { "SourceFileLoader" },
        )?;
        let loader = vm.call(&loader, &tuple!["__main__", &filename])?;
        self.main.add("__loader__", &loader);
        if is_compiled {
            let code = vm.call_method(&loader, intern!("get_code"), &["__main__".into_value()])?;
            return self.as_file(&filename, || self.execute(scoria_object::native::receiver(vm, &code)?));
        }
        let start =
            if skip_first_line { contents.iter().position(|&byte| byte == b'\n').unwrap_or(contents.len()) } else { 0 };
        self.script(&contents[start..], &filename)
    }

    fn as_file(&self, filename: &Str, run: impl FnOnce() -> PyResult<Exit>) -> PyResult<Exit> {
        self.main.add("__file__", filename);
        self.main.add("__cached__", ());
        run()
    }

    fn script(&self, contents: &[u8], filename: &Str) -> PyResult<Exit> {
        let text = source::decode_script(self.vm, contents, filename)?;
        let code = eval::compile_text(self.vm, &text, filename, &eval::options(Mode::Exec, 0))?;
        self.as_file(filename, || self.execute(&code))
    }

    fn stdin(&self) -> PyResult<Exit> {
        self.vm.audit("cpython.run_stdin", Tuple::empty)?;
        let mut contents = Vec::new();
        self.vm.allow_threads(|| std::io::stdin().read_to_end(&mut contents)).or_raise(self.vm)?;
        self.script(&contents, intern!("<stdin>"))
    }

    fn greet(&self) {
        let hint = "Type \"help\", \"copyright\", \"credits\" or \"license\" for more information.\n";
        let hint = if self.config.no_site { "" } else { hint };
        report::write_error(self.vm, &format!("Python {} on linux\n{hint}", sys::version()));
    }

    fn startup_file(&self) -> PyResult<Exit> {
        let Some(path) = self.config.variable("PYTHONSTARTUP") else { return Ok(SUCCESS) };
        let filename = os_str(&path);
        self.vm.audit("cpython.run_startup", || tuple![&filename])?;
        let outcome = self
            .script(&std::fs::read(&path).map_err(|error| self.vm.os_error(&error, &[filename.value()]))?, &filename);
        drop([intern!("__file__"), intern!("__cached__")].map(|name| self.main.dict().remove_str(name)));
        outcome
    }

    fn prompt(&self) -> PyResult<Exit> {
        if let Some(hook) =
            RUNTIME.sys().get_str(intern!("__interactivehook__")).filter(|_| std::io::stdin().is_terminal())
        {
            let audited = self.vm.audit("cpython.run_interactivehook", || tuple![&hook]);
            self.conclude(audited.and_then(|()| self.vm.call(&hook, &[])).map(|_| SUCCESS), true);
        }
        self.vm.audit("cpython.run_stdin", Tuple::empty)?;
        self.vm.call(&self.vm.import_from("_scoria_repl", "start")?, &[]).map(|_| SUCCESS)
    }
}

/// Removes the indentation that all lines of a command share.
fn dedent(command: &str) -> String {
    let indentation = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let filled = || command.split('\n').filter(|line| indentation(line) < line.len());
    let first = filled().next().unwrap_or_default().as_bytes();
    let shared =
        |line: &str| line.bytes().zip(first).take(indentation(line)).take_while(|(own, first)| own == *first).count();
    match filled().map(shared).min().unwrap_or(0) {
        0 => command.to_owned(),
        margin => command
            .split('\n')
            .map(|line| if indentation(line) < line.len() { &line[margin..] } else { "" })
            .collect::<Vec<_>>()
            .join("\n"),
    }
}
