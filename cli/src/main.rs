//! The `zeroparser` command.

fn main() {}
