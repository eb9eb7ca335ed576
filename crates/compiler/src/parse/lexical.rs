use super::source::Source;
pub fn check_nesting(_source: &Source) -> crate::Result<()> {
    Ok(())
}
