//! Patterns are given as the code words that `re` compiles them to.

use super::*;

const SEARCH: Request = Request { mode: Mode::Search, start: 0, must_advance: false };

fn compile(code: &str, groups: usize) -> Result<Regex, CompileError> {
    Regex::new(&code.split(' ').map(|word| word.parse().unwrap()).collect::<Vec<_>>(), groups, Locale::C)
}

fn search(code: &str, groups: usize, text: &str) -> String {
    let wide: Vec<u32> = text.chars().map(u32::from).collect();
    let subject = if text.is_ascii() { Text::Latin1(text.as_bytes()) } else { Text::Ucs4(&wide) };
    let mut state = State::default();
    assert_eq!(compile(code, groups).unwrap().run(subject, SEARCH, &mut state, &mut || true), Ok(true));
    let spans = (0..=groups).map(|group| state.span(group).map_or("-".into(), |(start, end)| format!("{start}:{end}")));
    spans.collect::<Vec<_>>().join(" ")
}

#[test]
fn finds_the_same_groups_as_re() {
    // (a|ab)(c|bcd)(d*)
    assert_eq!(
        search(
            "17 0 16 97 7 3 15 7 5 16 98 15 2 0 17 1 17 2 7 5 16 99 15 11 9 16 98 16 99 16 100 15 2 0 17 3 17 4 24 6 0 4294967295 16 100 1 17 5 1",
            3,
            "xabcd"
        ),
        "1:5 1:2 2:5 5:5"
    );
    // (a*)*b
    assert_eq!(search("23 14 0 4294967295 17 0 24 6 0 4294967295 16 97 1 17 1 18 16 98 1", 1, "aab"), "0:3 2:2");
    // (?:(a)|b){2,3}?c
    assert_eq!(search("23 19 2 3 7 9 17 0 16 97 17 1 15 7 5 16 98 15 2 0 19 16 99 1", 1, "abbc"), "0:4 0:1");
    // (?<!\w)(\w+) \1\b
    assert_eq!(
        search("5 8 1 13 4 8 14 0 1 17 0 24 9 1 4294967295 13 4 8 14 0 1 17 1 16 32 11 0 6 10 1", 1, "xab éя éя"),
        "4:9 4:6"
    );
    // (a)?(?(1)b|c)(?=(d))
    assert_eq!(
        search("23 9 0 1 17 0 16 97 17 1 18 12 0 6 16 98 15 3 16 99 4 9 0 17 2 16 100 17 3 1 1", 2, "acd"),
        "1:2 - 2:3"
    );
    // (?>a+)a|(?:ab)++.
    assert_eq!(
        search(
            "7 15 27 9 24 6 1 4294967295 16 97 1 1 16 97 15 15 13 28 7 1 4294967295 16 97 16 98 1 2 15 2 0 1",
            0,
            "aabab!"
        ),
        "1:6"
    );
    // (?i)k.*?s$
    assert_eq!(search("40 107 26 5 0 4294967295 2 1 39 6 16 115 16 383 0 6 5 1", 0, "aK s S\n"), "1:6");
}

#[test]
fn a_runaway_match_can_be_interrupted() {
    // (?:a+)+$
    let regex = compile("23 10 1 4294967295 24 6 1 4294967295 16 97 1 18 6 5 1", 0).unwrap();
    let text = [&[b'a'; 100][..], b"\n!"].concat();
    let outcome = regex.run(Text::Latin1(&text), SEARCH, &mut State::default(), &mut || false);
    assert_eq!(outcome, Err(MatchError::Interrupted));
}

#[test]
fn malformed_code_is_refused() {
    for code in ["0", "16 1", "17 0 1", "99 1", "7 3 15 9 0 1", "24 9 0 1 2 1 1", "13 3 9 0 1"] {
        assert_eq!(compile(code, 0).err(), Some(CompileError::InvalidCode), "{code}");
    }
}
