//! Whether the machine can hold what a file promises.

/// Whether this many bytes exceed the machine's memory, as far as that is known.
pub fn exceeds_memory(bytes: f64) -> bool {
    let total = || {
        let text = std::fs::read_to_string("/proc/meminfo").ok()?;
        text.strip_prefix("MemTotal:")?.split_whitespace().next()?.parse::<f64>().ok()
    };
    bytes > 1e8 && bytes > total().map_or(1e12, |kilobytes| 1024.0 * kilobytes)
}
