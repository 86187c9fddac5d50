/// What is said of a finding.
#[derive(Debug, Clone, Default)]
pub(crate) struct Words {
    /// What is wrong, and where.
    pub summary: String,
    /// The figures that show it. It is empty where the summary has them.
    pub evidence: String,
    /// What to do.
    pub advice: String,
}
