//! Python 3.14 inside a Rust program. `docs/embedding.md` is the guide, and `examples/embed.rs` a whole program.
//!
//! ```
//! let python = scoria::Runtime::start()?;
//! python.run("def area(width, height): return width * height")?;
//! let area: f64 = python.eval("area")?.call((2.5, 4))?.extract()?;
//! assert_eq!(area, 10.0);
//! python.finish()?;
//! # Ok::<(), scoria::Error>(())
//! ```

mod arguments;
mod command;
mod embedding;
mod environment;
mod location;
mod parts;
mod program;
mod shutdown;
mod startup;
mod survivors;

pub use command::run_command_line;
pub use embedding::{Arguments, Builder, Bytes, Error, FromPython, IntoPython, Object, Result, Runtime, without_gil};

/// How the process ends.
#[derive(Clone, Copy)]
enum Exit {
    Status(i32),
    /// By `SIGINT`, so that a shell running a script of commands stops too.
    Interrupted,
}
