use std::fmt;

/// Where an operator comes from in the user's source code. It prints as `blocks.0.conv (model.py:12)`.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Origin {
    /// The path of the innermost `torch.nn.Module`, such as `blocks.0.conv`; empty for the model itself.
    pub module: String,
    /// The source file, as it was named where the model was exported.
    pub file: String,
    /// The line in that file, counted from 1.
    pub line: u32,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.module.as_str() {
            "" => write!(f, "{}:{}", self.file, self.line),
            module => write!(f, "{module} ({}:{})", self.file, self.line),
        }
    }
}
