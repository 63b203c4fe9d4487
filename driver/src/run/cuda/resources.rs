//! Reads what `nvcc --resource-usage` says.

/// What a thread of one kernel takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub registers: usize,
    /// The bytes that found no register.
    pub spilled: usize,
}

#[derive(Debug, Default)]
pub struct Resources {
    /// Such as `sm_90`.
    pub architecture: String,
    /// By mangled name.
    kernels: Vec<(String, Usage)>,
}

impl Resources {
    pub fn parse(report: &str) -> Resources {
        let mut resources = Resources::default();
        for part in report.split("Compiling entry function '").skip(1) {
            let mut quoted = part.split('\'');
            let name = quoted.next().unwrap_or_default().to_owned();
            resources.architecture = quoted.nth(1).unwrap_or_default().to_owned();
            let number_before = |words: &str| {
                let (before, _) = part.split_once(words)?;
                before.split_whitespace().next_back()?.parse().ok()
            };
            let [registers, spilled] =
                [" registers", " bytes spill stores"].map(|it| number_before(it).unwrap_or(0));
            resources.kernels.push((name, Usage { registers, spilled }));
        }
        resources
    }

    /// Of a kernel with two copies, that for fields with a contiguous i.
    pub fn of(&self, kernel: &str) -> Option<Usage> {
        let mangled = format!("{}{kernel}", kernel.len());
        let own = self.kernels.iter().filter(|(name, _)| name.contains(&mangled));
        own.max_by_key(|(name, _)| name.contains("ILb1E")).map(|&(_, usage)| usage)
    }
}
