//! Where the executable is, and so which virtual environment and search path the program gets.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use scoria_modules_runtime::config::Config;
use scoria_modules_runtime::import::library;

/// Makes a path absolute without following links, since a virtual environment's executable is one.
pub fn absolute(path: &Path) -> PathBuf {
    let path = std::path::absolute(if path.as_os_str().is_empty() { Path::new(".") } else { path })
        .unwrap_or_else(|_| path.to_owned());
    path.components().fold(PathBuf::new(), |mut normal, component| {
        if component != std::path::Component::ParentDir || !normal.pop() {
            normal.push(component);
        }
        normal
    })
}

fn find_executable(name: &OsStr) -> Option<PathBuf> {
    if name.as_bytes().contains(&b'/') {
        return Some(absolute(name.as_ref()));
    }
    let is_executable =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|directory| absolute(&directory.join(name)))
        .find(is_executable)
}

pub fn locate(config: &mut Config) {
    let named = config.original_arguments.first().and_then(|name| find_executable(name));
    let named = config.variable("PYTHONEXECUTABLE").map(PathBuf::from).or(named);
    config.executable = named.or_else(|| std::env::current_exe().ok()).unwrap_or_default();
    config.base_executable = config.executable.clone();
    config.home = library::default_home();
    let directories = || config.executable.ancestors().skip(1).take(2);
    if let Some(settings) =
        directories().find_map(|directory| std::fs::read_to_string(directory.join("pyvenv.cfg")).ok())
    {
        config.virtual_environment = directories().last().map(Path::to_owned);
        let recorded =
            settings.lines().filter_map(|line| line.split_once('=')).find(|(key, _)| key.trim() == "executable");
        let linked = config.executable.canonicalize().ok().filter(|_| config.executable.is_symlink());
        // Scoria's wheel puts it in another Python's environment, whose base is not Scoria's.
        let is_scoria = |path: &Path| path.ends_with("scoria");
        let recorded = recorded.map(|(_, path)| PathBuf::from(path.trim()));
        let recorded = recorded.filter(|base| is_scoria(base) || !is_scoria(&config.executable));
        config.base_executable = linked.or(recorded).unwrap_or_else(|| config.executable.clone());
    }
    config.search_path =
        config.variable("PYTHONPATH").iter().flat_map(std::env::split_paths).map(|path| absolute(&path)).collect();
    read_path_file(config);
}

/// A `._pth` file beside the executable gives the whole search path, and isolates the program.
fn read_path_file(config: &mut Config) {
    let Ok(text) = std::fs::read_to_string(config.executable.with_added_extension("_pth")) else { return };
    let lines =
        text.lines().map(|line| line.split('#').next().unwrap_or_default().trim()).filter(|line| !line.is_empty());
    let (imports, paths): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with("import "));
    config.search_path = paths.into_iter().map(|path| absolute(&config.executable.with_file_name(path))).collect();
    config.no_site = !imports.contains(&"import site");
    (config.has_fixed_path, config.isolated, config.ignore_environment, config.safe_path) = (true, true, true, true);
}
