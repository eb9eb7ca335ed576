//! What the rest of the runtime relies on in the compiler's output.

use scoria_compiler::opcode::{self, *};
use scoria_compiler::{Code, Constant, ErrorKind, Options, compile, tables};

fn module(source: &str) -> Code {
    compile(source, &Options::default(), &mut Vec::new()).unwrap()
}

fn function(source: &str) -> Code {
    let Constant::Code(code) = &module(source).consts[0] else { panic!("no function in {source}") };
    Code::clone(code)
}

fn offset_of(code: &Code, wanted: u8) -> Option<usize> {
    code.bytecode.chunks(2).position(|unit| unit[0] == wanted).map(|index| index * 2)
}

#[test]
fn a_local_is_checked_exactly_where_it_may_be_unbound() {
    let many: String = (0..100).map(|index| format!(" v{index} = 0\n")).collect();
    for (body, is_checked) in [
        (" x = 1\n return x", false),
        (" if a: x = 1\n else: x = 2\n return x", false),
        (" if a: x = 1\n return x", true),
        (" try: x = a()\n except E: return x", true),
        (" x = 1\n while a:\n  x\n  del x", true),
    ] {
        for padding in ["", &many] {
            let code = function(&format!("def f(a):\n{padding}{body}"));
            assert_eq!(offset_of(&code, LOAD_FAST_CHECK).is_some(), is_checked, "{body}");
        }
    }
}

#[test]
fn constants_fold_unless_that_would_raise_or_grow() {
    assert!(module("x = (1 << 70) // -3").consts.contains(&Constant::int((-(1_i128 << 70) / 3 - 1).into())));
    for kept in ["1 // 0", "2 ** 100000", "'x' * 10 ** 9", "1 << -1", "2.0 ** 1e9"] {
        assert!(offset_of(&module(&format!("x = {kept}")), BINARY_OP).is_some(), "{kept}");
    }
}

#[test]
fn tables_give_back_positions_and_handlers() {
    let code = module(&format!("try:{}  {}x / y\nexcept E: pass", "\n".repeat(300), "z; ".repeat(100)));
    let division = offset_of(&code, BINARY_OP).unwrap();
    let position = tables::position_at(&code.linetable, code.first_line, division);
    assert_eq!(position, tables::Position { line: 301, end_line: 301, column: 302, end_column: 307 });
    let handler = tables::handler_at(&code.exceptiontable, division).unwrap();
    assert_eq!(opcode::name(code.bytecode[handler.target]), Some("PUSH_EXC_INFO"));
    assert_eq!(tables::positions(&code.linetable, code.first_line).count() * 2, code.bytecode.len());
}

#[test]
fn deep_source_compiles_or_is_refused_on_a_small_stack() {
    let check = || {
        for (opening, middle, closing) in
            [("-", "x", ""), ("", "x", "+x"), ("", "x", ".a"), ("lambda:", "x", ""), ("x if x else ", "x", "")]
        {
            let nested = |depth: usize| {
                compile(
                    &[&opening.repeat(depth), middle, &closing.repeat(depth)].concat(),
                    &Options::default(),
                    &mut Vec::new(),
                )
            };
            scoria_compiler::discard(nested(2000).unwrap());
            assert_eq!(nested(50_000).unwrap_err().kind, ErrorKind::Recursion);
        }
        let error = compile(&"(".repeat(100_000), &Options::default(), &mut Vec::new()).unwrap_err();
        assert_eq!(error.message, "too many nested parentheses");
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(check).unwrap().join().unwrap();
}
