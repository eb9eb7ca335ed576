//! Warnings about escape sequences that mean nothing.

use super::*;

impl Reading<'_> {
    pub(super) fn escape_warnings(&self) -> impl Iterator<Item = Warning> {
        let mut open_prefixes = Vec::new();
        self.tokens.iter().filter_map(move |token| {
            let text = &self.source.text[token.start..token.end];
            let own_prefix = || text.split(['"', '\'']).next().unwrap_or_default();
            match token.kind {
                Kind::FStringStart | Kind::TStringStart => open_prefixes.push(own_prefix()),
                Kind::FStringEnd | Kind::TStringEnd => _ = open_prefixes.pop(),
                Kind::FStringMiddle | Kind::TStringMiddle => {
                    return self.first_invalid_escape(token, open_prefixes.last()?);
                }
                Kind::String => return self.first_invalid_escape(token, own_prefix()),
                _ => {}
            }
            None
        })
    }

    fn first_invalid_escape(&self, token: &Token, prefix: &str) -> Option<Warning> {
        let text = self.source.text;
        let mut characters = Some(&text[token.start..token.end])
            .filter(|literal| literal.contains('\\') && !prefix.contains(['r', 'R']))?
            .char_indices();
        loop {
            let start = token.start + characters.find(|&(_, character)| character == '\\')?.0;
            characters.next();
            let rest = &text[start + 1..];
            let (escape, what) = match rest.chars().next() {
                Some('4'..='7') if rest.bytes().take(3).filter(|digit| (b'0'..b'8').contains(digit)).count() == 3 => {
                    (&rest[..3], "octal escape")
                }
                Some('\n' | '\\' | '\'' | '"' | 'a' | 'b' | 'f' | 'n' | 'r' | 't' | 'v' | 'x' | '0'..='7') => continue,
                Some('N' | 'u' | 'U') if !prefix.contains(['b', 'B']) => continue,
                Some(character) if character.is_ascii() => (&rest[..1], "escape"),
                _ => continue,
            };
            let problem = format!("\"\\{escape}\" is an invalid {what} sequence.");
            let advice = format!("Did you mean \"\\\\{escape}\"? A raw string is also an option.");
            return Some(Warning {
                message: format!("{problem} Such sequences will not work in the future. {advice}"),
                error: self.source.error(span(start, start + 2), format!("{problem} {advice}")),
            });
        }
    }
}
