//! The exported functions, by the kind of object that they work on.

mod arguments;
pub mod buffers;
mod building;
mod bytes;
mod calls;
mod capsules;
mod clinic;
mod codecs;
mod contexts;
pub mod data;
pub mod datetime;
mod dicts;
mod errors;
mod files;
mod floats;
mod formatting;
mod frames;
pub mod greenlet;
mod imports;
mod ints;
mod legacy;
mod lifecycle;
mod locks;
pub mod memory;
mod modules;
mod numbers;
pub mod object;
mod process;
mod sequences;
mod sets;
mod strings;
pub mod system;
pub mod threads;
mod tracing;
mod unicode_errors;
mod warnings;
mod weak;
mod writer;

/// Exports one function for each row, all with the same parameters and the same body, in which `$given` is the row's
/// own expression.
macro_rules! family {
    ($parameters:tt -> $result:ty, |$given:ident| $body:expr; $($name:ident = $value:expr),* $(,)?) => {
        const _: () = {
            #[exports]
            mod exported {$(
                pub fn $name $parameters -> PyResult<$result> {
                    let $given = $value;
                    $body
                }
            )*}
        };
    };
}
use family;
